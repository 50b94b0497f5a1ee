/* cuBLAS's handles, their settings, and its copies. */
#include "cpu/libraries/handle.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { VERSION = 130000 };

EXPORT blas_status cublasCreate_v2(blas_handle **handle)
{
    CUcontext context = staging_find_context();
    if (!context)
        return BLAS_NOT_INITIALIZED;
    (*handle = heap_alloc(sizeof **handle))->context = context;
    return BLAS_OK;
}

EXPORT blas_status cublasDestroy_v2(blas_handle *handle)
{
    blas_status status = handle ? BLAS_OK : BLAS_NOT_INITIALIZED;
    free(handle);
    return status;
}

#define SETTING(name, type, field)                                                   \
    EXPORT blas_status cublasSet##name(blas_handle *handle, type value)              \
    {                                                                                \
        if (handle)                                                                  \
            handle->field = value;                                                   \
        return handle ? BLAS_OK : BLAS_NOT_INITIALIZED;                              \
    }                                                                                \
    EXPORT blas_status cublasGet##name(blas_handle *handle, __typeof__(type) *value) \
    {                                                                                \
        if (handle)                                                                  \
            *value = handle->field;                                                  \
        return handle ? BLAS_OK : BLAS_NOT_INITIALIZED;                              \
    }

SETTING(Stream_v2, CUstream, stream)
SETTING(PointerMode_v2, int, pointer_mode)
SETTING(MathMode, int, math_mode)
SETTING(AtomicsMode, int, atomics_mode)

/* There is no use for a workspace, and nothing to log. */
EXPORT blas_status cublasSetWorkspace_v2(const blas_handle *handle)
{
    return handle ? BLAS_OK : BLAS_NOT_INITIALIZED;
}

EXPORT blas_status cublasLoggerConfigure(void)
{
    return BLAS_OK;
}

EXPORT blas_status cublasGetVersion_v2(const blas_handle *handle, int *version)
{
    (void)handle;
    *version = VERSION;
    return BLAS_OK;
}

real_type scalar_type_for(int compute_type)
{
    enum { FIRST_COMPUTE_TYPE = 64, F16 = 64, F64 = 70, S32 = 72, F64_EMULATED = 79 };
    int plain = compute_type & ~1; /* without "pedantic" */
    if (compute_type < FIRST_COMPUTE_TYPE)
        return (real_type)compute_type;
    if (plain == F64 || compute_type == F64_EMULATED)
        return REAL_F64;
    if (plain == F16)
        return REAL_F16;
    return plain == S32 ? REAL_S32 : REAL_F32;
}

/* ---- Copies, which are the runtime's, and are checked as such ---- */

enum { TO_DEVICE = 1, TO_HOST = 2, MAPPING_ERROR = 11 };

typedef int runtime_copy(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, int direction, CUstream stream);

static int copy_matrix(int rows, int columns, size_t element_bytes, const void *from,
                       int from_pitch, void *to, int to_pitch, int direction,
                       const CUstream *stream)
{
    runtime_copy *copy = dlsym(RTLD_DEFAULT, stream ? "cudaMemcpy2DAsync" : "cudaMemcpy2D");
    if (rows < 0 || columns < 0 || from_pitch <= 0 || to_pitch <= 0 || !copy)
        return BLAS_INVALID_VALUE;
    int error = copy(to, to_pitch * element_bytes, from, from_pitch * element_bytes,
                     rows * element_bytes, columns, direction, stream ? *stream : NULL);
    return error ? MAPPING_ERROR : BLAS_OK;
}

#define COPIES(verb, direction)                                                                   \
    EXPORT int cublas##verb##Matrix(int m, int n, int size, const void *a, int lda, void *b,      \
                                    int ldb)                                                      \
    {                                                                                             \
        return copy_matrix(m, n, size, a, lda, b, ldb, direction, NULL);                          \
    }                                                                                             \
    EXPORT int cublas##verb##MatrixAsync(int m, int n, int size, const void *a, int lda, void *b, \
                                         int ldb, CUstream stream)                                \
    {                                                                                             \
        return copy_matrix(m, n, size, a, lda, b, ldb, direction, &stream);                       \
    }                                                                                             \
    EXPORT int cublas##verb##Vector(int n, int size, const void *x, int incx, void *y, int incy)  \
    {                                                                                             \
        return copy_matrix(1, n, size, x, incx, y, incy, direction, NULL);                        \
    }                                                                                             \
    EXPORT int cublas##verb##VectorAsync(int n, int size, const void *x, int incx, void *y,       \
                                         int incy, CUstream stream)                               \
    {                                                                                             \
        return copy_matrix(1, n, size, x, incx, y, incy, direction, &stream);                     \
    }

COPIES(Set, TO_DEVICE)
COPIES(Get, TO_HOST)
