/* What the entry points of our CUDA runtime share.
 *
 * The runtime uses nothing but the exported functions of libcuda.so.1, in the way that NVIDIA's
 * does, so a library that stands in for the driver sees the same calls from both. The two APIs
 * give the same numbers to errors, flags and attributes, and the same layout to most structures. */
#ifndef WARPSAN_CPU_CUDART_RUNTIME_H
#define WARPSAN_CPU_CUDART_RUNTIME_H

#include "base/memory.h"
#include "cpu/api.h"

extern _Thread_local cudaError_t runtime_last_error;

static inline cudaError_t runtime_fail(cudaError_t error)
{
    if (error != cudaErrorNotReady)
        runtime_last_error = error;
    return error;
}

static inline cudaError_t runtime_result(CUresult result)
{
    return result ? runtime_fail((cudaError_t)result) : cudaSuccess;
}

/* Starts the driver. */
cudaError_t runtime_start(void);

/* Starts the driver, and gives the thread a context if it has none. */
cudaError_t runtime_enter(void);

/* The device's primary context, which the runtime keeps retained. */
cudaError_t runtime_primary_context(int device, CUcontext *out);

cudaError_t runtime_current_context(CUcontext *out);

/* Makes a driver call that needs a context, or one that does not, and yields its result. */
#define DRIVER(call) (runtime_enter() ?: runtime_result(call))
#define DRIVER_GLOBAL(call) (runtime_start() ?: runtime_result(call))

#define REQUIRE_OR(condition, error)    \
    do {                                \
        if (!(condition))               \
            return runtime_fail(error); \
    } while (0)

#define REQUIRE(condition) REQUIRE_OR(condition, cudaErrorInvalidValue)

/* Set during a call of a _ptsz or _ptds form; selects the same form of a driver function. */
extern _Thread_local bool runtime_per_thread;
#define PTSZ(function) (runtime_per_thread ? function##_ptsz : (function))
#define PTDS(function) (runtime_per_thread ? function##_ptds : (function))

#define PER_THREAD_FORM(name, base, parameters, arguments) \
    cudaError_t name parameters                            \
    {                                                      \
        runtime_per_thread = true;                         \
        cudaError_t result_ = base arguments;              \
        runtime_per_thread = false;                        \
        return result_;                                    \
    }

/* ---- What the compiler's start-up code has registered ---- */

/* `function` is a kernel's address on the host, or already a handle. */
cudaError_t registry_kernel(const void *function, CUkernel *out);
cudaError_t registry_function(const void *function, CUfunction *out);

/* The address on the host that stands for the kernel, or else the handle itself. */
const void *registry_host_address(CUkernel kernel);

/* Where `size_bytes` at `offset_bytes` of a variable lie in the current context. */
cudaError_t registry_variable_range(const void *symbol, size_t offset_bytes, size_t size_bytes,
                                    void **out);

/* ---- Conversions ---- */

cudaError_t array_measure(cudaArray_const_t array, size_t *element_bytes, size_t *row_bytes);

cudaError_t copy_to_driver(const struct cudaMemcpy3DParms *p, CUDA_MEMCPY3D *out);
struct cudaMemcpy3DParms copy_from_driver(const CUDA_MEMCPY3D *c);

/* registry_variable_range for one side of a copy, whose direction must put it on the device. */
cudaError_t copy_find_symbol(const void *symbol, size_t offset_bytes, size_t size_bytes,
                             enum cudaMemcpyKind kind, bool is_target, void **out);

cudaError_t graph_add_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                           const cudaGraphEdgeData *edges, size_t count,
                           struct cudaGraphNodeParams *params);

/* Fills a cudaDeviceProp as the given major release lays it out. */
cudaError_t properties_fill(void *out, int device, int cuda_major);

#endif
