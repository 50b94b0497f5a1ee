/* Regions: the tensors and other blocks that a memory pool hands out from one of its buffers.
 *
 * A pool reuses addresses while earlier kernels are still running. So the host gives each launch
 * the bounds that hold when it is queued, and the device's table of ranges lists just the pool's
 * buffer. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_REGIONS_H
#define WARPSAN_RUNTIME_REGIONS_H

#include "runtime/objects/objects.h"

typedef struct {
    object object;      /* its footprint is what the pool set aside; it is in no other list */
    uint32_t serial;    /* of its copy that reports are explained with; or 0 */
    uint32_t gap_bytes; /* of its footprint, that we made the pool add */
    bool is_in_graph;
    struct region_watch *watch; /* of the graphs that it is an input of; or NULL */
} region;

bool regions_exist(void);
const footprint_index *regions_all(void);
uint64_t regions_generation(void); /* changes when any does; never 0 */

/* Takes the place of the regions that it overlaps. NULL if it is empty, or wraps around. */
region *regions_add(object_kind kind, uint64_t base, uint64_t size_bytes, const host_stack *stack);
/* The same, where the pool has set more aside than was asked for. */
region *regions_add_rounded(object_kind kind, uint64_t base, uint64_t size_bytes,
                            uint64_t footprint_bytes, const host_stack *stack);
void region_resize(region *r, uint64_t size_bytes);
void region_free(region *r, const host_stack *stack);
void regions_free_within(uint64_t start, uint64_t end, const host_stack *stack);

/* The memory is no longer a pool's. */
void regions_forget_within(uint64_t start, uint64_t end, bool keeps_live);

region *region_with_base(uint64_t base); /* live or not; or NULL */
/* The region whose footprint holds the address, or overlaps the range; or NULL. */
region *region_at(uint64_t address);
region *region_overlapping(uint64_t start, uint64_t end);

/* A graph goes on using the blocks that its capture freed, and frameworks hand them to other work
 * without telling the pool. So in memory that graphs own, regions hold only during a capture. */
void regions_give_to_graphs(uint64_t start, uint64_t end);
bool graphs_own_memory_at(uint64_t address);

/* The region that a copy leaves, or that is dead; or NULL. */
const object *region_faulted_by(uint64_t address, uint64_t size_bytes);

#endif
