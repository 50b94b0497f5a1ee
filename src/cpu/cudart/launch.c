/* Launches, and questions about kernels. */
#include "cpu/cudart/runtime.h"

#include <limits.h>

/* The arguments of one launch can themselves launch. */
enum { MAX_PENDING_CONFIGURATIONS = 16 };

static _Thread_local cudaLaunchConfig_t pending[MAX_PENDING_CONFIGURATIONS];
static _Thread_local unsigned pending_count;

EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                            cudaStream_t stream)
{
    REQUIRE_OR(pending_count < MAX_PENDING_CONFIGURATIONS, cudaErrorInvalidConfiguration);
    pending[pending_count++] = (cudaLaunchConfig_t){grid, block, shared_bytes, stream};
    return cudaSuccess;
}

EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                              cudaStream_t *stream)
{
    REQUIRE_OR(pending_count, cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *config = &pending[--pending_count];
    *grid = config->gridDim;
    *block = config->blockDim;
    *shared_bytes = config->dynamicSmemBytes;
    *stream = config->stream;
    return cudaSuccess;
}

/* The driver calls every bad launch an invalid value; the runtime tells bad dimensions apart. */
static cudaError_t launch_result(CUresult result, dim3 grid, dim3 block)
{
    unsigned __int128 threads = (unsigned __int128)block.x * block.y * block.z;
    bool possible = threads && threads <= 1024 && block.z <= 64 && grid.x && grid.x <= INT_MAX &&
                    grid.y && grid.y <= USHRT_MAX && grid.z && grid.z <= USHRT_MAX;
    REQUIRE_OR(possible || result != CUDA_ERROR_INVALID_VALUE, cudaErrorInvalidConfiguration);
    return runtime_result(result);
}

static unsigned narrow(size_t shared_bytes)
{
    return MIN(shared_bytes, UINT_MAX);
}

EXPORT cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function)
{
    return registry_kernel(function, kernel);
}

EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                      size_t shared_bytes, cudaStream_t stream)
{
    /* The caller ignored a failure of __cudaGetKernel, which says more than we can. */
    REQUIRE_OR(kernel, cudaPeekAtLastError() ?: cudaErrorInvalidDeviceFunction);
    TRY(runtime_enter());
    CUresult result =
        PTSZ(cuLaunchKernel)((CUfunction)kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                             narrow(shared_bytes), stream, arguments, NULL);
    return launch_result(result, grid, block);
}

/* clang-format off */
EXPORT PER_THREAD_FORM(__cudaLaunchKernel_ptsz, __cudaLaunchKernel,
    (cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
     cudaStream_t stream),
    (kernel, grid, block, arguments, shared_bytes, stream))
    /* clang-format on */

    cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                 size_t shared_bytes, cudaStream_t stream)
{
    CUkernel kernel;
    TRY(registry_kernel(function, &kernel));
    return __cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                        void **arguments, size_t shared_bytes, cudaStream_t stream)
{
    CUkernel kernel;
    TRY(registry_kernel(function, &kernel));
    CUresult result =
        PTSZ(cuLaunchCooperativeKernel)((CUfunction)kernel, grid.x, grid.y, grid.z, block.x,
                                        block.y, block.z, narrow(shared_bytes), stream, arguments);
    return launch_result(result, grid, block);
}

