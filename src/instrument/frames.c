/* Stack and shared objects, and arguments, whose generic addresses are taken can be reached through
 * pointers that other code loads or receives. A function lists such objects in a stack_frame, for
 * look-ups. */
#include "instrument/rewriter.h"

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

static bool exposes_space(const routine *r, ptx_space space)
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

/* The caller frees the set. */
static intmap find_addresses_taken(const routine *r)
{
    intmap taken = {0};
    PTX_EACH_INSTR (instr, r->f)
        if (ptx_opcode(instr) != OP_CALL && instr->line && instr->operand_count > 1 &&
            instr->operands[1].kind == OPND_SYMBOL)
            intmap_put(&taken, (uintptr_t)instr->operands[1].symbol, instr);
    return taken;
}

/* Objects within a frame come before the whole frame, which catches what lies between them. */
static void choose_objects(rewriter *w, root_list *listed)
{
    const routine *r = w->routine;
    bool is_exposed[SPACE_TEX + 1] = {[SPACE_LOCAL] = exposes_space(r, SPACE_LOCAL),
                                      [SPACE_SHARED] = exposes_space(r, SPACE_SHARED),
                                      [SPACE_PARAM] = exposes_space(r, SPACE_PARAM)};
    intmap taken = find_addresses_taken(r);
    VEC_EACH (at, r->roots.all)
        if (((*at)->kind == ROOT_STACK || (*at)->kind == ROOT_ALLOCA) && is_exposed[SPACE_LOCAL])
            VEC_PUSH(w->mem, *listed, *at);
    VEC_EACH (at, r->roots.all)
        if ((*at)->kind == ROOT_VARIABLE && is_exposed[variable_space((*at)->symbol)] &&
            intmap_get(&taken, (uintptr_t)(*at)->symbol))
            VEC_PUSH(w->mem, *listed, *at);
    intmap_free(&taken);
}

static ptx_symbol *new_local(rewriter *w, size_t size_bytes)
{
    ptx_symbol *v = ir_variable(w->twin->module, SPACE_LOCAL, TY_B8, size_bytes);
    v->align_bytes = sizeof(uint64_t);
    v->owner = w->routine->f;
    VEC_PUSH(w->mem, w->routine->f->variables, v);
    return v;
}

void list_in_frame(rewriter *w, ir_builder *b, const root *r, ir_bounds object)
{
    uint32_t slot = w->roots[r->id].frame_slot;
    if (!slot)
        return;
    ir_val frame = ir_symbol(w->frame_variable);
    int64_t at = (int64_t)(sizeof(stack_frame) + (slot - 1) * sizeof(bounds));
    IR_EMIT(b, "st.local.u64", ir_address(b, frame, at + offsetof(bounds, lo)), object.lo);
    IR_EMIT(b, "st.local.u64", ir_address(b, frame, at + offsetof(bounds, hi)), object.hi);
    IR_EMIT(b, "st.local.u32", ir_address(b, frame, at + offsetof(bounds, info)), object.info);
}

/* Only the latest result of each alloca is listed. */
static bool has_unlisted_objects(const routine *r)
{
    VEC_EACH (at, r->roots.all) {
        const root *object = *at;
        if (object->kind == ROOT_ALLOCA && (object->value->block->loop || r->cfg.is_irreducible))
            return true;
    }
    return false;
}

void emit_frame(rewriter *w)
{
    bool is_kernel = w->routine->f->is_kernel;
    if (w->twin->has_frames)
        choose_objects(w, &w->listed);
    if (!w->twin->has_frames || (!w->listed.count && !is_kernel))
        return;
    ir_builder b = builder_before(w, w->start);
    w->frame_variable = new_local(w, sizeof(stack_frame) + w->listed.count * sizeof(bounds));
    w->frame = generic_address(&b, ir_symbol(w->frame_variable), SPACE_LOCAL);
    ir_val history = ir_imm(0);
    if (is_kernel && w->twin->has_escapes)
        history = generic_address(&b, ir_symbol(new_local(w, sizeof(thread_history))), SPACE_LOCAL);
    ir_call(&b, runtime_function(w, "__warpsan_enter"), NULL, 0,
            IR_LIST(w->frame, w->caller_frame, history, ir_imm((int64_t)w->listed.count),
                    ir_imm(has_unlisted_objects(w->routine))));
    VEC_EACH (r, w->listed) {
        bool is_alloca = (*r)->kind == ROOT_ALLOCA;
        w->roots[(*r)->id].frame_slot = (uint32_t)(r - w->listed.at) + 1;
        list_in_frame(w, &b, *r, bounds_of_root(w, &b, is_alloca ? NULL : *r));
        demand_bounds(w, *r);
    }
}
