/* Forms of operands, values and joins, and the wrapping of integers to their types. */
#include "prove/evaluator.h"

interval type_range(unsigned bits, bool is_signed)
{
    return is_signed ? (interval){-POW2(bits - 1), POW2(bits - 1) - 1}
                     : (interval){0, POW2(bits) - 1};
}

const form *unknown_value(evaluator *e, interval range, const block *where)
{
    return form_new_atom(e->a, (atom){.range = range, .born = where->index, .is_data = true});
}

/* Too wide for a quotient's factor, so the periods are told apart as cases. */
static const form *wrap_by_cases(evaluator *e, const form *x, interval type, interval periods)
{
    form_case cases[3];
    size_t count = 0;
    if (periods.hi - periods.lo >= (wide)COUNT_OF(cases))
        return NULL;
    for (wide period = periods.lo; period <= periods.hi; period++) {
        const form *shifted = form_offset(e->a, x, -period * POW2(64));
        const cond *above = cond_at_most(e->a, form_constant(e->a, type.lo), shifted);
        const cond *below = cond_at_most(e->a, shifted, form_constant(e->a, type.hi));
        cases[count++] =
            (form_case){cond_and(e->a, above, below), form_narrow(e->a, shifted, type)};
    }
    return form_choice(e->a, cases, count, form_birth(e->a, x));
}

/* In `x - d * (u / d)`, where u is x wrapped, the remainder shows only once x is wrapped alike. */
static const form *wrap_like_dividend(evaluator *e, const form *x, unsigned bits)
{
    for (uint32_t i = x->count; i--;) {
        const form_term *t = &x->terms[i];
        atom q = *atom_of(e->a, t->atom);
        if (q.kind != ATOM_QUOTIENT || t->factor % q.divisor)
            continue;
        const form *rest = form_combine(e->a, x, t->factor / q.divisor, q.dividend);
        const form *alike =
            form_combine(e->a, x, -POW2(bits), form_multiples(e->a, rest, POW2(bits)));
        interval range = alike ? form_static_range(e->a, alike) : x->range;
        if (alike && range.hi - range.lo < MIN(x->range.hi - x->range.lo, POW2(bits)))
            return form_narrow(e->a, alike, range);
    }
    return x;
}

const form *wrap_to_type(evaluator *e, const form *x, unsigned bits, bool is_signed,
                         const block *where)
{
    interval type = type_range(bits, is_signed);
    if (x && !interval_within(x->range, type))
        x = form_narrow(e->a, x, form_static_range(e->a, x));
    if (!x)
        return unknown_value(e, type, where);
    if (!interval_within(x->range, type))
        x = wrap_like_dividend(e, x, bits);
    interval periods = {(x->range.lo - type.lo) >> bits, (x->range.hi - type.lo) >> bits};
    const form *wrapped;
    if (periods.lo == periods.hi)
        wrapped = form_offset(e->a, x, -periods.lo * POW2(bits));
    else if (e->trial && e->trial->ignores_wrapping &&
             form_birth(e->a, x) >= e->trial->loop->header->index)
        wrapped = x;
    else if (solve_within(e->a, facts_within(e, where), x, type))
        wrapped = form_narrow(e->a, x, type);
    else if (bits == 64)
        wrapped = wrap_by_cases(e, x, type, periods);
    else
        wrapped = form_offset(
            e->a, form_remainder(e->a, form_offset(e->a, x, -type.lo), POW2(bits)), type.lo);
    return wrapped ? wrapped : unknown_value(e, type, where);
}

static wide sign_extend(wide value, unsigned bits)
{
    return ((value + POW2(bits - 1)) & (POW2(bits) - 1)) - POW2(bits - 1);
}

const form *evaluate_operand(evaluator *e, const ptx_operand *x, unsigned bits)
{
    if (x->kind == OPND_INT)
        return form_constant(e->a, sign_extend(x->value, bits));
    if (x->kind == OPND_SPECIAL)
        return evaluate_special(e, x->special, x->axis);
    if (x->kind == OPND_SYMBOL) {
        const root *r = root_of_operand(&e->routine->roots, x);
        return r ? form_offset(e->a, base_of_root(e, r), x->value) : NULL;
    }
    const ssa_value *v = ssa_of(&e->routine->ssa, x);
    return v && !x->negated && ptx_type_bits(v->reg->type) >= bits ? evaluate_value(e, v) : NULL;
}

const form *rebase_input(evaluator *e, const ssa_value *v, const form *x, const root *from)
{
    const root *merged = root_of_value(&e->routine->roots, v);
    if (!merged || merged->kind != ROOT_MERGE || merged->value != v || !merged->is_certain)
        return x;
    const form *base = base_of_root(e, merged);
    if (!base)
        return x;
    return form_add(e->a, form_subtract(e->a, x, from ? base_of_root(e, from) : NULL), base);
}

