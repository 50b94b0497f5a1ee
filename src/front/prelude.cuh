/* Included before each CUDA source: what nvcc declares on its own and clang does not. */
#pragma once
#pragma clang system_header

#include <ctype.h>
#include <new>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>

#include "warpsan_atomics.h"
#include "warpsan_math.h"

/* Thrust, CUB and libcu++ must learn who really compiles them before __NVCC__ is defined. */
#if __has_include(<cuda/std/__cccl/compiler.h>)
#include <cuda/std/__cccl/compiler.h>
#endif

/* To clang, every lambda is an ordinary one. */
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false

/* clang has them, but cooperative groups offer this_cluster() only if told so. */
#define _CG_CLUSTER_INTRINSICS_AVAILABLE 1

/* See cc/shapes.c. With no sizes, the launch gives them. */
#define WARPSAN_CLUSTER(...) __attribute__((annotate("nvvm.cluster_dim", ##__VA_ARGS__)))
#define WARPSAN_BLOCK(...) __attribute__((annotate("nvvm.reqntid", __VA_ARGS__)))
#define WARPSAN_SHAPES(block, cluster, ...) WARPSAN_BLOCK block WARPSAN_CLUSTER cluster
#undef __cluster_dims__
#define __cluster_dims__(...) WARPSAN_CLUSTER(__VA_ARGS__)
#undef __block_size__
#define __block_size__(...) WARPSAN_SHAPES(__VA_ARGS__, (), )
/* Such a kernel's launch may leave out the block. */
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3 = 1, size_t, void *);

/* See cc/managed.c. Unlike an annotation, a section also marks a mere declaration. */
#undef __managed__
#define __managed__ __attribute__((device, section("warpsan.managed")))

/* See repair.c. */
template <class T> union __warpsan_storage {
    T value;
    __host__ __device__ __warpsan_storage()
    {
    }
    __host__ __device__ ~__warpsan_storage()
    {
    }
};

/* Cache hints change no result, so plain accesses stand in for them. */
#define WARPSAN_HINTED_LOAD(name)                                       \
    template <class T> __device__ __forceinline__ T name(const T *from) \
    {                                                                   \
        return *from;                                                   \
    }
#define WARPSAN_HINTED_STORE(name)                                                             \
    template <class T>                                                                         \
    __device__ __forceinline__ void name(T *to, const typename std::remove_cv<T>::type &value) \
    {                                                                                          \
        *to = value;                                                                           \
    }

WARPSAN_HINTED_LOAD(__ldca)
WARPSAN_HINTED_LOAD(__ldcs)
WARPSAN_HINTED_LOAD(__ldlu)
WARPSAN_HINTED_STORE(__stwb)
WARPSAN_HINTED_STORE(__stcg)
WARPSAN_HINTED_STORE(__stcs)
WARPSAN_HINTED_STORE(__stwt)

#undef WARPSAN_HINTED_LOAD
#undef WARPSAN_HINTED_STORE

/* On the device, nvcc lends these the default stream argument of their host namesakes. */
#ifdef __CLANG_RDC__
template <class Kind>
__device__ inline cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, Kind kind)
{
    return cudaMemcpyAsync(to, from, bytes, kind, cudaStream_t());
}

template <class T> __device__ inline cudaError_t cudaMemsetAsync(T *to, int value, size_t bytes)
{
    return cudaMemsetAsync(to, value, bytes, cudaStream_t());
}

/* See cc/launches.c. */
#ifdef __CUDA_ARCH__
extern "C" __device__ __attribute__((weak, always_inline)) cudaError_t
__warpsan_launch(void *kernel, const void *arguments, const dim3 *grid, const dim3 *block,
                 unsigned shared_bytes, cudaStream_t stream, size_t size_bytes)
{
    void *buffer = cudaGetParameterBufferV2(kernel, *grid, *block, shared_bytes);
    if (!buffer)
        return cudaErrorLaunchOutOfResources;
    __builtin_memcpy(__builtin_assume_aligned(buffer, 8), arguments, size_bytes);
    return cudaLaunchDeviceV2(buffer, stream);
}
#endif
#endif

#include "warpsan_macros.h"
