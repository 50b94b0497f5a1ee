/* A loop's variables that are no induction variables: their ranges, and their values where these
 * are few. */
#include "analysis/induction.h"
#include "prove/evaluator.h"

enum { MAX_SEQUENCE = 34, MAX_EXCHANGED = 8 };

/* The range of what comes back to a phi that lay in `assumed`. */
static interval range_after_iteration(evaluator *e, const ssa_value *phi, interval assumed,
                                      bool ignores_wrapping)
{
    const loop *l = phi->block->loop;
    unsigned bits = ptx_type_bits(phi->reg->type);
    trial t = new_trial(e, l, analyse_loop(e, l)->counter);
    t.ignores_wrapping = ignores_wrapping;
    t.hypotheses[t.hypothesis_count++] =
        (hypothesis){phi, form_new_atom(e->a, (atom){.range = assumed, .born = l->header->index})};
    const fact_list *facts = facts_add(e->a, facts_within(e, l->header), continuation(e, &t));
    interval range = {CONSTANT_LIMIT, -CONSTANT_LIMIT};
    e->trial = &t;
    for (size_t i = 0; i < l->header->preds.count; i++) {
        if (!block_dominates(l->header, l->header->preds.at[i]))
            continue;
        const form *next =
            wrap_to_type(e, evaluate_value(e, phi->inputs[i]), bits, true, l->header);
        range = interval_hull(range, solve_range(e->a, facts, next));
    }
    e->trial = NULL;
    return range;
}

/* Tries ever wider ranges until one holds the initial value and leads back into itself. */
static interval find_invariant_range(evaluator *e, const ssa_value *phi, interval initial)
{
    interval type = type_range(ptx_type_bits(phi->reg->type), true);
    interval anything = interval_hull(initial, range_after_iteration(e, phi, type, false));
    interval hoped = interval_hull(initial, range_after_iteration(e, phi, type, true));
    interval guesses[] = {
        {MIN(initial.lo, 1), initial.hi},  {initial.lo, MIN(hoped.hi, anything.hi)},
        {initial.lo, anything.hi},         {MIN(initial.lo, 0), initial.hi},
        {MIN(initial.lo, 0), anything.hi}, {anything.lo, initial.hi}};
    for (const interval *guess = guesses; guess < guesses + COUNT_OF(guesses); guess++) {
        if (guess > guesses && guess->lo == guess[-1].lo && guess->hi == guess[-1].hi)
            continue;
        interval next = range_after_iteration(e, phi, *guess, false);
        if (interval_within(next, *guess))
            return interval_hull(initial, next);
    }
    return anything;
}

/* The constant that comes back to a phi that was the constant `value`; or NULL. */
static const form *successor(evaluator *e, const ssa_value *phi, const form *value)
{
    const loop *l = phi->block->loop;
    const ssa_value *next = induction_next(phi);
    trial t = new_trial(e, l, analyse_loop(e, l)->counter);
    t.hypotheses[t.hypothesis_count++] = (hypothesis){phi, value};
    e->trial = &t;
    value = next ? evaluate_value(e, next) : NULL;
    e->trial = NULL;
    return form_is_constant(value) ? value : NULL;
}

/* A variable that halves or doubles takes few values. Listing them by iteration keeps the tie
 * between two such variables, and makes a division by one of them linear. */
static const form *list_sequence(evaluator *e, const ssa_value *phi, const form *value,
                                 interval range)
{
    const form *k = analyse_loop(e, phi->block->loop)->counter;
    form_case cases[MAX_SEQUENCE];
    for (size_t i = 0; i < MAX_SEQUENCE; i++) {
        const form *next = successor(e, phi, value), *iteration = form_constant(e->a, i);
        if (!next)
            break;
        bool repeats = next->constant == value->constant;
        cases[i].value = value;
        cases[i].when = (repeats ? cond_at_most : cond_equal)(e->a, iteration, k);
        if (repeats || !interval_within(next->range, range) || (wide)i >= k->range.hi)
            return form_choice(e->a, cases, i + 1, phi->block->index);
        value = next;
    }
    return NULL;
}

/* Buffers that swap roles: the phi holds one of the values that entered the loop. */
static const form *list_exchanged(evaluator *e, const ssa_value *phi)
{
    const ssa_value *seen[MAX_EXCHANGED] = {phi};
    form_case cases[MAX_EXCHANGED];
    size_t case_count = 0;
    for (size_t i = 0, count = 1; i < count; i++) {
        const ssa_value *v = seen[i];
        if (!loop_contains(phi->block->loop, v->block)) {
            const form *x = evaluate_value(e, v);
            x = rebase_input(e, phi, x, root_of_value(&e->routine->roots, v));
            cases[case_count++] = (form_case){&cond_true, x};
            continue;
        }
        if (v->kind != VALUE_PHI)
            return NULL;
        for (size_t edge = 0; edge < v->block->preds.count; edge++) {
            const ssa_value *input = ssa_skip_moves(v->inputs[edge]);
            size_t at = 0;
            while (at < count && seen[at] != input)
                at++;
            if (at == MAX_EXCHANGED)
                return NULL;
            seen[at] = input;
            count += at == count;
        }
    }
    return form_choice(e->a, cases, case_count, phi->block->index);
}

const form *evaluate_recurrence(evaluator *e, const ssa_value *phi)
{
    const form *x = list_exchanged(e, phi);
    const root *r = root_of_value(&e->routine->roots, phi);
    if (x || (r && r->is_certain))
        return x;
    unsigned bits = ptx_type_bits(phi->reg->type);
    const form *initial = wrap_to_type(e, evaluate_join(e, phi), bits, true, phi->block->dominator);
    interval range = find_invariant_range(e, phi, initial->range);
    x = initial->count ? NULL : list_sequence(e, phi, initial, range);
    return x ? x : evaluate_with_invariants(e, phi, range);
}
