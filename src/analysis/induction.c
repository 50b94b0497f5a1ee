/* Invariants and induction variables, recognised by the shape of their definitions. */
#include "analysis/induction.h"

enum { INVARIANT_SEARCH_LIMIT = 64 };

/* Whether a special register keeps its value for as long as a thread runs. */
static bool is_constant(ptx_special special)
{
    return special != SPECIAL_OTHER && special != SPECIAL_ENVREG;
}

static bool reads_kernel_argument(const ptx_instr *instr)
{
    if (ptx_opcode(instr) != OP_LD || instr->name->spaces[0] != SPACE_PARAM)
        return false;
    const ptx_operand *base = &instr->operands[1].items[0];
    if (base->kind != OPND_SYMBOL || !base->symbol->owner || !base->symbol->owner->is_kernel)
        return false;
    VEC_EACH (param, base->symbol->owner->params)
        if (*param == base->symbol)
            return true;
    return false;
}

bool instr_is_repeatable(const ptx_instr *instr)
{
    for (uint32_t i = 1; i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPND_SPECIAL && !is_constant(instr->operands[i].special))
            return false;
    return (instr->name->traits & OP_PURE) || reads_kernel_argument(instr);
}

static bool is_invariant(const ssa *s, const loop *l, const ptx_operand *x, unsigned *budget)
{
    for (uint32_t i = 0; i < x->count; i++)
        if (!is_invariant(s, l, &x->items[i], budget))
            return false;
    if (x->kind != OPND_REG)
        return x->kind != OPND_SPECIAL || is_constant(x->special);
    const ssa_value *v = ssa_of(s, x);
    if (v && !loop_contains(l, v->block))
        return true;
    const ptx_instr *instr = ssa_definition(v);
    if (!instr || !instr_is_repeatable(instr) || !*budget)
        return false;
    --*budget;
    for (uint32_t i = 1; i < instr->operand_count; i++)
        if (!is_invariant(s, l, &instr->operands[i], budget))
            return false;
    return true;
}

bool loop_invariant(const ssa *s, const loop *l, const ptx_operand *x)
{
    unsigned budget = INVARIANT_SEARCH_LIMIT;
    return is_invariant(s, l, x, &budget);
}

const ssa_value *induction_next(const ssa_value *phi)
{
    const ssa_value *next = NULL;
    for (size_t i = 0; i < phi->block->preds.count; i++) {
        if (!block_dominates(phi->block, phi->block->preds.at[i]))
            continue;
        const ssa_value *input = ssa_skip_moves(phi->inputs[i]);
        if (next && input != next)
            return NULL;
        next = input;
    }
    return next;
}

/* The operand that an instruction adds an invariant to; 0 if there is none. */
static unsigned carried_operand(const ssa *s, const loop *l, const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    const ptx_operand *x = instr->operands;
    if (!ptx_type_is_integer(instr->name->types[0]) || ptx_has(instr, "sat") ||
        instr->name->product == PRODUCT_HIGH || instr->operand_count != (op == OP_MAD ? 4 : 3))
        return 0;
    if (op == OP_MAD)
        return loop_invariant(s, l, &x[1]) && loop_invariant(s, l, &x[2]) ? 3 : 0;
    if ((op == OP_ADD || op == OP_SUB) && loop_invariant(s, l, &x[2]))
        return 1;
    return op == OP_ADD && loop_invariant(s, l, &x[1]) ? 2 : 0;
}

bool induction_find(const ssa *s, const ssa_value *phi, induction_step *out)
{
    const loop *l = phi->block->loop;
    out->count = 0;
    for (const ssa_value *v = induction_next(phi); v != phi;) {
        const ptx_instr *instr = ssa_definition(v);
        if (!instr || !loop_contains(l, v->block) || out->count == MAX_STEP_TERMS)
            return false;
        unsigned operand = carried_operand(s, l, instr);
        if (!operand)
            return false;
        out->terms[out->count].instr = instr;
        out->terms[out->count++].operand = operand;
        v = ssa_skip_moves(ssa_of(s, &instr->operands[operand]));
    }
    return true;
}

static bool is_linear_operation(const ssa *s, const loop *l, const ptx_instr *instr)
{
    const ptx_mnemonic *name = instr->name;
    if (!ptx_type_is_integer(name->types[0]) || ptx_has(instr, "sat") ||
        name->product == PRODUCT_HIGH || instr->operand_count != ptx_ops[name->op].least_operands ||
        instr->operands[0].kind != OPND_REG)
        return false;
    if (name->op == OP_MUL || name->op == OP_MAD)
        return loop_invariant(s, l, &instr->operands[1]) ||
               loop_invariant(s, l, &instr->operands[2]);
    if (name->op == OP_SHL)
        return loop_invariant(s, l, &instr->operands[2]);
    if (name->op == OP_CVT)
        return ptx_type_is_integer(name->types[1]) && ptx_type_bits(name->types[1]) >= 32;
    return name->op == OP_ADD || name->op == OP_SUB || name->op == OP_MOV || name->op == OP_CVTA;
}

bool loop_linear(const ssa *s, const loop *l, const ptx_operand *x, moving_values *out)
{
    if (loop_invariant(s, l, x))
        return true;
    const ssa_value *v = ssa_of(s, x);
    if (!v || x->negated || out->count == MAX_MOVING_VALUES)
        return false;
    out->at[out->count++] = v;
    if (v->kind == VALUE_PHI)
        return v->block == l->header && induction_find(s, v, &(induction_step){0});
    const ptx_instr *instr = ssa_definition(v);
    if (!instr || !is_linear_operation(s, l, instr))
        return false;
    for (uint32_t i = 1; i < instr->operand_count; i++)
        if (!loop_linear(s, l, &instr->operands[i], out))
            return false;
    return true;
}
