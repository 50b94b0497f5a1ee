/* cuBLASLt's descriptors, and its product with an epilogue. */
#include "cpu/libraries/handle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The attributes of cublasLt.h. */
enum { TYPE, ORDER, ROWS, COLUMNS, LEADING, BATCH_COUNT, BATCH_STRIDE, PLANE_OFFSET, BATCH_MODE };
enum {
    COMPUTE_TYPE,
    SCALE_TYPE,
    POINTER_MODE,
    TRANSPOSE_A,
    TRANSPOSE_B,
    EPILOGUE = 7,
    BIAS,
    BIAS_STRIDE = 10,
    AUX,
    AUX_LEADING,
    AUX_STRIDE,
    A_SCALE = 17,
    B_SCALE,
    C_SCALE,
    D_SCALE,
    D_MAXIMUM,
    AUX_TYPE,
    BIAS_TYPE = 26,
    A_SCALE_MODE = 31,
    B_SCALE_MODE,
    ATTRIBUTES = 64,
};

/* The parts of an epilogue. */
enum { NONE = 1, RELU = 2, ADDS_BIAS = 4, GRADIENT_OF_BIAS = 16, GELU = 32, GELU_SLOPE = 64 };
enum { HAS_AUX = 128, SUMS_A = 256, SUMS_B = 512 };
enum { ROW_MAJOR = 1, TYPE_OF_RESULT = -1 };

typedef struct {
    int64_t values[ATTRIBUTES];
} descriptor;

static blas_status create(descriptor **out, descriptor model)
{
    *(*out = heap_alloc(sizeof model)) = model;
    return BLAS_OK;
}

static bool is_attribute(const descriptor *d, unsigned attribute, size_t size_bytes)
{
    return d && attribute < ATTRIBUTES && size_bytes <= sizeof *d->values;
}

static blas_status set(descriptor *d, unsigned attribute, const void *from, size_t size_bytes)
{
    if (!is_attribute(d, attribute, size_bytes) || !from)
        return BLAS_INVALID_VALUE;
    d->values[attribute] = 0;
    memcpy(&d->values[attribute], from, size_bytes);
    return BLAS_OK;
}

static blas_status get(const descriptor *d, unsigned attribute, void *to, size_t size_bytes,
                       size_t *written_bytes)
{
    if (!is_attribute(d, attribute, size_bytes))
        return BLAS_INVALID_VALUE;
    if (to)
        memcpy(to, &d->values[attribute], size_bytes);
    if (written_bytes)
        *written_bytes = size_bytes;
    return BLAS_OK;
}

static blas_status destroy(descriptor *d)
{
    free(d);
    return BLAS_OK;
}

