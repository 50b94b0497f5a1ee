/* OpenBLAS is opened at the first product, so that other programs do not need it. */
#include "cpu/libraries/products.h"

#include "cpu/failure.h"

#include <dlfcn.h>

/* As in cblas.h. */
enum { COLUMN_MAJOR = 102, PLAIN = 111, TRANSPOSED, UPPER = 121, LOWER, NON_UNIT = 131, UNIT };
enum { LEFT = 141, RIGHT };

typedef void dgemm(int order, int op_a, int op_b, int m, int n, int k, double alpha,
                   const double *a, int lda, const double *b, int ldb, double beta, double *c,
                   int ldc);
typedef void dtrsm(int order, int side, int half, int op, int diagonal, int m, int n, double alpha,
                   const double *a, int lda, double *b, int ldb);

static void *find_in_blas(staging *s, const char *name)
{
    static _Atomic(void *) library;
    if (!library)
        library = dlopen("libopenblas.so.0", RTLD_LAZY);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function) {
        device_fail(
            "cuBLAS needs libopenblas.so.0 here; install OpenBLAS (on Debian, libopenblas0)");
        s->status = BLAS_NOT_SUPPORTED;
    }
    return s->status ? NULL : function;
}

matrix matrix_at(staging *s, const void *address, real_type type, int operation, int64_t rows,
                 int64_t columns, int64_t leading)
{
    matrix m = {{address, type, operation ? columns : rows, operation ? rows : columns, leading},
                operation};
    if (!s->status && (rows < 0 || columns < 0 || leading < MAX(m.stored.width, 1)))
        s->status = BLAS_INVALID_VALUE;
    return m;
}

static double *transposed(staging *s, const double *values, int64_t width, int64_t lines)
{
    double *result = stage_zeros(s, (stored_array){.width = width, .lines = lines});
    for (int64_t line = 0; line < lines; line++)
        for (int64_t i = 0; i < width; i++)
            result[i * lines + line] = values[line * width + i];
    return result;
}

double *matrix_in(staging *s, matrix from, double factor)
{
    stored_array a = from.stored;
    if (factor == 0 || s->status)
        return stage_zeros(s, a);
    double *values = stage_in(s, a);
    for (int64_t i = 0; i < a.width * a.lines; i++)
        values[i] *= factor;
    return from.is_transposed ? transposed(s, values, a.width, a.lines) : values;
}

void matrix_out(staging *s, matrix to, const double *values)
{
    stage_out(s, to.stored,
              to.is_transposed ? transposed(s, values, rows_of(to), columns_of(to)) : values);
}

static int operation_of(matrix m)
{
    return m.is_transposed ? TRANSPOSED : PLAIN;
}

void add_product(staging *s, double *sum, double factor, matrix a, matrix b)
{
    int m = (int)rows_of(a), n = (int)columns_of(b), k = (int)columns_of(a);
    if (factor == 0 || m <= 0 || n <= 0 || k <= 0)
        return;
    const double *left = stage_in(s, a.stored), *right = stage_in(s, b.stored);
    dgemm *multiply = find_in_blas(s, "cblas_dgemm");
    if (multiply)
        multiply(COLUMN_MAJOR, operation_of(a), operation_of(b), m, n, k, factor, left,
                 (int)a.stored.width, right, (int)b.stored.width, 1, sum, m);
}

void solve_triangular(staging *s, double *x, triangle kind, matrix a, matrix b)
{
    int m = (int)rows_of(b), n = (int)columns_of(b);
    const double *coefficients = stage_in(s, a.stored);
    dtrsm *solve = m > 0 && n > 0 ? find_in_blas(s, "cblas_dtrsm") : NULL;
    if (solve)
        solve(COLUMN_MAJOR, kind.is_right ? RIGHT : LEFT, kind.is_upper ? UPPER : LOWER,
              operation_of(a), kind.has_unit_diagonal ? UNIT : NON_UNIT, m, n, 1, coefficients,
              (int)a.stored.width, x, m);
}
