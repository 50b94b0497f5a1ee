/* The elements that an operand spans, from its lowest to its highest. Counts that would overflow
 * stay at UINT64_MAX, which no buffer holds. */
#ifndef WARPSAN_RUNTIME_EXTENT_H
#define WARPSAN_RUNTIME_EXTENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed is empty. */
typedef struct {
    uint64_t count;
    uint64_t below; /* of them, that lie before the operand's pointer */
} extent;

/* Sizes that are not positive give an empty extent, here and below. */
extent extent_of_run(int64_t count);

/* Copies that each start `stride` elements after the one before. The last is not padded:
 * 3 runs of 4, at a stride of 10, span 24. */
extent extent_repeat(extent one, int64_t times, int64_t stride);

/* Copies with no gap between them. */
extent extent_times(extent one, int64_t times);

/* BLAS walks a vector with a negative increment from its far end, so none of it lies below. */
extent extent_of_vector(int64_t count, int64_t increment);

/* These are stored by columns. */
extent extent_of_matrix(int64_t rows, int64_t columns, int64_t leading);
extent extent_of_band(int64_t rows, int64_t columns, int64_t lower_diagonals,
                      int64_t upper_diagonals, int64_t leading);
extent extent_of_packed_triangle(int64_t order);

extent extent_of_tensor(size_t rank, const int64_t *sizes, const int64_t *strides);

/* A part of a byte counts as a whole one. */
uint64_t bytes_of_elements(uint64_t count, unsigned element_bits);

#endif
