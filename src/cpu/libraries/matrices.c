/* cuBLAS's level 3, for real numbers. The parameters have the manual's names. */
#include "cpu/libraries/handle.h"

/* The members of a batch lie a stride apart, or are listed in an array of pointers. */
typedef struct {
    const void *address;
    real_type type;
    int leading;
    int64_t stride;
    bool is_listed;
} batch;

#define STRIDED(address, type, leading, stride) ((batch){address, type, leading, stride})
#define LISTED(address, type, leading) ((batch){address, type, leading, .is_listed = true})

static matrix member_of(staging *s, batch all, int index, int operation, int rows, int columns)
{
    const void *address = all.address;
    if (all.is_listed)
        stage_bytes(s, &address, (const void *const *)all.address + index, sizeof address);
    matrix first = matrix_at(s, address, all.type, operation, rows, columns, all.leading);
    return matrix_moved(first, index * all.stride);
}

/* ---- Products ---- */

#define SHAPE_PARAMETERS blas_handle *h, int transa, int transb, int m, int n, int k
#define SHAPE h, transa, transb, m, n, k

static blas_status gemm(SHAPE_PARAMETERS, real_type scalars, const void *alpha, batch a, batch b,
                        const void *beta, batch c, int count)
{
    blas_status status = count < 0 ? BLAS_INVALID_VALUE : BLAS_OK;
    for (int i = 0; i < count && !status; i++) {
        BEGIN_CALL(h);
        matrix left = member_of(&s, a, i, transa, m, k), right = member_of(&s, b, i, transb, k, n);
        matrix result = member_of(&s, c, i, false, m, n);
        double *sum = matrix_in(&s, result, stage_scalar(&s, beta, scalars));
        add_product(&s, sum, stage_scalar(&s, alpha, scalars), left, right);
        matrix_out(&s, result, sum);
        status = staging_end(&s);
    }
    return status;
}

#define PRODUCTS(plain, letter, type)                                                              \
    EXPORT blas_status plain(SHAPE_PARAMETERS, const void *alpha, const void *a, int lda,          \
                             const void *b, int ldb, const void *beta, void *c, int ldc)           \
    {                                                                                              \
        return gemm(SHAPE, type, alpha, STRIDED(a, type, lda, 0), STRIDED(b, type, ldb, 0), beta,  \
                    STRIDED(c, type, ldc, 0), 1);                                                  \
    }                                                                                              \
    EXPORT blas_status cublas##letter##gemmBatched(SHAPE_PARAMETERS, const void *alpha,            \
                                                   const void *a, int lda, const void *b, int ldb, \
                                                   const void *beta, void *c, int ldc, int count)  \
    {                                                                                              \
        return gemm(SHAPE, type, alpha, LISTED(a, type, lda), LISTED(b, type, ldb), beta,          \
                    LISTED(c, type, ldc), count);                                                  \
    }                                                                                              \
    EXPORT blas_status cublas##letter##gemmStridedBatched(                                         \
        SHAPE_PARAMETERS, const void *alpha, const void *a, int lda, int64_t stride_a,             \
        const void *b, int ldb, int64_t stride_b, const void *beta, void *c, int ldc,              \
        int64_t stride_c, int count)                                                               \
    {                                                                                              \
        return gemm(SHAPE, type, alpha, STRIDED(a, type, lda, stride_a),                           \
                    STRIDED(b, type, ldb, stride_b), beta, STRIDED(c, type, ldc, stride_c),        \
                    count);                                                                        \
    }

PRODUCTS(cublasSgemm_v2, S, REAL_F32)
PRODUCTS(cublasDgemm_v2, D, REAL_F64)
PRODUCTS(cublasHgemm, H, REAL_F16)

EXPORT blas_status cublasGemmEx(SHAPE_PARAMETERS, const void *alpha, const void *a,
                                real_type a_type, int lda, const void *b, real_type b_type, int ldb,
                                const void *beta, void *c, real_type c_type, int ldc,
                                int compute_type)
{
    return gemm(SHAPE, scalar_type_for(compute_type), alpha, STRIDED(a, a_type, lda, 0),
                STRIDED(b, b_type, ldb, 0), beta, STRIDED(c, c_type, ldc, 0), 1);
}

