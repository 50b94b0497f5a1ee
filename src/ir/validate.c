/* Checks the count of operands, destinations, addresses, selectors, branch targets and callees. */
#include "ir/validate.h"

static bool is_label(const ptx_operand *x, ptx_op defined_by)
{
    return x->kind == OPND_SYMBOL && x->symbol->kind == SYM_LABEL && x->symbol->definition &&
           ptx_opcode(x->symbol->definition) == defined_by;
}

static bool has_valid_targets(const ptx_instr *instr)
{
    const ptx_operand *x = instr->operands;
    switch (ptx_opcode(instr)) {
    case OP_BRA:
        return instr->operand_count == 1 && is_label(&x[0], OP_LABEL);
    case OP_BRX:
        return instr->operand_count == 2 && is_label(&x[1], OP_TARGETS);
    case OP_TARGETS:
        for (uint32_t i = 1; i < instr->operand_count; i++)
            if (!is_label(&x[i], OP_LABEL))
                return false;
        return true;
    case OP_CALL:
        if (x[CALL_CALLEE].kind == OPND_REG)
            return instr->operand_count > CALL_PROTOTYPE && x[CALL_PROTOTYPE].kind == OPND_SYMBOL;
        return x[CALL_CALLEE].kind == OPND_SYMBOL && x[CALL_CALLEE].symbol->kind == SYM_FUNCTION;
    default:
        return true;
    }
}

static bool is_destination(const ptx_operand *x)
{
    if (x->kind != OPND_VECTOR && x->kind != OPND_PAIR)
        return x->kind == OPND_SINK || (x->kind == OPND_REG && !x->negated);
    for (uint32_t i = 0; i < x->count; i++)
        if (!is_destination(&x->items[i]))
            return false;
    return x->count > 0;
}

/* Far past any address, and small enough that passes can add and negate a few. */
static bool has_modest_offsets(const ptx_instr *instr)
{
    const int64_t limit = (int64_t)1 << 60;
    for (const ptx_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        if ((x->kind == OPND_ADDRESS || x->kind == OPND_SYMBOL) &&
            (x->value > limit || x->value < -limit))
            return false;
    return true;
}

/* Passes use a selector as the guard of their own instructions. */
static bool has_valid_selector(const ptx_instr *instr)
{
    if (ptx_opcode(instr) != OP_SELP || instr->operands[3].kind != OPND_REG)
        return true;
    return instr->operands[3].symbol->type == TY_PRED && !instr->operands[3].name;
}

static bool has_valid_roles(const ptx_instr *instr)
{
    const ptx_op_info *info = &ptx_ops[ptx_opcode(instr)];
    if (instr->operand_count < info->least_operands)
        return false;
    for (unsigned i = 0; i < PTX_MAX_ROLES; i++) {
        if (info->roles[i] >= ADDR_READ && instr->operands[i].kind != OPND_ADDRESS)
            return false;
        if (info->roles[i] == DEF && ptx_opcode(instr) != OP_CALL &&
            !is_destination(&instr->operands[i]))
            return false;
    }
    return info->width != WIDTH_TYPE || ptx_type_bits(instr->name->types[0]) >= 8;
}

status ptx_validate(const ptx_function *f, diag *d)
{
    PTX_EACH_INSTR (instr, f)
        if (!has_valid_roles(instr) || !has_valid_selector(instr) || !has_valid_targets(instr) ||
            !has_modest_offsets(instr))
            return DIAG(d, ST_BAD_INPUT, "line %u: '%s' has the wrong operands", instr->line,
                        instr->name->text);
    return ST_OK;
}
