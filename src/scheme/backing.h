/* Keeps physical memory behind the ranges that are held, and behind no others. It starts empty. */
#ifndef WARPSAN_SCHEME_BACKING_H
#define WARPSAN_SCHEME_BACKING_H

#include "scheme/layout.h"

typedef struct backing {
    const scheme_device *device;
    /* If not NULL, told of a mapping's address before it is made and after it is removed. */
    void (*before_map)(struct backing *b, uint64_t start);
    void (*after_unmap)(struct backing *b, uint64_t start);
    void *pieces;
} backing;

/* Maps the granules of the range that are not yet mapped. If it fails, nothing is held. */
bool backing_hold(backing *b, uint64_t start, uint64_t end);
void backing_drop(backing *b, uint64_t start, uint64_t end);

/* Makes a held range appear `distance` higher too, for as long as it stays mapped. */
bool backing_alias(backing *b, uint64_t start, uint64_t end, uint64_t distance);

bool backing_maps(const backing *b, uint64_t address);

/* Metadata that only grows, and starts as zeros. */
typedef struct {
    uint64_t start, held_bytes;
} growing_range;

bool backing_grow(backing *b, growing_range *range, uint64_t size_bytes);

#endif
