/* Nested spans, against a search of them all. */
#include "report/diagnose/spans.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { ADDRESSES = 3000, DEEPEST = 6 };

/* Leaves gaps, and sometimes gives a child the whole of its parent. */
static void fill(arena *mem, span parent, spans *out)
{
    for (uint64_t at = parent.start; at < parent.end && parent.depth < DEEPEST;) {
        span child = {at, at + 1 + random() % (parent.end - at), parent.depth + 1};
        at = child.end;
        if (random() % 4) {
            fill(mem, child, out);
            VEC_PUSH(mem, *out, child);
        }
    }
}

static void all_that_hold_an_address_come_innermost_first(void **state)
{
    (void)state;
    arena *mem = arena_create();
    spans all = {0};
    fill(mem, (span){1, ADDRESSES}, &all);
    spans_nest(&all);
    for (uint64_t address = 0; address <= ADDRESSES; address++) {
        uint64_t depth = 0;
        VEC_EACH (s, all)
            depth += s->start <= address && address < s->end;
        for (const span *s = spans_find(&all, address); s; s = span_around(s->outer, address)) {
            assert_in_range(address, s->start, s->end - 1);
            assert_int_equal(s->depth, depth--);
        }
        assert_int_equal(depth, 0);
    }
    arena_destroy(mem);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_that_hold_an_address_come_innermost_first)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
