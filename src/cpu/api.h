/* NVIDIA's declarations under their exported names, and how a function that implements one fails.
 *
 * With this macro the headers declare every revision and per-thread-stream form of a function,
 * instead of renaming calls to the newest. */
#ifndef WARPSAN_CPU_API_H
#define WARPSAN_CPU_API_H

#define __CUDA_API_VERSION_INTERNAL
#define CUDA_ENABLE_DEPRECATED
#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include "base/export.h"

#include <stdbool.h>

/* Returns from the caller if the call fails. */
#define TRY(call)                         \
    do {                                  \
        __typeof__(call) tried_ = (call); \
        if (tried_)                       \
            return tried_;                \
    } while (0)

/* Device addresses are host addresses. */
static inline void *pointer_at(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

static inline CUdeviceptr address_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

#endif
