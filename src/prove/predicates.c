/* Predicates as conditions. Each function here gives what must hold if a predicate has the value
 * `wanted`. That may be less than all that holds, and is `cond_true` if nothing is known. So the
 * condition for false is worked out on its own, and is never the negation of that for true. */
#include "prove/evaluator.h"

#include <assert.h>

enum { MAX_SIGN_DEPTH = 6 };

static const cond *predicate_value(evaluator *e, const ssa_value *v, bool wanted);

const cond *evaluate_predicate(evaluator *e, const ptx_operand *p, bool wanted)
{
    if (p->kind == OPND_INT) {
        bool constant = p->value;
        return constant == wanted ? &cond_true : &cond_false;
    }
    const ssa_value *v = ssa_of(&e->routine->ssa, p);
    return v ? predicate_value(e, v, p->negated ? !wanted : wanted) : &cond_true;
}

/* For the result of an `and` or an `or`, given the conditions for each input to be as wanted. */
static const cond *connect(evaluator *e, ptx_op op, bool wanted, const cond *left,
                           const cond *right)
{
    bool needs_both = op == OP_AND ? wanted : !wanted;
    return needs_both ? cond_and(e->a, left, right) : cond_or(e->a, left, right);
}

/* ---- Comparisons ---- */

static const cond *compare_equal(evaluator *e, const ssa_value *v, unsigned bits, bool is_equal)
{
    const cond *of_flag = compare_flag(e, v->instr, is_equal);
    if (of_flag)
        return of_flag;
    const form *x = evaluate_operand(e, &v->instr->operands[1], bits);
    const form *y = evaluate_operand(e, &v->instr->operands[2], bits);
    const form *difference = form_subtract(e->a, x, y);
    if (!difference)
        return &cond_true;
    if (!interval_within(difference->range, (interval){1 - POW2(bits), POW2(bits) - 1}))
        difference = wrap_to_type(e, difference, bits, true, v->block);
    return is_equal ? cond_equal(e->a, difference, form_constant(e->a, 0))
                    : cond_nonzero(e->a, difference);
}

/* Compilers test the signs of several numbers at once, as in `(x | y) < 0`. */
static const cond *has_sign(evaluator *e, const ptx_operand *x, const ssa_value *setp,
                            bool is_negative, unsigned depth)
{
    unsigned bits = ptx_type_bits(setp->instr->name->types[0]);
    const cond *of_flag = depth ? NULL : evaluate_flag(e, x, bits - 1, is_negative);
    if (of_flag)
        return of_flag;
    const ptx_instr *from = ssa_definition(ssa_of(&e->routine->ssa, x));
    ptx_op op = from ? ptx_opcode(from) : OP_UNKNOWN;
    if ((op == OP_OR || op == OP_AND) && from->operand_count == 3 && depth < MAX_SIGN_DEPTH &&
        ptx_type_bits(from->name->types[0]) == bits) {
        const cond *left = has_sign(e, &from->operands[1], setp, is_negative, depth + 1);
        const cond *right = has_sign(e, &from->operands[2], setp, is_negative, depth + 1);
        return connect(e, op, is_negative, left, right);
    }
    const form *number = wrap_to_type(e, evaluate_operand(e, x, bits), bits, true, setp->block);
    return is_negative ? cond_below(e->a, number, form_constant(e->a, 0))
                       : cond_nonnegative(e->a, number);
}

/* x < 0, x >= 0, x <= -1 or x > -1. */
static bool tests_sign(ptx_comparison order, const ptx_operand *limit)
{
    return limit->kind == OPND_INT && limit->value == (order == CMP_LT || order == CMP_GE ? 0 : -1);
}

static const cond *compare_order(evaluator *e, const ssa_value *v, unsigned bits,
                                 ptx_comparison holds)
{
    const ptx_mnemonic *name = v->instr->name;
    const ptx_operand *left = &v->instr->operands[1], *right = &v->instr->operands[2];
    bool is_signed = !name->compares_unsigned && ptx_type_classify(name->types[0]) == CLASS_SIGNED;
    if (is_signed && tests_sign(holds, right))
        return has_sign(e, left, v, holds == CMP_LT || holds == CMP_LE, 0);
    const form *x = wrap_to_type(e, evaluate_operand(e, left, bits), bits, is_signed, v->block);
    const form *y = wrap_to_type(e, evaluate_operand(e, right, bits), bits, is_signed, v->block);
    switch (holds) {
    case CMP_LT:
        return cond_below(e->a, x, y);
    case CMP_LE:
        return cond_at_most(e->a, x, y);
    case CMP_GT:
        return cond_below(e->a, y, x);
    default:
        assert(holds == CMP_GE);
        return cond_at_most(e->a, y, x);
    }
}

