/* A handle of cuBLAS, which serves as one of cuBLASLt too. */
#ifndef WARPSAN_CPU_LIBRARIES_HANDLE_H
#define WARPSAN_CPU_LIBRARIES_HANDLE_H

#include "cpu/libraries/products.h"

typedef struct {
    CUcontext context;
    CUstream stream;
    int pointer_mode, math_mode, atomics_mode;
} blas_handle;

/* Declares the staging `s` of a call, which must end with staging_end. */
#define BEGIN_CALL(handle)                                          \
    if (!(handle))                                                  \
        return BLAS_NOT_INITIALIZED;                                \
    staging s = staging_begin((handle)->context, (handle)->stream); \
    s.has_device_scalars = (handle)->pointer_mode

/* Defines the forms of a function for floats and for doubles, from `function(type, arguments)`. */
#define FOR_BOTH_REALS(suffix, function, parameters, ...) \
    EXPORT blas_status cublasS##suffix parameters         \
    {                                                     \
        return function(REAL_F32, __VA_ARGS__);           \
    }                                                     \
    EXPORT blas_status cublasD##suffix parameters         \
    {                                                     \
        return function(REAL_F64, __VA_ARGS__);           \
    }

/* That of a product's factors, for a cublasComputeType_t or a cudaDataType in its place. */
real_type scalar_type_for(int compute_type);

#endif