#define ALIAS(name, function) EXPORT __typeof__(function)(name) __attribute__((alias(#function)))
#define DESCRIPTOR(kind)                      \
    ALIAS(cublasLt##kind##SetAttribute, set); \
    ALIAS(cublasLt##kind##GetAttribute, get); \
    ALIAS(cublasLt##kind##Destroy, destroy)

DESCRIPTOR(MatrixLayout);
DESCRIPTOR(MatmulDesc);
DESCRIPTOR(MatmulPreference);

EXPORT blas_status cublasLtMatrixLayoutCreate(descriptor **out, real_type type, int64_t rows,
                                              int64_t columns, int64_t leading)
{
    return create(out, (descriptor){{[TYPE] = type, [ROWS] = rows, columns, leading, 1}});
}

EXPORT blas_status cublasLtMatmulDescCreate(descriptor **out, int compute_type,
                                            real_type scale_type)
{
    return create(out, (descriptor){{[COMPUTE_TYPE] = compute_type,
                                     [SCALE_TYPE] = scale_type,
                                     [EPILOGUE] = NONE,
                                     [AUX_TYPE] = TYPE_OF_RESULT,
                                     [BIAS_TYPE] = TYPE_OF_RESULT}});
}

EXPORT blas_status cublasLtMatmulPreferenceCreate(descriptor **out)
{
    return create(out, (descriptor){0});
}

EXPORT blas_status cublasLtCreate(descriptor **handle)
{
    return staging_find_context() ? create(handle, (descriptor){0}) : BLAS_NOT_INITIALIZED;
}

ALIAS(cublasLtDestroy, destroy);

/* There is one algorithm, which needs no workspace. */
EXPORT blas_status cublasLtMatmulAlgoGetHeuristic(const void *handle, const void *operation,
                                                  const void *a, const void *b, const void *c,
                                                  const void *d, const void *preference, int wanted,
                                                  void *results, int *found)
{
    enum { RESULT_BYTES = 96 };
    if (!handle || !operation || !a || !b || !c || !d || !preference || wanted < 1)
        return BLAS_INVALID_VALUE;
    memset(results, 0, RESULT_BYTES);
    *found = 1;
    return BLAS_OK;
}

/* ---- The product ---- */

typedef struct {
    staging s;
    const int64_t *operation;
    int64_t index; /* in the batch */
    matrix a, b, d;
    double *sum;
} product;

static const void *pointer_in(const product *p, int attribute)
{
    const void *pointer;
    memcpy(&pointer, &p->operation[attribute], sizeof pointer);
    return pointer;
}

static matrix member_of(product *p, const void *address, const descriptor *layout, bool transposes)
{
    const int64_t *v = layout->values;
    if (v[ORDER] > ROW_MAJOR || v[BATCH_MODE])
        staging_refuse(&p->s, "this layout of cuBLASLt's");
    matrix m = matrix_at(&p->s, address, (real_type)v[TYPE], v[ORDER] == ROW_MAJOR, v[ROWS],
                         v[COLUMNS], v[LEADING]);
    m.is_transposed ^= transposes;
    return matrix_moved(m, p->index * v[BATCH_STRIDE]);
}

static double scale_of(product *p, int attribute)
{
    const void *address = pointer_in(p, attribute);
    return address ? *stage_in(&p->s, vector_at(address, REAL_F32, 1, 1)) : 1;
}

static real_type type_of(const product *p, int attribute)
{
    if ((int)p->operation[attribute] != TYPE_OF_RESULT)
        return (real_type)p->operation[attribute];
    return real_bytes(p->d.stored.type) == 1 ? REAL_BF16 : p->d.stored.type;
}

static stored_array bias_of(const product *p, int64_t length)
{
    matrix first = {vector_at(pointer_in(p, BIAS), type_of(p, BIAS_TYPE), length, 1)};
    return matrix_moved(first, p->index * p->operation[BIAS_STRIDE]).stored;
}

static matrix aux_of(product *p)
{
    matrix first = matrix_at(&p->s, pointer_in(p, AUX), type_of(p, AUX_TYPE), false, rows_of(p->d),
                             columns_of(p->d), p->operation[AUX_LEADING]);
    return matrix_moved(first, p->index * p->operation[AUX_STRIDE]);
}

static void write_sums_of_rows(product *p, matrix shape, const double *values)
{
    stored_array bias = bias_of(p, rows_of(shape));
    double *sums = stage_zeros(&p->s, bias);
    for (int64_t i = 0; i < rows_of(shape) * columns_of(shape); i++)
        sums[i % rows_of(shape)] += values[i];
    stage_out(&p->s, bias, sums);
}

/* The approximation by tanh, as the manual gives it. */
static double gelu(double x, bool wants_slope)
{
    const double scale = sqrt(2 / M_PI), cubic = 0.044715;
    double t = tanh(scale * (x + cubic * x * x * x));
    if (!wants_slope)
        return x * (1 + t) / 2;
    return (1 + t + x * (1 - t * t) * scale * (1 + 3 * cubic * x * x)) / 2;
}

static void activate(product *p, int64_t parts)
{
    int64_t rows = rows_of(p->d), count = rows * columns_of(p->d);
    const double *bias = parts & ADDS_BIAS ? stage_in(&p->s, bias_of(p, rows)) : NULL;
    for (int64_t i = 0; bias && i < count; i++)
        p->sum[i] += bias[i % rows];
    if ((parts & GELU) && (parts & HAS_AUX))
        matrix_out(&p->s, aux_of(p), p->sum);
    const double *inputs = parts & GELU_SLOPE ? matrix_in(&p->s, aux_of(p), 1) : NULL;
    for (int64_t i = 0; i < count; i++) {
        if (inputs)
            p->sum[i] *= gelu(inputs[i], true);
        else if (parts & (GELU | RELU))
            p->sum[i] = parts & GELU ? gelu(p->sum[i], false) : fmax(p->sum[i], 0);
    }
}

static void run_epilogue(product *p)
{
    int64_t parts = p->operation[EPILOGUE];
    if ((parts & HAS_AUX) && !(parts & (GELU | GELU_SLOPE)))
        staging_refuse(&p->s, "an epilogue with ReLU's mask");
    activate(p, parts);
    if (parts & GRADIENT_OF_BIAS)
        write_sums_of_rows(p, p->d, p->sum);
    if (parts & (SUMS_A | SUMS_B)) {
        matrix summed = parts & SUMS_A ? p->a : (matrix){p->b.stored, !p->b.is_transposed};
        write_sums_of_rows(p, summed, matrix_in(&p->s, summed, 1));
    }
}

static void multiply(product *p, const void *alpha, const void *beta, matrix c)
{
    staging *s = &p->s;
    const int64_t *v = p->operation;
    bool fits = rows_of(p->a) == rows_of(p->d) && columns_of(p->a) == rows_of(p->b) &&
                columns_of(p->b) == columns_of(p->d) && rows_of(c) == rows_of(p->d) &&
                columns_of(c) == columns_of(p->d);
    if (v[POINTER_MODE] > 1 || v[D_SCALE] || v[D_MAXIMUM] || v[A_SCALE_MODE] || v[B_SCALE_MODE])
        staging_refuse(s, "this kind of scaling in cuBLASLt");
    if (!fits && !s->status)
        s->status = BLAS_INVALID_VALUE;
    if (s->status)
        return;
    s->has_device_scalars = v[POINTER_MODE];
    double factor = stage_scalar(s, alpha, (real_type)v[SCALE_TYPE]);
    p->sum =
        matrix_in(s, c, stage_scalar(s, beta, (real_type)v[SCALE_TYPE]) * scale_of(p, C_SCALE));
    add_product(s, p->sum, factor * scale_of(p, A_SCALE) * scale_of(p, B_SCALE), p->a, p->b);
    run_epilogue(p);
    matrix_out(s, p->d, p->sum);
}

EXPORT blas_status cublasLtMatmul(const void *handle, const descriptor *operation,
                                  const void *alpha, const void *a, const descriptor *a_layout,
                                  const void *b, const descriptor *b_layout, const void *beta,
                                  const void *c, const descriptor *c_layout, void *d,
                                  const descriptor *d_layout, const void *algorithm,
                                  void *workspace, size_t workspace_bytes, CUstream stream)
{
    (void)algorithm, (void)workspace, (void)workspace_bytes;
    CUcontext context = handle ? staging_find_context() : NULL;
    if (!context || !operation || !a_layout || !b_layout || !d_layout)
        return context ? BLAS_INVALID_VALUE : BLAS_NOT_INITIALIZED;
    blas_status status = BLAS_OK;
    for (int64_t i = 0; i < d_layout->values[BATCH_COUNT] && !status; i++) {
        product p = {staging_begin(context, stream), operation->values, i};
        p.a = member_of(&p, a, a_layout, p.operation[TRANSPOSE_A]);
        p.b = member_of(&p, b, b_layout, p.operation[TRANSPOSE_B]);
        p.d = member_of(&p, d, d_layout, false);
        multiply(&p, alpha, beta, member_of(&p, c, c_layout ? c_layout : d_layout, false));
        status = staging_end(&p.s);
    }
    return status;
}
