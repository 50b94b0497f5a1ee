/* One piece of work, as a stream queues it and as a graph's node holds it. */
#ifndef WARPSAN_CPU_DRIVER_WORK_H
#define WARPSAN_CPU_DRIVER_WORK_H

#include "cpu/driver/memory.h"

typedef struct {
    CUfunction function;
    uint64_t function_id; /* a graph can outlive the module */
    uint32_t grid[3], block[3], cluster[3];
    uint32_t dynamic_shared_bytes;
    bool cooperative;
    int priority;
    /* One block: a pointer to each argument, then the arguments as the kernel lays them out. */
    void **arguments;
    size_t argument_count, argument_bytes;
} kernel_work;

typedef struct {
    CUgraphNodeType type;
    union {
        kernel_work kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
        CUgraph graph; /* owned */
        CUevent event;
        allocation *allocation; /* held */
        CUdeviceptr freed;
    };
} work;

/* These check their arguments. On success the caller owns the work. */
CUresult work_make_kernel(work *w, const CUlaunchConfig *config, CUfunction function_or_kernel,
                          CUcontext ctx, void **arguments, void **extra);
CUresult work_make_copy(work *w, const CUDA_MEMCPY3D *copy, CUcontext ctx);
CUresult work_make_fill(work *w, const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext ctx);
CUresult work_make_allocation(work *w, size_t size_bytes, CUdevice device);
CUresult work_make_free(work *w, CUdeviceptr address, bool for_graph);

work work_clone(const work *w);
void work_release(work *w);

/* Whether it may wait for the program, so that the program's own thread must not run it. */
bool work_may_block(const work *w);

/* May give the lock up meanwhile. A kernel's fault is recorded in the context. */
CUresult work_run(const work *w, CUcontext ctx);

/* The parts of the above that other files supply. */
CUresult kernel_run(const kernel_work *kernel);
void kernel_clone_arguments(kernel_work *kernel);
CUresult kernel_set_attribute(kernel_work *kernel, CUlaunchAttributeID id,
                              const CUlaunchAttributeValue *value);
CUresult copy_run(const CUDA_MEMCPY3D *copy);
CUresult fill_run(const CUDA_MEMSET_NODE_PARAMS *fill);

#endif
