/* Decides what a launch runs: the original, or a twin with the bounds of its arguments. */
#ifndef WARPSAN_RUNTIME_LAUNCH_H
#define WARPSAN_RUNTIME_LAUNCH_H

#include "runtime/code/twin.h"
#include "runtime/objects/objects.h"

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
    bool is_in_graph;
    const struct captured_regions *captured; /* of a graph's node; or NULL */
} launch_request;

/* Its lists live in `mem`, which may be NULL if there are none. */
typedef struct {
    kernel *kernel; /* NULL if the handle is unknown */
    route route;
    const launch_plan *plan;
    bool needs_use_check; /* it uses stream-ordered memory */

    CUfunction twin;    /* NULL to run the original */
    void **parameters;  /* NULL for the program's own */
    size_t extra_bytes; /* of the last parameter, which starts with the call_origin */
    bool needs_ranges;
    arena *mem;
} launch_decision;

/* These need the lock, which the first may release for a while. */
void launch_decide(context *c, const launch_request *request, launch_decision *out);
void launch_set_origin(launch_decision *decision, const host_stack *stack);
/* Without a stream, nothing is said of order. */
void launch_check_uses(const launch_decision *decision, const launch_request *request,
                       CUstream stream, const host_stack *stack);
void launch_decision_free(launch_decision *decision);
void launch_count(context *c, kernel *k, route taken);

/* The one buffer that holds them all, if `extra` names one. */
str launch_packed_parameters(const launch_request *request);
/* The parameters as a list of pointers; NULL if they are malformed. */
void **launch_parameters(const kernel *k, const launch_request *request, arena **mem);

/* What the high half of a call_origin stands for. */
typedef struct {
    const char *kernel;
    const host_stack *stack;
    const launch_plan *plan;
} launch_record;

const launch_record *launch_record_of(call_origin origin); /* or NULL */

#endif
