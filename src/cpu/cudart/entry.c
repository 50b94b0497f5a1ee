/* Completes the set of exported functions from the toolkit's own declarations. A function that no
 * other file defines says that it is missing. A per-thread-stream form calls the plain one. */
#include "cpu/cudart/runtime.h"
#include "cpu/failure.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define FUNCTION(name, parameters, arguments)         \
    __attribute__((weak)) cudaError_t name parameters \
    {                                                 \
        device_lacks(#name);                          \
        return runtime_fail(cudaErrorNotSupported);   \
    }
#define PER_THREAD(...) __attribute__((weak)) PER_THREAD_FORM(__VA_ARGS__)
#include "runtime_functions.def"
