/* The calls that are one driver call under another name. */
#include "cpu/cudart/runtime.h"

#define FORWARD(name, parameters, call) \
    cudaError_t name parameters         \
    {                                   \
        return DRIVER(call);            \
    }
#define FORWARD_GLOBAL(name, parameters, call) \
    cudaError_t name parameters                \
    {                                          \
        return DRIVER_GLOBAL(call);            \
    }
#include "cpu/cudart/forward.def"
