/* CUSAFE's optimisation of loop-inductive checks (its section 4.4): an address that moves by a
 * fixed step is tested before its loop, for the first iteration and the last.
 *
 * An alarm ends the program, so only accesses that are sure to happen are tested early: the loop
 * has one exit, at its end, and the count of its iterations may err only on the low side. */
#include "scheme/emit/emitter.h"

enum { MAX_COPIED_VALUES = 96 };

/* The loop goes on while `counter` compares so with `limit`. */
typedef struct {
    const loop *loop;
    const block *entry;
    const ptx_operand *counter, *limit;
    ptx_comparison goes_on;
    bool is_signed;
    unsigned bits;
} counted_loop;

/* Copies expressions, with the loop's variables as they are in one iteration. */
typedef struct {
    const ssa *ssa;
    const loop *loop;
    ir_builder *b;
    ir_val iteration; /* 64 bits; IR_NONE for the first */
    intmap copies;    /* by value id */
} evaluation;

static bool is_in_loop(const loop *l, const ssa_value *v)
{
    return v && loop_contains(l, v->block);
}

/* The addresses of stack objects and generic ones of variables are rewritten later, in place. */
static bool can_copy(const ssa *s, const ptx_instr *instr)
{
    for (uint32_t i = 1; i < instr->operand_count; i++)
        if (instr->operands[i].kind != OPND_ADDRESS &&
            (instr->operands[i].count || frame_at(s, &instr->operands[i])))
            return false;
    return instr->operands[0].kind == OPND_REG && instr_is_repeatable(instr) &&
           (ptx_opcode(instr) != OP_CVTA || instr->name->spaces[0] == SPACE_GLOBAL);
}

static bool can_evaluate(const ssa *s, const loop *l, const ptx_operand *x, int *budget);

/* All operands but one, which is the result or carries an induction variable. */
static bool can_evaluate_inputs(const ssa *s, const loop *l, const ptx_instr *instr,
                                unsigned skipped, int *budget)
{
    for (uint32_t i = 1; i < instr->operand_count; i++)
        if (i != skipped && !can_evaluate(s, l, &instr->operands[i], budget))
            return false;
    return true;
}

/* Whether all that the loop computes of a linear or invariant value can be copied before it. */
static bool can_evaluate(const ssa *s, const loop *l, const ptx_operand *x, int *budget)
{
    const ssa_value *v = ssa_of(s, x);
    if (!is_in_loop(l, v))
        return x->kind == OPND_ADDRESS ? x->items[0].kind == OPND_SYMBOL : loop_invariant(s, l, x);
    if (--*budget < 0)
        return false;
    if (v->kind != VALUE_PHI)
        return can_copy(s, v->instr) && can_evaluate_inputs(s, l, v->instr, 0, budget);
    induction_step step;
    induction_find(s, v, &step);
    for (unsigned t = 0; t < step.count; t++)
        if (!can_evaluate_inputs(s, l, step.terms[t].instr, step.terms[t].operand, budget))
            return false;
    return true;
}

/* With `is_exact`, the step is the same even where the value wraps. */
static bool moves_linearly(const ssa *s, const loop *l, const ptx_operand *x, bool is_exact)
{
    moving_values moving = {0};
    if (!loop_linear(s, l, x, &moving))
        return false;
    for (unsigned i = 0; is_exact && i < moving.count; i++) {
        ptx_op op = moving.at[i]->instr ? ptx_opcode(moving.at[i]->instr) : OP_MOV;
        if (op != OP_ADD && op != OP_SUB && op != OP_MOV)
            return false;
    }
    return can_evaluate(s, l, x, &(int){MAX_COPIED_VALUES});
}

static ir_val evaluate_value(evaluation *at, const ssa_value *v);

static ir_val evaluate(evaluation *at, const ptx_operand *x)
{
    const ssa_value *v = ssa_of(at->ssa, x);
    ir_val result = is_in_loop(at->loop, v) ? evaluate_value(at, v) : *x;
    result.negated = x->negated;
    return result;
}

static ir_val emit_binary(ir_builder *b, const char *op, unsigned bits, ir_val x, ir_val y)
{
    return IR_OP(b, bits == 32 ? TY_B32 : TY_B64, ir_name(b, "%s%u", op, bits), x, y);
}

