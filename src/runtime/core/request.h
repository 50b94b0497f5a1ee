/* A launch as the program asks for it, and the way to its parameters. None of it needs the lock. */
#ifndef WARPSAN_RUNTIME_REQUEST_H
#define WARPSAN_RUNTIME_REQUEST_H

#include "base/str.h"
#include "base/vec.h"
#include "runtime/core/driver.h"

typedef struct {
    uint64_t base, size_bytes;
} memory_range;

typedef struct {
    void *handle;
    uint32_t grid[3], block[3];
    uint32_t shared_bytes;
    bool is_cooperative;
    void **parameters, **extra; /* as cuLaunchKernel takes them */

    const memory_range *graph_memory; /* buffers that a graph allocates while it runs */
    size_t graph_memory_count;
    bool is_in_graph, has_clusters;
    bool may_repeat; /* the device may run the node again, with no replay by the host */
    const struct captured_regions *captured; /* of a graph's node; or NULL */
    const struct graph_inputs *inputs;       /* likewise */
} launch_request;

typedef struct {
    uint32_t offset_bytes, size_bytes;
} parameter_place;

typedef struct {
    VEC(parameter_place) places;
    uint32_t size_bytes; /* of them all */
} parameter_layout;

/* The one buffer that holds them all, if `extra` names one. */
str launch_packed_parameters(const launch_request *request);

/* One block, in `mem` or else on the heap: a list of pointers, and then the values as the kernel
 * sees them. NULL if the launch gives none. */
void **parameters_copy(arena *mem, const parameter_layout *layout, const launch_request *request);

/* The parameters as a list of pointers; NULL if they are malformed. */
void **launch_parameters(const parameter_layout *layout, const launch_request *request,
                         arena **mem);

/* Most launches allocate nothing, so their arena is made when it is first needed. */
static inline arena *arena_of(arena **mem)
{
    return *mem ? *mem : (*mem = arena_create());
}

#endif
