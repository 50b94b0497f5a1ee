/* Included before each CUDA source: what nvcc declares on its own and clang does not. */
#pragma once
#pragma clang system_header

#include <cmath>
#include <new>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>

#define __CUDACC_EXTENDED_LAMBDA__ 1
#define __CUDACC_RELAXED_CONSTEXPR__ 1
/* clang has them, but cooperative groups offer this_cluster() only if told so. */
#define _CG_CLUSTER_INTRINSICS_AVAILABLE 1

/* See cc/clusters.c. With no sizes, the launch gives them. */
#undef __cluster_dims__
#define __cluster_dims__(...) __attribute__((annotate("nvvm.cluster_dim", ##__VA_ARGS__)))

using std::isfinite;
using std::isinf;
using std::isnan;
using std::signbit;

/* Host code may call these unqualified. Overloads that a program defines itself are preferred. */
#define WARPSAN_MIXED(A, B)                                                               \
    typename std::enable_if<(std::is_arithmetic<A>::value || std::is_enum<A>::value) &&   \
                                (std::is_arithmetic<B>::value || std::is_enum<B>::value), \
                            decltype(A() + B())>::type

template <class A, class B> __host__ inline WARPSAN_MIXED(A, B) min(A a, B b)
{
    return a < b ? a : b;
}

template <class A, class B> __host__ inline WARPSAN_MIXED(A, B) max(A a, B b)
{
    return a < b ? b : a;
}

#undef WARPSAN_MIXED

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
