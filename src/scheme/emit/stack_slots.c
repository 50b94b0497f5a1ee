/* Moves each stack object into a slot of its own, which is aligned to its size.
 *
 * The compiler keeps a function's objects in one frame, and starts each at `add %SP, K`. The slots
 * lie in a new block, which is aligned by hand, since the stack is aligned to only 16 bytes. */
#include "scheme/emit/emitter.h"

enum { STACK_ALIGNMENT = 16, MAX_SLOTS_BYTES = 16 << 10 };

static bool is_frame(const root *r)
{
    return r->kind == ROOT_STACK || (r->kind == ROOT_VARIABLE && r->symbol->is_frame);
}

bool has_stack_objects(const routine *r)
{
    VEC_EACH (at, r->roots.all)
        if (is_frame(*at) || (*at)->kind == ROOT_ALLOCA)
            return true;
    return false;
}

/* An offset outside the frame belongs to the nearest object. */
static stack_slot *slot_at(const emitter *e, const ptx_symbol *frame, int64_t offset_bytes)
{
    stack_slot *found = NULL;
    VEC_EACH (slot, e->stack_slots)
        if (slot->frame == frame && (int64_t)slot->offset_bytes <= MAX(offset_bytes, 0) &&
            (!found || slot->offset_bytes > found->offset_bytes))
            found = slot;
    return found;
}

const stack_slot *stack_slot_of(const emitter *e, const root *r)
{
    return is_frame(r) ? slot_at(e, r->symbol, (int64_t)r->offset_bytes) : NULL;
}

static void list_objects(emitter *e)
{
    VEC_EACH (at, e->routine->roots.all) {
        const root *r = *at;
        if (is_frame(r) && ptx_symbol_alignment(r->symbol) <= STACK_ALIGNMENT &&
            (r->kind == ROOT_VARIABLE || r->offset_bytes))
            VEC_PUSH(e->w->mem, e->stack_slots,
                     (stack_slot){r->symbol, r->offset_bytes, r->size_bytes});
    }
    VEC_EACH (slot, e->stack_slots)
        VEC_EACH (next, e->stack_slots)
            if (next->frame == slot->frame && next->offset_bytes > slot->offset_bytes)
                slot->size_bytes = MIN(slot->size_bytes, next->offset_bytes - slot->offset_bytes);
}

/* Scalars that are reached as [%SP + K] count as a part of the object before them. */
static void keep_scalars_aligned(const emitter *e)
{
    VEC_EACH (s, e->routine->sites) {
        const ptx_symbol *frame = s->address ? frame_at(&e->routine->ssa, s->address->items) : NULL;
        stack_slot *slot = frame ? slot_at(e, frame, s->address->value) : NULL;
        if (slot && s->align_bytes && slot->offset_bytes % s->align_bytes)
            slot->skew_bytes = slot->offset_bytes % STACK_ALIGNMENT;
    }
}

static int compare_slots(const void *a, const void *b)
{
    const stack_slot *x = a, *y = b;
    if (x->slot_bytes != y->slot_bytes)
        return x->slot_bytes > y->slot_bytes ? -1 : 1;
    return (x->offset_bytes > y->offset_bytes) - (x->offset_bytes < y->offset_bytes);
}

static ir_val new_block(ir_builder *b, uint64_t size_bytes)
{
    return ir_in_register(b, ir_symbol(ir_local(b, STACK_ALIGNMENT, size_bytes)));
}

static ir_val emit_aligned(ir_builder *b, ir_val address, ir_val slot_bytes)
{
    ir_val end = IR_OP(b, TY_B64, "add.s64", ir_add_imm(b, address, -1), slot_bytes);
    return IR_OP(b, TY_B64, "and.b64", end, IR_OP(b, TY_B64, "neg.s64", slot_bytes));
}

/* A kernel's objects last as long as its thread. */
static ir_val thread_for_slots(const emitter *e)
{
    return e->routine->f->is_kernel ? ir_imm(0) : e->w->frame;
}

static bool counts_epochs(const emitter *e)
{
    return e->plan->has_slots && e->plan->checks->thread_state_bytes && !e->routine->f->is_kernel &&
           has_stack_objects(e->routine);
}

