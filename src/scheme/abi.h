/* What the code of every scheme shares with the host. Compiled as C and as CUDA C++. */
#ifndef WARPSAN_SCHEME_ABI_H
#define WARPSAN_SCHEME_ABI_H

#include "instrument/device/abi.h"

#include <stdbool.h>

enum {
    SCHEME_GRANULE_BYTES = 2 << 20,
    SCHEME_BUFFER_ALIGNMENT = 256, /* what cudaMalloc promises */
    SCHEME_NULL_PAGE_BYTES = 1 << 16,

    /* In the `info` of an argument's bounds: it is the very pointer that a free was given. */
    SCHEME_ARGUMENT_FREED = 1,
    /* In that of a false alarm's: it may have been a true one. */
    SCHEME_ALARM_UNSURE = BOUNDS_WILD,
};

/* A pointer that no scheme has metadata for. */
#define SCHEME_FOREIGN_POINTER UINT64_C(0x7f0000000000)

ABI_FUNCTION unsigned log2_rounded_up(uint64_t n)
{
#ifdef __CUDACC__
    return n > 1 ? 64 - __clzll(n - 1) : 0;
#else
    return n > 1 ? 64 - __builtin_clzll(n - 1) : 0;
#endif
}

/* Whether the bytes at `offset` lie in an object of `object_bytes`. */
ABI_FUNCTION bool span_fits(int64_t offset, uint32_t size_bytes, uint64_t object_bytes)
{
    return (offset >= 0) & ((uint64_t)offset + size_bytes <= object_bytes);
}

#endif
