/* Terms against the machine's own arithmetic: random expressions must agree with it when they are
 * folded, in their ranges, and in the solver. */
#include "check/solve/solver.h"

#include <setjmp.h>

#include <cmocka.h>

enum { VARIABLES = 3 };

typedef struct {
    term *symbolic;
    int32_t concrete;
} sample;

static uint64_t seed = 1;
static sample variables[VARIABLES];

static uint32_t random_below(uint64_t limit)
{
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((seed >> 32) % limit);
}

static int32_t random_value(void)
{
    static const int32_t edges[] = {INT32_MIN, INT32_MAX, -1, 255, -256, 65536, 0x5555};
    return random_below(3) ? (int32_t)random_below(40) - 8 : edges[random_below(COUNT_OF(edges))];
}

static sample random_expression(int depth)
{
    int32_t constant = random_value();
    if (!depth)
        return random_below(3) ? variables[random_below(VARIABLES)]
                               : (sample){term_const(constant), constant};
    sample a = random_expression(depth - 1), b = random_expression((int)random_below(depth));
    uint32_t x = (uint32_t)a.concrete, y = (uint32_t)b.concrete;
    term *sa = term_wrap(a.symbolic, 32, true), *sb = term_wrap(b.symbolic, 32, true);
    term *ua = term_wrap(a.symbolic, 32, false), *ub = term_wrap(b.symbolic, 32, false);
    term *amount = term_floor_mod(b.symbolic, 8);
    bool divides = b.concrete > 0 || b.concrete < -1;
    switch (random_below(12)) {
    case 0:
        return (sample){term_sub(a.symbolic, b.symbolic), (int32_t)(x - y)};
    case 1:
        return (sample){term_unwrap(term_mul(a.symbolic, b.symbolic), 32), (int32_t)(x * y)};
    case 2:
        return divides ? (sample){term_div(sa, sb), a.concrete / b.concrete} : a;
    case 3:
        return divides ? (sample){term_rem(sa, sb), a.concrete % b.concrete} : a;
    case 4:
        return y ? (sample){term_rem(ua, ub), (int32_t)(x % y)} : a;
    case 5:
        return (sample){term_bit_and(a.symbolic, b.symbolic, 32), (int32_t)(x & y)};
    case 6:
        return (sample){term_shift_left(a.symbolic, amount, 32), (int32_t)(x << y % 8)};
    case 7:
        return (sample){term_shift_right(sa, amount, 32), a.concrete >> y % 8};
    case 8:
        return (sample){term_min(ua, ub), (int32_t)MIN(x, y)};
    case 9:
        return (sample){term_flag(term_or(term_eq(sa, sb), term_lt(sb, sa))),
                        a.concrete >= b.concrete};
    case 10:
        return (sample){term_wrap(term_extract(a.symbolic, 1, 1), 8, true), (int8_t)(x >> 8)};
    default:
        return (sample){term_add(a.symbolic, b.symbolic), (int32_t)(x + y)};
    }
}

static sample fresh_expression(int depth)
{
    for (int i = 0; i < VARIABLES; i++) {
        int32_t value = random_value();
        range around = {(wide)value - random_below(20), (wide)value + random_below(20)};
        variables[i] = (sample){
            term_var(SYM_INPUT, random_below(2) ? around : range_of_type(32, true), NULL), value};
    }
    sample s = random_expression(depth);
    return (sample){term_wrap(s.symbolic, 32, true), s.concrete};
}

static void folding_agrees_with_the_machine(void **state)
{
    (void)state;
    int compared = 0;
    for (int round = 0; round < 3000; round++) {
        sample s = fresh_expression(3);
        assert_true(s.symbolic->range.lo <= s.concrete && s.concrete <= s.symbolic->range.hi);
        term *folded = s.symbolic;
        for (int i = 0; i < VARIABLES; i++)
            folded =
                term_substitute(folded, variables[i].symbolic, term_const(variables[i].concrete));
        if (folded->flags & HAS_OPAQUE)
            continue;
        assert_true(term_is(folded, s.concrete));
        compared++;
    }
    assert_true(compared > 2900);
}

static void the_solver_never_refutes_what_happens(void **state)
{
    (void)state;
    int solved = 0;
    for (int round = 0; round < 200; round++) {
        sample s = fresh_expression(2);
        terms facts = {0};
        VEC_PUSH(NULL, facts, term_eq(s.symbolic, term_const(s.concrete)));
        for (int i = 0; i < VARIABLES; i++)
            VEC_PUSH(NULL, facts,
                     term_eq(variables[i].symbolic, term_const(variables[i].concrete)));
        bounds known = {0};
        bounds_derive(&known, facts);
        assert_false(known.contradictory);
        solver *z = solver_create(&known, 1);
        VEC_EACH (fact, facts)
            solver_assert(z, *fact);
        answer found = solver_solve(z, term_bool(true), 8);
        assert_int_not_equal(found, ANSWER_NO);
        solved += found == ANSWER_YES;
        solver_destroy(z);
        bounds_free(&known);
        VEC_FREE(facts);
    }
    assert_true(solved > 180);
}

/* Whether row * n + column can reach n * n, for row < n + slack and column < n. */
static answer matrix_index_escapes(wide slack)
{
    range size = {0, INT32_MAX};
    term *n = term_var(SYM_INPUT, size, NULL), *row = term_var(SYM_BLOCK, size, NULL);
    term *column = term_var(SYM_THREAD, size, NULL);
    term *all[] = {term_ge(term_add(term_mul(row, n), column), term_mul(n, n)),
                   term_lt(row, term_plus(n, slack)), term_lt(column, n)};
    terms formula = {all, COUNT_OF(all)};
    bounds known = {0};
    bounds_derive(&known, formula);
    solver *z = solver_create(&known, 1);
    VEC_EACH (fact, formula)
        solver_assert(z, *fact);
    lemmas chosen = lemmas_choose(formula, &known);
    solver_add_lemmas(z, chosen);
    answer found = solver_solve(z, term_bool(true), slack ? 8 : 0);
    solver_destroy(z);
    VEC_FREE(chosen);
    bounds_free(&known);
    return found;
}

static void lemmas_prove_a_matrix_index_and_no_more(void **state)
{
    (void)state;
    assert_int_equal(matrix_index_escapes(0), ANSWER_NO);
    assert_int_equal(matrix_index_escapes(1), ANSWER_YES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folding_agrees_with_the_machine),
        cmocka_unit_test(the_solver_never_refutes_what_happens),
        cmocka_unit_test(lemmas_prove_a_matrix_index_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