/* Before the loop, a variable's register holds its first value. */
static ir_val evaluate_variable(evaluation *at, const ssa_value *phi)
{
    ir_val first = ir_symbol(phi->reg);
    if (!at->iteration.kind)
        return first;
    evaluation start = {at->ssa, at->loop, at->b};
    ir_val second = evaluate_value(&start, induction_next(phi));
    intmap_free(&start.copies);
    ir_val first_wide = ir_resize(at->b, first, 64);
    ir_val step = emit_binary(at->b, "sub.s", 64, ir_resize(at->b, second, 64), first_wide);
    ir_val reached = IR_OP(at->b, TY_B64, "mad.lo.s64", step, at->iteration, first_wide);
    return IR_OP(at->b, phi->reg->type, ir_name(at->b, "cvt.u%u.u64", ir_bits(first)), reached);
}

static ir_val evaluate_value(evaluation *at, const ssa_value *v)
{
    ptx_symbol *known = intmap_get(&at->copies, v->id);
    if (known)
        return ir_symbol(known);
    ir_val result =
        v->kind == VALUE_PHI ? evaluate_variable(at, v) : ir_register(at->b, v->reg->type);
    if (v->kind != VALUE_PHI) {
        ir_val *operands = ARENA_ARRAY(at->b->f->module->mem, ir_val, v->instr->operand_count);
        operands[0] = result;
        for (uint32_t i = 1; i < v->instr->operand_count; i++)
            operands[i] = evaluate(at, &v->instr->operands[i]);
        ir_emit(at->b, IR_NONE, v->instr->name->text, operands, v->instr->operand_count);
    }
    intmap_put(&at->copies, v->id, result.symbol);
    return result;
}

static ir_val emit_value_in(const emitter *e, ir_builder *b, const loop *l, const ptx_operand *x,
                            ir_val iteration)
{
    evaluation at = {&e->routine->ssa, l, b, iteration};
    ir_val value = evaluate(&at, x);
    intmap_free(&at.copies);
    return ir_in_register(b, value);
}

/* ---- The count of iterations ---- */

static bool runs_whole_iterations(const emitter *e, const loop *l)
{
    VEC_EACH (at, l->blocks) {
        VEC_EACH (next, (*at)->succs)
            if (!loop_contains(l, *next) && *at != l->latches.at[0])
                return false;
        for (const ptx_instr *instr = (*at)->first; instr;
             instr = instr == (*at)->last ? NULL : e->w->follows[instr->index]) {
            ptx_op op = ptx_opcode(instr);
            if (op == OP_CALL || op == OP_RET || op == OP_EXIT || op == OP_TRAP)
                return false;
        }
    }
    return true;
}

static bool read_condition(const ssa *s, ptx_operand goes_on, counted_loop *out)
{
    const ptx_instr *test = ssa_definition(ssa_of(s, &goes_on));
    if (!test || ptx_opcode(test) != OP_SETP || test->operand_count != 3 ||
        test->operands[0].kind != OPND_REG || !ptx_type_is_integer(test->name->types[0]))
        return false;
    ptx_comparison holds = test->name->comparison;
    if (holds == CMP_NONE || holds >= CMP_NUM || test->name->compares_unsigned)
        return false;
    holds = goes_on.negated ? ptx_comparison_negated(holds) : holds;
    static const ptx_comparison swapped[] = {[CMP_LT] = CMP_GT,
                                             [CMP_LE] = CMP_GE,
                                             [CMP_GT] = CMP_LT,
                                             [CMP_GE] = CMP_LE,
                                             [CMP_NE] = CMP_NE};
    bool is_swapped = loop_invariant(s, out->loop, &test->operands[1]);
    out->goes_on = is_swapped ? swapped[holds] : holds;
    out->counter = &test->operands[1 + is_swapped];
    out->limit = &test->operands[2 - is_swapped];
    out->is_signed = ptx_type_classify(test->name->types[0]) == CLASS_SIGNED;
    out->bits = ptx_type_bits(test->name->types[0]);
    return holds != CMP_EQ && out->bits >= 32 && out->counter->kind == OPND_REG &&
           loop_invariant(s, out->loop, out->limit) &&
           moves_linearly(s, out->loop, out->limit, true) &&
           moves_linearly(s, out->loop, out->counter, true);
}