static CUlaunchConfig config_to_driver(const cudaLaunchConfig_t *c)
{
    _Static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute), "one layout");
    return (CUlaunchConfig){c->gridDim.x,
                            c->gridDim.y,
                            c->gridDim.z,
                            c->blockDim.x,
                            c->blockDim.y,
                            c->blockDim.z,
                            narrow(c->dynamicSmemBytes),
                            c->stream,
                            (CUlaunchAttribute *)c->attrs,
                            c->numAttrs};
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function,
                                void **arguments)
{
    CUkernel kernel;
    REQUIRE(config);
    TRY(registry_kernel(function, &kernel));
    CUlaunchConfig converted = config_to_driver(config);
    CUresult result = PTSZ(cuLaunchKernelEx)(&converted, (CUfunction)kernel, arguments, NULL);
    return launch_result(result, config->gridDim, config->blockDim);
}

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *function)
{
    return registry_kernel(function, kernel);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *out, const void *function)
{
    return registry_function(function, out);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *out, const void *function)
{
    CUfunction f;
    int values[CU_FUNC_ATTRIBUTE_MAX];
    REQUIRE(out);
    TRY(registry_function(function, &f));
    for (int attribute = 0; attribute < CU_FUNC_ATTRIBUTE_MAX; attribute++)
        TRY(runtime_result(cuFuncGetAttribute(&values[attribute], attribute, f)));
#define VALUE(name) values[CU_FUNC_ATTRIBUTE_##name]
    *out = (struct cudaFuncAttributes){
        .sharedSizeBytes = VALUE(SHARED_SIZE_BYTES),
        .constSizeBytes = VALUE(CONST_SIZE_BYTES),
        .localSizeBytes = VALUE(LOCAL_SIZE_BYTES),
        .maxThreadsPerBlock = VALUE(MAX_THREADS_PER_BLOCK),
        .numRegs = VALUE(NUM_REGS),
        .ptxVersion = VALUE(PTX_VERSION),
        .binaryVersion = VALUE(BINARY_VERSION),
        .cacheModeCA = VALUE(CACHE_MODE_CA),
        .maxDynamicSharedSizeBytes = VALUE(MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .preferredShmemCarveout = VALUE(PREFERRED_SHARED_MEMORY_CARVEOUT),
        .clusterDimMustBeSet = VALUE(CLUSTER_SIZE_MUST_BE_SET),
        .requiredClusterWidth = VALUE(REQUIRED_CLUSTER_WIDTH),
        .requiredClusterHeight = VALUE(REQUIRED_CLUSTER_HEIGHT),
        .requiredClusterDepth = VALUE(REQUIRED_CLUSTER_DEPTH),
        .clusterSchedulingPolicyPreference = VALUE(CLUSTER_SCHEDULING_POLICY_PREFERENCE),
        .nonPortableClusterSizeAllowed = VALUE(NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
    };
#undef VALUE
    return cudaSuccess;
}

/* Makes a driver call about `f`, the current context's form of the parameter `function`. */
#define FORWARD_FUNCTION(call)            \
    CUfunction f;                         \
    TRY(registry_function(function, &f)); \
    return runtime_result(call)

cudaError_t cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute, int value)
{
    FORWARD_FUNCTION(cuFuncSetAttribute(f, (CUfunction_attribute)attribute, value));
}

cudaError_t cudaFuncSetCacheConfig(const void *function, enum cudaFuncCache config)
{
    FORWARD_FUNCTION(cuFuncSetCacheConfig(f, (CUfunc_cache)config));
}

cudaError_t cudaFuncSetSharedMemConfig(const void *function, enum cudaSharedMemConfig config)
{
    FORWARD_FUNCTION(cuFuncSetSharedMemConfig(f, (CUsharedconfig)config));
}

cudaError_t cudaFuncGetName(const char **name, const void *function)
{
    FORWARD_FUNCTION(cuFuncGetName(name, f));
}

cudaError_t cudaFuncGetParamInfo(const void *function, size_t index, size_t *offset_bytes,
                                 size_t *size_bytes)
{
    FORWARD_FUNCTION(cuFuncGetParamInfo(f, index, offset_bytes, size_bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks,
                                                                   const void *function,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned flags)
{
    FORWARD_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, f, threads,
                                                                          shared_bytes, flags));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function,
                                                          int threads, size_t shared_bytes)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                                  shared_bytes, 0);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *shared_bytes, const void *function,
                                                      int blocks, int threads)
{
    FORWARD_FUNCTION(cuOccupancyAvailableDynamicSMemPerBlock(shared_bytes, f, blocks, threads));
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *function,
                                                 const cudaLaunchConfig_t *config)
{
    REQUIRE(config);
    CUlaunchConfig converted = config_to_driver(config);
    FORWARD_FUNCTION(cuOccupancyMaxPotentialClusterSize(blocks, f, &converted));
}

cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *function,
                                           const cudaLaunchConfig_t *config)
{
    REQUIRE(config);
    CUlaunchConfig converted = config_to_driver(config);
    FORWARD_FUNCTION(cuOccupancyMaxActiveClusters(clusters, f, &converted));
}
