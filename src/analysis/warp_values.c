/* Recognises numbers that are a multiple of 32 which a warp shares, plus the lane. */
#include "analysis/meetings.h"

enum { LANE_BITS = 5, LANES = 1 << LANE_BITS, MAX_DEPTH = 6 };

typedef struct {
    const ssa *values;
    const bool *differs;
} warp_view;

static const ptx_instr *definition_of(const warp_view *w, const ptx_operand *x)
{
    const ptx_instr *instr = ssa_definition(ssa_of(w->values, x));
    bool is_plain = instr && (instr->name->traits & OP_PURE) && instr->name->is_understood &&
                    ptx_type_is_integer(instr->name->types[0]) && !ptx_has(instr, "sat") &&
                    !ptx_has(instr, "hi") && instr->operands->kind == OPND_REG;
    return is_plain ? instr : NULL;
}

static bool is_shared(const warp_view *w, const ptx_operand *x)
{
    const ssa_value *v = ssa_of(w->values, x);
    return v ? !w->differs[v->id] : x->kind == OPND_INT;
}

static bool is_copy(const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    return op == OP_MOV || (op == OP_CVT && ptx_type_is_integer(instr->name->types[1]));
}

static bool is_multiple(const warp_view *w, const ptx_operand *x, unsigned depth)
{
    if (x->kind == OPND_INT)
        return x->value % LANES == 0;
    if (x->kind == OPND_SPECIAL)
        return x->special == SPECIAL_NTID && x->axis == 0;
    const ptx_instr *instr = depth < MAX_DEPTH && is_shared(w, x) ? definition_of(w, x) : NULL;
    if (!instr)
        return false;
    const ptx_operand *in = instr->operands + 1;
    switch (ptx_opcode(instr)) {
    case OP_SHL:
        return in[1].kind == OPND_INT && in[1].value >= LANE_BITS;
    case OP_MUL:
    case OP_AND:
        return is_multiple(w, &in[0], depth + 1) || is_multiple(w, &in[1], depth + 1);
    case OP_ADD:
        return is_multiple(w, &in[0], depth + 1) && is_multiple(w, &in[1], depth + 1);
    default:
        return is_copy(instr) && is_multiple(w, in, depth + 1);
    }
}

static bool counts_lanes(const warp_view *w, const ptx_operand *x, unsigned depth)
{
    if (x->kind == OPND_SPECIAL)
        return x->special == SPECIAL_TID && x->axis == 0;
    const ptx_instr *instr = depth++ < MAX_DEPTH ? definition_of(w, x) : NULL;
    if (!instr)
        return false;
    const ptx_operand *in = instr->operands + 1;
    if (ptx_opcode(instr) == OP_ADD)
        return (counts_lanes(w, &in[0], depth) && is_multiple(w, &in[1], 0)) ||
               (counts_lanes(w, &in[1], depth) && is_multiple(w, &in[0], 0));
    if (ptx_opcode(instr) == OP_MAD)
        return counts_lanes(w, &in[2], depth) && is_shared(w, &in[0]) && is_shared(w, &in[1]) &&
               (is_multiple(w, &in[0], 0) || is_multiple(w, &in[1], 0));
    return is_copy(instr) && counts_lanes(w, in, depth);
}

static bool splits_between_warps(ptx_comparison comparison, int64_t limit)
{
    if (comparison == CMP_LT || comparison == CMP_GE)
        return limit % LANES == 0;
    return (comparison == CMP_LE || comparison == CMP_GT) && (limit & (LANES - 1)) == LANES - 1;
}

bool drops_lane(const ssa *values, const bool *differs, const ptx_instr *instr)
{
    const ptx_operand *in = instr->operands + 1;
    if (instr->operand_count != 3 || in[1].kind != OPND_INT ||
        !counts_lanes(&(warp_view){values, differs}, in, 0))
        return false;
    switch (ptx_opcode(instr)) {
    case OP_SHR:
        return in[1].value >= LANE_BITS;
    case OP_AND:
        return in[1].value % LANES == 0;
    case OP_SETP:
        return splits_between_warps(instr->name->comparison, in[1].value);
    default:
        return false;
    }
}
