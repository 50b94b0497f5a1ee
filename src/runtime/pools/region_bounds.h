/* Regions as the arguments of launches, and in the reports that come back. All of it needs the
 * lock. */
#ifndef WARPSAN_RUNTIME_REGION_BOUNDS_H
#define WARPSAN_RUNTIME_REGION_BOUNDS_H

#include "runtime/objects/regions.h"

typedef struct {
    const object *object;
    uint32_t serial;
    uint64_t below_bytes; /* the size of a live region that ends at the pointer */
} pointed_region;

/* The region that a pointer is held to: the one it lies in, or else the one it ends. `object` is
 * NULL if there is none. A graph is judged again when a region that it was given changes. */
pointed_region region_of_pointer(uint64_t pointer, bool is_for_graph);

/* Returns the serial number for a launch's bounds. */
uint32_t region_show(region *r);

/* A region as it was when a launch got these bounds; or NULL. */
const object *region_of_bounds(bounds b);

/* The device doubts any access that leaves a region but stays in the pool's buffer. Returns whether
 * it is an error even so. */
bool region_rules_out(bounds b, uint64_t address);

/* Whether a look-up that finds only buffers may miss a region. Sends a note if so. */
bool regions_hide_from_lookups(void);

#endif
