/* cuBLAS's levels 1 and 2, for real numbers. The parameters have the manual's names. */
#include "cpu/libraries/handle.h"

#include <math.h>

static matrix column_at(const void *address, real_type type, int n, int step)
{
    return (matrix){vector_at(address, type, n, step), .is_transposed = true};
}

static matrix row_at(const void *address, real_type type, int n, int step)
{
    return (matrix){vector_at(address, type, n, step)};
}

static blas_status axpy(real_type type, blas_handle *h, int n, const void *alpha, const void *x,
                        int incx, void *y, int incy)
{
    BEGIN_CALL(h);
    const double *added = matrix_in(&s, row_at(x, type, n, incx), stage_scalar(&s, alpha, type));
    double *sum = stage_in(&s, vector_at(y, type, n, incy));
    for (int i = 0; i < n; i++)
        sum[i] += added[i];
    stage_out(&s, vector_at(y, type, n, incy), sum);
    return staging_end(&s);
}

FOR_BOTH_REALS(axpy_v2, axpy,
               (blas_handle * h, int n, const void *alpha, const void *x, int incx, void *y,
                int incy),
               h, n, alpha, x, incx, y, incy)

static blas_status scal(real_type type, blas_handle *h, int n, const void *alpha, void *x, int incx)
{
    BEGIN_CALL(h);
    matrix scaled = row_at(x, type, incx > 0 ? n : 0, incx);
    matrix_out(&s, scaled, matrix_in(&s, scaled, stage_scalar(&s, alpha, type)));
    return staging_end(&s);
}

FOR_BOTH_REALS(scal_v2, scal, (blas_handle * h, int n, const void *alpha, void *x, int incx), h, n,
               alpha, x, incx)

static blas_status copy(real_type type, blas_handle *h, int n, const void *x, int incx, void *y,
                        int incy)
{
    BEGIN_CALL(h);
    stage_out(&s, vector_at(y, type, n, incy), stage_in(&s, vector_at(x, type, n, incx)));
    return staging_end(&s);
}

FOR_BOTH_REALS(copy_v2, copy, (blas_handle * h, int n, const void *x, int incx, void *y, int incy),
               h, n, x, incx, y, incy)

static blas_status dot(real_type type, blas_handle *h, int n, const void *x, int incx,
                       const void *y, int incy, void *result)
{
    BEGIN_CALL(h);
    double sum = 0;
    add_product(&s, &sum, 1, row_at(x, type, n, incx), column_at(y, type, n, incy));
    stage_result(&s, result, type, sum);
    return staging_end(&s);
}

FOR_BOTH_REALS(dot_v2, dot,
               (blas_handle * h, int n, const void *x, int incx, const void *y, int incy,
                void *result),
               h, n, x, incx, y, incy, result)

typedef enum { NORM, SUM_OF_SIZES, PLACE_OF_LARGEST } measure;

static blas_status measure_vector(real_type type, measure wanted, blas_handle *h, int n,
                                  const void *x, int incx, void *result)
{
    BEGIN_CALL(h);
    n = incx > 0 ? n : 0;
    const double *values = stage_in(&s, vector_at(x, type, n, incx));
    double total = 0;
    int largest = 0; /* from 1 */
    for (int i = 0; i < n; i++) {
        total = wanted == NORM ? hypot(total, values[i]) : total + fabs(values[i]);
        largest = !largest || fabs(values[i]) > fabs(values[largest - 1]) ? i + 1 : largest;
    }
    if (wanted == PLACE_OF_LARGEST)
        stage_result(&s, result, REAL_S32, largest);
    else
        stage_result(&s, result, type, total);
    return staging_end(&s);
}

#define MEASURE_PARAMETERS (blas_handle * h, int n, const void *x, int incx, void *result)
FOR_BOTH_REALS(nrm2_v2, measure_vector, MEASURE_PARAMETERS, NORM, h, n, x, incx, result)
FOR_BOTH_REALS(asum_v2, measure_vector, MEASURE_PARAMETERS, SUM_OF_SIZES, h, n, x, incx, result)

EXPORT blas_status cublasIsamax_v2 MEASURE_PARAMETERS
{
    return measure_vector(REAL_F32, PLACE_OF_LARGEST, h, n, x, incx, result);
}

EXPORT blas_status cublasIdamax_v2 MEASURE_PARAMETERS
{
    return measure_vector(REAL_F64, PLACE_OF_LARGEST, h, n, x, incx, result);
}

static blas_status gemv(real_type type, blas_handle *h, int trans, int m, int n, const void *alpha,
                        const void *a, int lda, const void *x, int incx, const void *beta, void *y,
                        int incy)
{
    BEGIN_CALL(h);
    int rows = trans ? n : m, columns = trans ? m : n;
    matrix factor = matrix_at(&s, a, type, trans, rows, columns, lda);
    matrix result = column_at(y, type, columns ? rows : 0, incy);
    double *sum = matrix_in(&s, result, stage_scalar(&s, beta, type));
    add_product(&s, sum, stage_scalar(&s, alpha, type), factor, column_at(x, type, columns, incx));
    matrix_out(&s, result, sum);
    return staging_end(&s);
}

FOR_BOTH_REALS(gemv_v2, gemv,
               (blas_handle * h, int trans, int m, int n, const void *alpha, const void *a, int lda,
                const void *x, int incx, const void *beta, void *y, int incy),
               h, trans, m, n, alpha, a, lda, x, incx, beta, y, incy)

static blas_status ger(real_type type, blas_handle *h, int m, int n, const void *alpha,
                       const void *x, int incx, const void *y, int incy, void *a, int lda)
{
    BEGIN_CALL(h);
    matrix result = matrix_at(&s, a, type, false, m, n, lda);
    double *sum = matrix_in(&s, result, 1);
    add_product(&s, sum, stage_scalar(&s, alpha, type), column_at(x, type, m, incx),
                row_at(y, type, n, incy));
    matrix_out(&s, result, sum);
    return staging_end(&s);
}

FOR_BOTH_REALS(ger_v2, ger,
               (blas_handle * h, int m, int n, const void *alpha, const void *x, int incx,
                const void *y, int incy, void *a, int lda),
               h, m, n, alpha, x, incx, y, incy, a, lda)