const form *evaluate_join(evaluator *e, const ssa_value *phi)
{
    const block *b = phi->block;
    form_case *cases = ARENA_ARRAY(e->a->mem, form_case, b->preds.count);
    for (size_t i = 0; i < b->preds.count; i++) {
        cases[i].when = arrival(e, b, i);
        if (cases[i].when->kind == COND_FALSE)
            continue;
        const root *from = root_of_value(&e->routine->roots, phi->inputs[i]);
        cases[i].value = rebase_input(e, phi, evaluate_value(e, phi->inputs[i]), from);
    }
    /* Which way a loop was entered does not change while it runs. */
    return form_choice(e->a, cases, b->preds.count, b->index - block_is_header(b));
}

static const form *evaluate_guarded(evaluator *e, const ssa_value *v)
{
    const root *merged = root_of_value(&e->routine->roots, v);
    if (merged && merged->value == v)
        return NULL;
    form_case cases[2];
    cases[0].when = evaluate_predicate(e, &v->instr->guard, true);
    cases[0].value = evaluate_instruction(e, v);
    cases[1].when = evaluate_predicate(e, &v->instr->guard, false);
    cases[1].value = evaluate_value(e, v->previous);
    return form_choice(e->a, cases, 2, v->block->index);
}

static const form *compute(evaluator *e, const ssa_value *v)
{
    if (v->kind == VALUE_ENTRY || v->is_clobber || v->reg->vector > 1)
        return NULL;
    if (v->kind == VALUE_RESULT)
        return v->previous ? evaluate_guarded(e, v) : evaluate_instruction(e, v);
    if (e->routine->cfg.is_irreducible)
        return NULL;
    return block_is_header(v->block) ? evaluate_loop_phi(e, v) : evaluate_join(e, v);
}

value_memo *enter_value(evaluator *e, const ssa_value *v)
{
    if (e->trial && !loop_contains(e->trial->loop, v->block))
        e->trial = NULL;
    if (!e->trial)
        return &e->values[v->id];
    value_memo *memo = &e->trial_values[v->id];
    if (memo->trial != e->trial->serial)
        *memo = (value_memo){.trial = e->trial->serial};
    return memo;
}

static bool is_sum(const ssa_value *v)
{
    const ptx_instr *instr = ssa_definition(v);
    if (!instr || !ptx_type_is_integer(instr->name->types[0]))
        return false;
    return ptx_opcode(instr) == OP_ADD || ptx_opcode(instr) == OP_SUB ||
           ptx_opcode(instr) == OP_MAD || ptx_opcode(instr) == OP_MOV;
}

/* An operand of `sum` that is a sum too, and that the current trial has yet to evaluate. */
static const ssa_value *pending_addend(evaluator *e, const ssa_value *sum)
{
    for (size_t i = 1; i < sum->instr->operand_count; i++) {
        const ssa_value *v = ssa_of(&e->routine->ssa, &sum->instr->operands[i]);
        if (is_sum(v) && v->id < sum->id &&
            (!e->trial || loop_contains(e->trial->loop, v->block)) && !enter_value(e, v)->form)
            return v;
    }
    return NULL;
}

/* An unrolled loop adds its stride to an index thousands of times, and may use only the last
 * result. Evaluating such a chain from its start takes no depth. */
static void evaluate_addends(evaluator *e, const ssa_value *sum)
{
    VEC(const ssa_value *) waiting = {0};
    VEC_PUSH(NULL, waiting, sum);
    while (e->a->work_left > 0) {
        const ssa_value *next = pending_addend(e, VEC_LAST(waiting));
        if (next)
            VEC_PUSH(NULL, waiting, next);
        else if (waiting.count > 1)
            evaluate_value(e, VEC_POP(waiting));
        else
            break;
    }
    VEC_FREE(waiting);
}

static const form *descend(evaluator *e, const ssa_value *v, interval type)
{
    if (e->depth >= MAX_EVALUATION_DEPTH)
        return form_new_atom(
            e->a,
            (atom){.range = type, .born = v->block->index, .is_data = true, .is_cut_short = true});
    if (e->depth >= MAX_EVALUATION_DEPTH / 2 && is_sum(v))
        evaluate_addends(e, v);
    return e->a->work_left > 0 ? compute(e, v) : NULL;
}

const form *evaluate_value(evaluator *e, const ssa_value *v)
{
    unsigned bits = MIN(ptx_type_bits(v->reg->type), 64);
    const trial *outer = e->trial;
    const form *x = enter_value(e, v)->form;
    if (!x) {
        e->depth++;
        x = descend(e, v, type_range(bits, true));
        e->depth--;
        if (x && !x->count)
            x = form_constant(e->a, sign_extend(x->constant, bits));
        enter_value(e, v)->form = x = x ? x : unknown_value(e, type_range(bits, true), v->block);
    }
    e->trial = outer;
    return x;
}
