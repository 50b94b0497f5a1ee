/* An ordered index of address ranges that do not overlap, each with a record. Zeroed is empty. */
#ifndef WARPSAN_RUNTIME_FOOTPRINTS_H
#define WARPSAN_RUNTIME_FOOTPRINTS_H

#include "base/vec.h"

#include <stdint.h>

typedef struct {
    VEC(uint64_t) ends; /* of each leaf's last range */
    VEC(struct footprint_leaf *) leaves;
    size_t count;
} footprint_index;

/* The range must not be empty, nor overlap another. */
void footprints_add(footprint_index *index, uint64_t start, uint64_t end, void *record);
/* Of the range that holds the address, which must exist. */
void footprints_remove(footprint_index *index, uint64_t address);

/* The record of the lowest range that overlaps this one; or NULL. */
void *footprints_find(const footprint_index *index, uint64_t start, uint64_t end);

/* In rising order. The index must not change meanwhile. */
void footprints_visit(const footprint_index *index, void (*visit)(void *record));

#endif
