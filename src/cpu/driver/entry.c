/* Completes the set of exported functions from the toolkit's own declarations. A function that no
 * other file defines says that it is missing. A per-thread-stream form calls the plain one, with
 * the meaning of the null stream changed. */
#include "cpu/driver/stream.h"
#include "cpu/failure.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define FUNCTION(name, parameters, arguments)      \
    __attribute__((weak)) CUresult name parameters \
    {                                              \
        device_lacks(#name);                       \
        return CUDA_ERROR_NOT_SUPPORTED;           \
    }
#define PER_THREAD(name, base, parameters, arguments) \
    CUresult name parameters                          \
    {                                                 \
        null_stream_is_per_thread = true;             \
        CUresult result_ = base arguments;            \
        null_stream_is_per_thread = false;            \
        return result_;                               \
    }
#include "driver_functions.def"

/* There is no profiler to start or stop. */
EXPORT CUresult cuProfilerStart(void)
{
    return CUDA_SUCCESS;
}

EXPORT CUresult cuProfilerStop(void)
{
    return CUDA_SUCCESS;
}
