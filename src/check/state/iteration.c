/* Says which iterations of a loop are reached: those whose predecessors all went on.
 *
 * A linear condition that holds in the first iteration and in the one before k holds in between.
 * That needs the counter not to have wrapped yet, so the first iteration with a wrapped counter is
 * covered and later ones need not be. Any other condition leaves k above 0 uncertain. */
#include "check/state/recurrence.h"

static term *straighten_wrap(rewriter *w, term *old, term *t)
{
    (void)old;
    term *k = w->context;
    if (t->op != T_WRAP || !term_mentions(t, k))
        return t;
    term *start = term_substitute(t->arg[0], k, term_const(0));
    term *travelled = term_sub(t->arg[0], start);
    if (term_mentions(poly_coefficient(travelled, k), k) || !poly_divide(travelled, k))
        return t;
    term *step = poly_coefficient(travelled, k);
    step = term_wrap(step, (unsigned)wide_abs(t->value), true);
    return term_add(term_substitute(t, k, term_const(0)), term_mul(step, k));
}

static term *straighten(term *condition, term *k)
{
    rewriter w = {.after = straighten_wrap, .context = k, .from_id = k->id};
    condition = term_rewrite(&w, condition);
    intmap_free(&w.done);
    return condition;
}

/* Splits `t` into start + step * k. */
static bool is_linear(term *t, term *k, term **start, term **step)
{
    *step = poly_coefficient(t, k);
    *start = term_sub(t, term_mul(*step, k));
    return !term_mentions(*step, k) && !term_mentions(*start, k);
}

/* `i != end` goes on until i gets there, or for ever if it never does. */
static term *as_inequality(term *condition, term *k)
{
    term *start, *step;
    if (condition->op != T_NOT || condition->arg[0]->op != T_EQ ||
        !is_linear(condition->arg[0]->arg[0], k, &start, &step) || !term_is_const(step))
        return condition;
    term *arrival = poly_divide(term_scale(start, -1), step);
    if (!arrival)
        return condition;
    term *never = term_lt(arrival, term_const(0));
    return term_lt(k, term_ite(never, term_const(INT64_MAX), arrival));
}

wide iteration_bound(term *condition, term *k)
{
    term *start, *step;
    condition = as_inequality(straighten(condition, k), k);
    if (condition->op != T_GE || !is_linear(condition->arg[0], k, &start, &step) ||
        step->range.hi >= 0)
        return WIDE_INFINITY;
    return wide_floor_div(start->range.hi, -step->range.hi) + 1;
}

typedef struct {
    bool has_input, has_opaque;
} novelty;

/* What a condition uses, other than k, that differs from one iteration to the next. */
static novelty novelty_of(const recurrence *r, term *condition)
{
    novelty found = {0};
    terms symbols = term_symbols(condition, r->first_id);
    VEC_EACH (s, symbols) {
        symbol_kind kind = (*s)->symbol->kind;
        if (*s == r->k)
            continue;
        bool is_input = (kind == SYM_INPUT || kind == SYM_CHOICE) && r->on_host;
        found.has_input |= is_input;
        found.has_opaque |= !is_input;
    }
    VEC_FREE(symbols);
    return found;
}

static bool has_geometric(const recurrence *r)
{
    VEC_EACH (v, r->variables)
        if (v->is_exact && v->is_geometric)
            return true;
    return false;
}

/* For a counter that takes few values, each earlier iteration is spelt out. */
static term *held_in_each(term *condition, term *k)
{
    enum { STEPS_MAX = 66 };
    term *all = term_bool(true), *previous = NULL;
    for (int step = 0; step < STEPS_MAX; step++) {
        term *then = term_substitute(condition, k, term_const(step));
        if (!step || then != previous)
            all = term_and(all, term_implies(term_lt(term_const(step), k), then));
        if (term_is(then, 0))
            break;
        previous = then;
    }
    return all;
}

static term *count_of(term *condition, term *k)
{
    term *start, *step;
    if (condition->op != T_GE || !is_linear(condition->arg[0], k, &start, &step) ||
        !term_is_const(step) || step->value >= 0)
        return NULL;
    return term_plus(term_floor_div(start, -step->value), 1);
}

void iteration_constrain(recurrence *r, terms conditions)
{
    term *k = r->k, *earlier_went_on = term_bool(true), *limit = term_bool(true), *start, *step;
    bool exact = true;
    size_t kept = 0;
    r->is_fixed = false;
    VEC_EACH (each, conditions) {
        novelty uses = novelty_of(r, *each);
        exact &= !uses.has_opaque || r->reads_options;
        if (uses.has_input || uses.has_opaque)
            continue;
        term *condition = as_inequality(straighten(*each, k), k);
        bool is_convex = !term_mentions(condition, k) ||
                         (condition->op == T_GE && is_linear(condition->arg[0], k, &start, &step));
        term *first = term_substitute(condition, k, term_const(0));
        if (!is_convex && has_geometric(r))
            first = held_in_each(condition, k);
        else
            exact &= is_convex;
        term *last = term_substitute(condition, k, term_plus(k, -1));
        earlier_went_on = term_and(earlier_went_on, term_and(first, last));
        terms symbols = term_symbols(condition, 0);
        r->is_fixed |= symbols.count == 1 && symbols.at[0] == k &&
                       term_is(term_substitute(condition, k, term_const(DOUBLINGS_MAX)), 0);
        VEC_FREE(symbols);
        limit = condition;
        kept++;
    }
    if (!exact) {
        term *unsure = term_opaque((range){0, 1}, "a loop whose end is not modelled", k);
        term *is_second = term_ge(term_const(1), k),
             *any_later = term_and(term_not(is_second), term_nonzero(unsure));
        earlier_went_on =
            term_and(earlier_went_on, term_or(term_and(is_second, r->second_reached), any_later));
    }
    r->reached = term_or(term_ge(term_const(0), k), earlier_went_on);
    r->is_fixed &= has_geometric(r);
    r->is_counted = kept == conditions.count;
    r->count = conditions.count == 1 && kept == 1 ? count_of(limit, k) : NULL;
    /* A loop that reads until its input ends counts an input that has no limit. */
    k->symbol->origin = kept ? limit : term_var(SYM_INPUT, k->range, NULL);
}
