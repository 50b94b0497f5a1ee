/* Stack and shared objects, and arguments, whose generic addresses are taken can be reached through
 * pointers that other code loads or receives. A function lists such objects in a stack_frame, for
 * look-ups. */
#include "instrument/bounds/checker.h"

/* The caller frees the set. */
static intmap find_addresses_taken(const routine *r)
{
    intmap taken = {0};
    PTX_EACH_INSTR (instr, r->f)
        if (ptx_opcode(instr) != OP_CALL && instr->origin && instr->operand_count > 1 &&
            instr->operands[1].kind == OPND_SYMBOL)
            intmap_put(&taken, (uintptr_t)instr->operands[1].symbol, instr);
    return taken;
}

/* Objects within a frame come before the whole frame, which catches what lies between them. */
static void choose_objects(checker *k, root_list *listed)
{
    const routine *r = k->routine;
    bool is_exposed[SPACE_TEX + 1] = {[SPACE_LOCAL] = exposes_space(r, SPACE_LOCAL),
                                      [SPACE_SHARED] = exposes_space(r, SPACE_SHARED),
                                      [SPACE_PARAM] = exposes_space(r, SPACE_PARAM)};
    intmap taken = find_addresses_taken(r);
    VEC_EACH (at, r->roots.all)
        if (((*at)->kind == ROOT_STACK || (*at)->kind == ROOT_ALLOCA) && is_exposed[SPACE_LOCAL])
            VEC_PUSH(k->mem, *listed, *at);
    VEC_EACH (at, r->roots.all)
        if ((*at)->kind == ROOT_VARIABLE && is_exposed[variable_space((*at)->symbol)] &&
            intmap_get(&taken, (uintptr_t)(*at)->symbol))
            VEC_PUSH(k->mem, *listed, *at);
    intmap_free(&taken);
}

void list_in_frame(checker *k, ir_builder *b, const root *r, ir_bounds object)
{
    uint32_t slot = k->roots[r->id].frame_slot;
    if (!slot)
        return;
    ir_val frame = ir_symbol(k->frame_variable);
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

void emit_frame(checker *k)
{
    bool is_kernel = k->routine->f->is_kernel;
    if (k->plan->has_frames)
        choose_objects(k, &k->listed);
    if (!k->plan->has_frames || (!k->listed.count && !is_kernel))
        return;
    ir_builder b = builder_before(k->w, k->w->start);
    k->frame_variable =
        ir_local(&b, sizeof(uint64_t), sizeof(stack_frame) + k->listed.count * sizeof(bounds));
    k->w->frame = generic_address(&b, ir_symbol(k->frame_variable), SPACE_LOCAL);
    ir_val history = ir_imm(0);
    if (is_kernel && k->plan->has_escapes)
        history = generic_address(
            &b, ir_symbol(ir_local(&b, sizeof(uint64_t), sizeof(thread_history))), SPACE_LOCAL);
    ir_call(&b, runtime_function(k->w, "__warpsan_enter"), NULL, 0,
            IR_LIST(k->w->frame, k->w->caller_frame, history, ir_imm((int64_t)k->listed.count),
                    ir_imm(has_unlisted_objects(k->routine))));
    VEC_EACH (r, k->listed) {
        bool is_alloca = (*r)->kind == ROOT_ALLOCA;
        k->roots[(*r)->id].frame_slot = (uint32_t)(r - k->listed.at) + 1;
        list_in_frame(k, &b, *r, bounds_of_root(k, &b, is_alloca ? NULL : *r));
        demand_bounds(k, *r);
    }
}
