/* Matrix products and triangular systems, which OpenBLAS computes in doubles. */
#ifndef WARPSAN_CPU_LIBRARIES_PRODUCTS_H
#define WARPSAN_CPU_LIBRARIES_PRODUCTS_H

#include "cpu/libraries/staging.h"

/* A line of what is stored is a column, unless it is transposed. */
typedef struct {
    stored_array stored;
    bool is_transposed;
} matrix;

/* Of so many rows and columns once the operation, a cublasOperation_t, has been applied. A leading
 * dimension that is too small fails the call. */
matrix matrix_at(staging *s, const void *address, real_type type, int operation, int64_t rows,
                 int64_t columns, int64_t leading);

static inline int64_t rows_of(matrix m)
{
    return m.is_transposed ? m.stored.lines : m.stored.width;
}

static inline int64_t columns_of(matrix m)
{
    return m.is_transposed ? m.stored.width : m.stored.lines;
}

static inline matrix matrix_moved(matrix m, int64_t elements)
{
    m.stored.address = (const char *)m.stored.address + elements * real_bytes(m.stored.type);
    return m;
}

/* On the host a matrix is dense, column by column. With a factor of zero it is not read. */
double *matrix_in(staging *s, matrix from, double factor);
void matrix_out(staging *s, matrix to, const double *values);

void add_product(staging *s, double *sum, double factor, matrix a, matrix b);

typedef struct {
    bool is_right, is_upper, has_unit_diagonal;
} triangle;

/* In place of `x`, which has the shape of `b`. */
void solve_triangular(staging *s, double *x, triangle kind, matrix a, matrix b);

#endif