/* The state reaches every function as its hidden frame parameter. */
static void start_thread(const emitter *e, ir_builder *b)
{
    unsigned size_bytes = e->plan->checks->thread_state_bytes;
    if (!e->routine->f->is_kernel || !e->plan->has_callee_tags || !size_bytes)
        return;
    ir_val state = new_block(b, size_bytes);
    for (unsigned at = 0; at < size_bytes; at += sizeof(uint64_t))
        IR_EMIT(b, "st.local.u64", ir_address(b, state, at), ir_imm(0));
    e->w->frame = generic_address(b, state, SPACE_LOCAL);
}

/* The largest come first, so that aligning one aligns them all. */
static uint64_t choose_slots(emitter *e)
{
    uint64_t total_bytes = 0;
    list_objects(e);
    keep_scalars_aligned(e);
    VEC_EACH (slot, e->stack_slots)
        total_bytes += slot->slot_bytes =
            e->plan->checks->slot_bytes(slot->skew_bytes + slot->size_bytes);
    if (total_bytes > MAX_SLOTS_BYTES) {
        e->plan->coverage->missed_spaces |= 1U << SPACE_LOCAL;
        e->stack_slots.count = total_bytes = 0;
    }
    if (total_bytes)
        qsort(e->stack_slots.at, e->stack_slots.count, sizeof(stack_slot), compare_slots);
    return total_bytes;
}

void emit_stack_slots(emitter *e)
{
    ir_builder b = builder_before(e->w, e->w->start);
    start_thread(e, &b);
    if (counts_epochs(e))
        EMIT_INLINE(e, &b, "__scheme_enter", e->w->frame);
    VEC_EACH (r, e->routine->roots.all)
        if (e->plan->has_slots && (*r)->kind == ROOT_ALLOCA)
            demand_anchor(e, *r);
    uint64_t total_bytes = e->plan->has_slots ? choose_slots(e) : 0;
    if (!total_bytes)
        return;
    uint64_t largest_bytes = e->stack_slots.at[0].slot_bytes;
    ir_val at = new_block(&b, total_bytes + largest_bytes - STACK_ALIGNMENT);
    at = emit_aligned(&b, at, ir_imm((int64_t)largest_bytes));
    e->slots = generic_address(&b, at, SPACE_LOCAL);
    e->slots_bytes = ir_imm((int64_t)total_bytes);
    VEC_EACH (slot, e->stack_slots) {
        int64_t skew = (int64_t)slot->skew_bytes;
        slot->slot = generic_address(&b, at, SPACE_LOCAL);
        slot->local = ir_add_imm(&b, at, e->plan->checks->header_bytes + skew);
        slot->tagged =
            EMIT_INLINE(e, &b, "__scheme_fill_slot", slot->slot, ir_imm(slot->slot_bytes),
                        ir_imm(skew + slot->size_bytes), thread_for_slots(e));
        slot->tagged = ir_add_imm(&b, slot->tagged, skew);
        at = ir_add_imm(&b, at, (int64_t)slot->slot_bytes);
    }
}

static void emit_alloca_slot(emitter *e, ptx_instr *instr, anchor own)
{
    ir_builder b = builder_before(e->w, instr);
    ir_val size = IR_OP(&b, TY_B64, "mov.u64", instr->operands[1]);
    ir_val slot_bytes = EMIT_INLINE(e, &b, "__scheme_slot_bytes", size);
    instr->operands[1] = IR_OP(&b, TY_B64, "add.s64", slot_bytes, slot_bytes);
    b = builder_after(e->w, instr);
    ir_val slot = emit_aligned(&b, instr->operands[0], slot_bytes);
    ir_move(&b, IR_NONE, instr->operands[0], ir_add_imm(&b, slot, e->plan->checks->header_bytes));
    slot = generic_address(&b, slot, SPACE_LOCAL);
    ir_val tagged =
        EMIT_INLINE(e, &b, "__scheme_fill_slot", slot, slot_bytes, size, thread_for_slots(e));
    move_anchor(&b, IR_NONE, own, emit_description(e, &b, tagged));
    e->plan->coverage->has_large_frames = true;
}

