/* The regions that a kernel's arguments pointed into when its launch was captured. */
#ifndef WARPSAN_RUNTIME_CAPTURED_REGIONS_H
#define WARPSAN_RUNTIME_CAPTURED_REGIONS_H

#include "runtime/code/kernel.h"
#include "runtime/pools/region_bounds.h"

typedef struct captured_regions captured_regions;

/* Takes the lock. */
void captured_regions_note(const launch_request *request);

/* These need the lock. The first finds what was noted for a graph's node, or gives NULL. */
const captured_regions *captured_regions_of(const context *c, const launch_request *request);
pointed_region captured_region_of_pointer(const captured_regions *captured, uint64_t pointer);

#endif
