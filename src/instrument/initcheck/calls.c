/* Carries taints through calls, and makes what malloc gives unwritten.
 *
 * A function that calls has slots on its stack: one for the result, and one for each of the first
 * arguments. It hands their address down in place of the view, which lies in front of them. Nothing
 * here branches or calls between a call's first argument and its last result, as PTX demands. */
#include "instrument/initcheck/tracker.h"

#include "analysis/calls.h"

enum { SLOT_BITS_BYTES = 64, SLOT_SOURCE = 64, SLOT_PLACES = 72, SLOT_BYTES = 80, SLOTS = 13 };
enum { RESULT_SLOT, FIRST_ARGUMENT_SLOT, NO_SLOT = -1, VIEW_BYTES = 16 };

typedef struct {
    ir_val base;
    int index;
} slot;

static ir_val field_of(ir_builder *b, slot s, int64_t offset_bytes)
{
    return ir_address(b, s.base, VIEW_BYTES + s.index * SLOT_BYTES + offset_bytes);
}

static bool makes_calls(const tracker *t)
{
    EACH_ORIGINAL_INSTR (instr, t->w)
        if (ptx_opcode(instr) == OP_CALL && !external_callee(instr))
            return true;
    return false;
}

void emit_call_prologue(tracker *t)
{
    rewriter *w = t->w;
    ir_builder b = builder_before(w, w->start);
    ir_val handed = w->handed[TOOL_INITCHECK];
    if (!w->routine->f->is_kernel) {
        t->view = t->callers_slots = IR_OP(&b, TY_B64, "mov.b64", handed);
        if (t->all->crosses_calls)
            t->view = IR_OP(&b, TY_B64, "ld.local.b64", ir_address(&b, t->callers_slots, 0));
    }
    if (t->all->crosses_calls && makes_calls(t)) {
        ptx_symbol *slots = ir_local(&b, VIEW_BYTES, VIEW_BYTES + SLOTS * SLOT_BYTES);
        t->own_slots = IR_OP(&b, TY_B64, "mov.u64", ir_symbol(slots));
        IR_EMIT(&b, "st.local.b64", ir_address(&b, t->own_slots, 0), t->view);
    }
    ir_move(&b, IR_NONE, handed, t->own_slots.kind ? t->own_slots : t->view);
}

static slot argument_slot_at(ir_val base, size_t index)
{
    return (slot){base,
                  index + FIRST_ARGUMENT_SLOT < SLOTS ? (int)index + FIRST_ARGUMENT_SLOT : NO_SLOT};
}

/* Of a .param variable that the current instruction names. */
static slot slot_of(const tracker *t, const ptx_symbol *variable)
{
    const ptx_function *f = t->w->routine->f;
    uint32_t index;
    for (size_t i = 0; i < f->params.count; i++)
        if (f->params.at[i] == variable)
            return t->flow->takes_taints ? argument_slot_at(t->callers_slots, i)
                                         : (slot){.index = NO_SLOT};
    if (f->results.count && f->results.at[0] == variable)
        return (slot){t->callers_slots, t->flow->returns_taints ? RESULT_SLOT : NO_SLOT};
    if (!t->own_slots.kind)
        return (slot){.index = NO_SLOT};
    if (call_of_argument(t->instr, variable, &index))
        return argument_slot_at(t->own_slots, index);
    return (slot){t->own_slots, RESULT_SLOT};
}

static void clear_slot(tracker *t, const ptx_symbol *variable)
{
    ir_builder b = builder_at(t);
    slot s = slot_of(t, variable);
    int64_t size_bytes = (int64_t)MIN(ptx_symbol_size(variable), SLOT_BITS_BYTES);
    for (int64_t at = 0; s.index != NO_SLOT && at < size_bytes; at += sizeof(uint64_t))
        IR_EMIT(&b, "st.local.b64", field_of(&b, s, at), ir_imm(0));
}