EXPORT blas_status cublasSgemmEx(SHAPE_PARAMETERS, const void *alpha, const void *a,
                                 real_type a_type, int lda, const void *b, real_type b_type,
                                 int ldb, const void *beta, void *c, real_type c_type, int ldc)
{
    return cublasGemmEx(SHAPE, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc,
                        REAL_F32);
}

EXPORT blas_status cublasGemmBatchedEx(SHAPE_PARAMETERS, const void *alpha, const void *a,
                                       real_type a_type, int lda, const void *b, real_type b_type,
                                       int ldb, const void *beta, void *c, real_type c_type,
                                       int ldc, int count, int compute_type)
{
    return gemm(SHAPE, scalar_type_for(compute_type), alpha, LISTED(a, a_type, lda),
                LISTED(b, b_type, ldb), beta, LISTED(c, c_type, ldc), count);
}

EXPORT blas_status cublasGemmStridedBatchedEx(SHAPE_PARAMETERS, const void *alpha, const void *a,
                                              real_type a_type, int lda, int64_t stride_a,
                                              const void *b, real_type b_type, int ldb,
                                              int64_t stride_b, const void *beta, void *c,
                                              real_type c_type, int ldc, int64_t stride_c,
                                              int count, int compute_type)
{
    return gemm(SHAPE, scalar_type_for(compute_type), alpha, STRIDED(a, a_type, lda, stride_a),
                STRIDED(b, b_type, ldb, stride_b), beta, STRIDED(c, c_type, ldc, stride_c), count);
}

/* ---- Sums and triangular systems ---- */

static blas_status geam(real_type type, blas_handle *h, int transa, int transb, int m, int n,
                        const void *alpha, const void *a, int lda, const void *beta, const void *b,
                        int ldb, void *c, int ldc)
{
    BEGIN_CALL(h);
    matrix first = matrix_at(&s, a, type, transa, m, n, lda);
    matrix second = matrix_at(&s, b, type, transb, m, n, ldb);
    double *sum = matrix_in(&s, first, stage_scalar(&s, alpha, type));
    const double *added = matrix_in(&s, second, stage_scalar(&s, beta, type));
    for (int64_t i = 0; !s.status && i < (int64_t)m * n; i++)
        sum[i] += added[i];
    matrix_out(&s, matrix_at(&s, c, type, false, m, n, ldc), sum);
    return staging_end(&s);
}

FOR_BOTH_REALS(geam, geam,
               (blas_handle * h, int transa, int transb, int m, int n, const void *alpha,
                const void *a, int lda, const void *beta, const void *b, int ldb, void *c, int ldc),
               h, transa, transb, m, n, alpha, a, lda, beta, b, ldb, c, ldc)

#define SYSTEM_PARAMETERS \
    blas_handle *h, int side, int uplo, int trans, int diag, int m, int n, const void *alpha
#define SYSTEM h, side, uplo, trans, diag, m, n, alpha

static blas_status trsm(real_type type, SYSTEM_PARAMETERS, batch a, batch b, int count)
{
    blas_status status = count < 0 ? BLAS_INVALID_VALUE : BLAS_OK;
    a.type = b.type = type;
    for (int i = 0; i < count && !status; i++) {
        BEGIN_CALL(h);
        matrix coefficients = member_of(&s, a, i, trans, side ? n : m, side ? n : m);
        matrix result = member_of(&s, b, i, false, m, n);
        double factor = stage_scalar(&s, alpha, type), *x = matrix_in(&s, result, factor);
        if (factor != 0)
            solve_triangular(&s, x, (triangle){side, uplo, diag}, coefficients, result);
        matrix_out(&s, result, x);
        status = staging_end(&s);
    }
    return status;
}

FOR_BOTH_REALS(trsm_v2, trsm, (SYSTEM_PARAMETERS, const void *a, int lda, void *b, int ldb), SYSTEM,
               STRIDED(a, 0, lda, 0), STRIDED(b, 0, ldb, 0), 1)
FOR_BOTH_REALS(trsmBatched, trsm,
               (SYSTEM_PARAMETERS, const void *a, int lda, void *b, int ldb, int count), SYSTEM,
               LISTED(a, 0, lda), LISTED(b, 0, ldb), count)
