/* NVIDIA's code must never be given a handle or a descriptor of ours, so each other function that
 * takes one says that it is missing. The build lists them, if the toolkit has cuBLAS's headers. */
#include "cpu/failure.h"
#include "cpu/libraries/staging.h"

#define FUNCTION(name)                                  \
    EXPORT __attribute__((weak)) blas_status name(void) \
    {                                                   \
        device_lacks(#name);                            \
        return BLAS_NOT_SUPPORTED;                      \
    }

#include "blas_functions.def"
