/* The extents of operands, against the offsets that the manuals' formulas give for each element. */
#include "runtime/libraries/extent.h"

#include "base/memory.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define EACH(name, from, to) for (int64_t name = (from); (name) <= (to); (name)++)

typedef struct {
    bool is_touched;
    int64_t lowest, highest;
} touched;

static void touch(touched *t, int64_t offset)
{
    t->is_touched = true;
    t->lowest = MIN(t->lowest, offset);
    t->highest = MAX(t->highest, offset);
}

static void assert_spans(extent e, touched t)
{
    assert_int_equal(e.count, t.is_touched ? t.highest - t.lowest + 1 : 0);
    assert_int_equal(e.below, -t.lowest);
}

static void vectors_lie_above_their_pointer(__attribute__((unused)) void **state)
{
    EACH(n, -1, 5) EACH(increment, -3, 3)
    {
        touched t = {0};
        EACH(i, 0, n - 1)
        touch(&t, increment < 0 ? (i + 1 - n) * increment : i * increment);
        assert_spans(extent_of_vector(n, increment), t);
    }
}

static void batches_of_matrices_end_short(__attribute__((unused)) void **state)
{
    EACH(m, 0, 3) EACH(n, 0, 3) EACH(ld, m, 5) EACH(batch, 0, 3) EACH(stride, -17, 17)
    {
        touched t = {0};
        EACH(b, 0, batch - 1)
        EACH(i, 0, m - 1) EACH(j, 0, n - 1) touch(&t, b * stride + j * ld + i);
        assert_spans(extent_repeat(extent_of_matrix(m, n, ld), batch, stride), t);
    }
}

static void bands_end_at_their_last_element(__attribute__((unused)) void **state)
{
    EACH(m, 0, 6) EACH(n, 0, 6) EACH(kl, 0, 7) EACH(ku, 0, 7) EACH(ld, kl + ku + 1, kl + ku + 2)
    {
        touched t = {0};
        EACH(j, 0, n - 1)
        EACH(i, MAX(0, j - ku), MIN(m - 1, j + kl)) touch(&t, j * ld + ku + i - j);
        assert_spans(extent_of_band(m, n, kl, ku, ld), t);
    }
}

static void packed_triangles_have_no_gaps(__attribute__((unused)) void **state)
{
    EACH(n, -1, 9)
    {
        touched t = {0};
        EACH(j, 0, n - 1) EACH(i, 0, j) touch(&t, i + j * (j + 1) / 2);
        assert_spans(extent_of_packed_triangle(n), t);
    }
}

static void tensors_take_any_strides(__attribute__((unused)) void **state)
{
    EACH(a, -7, 7) EACH(b, -3, 3) EACH(c, -2, 2) EACH(depth, 0, 2)
    {
        touched t = {0};
        EACH(i, 0, 1) EACH(j, 0, 2) EACH(k, 0, depth - 1) touch(&t, i * a + j * b + k * c);
        assert_spans(extent_of_tensor(3, (int64_t[]){2, 3, depth}, (int64_t[]){a, b, c}), t);
    }
}

static void nothing_wraps(__attribute__((unused)) void **state)
{
    int64_t big = 1LL << 32;
    assert_int_equal(extent_of_matrix(INT32_MAX, INT32_MAX, INT32_MAX).count,
                     (uint64_t)INT32_MAX * INT32_MAX);
    assert_int_equal(extent_of_matrix(1, big + 1, big).count, UINT64_MAX);
    assert_int_equal(extent_of_vector(3, INT64_MIN).count, UINT64_MAX);
    assert_int_equal(extent_repeat(extent_of_run(1), 3, INT64_MIN).below, UINT64_MAX);
    assert_int_equal(extent_times(extent_of_run(big), big).count, UINT64_MAX);
    assert_int_equal(extent_of_packed_triangle(INT64_MAX).count, UINT64_MAX);
    assert_int_equal(extent_of_band(INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX, 4).count,
                     UINT64_MAX);
    assert_int_equal(bytes_of_elements(1ULL << 62, 32), UINT64_MAX);
    assert_int_equal(bytes_of_elements(UINT64_MAX, 4), UINT64_MAX);
    assert_int_equal(bytes_of_elements(9, 1), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_lie_above_their_pointer),
        cmocka_unit_test(batches_of_matrices_end_short),
        cmocka_unit_test(bands_end_at_their_last_element),
        cmocka_unit_test(packed_triangles_have_no_gaps),
        cmocka_unit_test(tensors_take_any_strides),
        cmocka_unit_test(nothing_wraps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