void emit_alloca(emitter *e, const root *r)
{
    ptx_instr *instr = r->value->instr;
    if (ir_bits(instr->operands[0]) != 64 ||
        (instr->operand_count > 2 && instr->operands[2].value > STACK_ALIGNMENT))
        return;
    if (e->plan->has_slots) {
        emit_alloca_slot(e, instr, anchor_of(e, r));
    } else if (scheme_defines(e, "__scheme_describe_variable")) {
        ir_builder b = builder_before(e->w, instr);
        anchor made = {.meta =
                           EMIT_INLINE(e, &b, "__scheme_describe_variable", instr->operands[1])};
        b = builder_after(e->w, instr);
        made.pointer = generic_address(&b, instr->operands[0], SPACE_LOCAL);
        move_anchor(&b, IR_NONE, anchor_of(e, r), made);
    }
}

/* `offset` is the constant that is added to the operand, if there is one. */
static void move_reference(const emitter *e, ptx_operand *x, int64_t *offset)
{
    const ssa *values = &e->routine->ssa;
    const ptx_symbol *frame = frame_at(values, x);
    const stack_slot *slot = frame ? slot_at(e, frame, offset ? *offset : 0) : NULL;
    if (!slot)
        return;
    *x = ptx_opcode(ssa_definition(ssa_of(values, x))) == OP_CVTA ? slot->tagged : slot->local;
    if (offset)
        *offset -= (int64_t)slot->offset_bytes;
}

static void move_references(const emitter *e, ptx_instr *instr)
{
    for (uint32_t i = 0; i < instr->operand_count; i++) {
        ptx_operand *x = &instr->operands[i];
        bool adds = i == 1 && ptx_opcode(instr) == OP_ADD && x[1].kind == OPND_INT;
        if (ptx_operand_role(instr, i) == DEF)
            continue;
        move_reference(e, x, adds ? &x[1].value : NULL);
        for (uint32_t item = 0; item < x->count; item++)
            move_reference(e, &x->items[item], x->kind == OPND_ADDRESS ? &x->value : NULL);
    }
}

void move_stack_objects(emitter *e)
{
    const ssa *values = &e->routine->ssa;
    EACH_ORIGINAL_INSTR (instr, e->w)
        if (e->stack_slots.count &&
            !(ptx_opcode(instr) == OP_CVTA && frame_at(values, &instr->operands[0])))
            move_references(e, instr);
    VEC_EACH (v, e->routine->f->variables)
        if (slot_at(e, *v, 0))
            (*v)->length = 1;
}

static void emit_return(const emitter *e, ptx_instr *ret)
{
    ir_builder b = builder_before(e->w, ret);
    ir_val stays = ir_label(&b);
    if (ret->guard.kind)
        ir_branch(&b, ir_not(ret->guard), stays);
    VEC_EACH (slot, e->stack_slots)
        EMIT_INLINE(e, &b, "__scheme_empty_slot", slot->slot);
    EMIT_INLINE(e, &b, "__scheme_leave", e->w->frame);
    ir_place(&b, stays);
}

static bool returns_pointer(const ptx_function *f, const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_ST && f->results.count &&
           instr->operands[0].items[0].symbol == f->results.at[0] &&
           instr->operands[1].kind == OPND_REG && ir_bits(instr->operands[1]) == 64 &&
           ptx_type_is_integer(instr->operands[1].symbol->type);
}

/* The objects end with their function: by an epoch, or in the pointer that it returns. */
void emit_returns(emitter *e)
{
    bool has_epoch = counts_epochs(e);
    bool marks_result = e->stack_slots.count && scheme_defines(e, "__scheme_returned");
    EACH_ORIGINAL_INSTR (instr, e->w) {
        ir_builder b = builder_before(e->w, instr);
        if (has_epoch && ptx_opcode(instr) == OP_RET)
            emit_return(e, instr);
        else if (marks_result && returns_pointer(e->routine->f, instr))
            instr->operands[1] = EMIT_INLINE(e, &b, "__scheme_returned", instr->operands[1],
                                             e->slots, e->slots_bytes);
    }
    if (has_epoch)
        emit_return(e, e->w->end);
}