/* Where a lane of the current instruction lies in its variable; or -1, if that is past its slot. */
static int64_t lane_offset(const tracker *t, const ptx_operand *address, unsigned lane)
{
    int64_t lane_bytes = ptx_type_bits(t->instr->name->types[0]) / 8;
    int64_t at = address->value + lane * lane_bytes;
    return at >= 0 && at + lane_bytes <= SLOT_BITS_BYTES && lane_bytes <= 8 ? at : -1;
}

static const char *on_stack(const tracker *t, ir_builder *b, const char *op)
{
    ptx_type type = t->instr->name->types[0];
    return ir_name(b, "%s.local.%c%u", op, ptx_type_classify(type) == CLASS_SIGNED ? 's' : 'u',
                   ptx_type_bits(type));
}

static void pass_taints(tracker *t, slot s)
{
    ir_builder b = builder_at(t);
    unsigned lane = 0;
    EACH_PART (x, &t->instr->operands[1]) {
        taint value = taint_of(t, x);
        int64_t at = lane_offset(t, &t->instr->operands[0], lane++);
        if (!value.bits.kind || at < 0 || s.index == NO_SLOT)
            continue;
        ir_val is_set = is_tainted(&b, value);
        IR_EMIT(&b, on_stack(t, &b, "st"), field_of(&b, s, at), value.bits);
        IR_EMIT_IF(&b, is_set, "st.local.b64", field_of(&b, s, SLOT_SOURCE), value.source);
        IR_EMIT_IF(&b, is_set, "st.local.b32", field_of(&b, s, SLOT_PLACES), value.places);
    }
}

static void take_taints(tracker *t, slot s)
{
    ir_builder b = builder_at(t);
    unsigned lane = 0;
    EACH_PART (x, t->instr->operands) {
        taint value = {0};
        int64_t at = lane_offset(t, &t->instr->operands[1], lane++);
        if (has_taint(t, x) && at >= 0 && s.index != NO_SLOT) {
            value = new_taint(&b, ir_bits(*x));
            IR_EMIT(&b, on_stack(t, &b, "ld"), value.bits, field_of(&b, s, at));
            IR_EMIT(&b, "ld.local.b64", value.source, field_of(&b, s, SLOT_SOURCE));
            IR_EMIT(&b, "ld.local.b32", value.places, field_of(&b, s, SLOT_PLACES));
        }
        set_taint(t, &b, x, value);
    }
}

/* ---- The heap ---- */

static bool is_malloc(const ptx_instr *call)
{
    const char *name = call ? external_callee(call) : NULL;
    return name && text_is(name, "malloc");
}

static void keep_block_size(tracker *t, const ptx_symbol *variable)
{
    uint32_t index;
    ir_builder b = builder_at(t);
    if (is_malloc(call_of_argument(t->instr, variable, &index)))
        t->block_size = IR_OP(&b, TY_B64, "mov.b64", t->instr->operands[1]);
}

static void note_block(tracker *t)
{
    ir_builder b = builder_after(t->w, t->instr);
    ir_call(&b, runtime_function(t->w, "__warpsan_note_block"), NULL, 0,
            IR_LIST(t->view, t->instr->operands[0], t->block_size));
    t->block_size = IR_NONE;
}

bool follow_call(tracker *t)
{
    const ptx_symbol *stored = parameter_accessed(t->instr, OP_ST);
    const ptx_symbol *loaded = parameter_accessed(t->instr, OP_LD);
    if (ptx_opcode(t->instr) == OP_DECLARE) {
        clear_slot(t, t->instr->operands->symbol);
    } else if (stored) {
        keep_block_size(t, stored);
        pass_taints(t, slot_of(t, stored));
    } else if (loaded) {
        take_taints(t, slot_of(t, loaded));
        if (loaded == t->malloc_result && t->block_size.kind)
            note_block(t);
    } else if (ptx_opcode(t->instr) == OP_CALL) {
        t->malloc_result = is_malloc(t->instr) ? variable_of_call(t->instr, RESULT_INDEX) : NULL;
    }
    return stored || loaded;
}