/* The comparison in `setp.cmp p|q, a, b`. For p it is as written, and for q the opposite. */
static const cond *compare(evaluator *e, const ssa_value *v, bool wanted)
{
    bool is_met = v->lane == 0 ? wanted : !wanted;
    ptx_type type = v->instr->name->types[0];
    ptx_comparison written = v->instr->name->comparison;
    unsigned bits = ptx_type_bits(type);
    if (type == TY_F32 || type == TY_F64)
        return compare_floats(e, v->instr, is_met);
    if (!ptx_type_is_integer(type) || bits > 64 || written == CMP_NONE || written >= CMP_NUM)
        return &cond_true;
    ptx_comparison holds = is_met ? written : ptx_comparison_negated(written);
    if (holds == CMP_EQ || holds == CMP_NE)
        return compare_equal(e, v, bits, holds == CMP_EQ);
    return compare_order(e, v, bits, holds);
}

/* ---- Logic ---- */

/* The first input of `and.pred p, a, b` and its kin is a; of `setp.cmp.and p, a, b, c`, a cmp b. */
static const cond *first_input(evaluator *e, const ssa_value *v, bool wanted)
{
    if (ptx_opcode(v->instr) == OP_SETP)
        return compare(e, v, wanted);
    return evaluate_predicate(e, &v->instr->operands[1], wanted);
}

static const cond *combine_inputs(evaluator *e, const ssa_value *v, ptx_op op, bool wanted)
{
    const ptx_operand *second = &v->instr->operands[v->instr->operand_count - 1];
    if (op != OP_XOR) {
        const cond *first = first_input(e, v, wanted);
        return connect(e, op, wanted, first, evaluate_predicate(e, second, wanted));
    }
    /* The result is the second input where the first is false, and its opposite elsewhere. */
    const cond *kept = first_input(e, v, false), *flipped = first_input(e, v, true);
    kept = cond_and(e->a, kept, evaluate_predicate(e, second, wanted));
    flipped = cond_and(e->a, flipped, evaluate_predicate(e, second, !wanted));
    return cond_or(e->a, kept, flipped);
}

static ptx_op connective_of(const ptx_instr *setp)
{
    if (ptx_has(setp, "and"))
        return OP_AND;
    return ptx_has(setp, "or") ? OP_OR : OP_XOR;
}

static const cond *predicate_instruction(evaluator *e, const ssa_value *v, bool wanted)
{
    const ptx_instr *instr = v->instr;
    ptx_op op = ptx_opcode(instr);
    uint32_t input_count = instr->operand_count - 1;
    if (op == OP_MOV && input_count == 1)
        return evaluate_predicate(e, &instr->operands[1], wanted);
    if (op == OP_NOT && input_count == 1)
        return evaluate_predicate(e, &instr->operands[1], !wanted);
    if ((op == OP_AND || op == OP_OR || op == OP_XOR) && input_count == 2)
        return combine_inputs(e, v, op, wanted);
    if (op == OP_SETP && input_count == 2)
        return compare(e, v, wanted);
    if (op == OP_SETP && input_count == 3)
        return combine_inputs(e, v, connective_of(instr), wanted);
    return &cond_true;
}

/* Control came along some edge, and that edge's input was as wanted. */
static const cond *predicate_join(evaluator *e, const ssa_value *phi, bool wanted)
{
    if (block_is_header(phi->block) || e->routine->cfg.is_irreducible)
        return &cond_true;
    const cond *any = &cond_false;
    for (size_t i = 0; i < phi->block->preds.count; i++) {
        const cond *came = arrival(e, phi->block, i);
        any = cond_or(e->a, any, cond_and(e->a, came, predicate_value(e, phi->inputs[i], wanted)));
    }
    return any;
}

static const cond *predicate_value(evaluator *e, const ssa_value *v, bool wanted)
{
    const trial *outer = e->trial;
    const cond *c = enter_value(e, v)->conds[wanted];
    if (!c) {
        c = &cond_true;
        bool may_descend = ++e->depth < MAX_EVALUATION_DEPTH;
        if (may_descend && v->kind == VALUE_PHI)
            c = predicate_join(e, v, wanted);
        else if (may_descend && ssa_definition(v))
            c = predicate_instruction(e, v, wanted);
        e->depth--;
        enter_value(e, v)->conds[wanted] = c;
    }
    e->trial = outer;
    return c;
}
