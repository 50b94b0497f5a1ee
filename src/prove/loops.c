/* Loops. Each has a counter k of completed iterations, and an induction variable is initial +
 * k * step. Bounds are guessed first and then confirmed by induction, with wrap-around in force. */
#include "analysis/induction.h"
#include "prove/evaluator.h"

/* More iterations than a thread can run in thirty years. */
#define COUNTER_LIMIT POW2(60)
#define FAR_HORIZON POW2(33)
#define NEAR_HORIZON POW2(16)

static const form *new_counter(evaluator *e, const loop *l, wide most)
{
    return form_new_atom(e->a, (atom){.range = {0, most}, .born = l->header->index});
}

trial new_trial(evaluator *e, const loop *l, const form *counter)
{
    return (trial){.loop = l, .serial = ++e->trial_count, .counter = counter};
}

static const cond *stays_in_loop(evaluator *e, const loop *l, const block *b)
{
    const block *inside = NULL;
    unsigned count = 0;
    VEC_EACH (succ, b->succs) {
        if (loop_contains(l, *succ)) {
            inside = *succ;
            count++;
        }
    }
    ptx_operand predicate =
        count == 1 && b->loop == l ? edge_predicate(b, inside) : (ptx_operand){0};
    return predicate.kind ? evaluate_predicate(e, &predicate, true) : &cond_true;
}

const cond *continuation(evaluator *e, const trial *t)
{
    const trial *outer = e->trial;
    const loop *l = t->loop;
    const cond *all = &cond_true;
    e->trial = t;
    const block *b = l->latches.at[0];
    VEC_EACH (latch, l->latches)
        while (!block_dominates(b, *latch))
            b = b->dominator;
    for (; b != l->header->dominator && --e->a->work_left > 0; b = b->dominator)
        all = cond_and(e->a, all, stays_in_loop(e, l, b));
    e->trial = outer;
    return all;
}

/* How much x grows in an iteration; NULL unless that is always the same. */
static const form *growth(evaluator *e, const trial *t, const form *x)
{
    atom_id k = t->counter->terms[0].atom;
    uint32_t header = t->loop->header->index;
    const form *sum = form_constant(e->a, form_factor(x, k));
    for (const form_term *term = x->terms; term < x->terms + x->count; term++) {
        atom part = *atom_of(e->a, term->atom);
        if (term->atom == k || part.born < header)
            continue;
        atom_id other = part.factors[part.factors[0] == k];
        if (part.kind != ATOM_PRODUCT || part.factors[part.factors[0] != k] != k ||
            atom_of(e->a, other)->born >= header)
            return NULL;
        sum = form_combine(e->a, sum, term->factor, form_of_atom(e->a, other));
    }
    return sum;
}

static const form *at_first_iteration(evaluator *e, const trial *t, const form *x, const form *step)
{
    return form_subtract(e->a, x, form_product(e->a, t->counter, step));
}

static bool is_nonnegative_on_entry(evaluator *e, const trial *t, const form *x)
{
    /* A narrowed range belongs to the iterations that run, and x may speak of another. */
    x = form_widen(e->a, x);
    return solve_upper(e->a, facts_on_entry(e, t->loop->header), form_scale(e->a, x, -1), 0) <= 0;
}

/* A loop that goes on while x != 0 keeps x on one side of 0, if x starts there and moves towards 0
 * in steps that cannot miss it. Returns x or -x, whichever stays positive; or NULL. */
static const form *orient(evaluator *e, const trial *t, const form *x)
{
    const form *step = growth(e, t, x);
    if (!form_is_constant(step) || !step->constant || !form_is_multiple(x, step->constant))
        return NULL;
    int sign = step->constant < 0 ? 1 : -1;
    const form *start = form_scale(e->a, at_first_iteration(e, t, x, step), sign);
    return is_nonnegative_on_entry(e, t, start) ? form_scale(e->a, x, sign) : NULL;
}

typedef VEC(const form *) form_list;

/* A limit on one quotient is a limit on its dividend, which may grow steadily. */
static const form *undo_quotient(evaluator *e, const form *limit)
{
    if (limit->count != 1 || atom_of(e->a, limit->terms[0].atom)->kind != ATOM_QUOTIENT)
        return limit;
    atom q = *atom_of(e->a, limit->terms[0].atom);
    wide factor = limit->terms[0].factor, slack = wide_floor_div(limit->constant, wide_abs(factor));
    if (wide_abs(slack) > FACTOR_LIMIT)
        return limit;
    const form *linear = form_offset(e->a, form_scale(e->a, q.dividend, factor < 0 ? -1 : 1),
                                     slack * q.divisor + (factor < 0 ? q.divisor - 1 : 0));
    return linear ? linear : limit;
}

/* Collects forms that are at least 0 when the loop goes on. */
static void collect_limits(evaluator *e, const trial *t, const cond *c, form_list *out)
{
    if (c->kind == COND_AND) {
        collect_limits(e, t, c->left, out);
        collect_limits(e, t, c->right, out);
    } else if (c->kind == COND_NONNEGATIVE) {
        VEC_PUSH(e->a->mem, *out, undo_quotient(e, c->form));
    } else if (c->kind == COND_NONZERO) {
        const form *positive = orient(e, t, c->form);
        const form *after = positive ? form_add(e->a, positive, growth(e, t, positive)) : NULL;
        if (after)
            VEC_PUSH(e->a->mem, *out, after);
    } else if (c->kind == COND_FALSE) {
        VEC_PUSH(e->a->mem, *out, form_constant(e->a, -1));
    }
}

