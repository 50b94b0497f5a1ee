/* Walks from addresses back along the operands that carry their root. */
#include "scheme/arithmetic.h"

pointer_slice pointer_slice_create(arena *mem, const routine *r, bool is_generic_only)
{
    return (pointer_slice){r, is_generic_only, ARENA_ARRAY(mem, bool, r->ssa.values.count + 1)};
}

static bool changes_space(const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_CVT ||
           (ptx_opcode(instr) == OP_CVTA && instr->name->spaces[0] != SPACE_GLOBAL);
}

unsigned pointer_sources(const pointer_slice *slice, const ssa_value *v,
                         const ptx_operand *sources[2])
{
    const roots *traced = &slice->routine->roots;
    const ptx_instr *instr = v->instr;
    if (v->kind != VALUE_RESULT || v->is_clobber || !(instr->name->traits & OP_PURE) ||
        (slice->is_generic_only && changes_space(instr)))
        return 0;
    const root *own = root_of_write(traced, v);
    if (own && ptx_opcode(instr) == OP_SELP) {
        sources[0] = &instr->operands[1];
        sources[1] = &instr->operands[2];
        return 2;
    }
    for (uint32_t i = 1; own && i < instr->operand_count; i++) {
        sources[0] = &instr->operands[i];
        if (root_of_operand(traced, sources[0]) == own)
            return 1;
    }
    return 0;
}

void pointer_slice_add(pointer_slice *slice, const ptx_operand *address_base)
{
    const ssa *values = &slice->routine->ssa;
    VEC(const ssa_value *) pending = {0};
    VEC_PUSH(NULL, pending, ssa_of(values, address_base));
    while (pending.count) {
        const ssa_value *v = VEC_POP(pending);
        if (!v || slice->holds[v->id])
            continue;
        slice->holds[v->id] = true;
        VEC_PUSH(NULL, pending, v->previous);
        for (size_t i = 0; v->kind == VALUE_PHI && i < v->block->preds.count; i++)
            VEC_PUSH(NULL, pending, v->inputs[i]);
        const ptx_operand *sources[2];
        for (unsigned i = pointer_sources(slice, v, sources); i--;)
            VEC_PUSH(NULL, pending, ssa_of(values, sources[i]));
    }
    VEC_FREE(pending);
}

bool is_pointer_arithmetic(const routine *r, const ssa_value *v)
{
    if (v->kind != VALUE_RESULT || !root_of_write(&r->roots, v))
        return false;
    ptx_op op = ptx_opcode(v->instr);
    return op == OP_ADD || op == OP_SUB || op == OP_MAD || op == OP_AND || op == OP_OR ||
           op == OP_XOR;
}

const bool *find_pointer_arithmetic(arena *mem, const routine *r)
{
    pointer_slice slice = pointer_slice_create(mem, r, false);
    VEC_EACH (s, r->sites)
        if (s->address)
            pointer_slice_add(&slice, &s->address->items[0]);
    bool *found = ARENA_ARRAY(mem, bool, r->cfg.instr_count + 1);
    for (size_t id = 1; id < r->ssa.values.count; id++)
        if (slice.holds[id] && is_pointer_arithmetic(r, r->ssa.values.at[id]))
            found[r->ssa.values.at[id]->instr->index] = true;
    return found;
}