static bool count_loop(const emitter *e, const loop *l, counted_loop *out)
{
    const block_list *preds = &l->header->preds;
    if (l->latches.count != 1 || preds->count != 2 || !runs_whole_iterations(e, l))
        return false;
    *out = (counted_loop){l, preds->at[preds->at[0] == l->latches.at[0]]};
    bool is_sure_entry = out->entry->succs.count == 1 || edge_predicate(out->entry, l->header).kind;
    return is_sure_entry &&
           read_condition(&e->routine->ssa, edge_predicate(l->latches.at[0], l->header), out);
}

/* The number of the last iteration, from 0; or 0 if the counter runs away from its limit. */
static ir_val emit_last_iteration(const emitter *e, ir_builder *b, const counted_loop *c)
{
    unsigned bits = c->bits;
    ir_val first = emit_value_in(e, b, c->loop, c->counter, IR_NONE);
    ir_val second = emit_value_in(e, b, c->loop, c->counter, ir_imm(1));
    ir_val limit = ir_resize(b, emit_value_in(e, b, c->loop, c->limit, IR_NONE), bits);
    ir_val step = emit_binary(b, "sub.s", bits, second, first);
    ir_val distance = emit_binary(b, "sub.s", bits, limit, first);

    bool rises = c->goes_on & CMP_LT, is_unequal = c->goes_on == CMP_NE;
    ir_val repeats = IR_OP(
        b, TY_PRED,
        ir_name(b, "setp.%s.%c%u", ptx_comparison_name(c->goes_on), c->is_signed ? 's' : 'u', bits),
        first, limit);
    ir_val falls = IR_OP(b, TY_PRED, ir_name(b, "setp.lt.s%u", bits), step, ir_imm(0));
    repeats = IR_OP(b, TY_PRED, ir_name(b, "setp.ne.and.s%u", bits), step, ir_imm(0), repeats);
    if (!is_unequal)
        repeats = ir_and(b, repeats, rises ? ir_not(falls) : falls);
    IR_EMIT_IF(b, falls, ir_name(b, "neg.s%u", bits), step, step);
    IR_EMIT_IF(b, falls, ir_name(b, "neg.s%u", bits), distance, distance);

    bool is_strict = !(c->goes_on & CMP_EQ);
    step = emit_binary(b, "max.u", bits, step, ir_imm(1));
    ir_val passes = emit_binary(b, "div.u", bits, ir_add_imm(b, distance, -is_strict), step);
    ir_val last = ir_add_imm(b, ir_resize(b, passes, 64), 1);
    return IR_OP(b, TY_B64, "selp.b64", last, ir_imm(0), repeats);
}

/* ---- The checks ---- */

static bool can_hoist(const emitter *e, const loop *l, const scheme_check *c)
{
    const site *s = c->site;
    return c->before && s->block->loop == l && s->extent == EXTENT_FIXED && !s->instr->guard.kind &&
           block_dominates(s->block, l->latches.at[0]) && s->root &&
           !is_in_loop(l, s->root->value) && moves_linearly(&e->routine->ssa, l, c->base, false);
}

static void hoist_from(emitter *e, const counted_loop *counted)
{
    const loop *l = counted->loop;
    ir_builder b = builder_at_end(e->w, counted->entry);
    ir_val last = IR_NONE, done = ir_label(&b);
    VEC_EACH (c, e->checks) {
        if (!can_hoist(e, l, c))
            continue;
        ir_val enters = edge_predicate(counted->entry, l->header);
        if (!last.kind && enters.kind)
            ir_branch(&b, ir_not(enters), done);
        last = last.kind ? last : emit_last_iteration(e, &b, counted);
        for (int end = 0; end < 1 + !loop_invariant(&e->routine->ssa, l, c->base); end++) {
            ir_val base = emit_value_in(e, &b, l, c->base, end ? last : IR_NONE);
            emit_check(e, &b, c->site, ir_add_imm(&b, base, c->offset_bytes), IR_NONE);
        }
        c->before = NULL;
    }
    ir_place(&b, done);
}

void hoist_loop_checks(emitter *e)
{
    counted_loop counted;
    VEC_EACH (l, e->routine->cfg.loops)
        if (!e->routine->cfg.is_irreducible && count_loop(e, *l, &counted))
            hoist_from(e, &counted);
}