/* The facts under which the iteration k is followed by another. */
static const fact_list *going_on(evaluator *e, const trial *t, form_list *limits)
{
    const fact_list *facts = facts_on_entry(e, t->loop->header);
    collect_limits(e, t, continuation(e, t), limits);
    VEC_EACH (limit, *limits)
        facts = facts_add(e->a, facts, cond_nonnegative(e->a, *limit));
    return facts;
}

/* A limit held in the iteration before this one, if there was one. */
static const cond *previous_iteration(evaluator *e, const trial *t, const form *limit)
{
    const form *step = limit ? growth(e, t, limit) : NULL;
    if (!step)
        return &cond_true;
    const form *before = form_subtract(e->a, limit, step);
    const cond *held = cond_nonnegative(e->a, before);
    if (!before || is_nonnegative_on_entry(e, t, at_first_iteration(e, t, before, step)))
        return held;
    return cond_or(e->a, cond_at_most(e->a, t->counter, form_constant(e->a, 0)), held);
}

static bool has_quotient(const evaluator *e, const form_list *limits)
{
    VEC_EACH (limit, *limits)
        for (uint32_t i = 0; i < (*limit)->count; i++)
            if (atom_of(e->a, (*limit)->terms[i].atom)->kind == ATOM_QUOTIENT)
                return true;
    return false;
}

/* A test of some bits, as in `(i & 0x1ffffc00) == 0`, holds again for large counts, which the loop
 * never reaches. So the guess is then made from the early iterations. */
static wide guess_counter_limit(evaluator *e, const loop *l, wide horizon)
{
    form_list limits = {0};
    trial t = new_trial(e, l, new_counter(e, l, horizon));
    t.ignores_wrapping = true;
    wide last = solve_range(e->a, going_on(e, &t, &limits), t.counter).hi;
    if (last >= NEAR_HORIZON && horizon > NEAR_HORIZON && has_quotient(e, &limits)) {
        wide early = guess_counter_limit(e, l, NEAR_HORIZON);
        if (early < COUNTER_LIMIT)
            return early;
    }
    return last < horizon ? MAX(last + 1, 0) : COUNTER_LIMIT;
}

/* If k <= most and going on implies k < most, then k <= most always. */
static bool confirm_counter_limit(evaluator *e, const loop *l, wide most)
{
    form_list limits = {0};
    trial t = new_trial(e, l, new_counter(e, l, most));
    const fact_list *facts = going_on(e, &t, &limits);
    if (most < COUNTER_LIMIT && solve_upper(e->a, facts, t.counter, most - 1) >= most)
        return false;
    loop_memo memo = {t.counter, &cond_true};
    VEC_EACH (limit, limits)
        memo.facts = cond_and(e->a, memo.facts, previous_iteration(e, &t, *limit));
    e->loops[l->index] = memo;
    return true;
}

const loop_memo *analyse_loop(evaluator *e, const loop *l)
{
    if (!e->loops[l->index].counter &&
        !confirm_counter_limit(e, l, guess_counter_limit(e, l, FAR_HORIZON)))
        confirm_counter_limit(e, l, COUNTER_LIMIT);
    return &e->loops[l->index];
}

static const form *evaluate_step(evaluator *e, const ssa_value *phi, const induction_step *step)
{
    unsigned bits = ptx_type_bits(phi->reg->type);
    const form *sum = form_constant(e->a, 0);
    for (unsigned i = 0; i < step->count; i++) {
        const ptx_instr *instr = step->terms[i].instr;
        const form *addend =
            ptx_opcode(instr) == OP_MAD
                ? evaluate_product(e, ssa_of(&e->routine->ssa, &instr->operands[0]))
                : evaluate_operand(e, &instr->operands[3 - step->terms[i].operand], bits);
        sum = form_combine(e->a, sum, ptx_opcode(instr) == OP_SUB ? -1 : 1, addend);
    }
    return sum ? wrap_to_type(e, sum, bits, true, phi->block) : NULL;
}

static const form *evaluate_induction(evaluator *e, const ssa_value *phi,
                                      const induction_step *step)
{
    const trial *outer = e->trial;
    const loop *l = phi->block->loop;
    const form *initial = evaluate_join(e, phi);
    trial t = outer ? *outer : new_trial(e, l, analyse_loop(e, l)->counter);
    e->trial = &t;
    const form *amount = evaluate_step(e, phi, step);
    e->trial = outer;
    return form_add(e->a, initial, form_product(e->a, t.counter, amount));
}

const form *evaluate_loop_phi(evaluator *e, const ssa_value *phi)
{
    const trial *t = e->trial;
    induction_step step;
    for (unsigned i = 0; t && i < t->hypothesis_count; i++)
        if (t->hypotheses[i].phi == phi)
            return t->hypotheses[i].value;
    if ((t && t->loop != phi->block->loop) || !ptx_type_is_integer(phi->reg->type) ||
        ptx_type_bits(phi->reg->type) > 64)
        return NULL;
    if (!t)
        facts_within(e, phi->block);
    if (induction_find(&e->routine->ssa, phi, &step))
        return evaluate_induction(e, phi, &step);
    return t ? NULL : evaluate_recurrence(e, phi);
}
