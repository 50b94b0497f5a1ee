/* Checks the shapes of instructions, and the types and definitions of their registers. */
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
            return DIAG(d, ST_BAD_INPUT, "line %u: '%s' has the wrong operands", instr->origin,
                        instr->name->text);
    return ST_OK;
}

/* How wide a register must be to serve as an operand; 0 where no rule is stated here. */
static unsigned required_bits(const ptx_instr *instr, uint32_t operand)
{
    unsigned bits = ptx_type_bits(instr->name->types[0]), predicate = ptx_type_bits(TY_PRED);
    bool is_factor = operand == 1 || operand == 2;
    switch (ptx_opcode(instr)) {
    case OP_ADD:
    case OP_SUB:
    case OP_AND:
    case OP_OR:
    case OP_NOT:
    case OP_MIN:
    case OP_MAX:
    case OP_DIV:
    case OP_MOV:
        return bits;
    case OP_MUL:
    case OP_MAD:
        return instr->name->product == PRODUCT_WIDE && !is_factor ? 2 * bits : bits;
    case OP_SHL:
    case OP_SHR:
        return operand == 2 ? 32 : bits;
    case OP_SELP:
        return operand == 3 ? predicate : bits;
    case OP_SETP:
        return is_factor ? bits : predicate;
    default:
        return 0;
    }
}

static bool has_valid_types(const ptx_instr *instr)
{
    for (uint32_t i = 0; i < instr->operand_count; i++) {
        const ptx_operand *x = &instr->operands[i];
        unsigned bits = required_bits(instr, i);
        if (x->kind == OPND_REG && bits && ptx_type_bits(x->symbol->type) != bits)
            return false;
    }
    return !instr->guard.kind || instr->guard.symbol->type == TY_PRED;
}

typedef struct {
    intmap written; /* the registers that anything writes */
    const ptx_function *f;
    bool lacks_one;
} definitions;

static void note_write(ptx_operand *leaf, ptx_role role, void *context)
{
    if (role != USE)
        intmap_put(&((definitions *)context)->written, (uintptr_t)leaf->symbol, leaf);
}

/* The user's code may read a register that it never writes; ours may not. */
static void find_definition(ptx_operand *leaf, ptx_role role, void *context)
{
    (void)role;
    definitions *all = context;
    const ptx_symbol *s = leaf->symbol;
    if (s->kind == SYM_REGISTER)
        all->lacks_one |=
            s->owner != all->f || (s->is_made && !intmap_get(&all->written, (uintptr_t)s));
}

status ptx_validate_made(const ptx_function *f, diag *d)
{
    definitions all = {.f = f};
    status st = ptx_validate(f, d);
    PTX_EACH_INSTR (instr, f)
        ptx_visit_operands(instr, note_write, &all);
    for (ptx_instr *instr = f->first; instr && st == ST_OK; instr = instr->next) {
        ptx_visit_operands(instr, find_definition, &all);
        if (all.lacks_one)
            st = DIAG(d, ST_BAD_INPUT, "'%s' reads a register that its function does not define",
                      instr->name->text);
        else if (!instr->origin && !has_valid_types(instr))
            st = DIAG(d, ST_BAD_INPUT, "'%s' has a register of the wrong type", instr->name->text);
    }
    intmap_free(&all.written);
    return st;
}
