/* The stand-ins for NVIDIA's libraries compute on the host. This brings their operands there and
 * back, through the device's own driver, since the shim has judged the call as a whole. */
#ifndef WARPSAN_CPU_LIBRARIES_STAGING_H
#define WARPSAN_CPU_LIBRARIES_STAGING_H

#include "base/export.h"
#include "base/memory.h"

#include <cuda.h>
#include <stdbool.h>

/* As in cublasStatus_t. */
typedef enum {
    BLAS_OK = 0,
    BLAS_NOT_INITIALIZED = 1,
    BLAS_INVALID_VALUE = 7,
    BLAS_EXECUTION_FAILED = 13,
    BLAS_NOT_SUPPORTED = 15,
} blas_status;

/* As in cudaDataType. */
typedef enum {
    REAL_F32 = 0,
    REAL_F64 = 1,
    REAL_F16 = 2,
    REAL_S8 = 3,
    REAL_S32 = 10,
    REAL_BF16 = 14,
    REAL_E4M3 = 28,
    REAL_E5M2 = 29,
} real_type;

/* Lines of `width` adjacent elements. A vector has lines of one, and may run backwards. */
typedef struct {
    const void *address;
    real_type type;
    int64_t width, lines, pitch;
} stored_array;

static inline stored_array vector_at(const void *address, real_type type, int64_t n, int64_t step)
{
    return (stored_array){address, type, 1, n, step};
}

/* One call of a library. After a failure, reads give zeros and nothing is written. */
typedef struct {
    arena *mem;
    CUstream stream;
    bool has_device_scalars;
    blas_status status;
} staging;

/* The thread's context, which it is given if it has none; or NULL. */
CUcontext staging_find_context(void);

staging staging_begin(CUcontext context, CUstream stream);
blas_status staging_end(staging *s);
void staging_refuse(staging *s, const char *what);

void stage_bytes(staging *s, void *to, const void *from, size_t size_bytes);
void stage_lines(staging *s, stored_array to, stored_array from); /* of bytes */

unsigned real_bytes(real_type type); /* 0 if it is not one of the above */
double *stage_zeros(staging *s, stored_array shape);
double *stage_in(staging *s, stored_array from); /* dense */
void stage_out(staging *s, stored_array to, const double *values);

/* These lie where the pointer mode says. */
double stage_scalar(staging *s, const void *address, real_type type);
void stage_result(staging *s, void *address, real_type type, double value);

#endif
