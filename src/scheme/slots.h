/* Slots of one size, a power of two, each aligned to that size, in a region of their own. No slot
 * is handed out twice until the region has run out. */
#ifndef WARPSAN_SCHEME_SLOTS_H
#define WARPSAN_SCHEME_SLOTS_H

#include "scheme/backing.h"

enum { SLOT_REGION_BITS = 41 };

typedef struct {
    uint64_t region;
    unsigned slot_bits;
    bool is_randomised;

    /* A run is a granule of small slots, or one large slot. */
    uint64_t runs_taken, run, slots_left;
} slot_class;

/* Holds the first bytes of the next slot. A small slot starts as zeros. 0 if there is no room. */
uint64_t slots_take(slot_class *c, backing *memory, uint64_t held_bytes);

#endif
