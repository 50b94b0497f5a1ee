/* Whether a function lets the generic addresses of its stack, shared memory or arguments out. */
#include "analysis/program.h"

/* Compilers give every stack object a generic address, and leave the unused ones in the code. */
static bool makes_generic(const routine *r, const ssa_value *v, ptx_space space)
{
    const ptx_instr *instr = v->instr;
    if (v->kind != VALUE_RESULT || !v->use_count)
        return false;
    if (ptx_opcode(instr) == OP_CVTA && frame_at(&r->ssa, &instr->operands[0]))
        return false;
    for (uint32_t i = 1; space == SPACE_LOCAL && i < instr->operand_count; i++) {
        const ptx_instr *source = ssa_definition(ssa_of(&r->ssa, &instr->operands[i]));
        if (source && ptx_opcode(source) == OP_CVTA && frame_at(&r->ssa, &instr->operands[i]))
            return true;
    }
    return ptx_opcode(instr) == OP_CVTA && !ptx_has(instr, "to") && instr->name->spaces[0] == space;
}

static bool stores_frame_address(const routine *r, const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_ST && frame_at(&r->ssa, &instr->operands[1]);
}

bool exposes_space(const routine *r, ptx_space space)
{
    for (size_t id = 1; id < r->ssa.values.count; id++) {
        const ssa_value *v = r->ssa.values.at[id];
        if (makes_generic(r, v, space) ||
            (v->instr && v->instr->name->op == OP_ALLOCA && space == SPACE_LOCAL))
            return true;
    }
    PTX_EACH_INSTR (instr, r->f)
        if (space == SPACE_LOCAL && stores_frame_address(r, instr))
            return true;
    return false;
}

bool exposes_objects(const routine *r, bool on_stack_only)
{
    return exposes_space(r, SPACE_LOCAL) ||
           (!on_stack_only && (exposes_space(r, SPACE_SHARED) || exposes_space(r, SPACE_PARAM)));
}
