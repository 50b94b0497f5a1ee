/* The arithmetic of extents. Each layout is a run of elements, repeated along its other axes. */
#include "runtime/libraries/extent.h"

#include "base/memory.h"

#include <limits.h>

__extension__ typedef unsigned __int128 wide;

static uint64_t saturated(wide value)
{
    return value > UINT64_MAX ? UINT64_MAX : (uint64_t)value;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

extent extent_of_run(int64_t count)
{
    return (extent){.count = count > 0 ? (uint64_t)count : 0};
}

extent extent_repeat(extent one, int64_t times, int64_t stride)
{
    if (!one.count || times <= 0)
        return (extent){0};
    wide reach = (wide)magnitude(stride) * (uint64_t)(times - 1);
    return (extent){.count = saturated(one.count + reach),
                    .below = stride < 0 ? saturated(one.below + reach) : one.below};
}

extent extent_times(extent one, int64_t times)
{
    return (extent){.count = saturated((wide)one.count * extent_of_run(times).count)};
}

extent extent_of_vector(int64_t count, int64_t increment)
{
    return (extent){.count = extent_repeat(extent_of_run(1), count, increment).count};
}

extent extent_of_matrix(int64_t rows, int64_t columns, int64_t leading)
{
    return extent_repeat(extent_of_run(rows), columns, leading);
}

/* Element (i, j) lies in row `upper_diagonals + i - j` of column j. A wide matrix has columns that
 * the band does not reach. */
extent extent_of_band(int64_t rows, int64_t columns, int64_t lower_diagonals,
                      int64_t upper_diagonals, int64_t leading)
{
    if (rows <= 0 || columns <= 0 || lower_diagonals < 0 || upper_diagonals < 0)
        return (extent){0};
    int64_t reached = columns - rows > upper_diagonals ? rows + upper_diagonals : columns;
    int64_t under_diagonal = MIN(rows - reached, lower_diagonals); /* in the last; or negative */
    extent last_column = {.count = (uint64_t)upper_diagonals + (uint64_t)under_diagonal + 1};
    return extent_repeat(last_column, reached, leading);
}

extent extent_of_packed_triangle(int64_t order)
{
    wide n = extent_of_run(order).count;
    return (extent){.count = saturated(n * (n + 1) / 2)};
}

extent extent_of_tensor(size_t rank, const int64_t *sizes, const int64_t *strides)
{
    extent whole = extent_of_run(1);
    for (size_t axis = 0; axis < rank; axis++)
        whole = extent_repeat(whole, sizes[axis], strides[axis]);
    return whole;
}

uint64_t bytes_of_elements(uint64_t count, unsigned element_bits)
{
    if (count == UINT64_MAX && element_bits)
        return UINT64_MAX;
    return saturated(((wide)count * element_bits + CHAR_BIT - 1) / CHAR_BIT);
}
