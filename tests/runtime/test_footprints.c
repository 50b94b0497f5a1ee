/* The index of footprints, against an array with an owner for each address. */
#include "runtime/objects/footprints.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

enum { ADDRESSES = 1 << 14, LONGEST = 12, STEPS = 40000 };

static char records[ADDRESSES]; /* by start */
static char *owners[ADDRESSES + LONGEST];

static char *lowest_owner(uint64_t start, uint64_t end)
{
    while (start < end && !owners[start])
        start++;
    return start < end ? owners[start] : NULL;
}

static void step(footprint_index *index, bool is_filling)
{
    uint64_t start = random() % ADDRESSES, end = start + 1 + random() % LONGEST;
    char *owner = lowest_owner(start, end);
    assert_ptr_equal(footprints_find(index, start, end), owner);
    assert_null(footprints_find(index, start, start));
    if (!owner && is_filling) {
        footprints_add(index, start, end, &records[start]);
        for (uint64_t at = start; at < end; at++)
            owners[at] = &records[start];
    } else if (owner && (!is_filling || random() % 8 == 0)) {
        uint64_t at = owner - records;
        while (owners[at] == owner)
            owners[at++] = NULL;
        footprints_remove(index, at - 1);
    }
}

static void agrees_with_an_array_as_it_fills_and_empties(void **state)
{
    (void)state;
    static footprint_index index;
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < STEPS; i++)
            step(&index, true);
        assert_true(index.count > ADDRESSES / LONGEST);
        while (index.count)
            step(&index, false);
        assert_null(lowest_owner(0, ADDRESSES));
        assert_int_equal(index.leaves.count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_an_array_as_it_fills_and_empties)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
