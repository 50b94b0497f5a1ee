/* The overloads of mathematical functions that nvcc has, where clang would choose another. */
#pragma once
#pragma clang system_header

/* Unlike <cmath>, this gives the overloads for float to the global namespace. */
#include <math.h>
#include <type_traits>

/* Overloads that a program defines itself are preferred to these templates. */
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

/* These ignore a NaN, and are preferred to any template, such as std::min. */
/* clang-format off */
#define WARPSAN_REAL_EXTREME(name)                                                            \
    static inline __host__ float name(float a, float b) { return __builtin_f##name##f(a, b); } \
    static inline __host__ double name(double a, double b) { return __builtin_f##name(a, b); } \
    static inline __host__ double name(float a, double b) { return __builtin_f##name(a, b); }  \
    static inline __host__ double name(double a, float b) { return __builtin_f##name(a, b); }
#define WARPSAN_EXTREMES(prefix, T)                                                     \
    template <class = void> __host__ T prefix##min(T a, T b) { return a < b ? a : b; } \
    template <class = void> __host__ T prefix##max(T a, T b) { return a < b ? b : a; }
#define WARPSAN_FOR_FLOAT(name) \
    template <class T, class = typename std::enable_if<std::is_same<T, float>::value>::type> \
    __host__ float name(T a) { return name##f(a); }
/* clang-format on */

WARPSAN_REAL_EXTREME(min)
WARPSAN_REAL_EXTREME(max)
WARPSAN_EXTREMES(u, unsigned)
WARPSAN_EXTREMES(ll, long long)
WARPSAN_EXTREMES(ull, unsigned long long)
WARPSAN_FOR_FLOAT(exp10)
WARPSAN_FOR_FLOAT(j0)
WARPSAN_FOR_FLOAT(j1)
WARPSAN_FOR_FLOAT(y0)
WARPSAN_FOR_FLOAT(y1)
WARPSAN_FOR_FLOAT(erfinv)
WARPSAN_FOR_FLOAT(erfcinv)

#undef WARPSAN_REAL_EXTREME
#undef WARPSAN_EXTREMES
#undef WARPSAN_FOR_FLOAT

/* clang multiplies for a whole exponent, in the base's type. An enable_if outranks its overloads.
 */
static __device__ __forceinline__ double pow(double base, int exponent)
    __attribute__((enable_if(true, "")))
{
    return pow(base, (double)exponent);
}

static __device__ __forceinline__ double pow(float base, int exponent)
    __attribute__((enable_if(true, "")))
{
    return pow((double)base, (double)exponent);
}

namespace std
{
using ::pow;
}

extern "C" __device__ float __nv_fast_tanhf(float);

static __device__ __forceinline__ float __tanhf(float a)
{
    return __nv_fast_tanhf(a);
}
