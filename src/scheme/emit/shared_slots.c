/* Grows static shared variables to their slots, as far as a block's memory allows. A variable gets
 * an aligned slot and a tag only if a pointer to it can reach code that does not name it. */
#include "scheme/emit/emitter.h"

enum { MAX_STATIC_SHARED_BYTES = 48 << 10 };

static bool is_static_shared(const root *r)
{
    return r && r->kind == ROOT_VARIABLE && r->symbol->space == SPACE_SHARED && r->size_bytes;
}

static void find_exposed(arena *mem, const routine *r, root_list *exposed)
{
    VEC_EACH (merged, r->roots.all)
        root_inputs(mem, &r->roots, *merged, exposed);
    PTX_EACH_INSTR (instr, r->f)
        if (ptx_opcode(instr) == OP_CVTA && !ptx_has(instr, "to"))
            VEC_PUSH(mem, *exposed, root_of_operand(&r->roots, &instr->operands[1]));
}

static uint64_t static_bytes(const ptx_symbols *variables)
{
    uint64_t size_bytes = 0;
    VEC_EACH (v, *variables)
        if ((*v)->space == SPACE_SHARED)
            size_bytes += ptx_symbol_size(*v) + ptx_symbol_alignment(*v);
    return size_bytes;
}

/* An aligned slot may leave a gap as large as itself. */
static bool grow(scheme_plan *plan, const root *r, bool is_tagged, uint64_t *used_bytes)
{
    ptx_symbol *v = r->symbol;
    uint64_t slot_bytes = plan->checks->slot_bytes(r->size_bytes);
    uint64_t needed_bytes = *used_bytes - r->size_bytes + (1 + is_tagged) * slot_bytes;
    unsigned align_bytes = ptx_symbol_alignment(v);
    if (intmap_get(&plan->shared_slots, (uintptr_t)v))
        return true;
    if (needed_bytes > MAX_STATIC_SHARED_BYTES || plan->checks->header_bytes % align_bytes)
        return false;
    *used_bytes = needed_bytes;
    shared_slot slot = {r->size_bytes, slot_bytes, is_tagged};
    intmap_put(&plan->shared_slots, (uintptr_t)v,
               arena_copy(plan->program->module->mem, &slot, sizeof slot));
    v->align_bytes = is_tagged ? MAX(slot_bytes, align_bytes) : align_bytes;
    v->type = TY_B8;
    v->vector = 1;
    v->is_array = true;
    v->length = slot_bytes;
    plan->has_tags |= is_tagged;
    return true;
}

void plan_shared_slots(scheme_plan *plan)
{
    const program *p = plan->program;
    root_list exposed = {0};
    uint64_t used_bytes = static_bytes(&p->module->variables);
    VEC_EACH (r, p->routines) {
        used_bytes += static_bytes(&(*r)->f->variables);
        find_exposed(p->module->mem, *r, &exposed);
    }
    VEC_EACH (r, exposed)
        if (*r && (*r)->symbol && (*r)->symbol->space == SPACE_SHARED &&
            !(is_static_shared(*r) && grow(plan, *r, true, &used_bytes)))
            plan->coverage->missed_spaces |= 1U << SPACE_SHARED;
    VEC_EACH (r, p->routines)
        VEC_EACH (variable, (*r)->roots.all)
            if (!plan->checks->checks_padding && is_static_shared(*variable))
                grow(plan, *variable, false, &used_bytes);
}

/* Every thread fills the slot's header, with the same value. */
ir_val emit_shared_pointer(const emitter *e, ir_builder *b, const root *r)
{
    const shared_slot *slot = intmap_get(&e->plan->shared_slots, (uintptr_t)r->symbol);
    if (!slot || !slot->is_tagged)
        return IR_NONE;
    ir_val start = generic_address(b, ir_symbol(r->symbol), SPACE_SHARED);
    start = ir_add_imm(b, start, -(int64_t)e->plan->checks->header_bytes);
    return EMIT_INLINE(e, b, "__scheme_fill_slot", start, ir_imm(slot->slot_bytes),
                       ir_imm(slot->size_bytes), ir_imm(0));
}

/* Until now, our code too has taken a variable's name for the address of its contents. */
void skip_shared_headers(const emitter *e)
{
    PTX_EACH_INSTR (instr, e->routine->f) {
        for (uint32_t i = 0; i < instr->operand_count; i++) {
            ptx_operand *x = &instr->operands[i];
            const ptx_operand *name = x->kind == OPND_ADDRESS ? x->items : x;
            if (name->kind == OPND_SYMBOL &&
                intmap_get(&e->plan->shared_slots, (uintptr_t)name->symbol))
                x->value += e->plan->checks->header_bytes;
        }
    }
}
