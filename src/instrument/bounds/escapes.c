/* A pointer that goes through memory is looked up by its value when it is loaded. Two things about
 * it cannot be told from that, and so are noted when it is stored: which call's stack it means, and
 * whether it has been shifted out of its object. */
#include "instrument/bounds/checker.h"

#include "analysis/calls.h"
#include "ir/inline.h"

static bool is_wide_integer(ir_val x)
{
    return x.kind == OPND_REG && ptx_type_is_integer(x.symbol->type) && ir_bits(x) == 64;
}

/* A store's values, of which there are `*count`. */
static const ir_val *stored_values(const ptx_instr *store, uint32_t *count)
{
    const ptx_operand *stored = &store->operands[1];
    *count = MAX(stored->count, 1);
    return stored->count ? stored->items : stored;
}

static bool stores_wide_values(const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_ST && ptx_type_bits(instr->name->types[0]) == 64;
}

/* ---- Which call ---- */

static ir_val emit_location(ir_builder *b, const site *s, int64_t offset)
{
    ir_val base = generic_address(b, s->address->items[0], s->space);
    return ir_add_imm(b, base, s->address->value + offset);
}

static void note_escape(checker *k, const site *s, ir_val value, int64_t offset)
{
    ir_builder b = builder_before(k->w, s->instr);
    ir_val is_local = IR_OP(&b, TY_PRED, "isspacep.local", value), resume;
    ir_builder cold = leave_line(k->w, &b, ir_and(&b, is_local, s->instr->guard), &resume);
    ir_val location = emit_location(&cold, s, offset);
    ir_call(&cold, runtime_function(k->w, "__warpsan_note_escape"), NULL, 0,
            IR_LIST(location, value, k->w->frame));
    ir_branch(&cold, IR_NONE, resume);
}

/* Empties the escape_slot of a word, if it is that word's. */
static void forget_escape(checker *k, const site *s, int64_t offset)
{
    ir_builder b = builder_before(k->w, s->instr);
    ir_val word =
        IR_OP(&b, TY_B64, "and.b64", emit_location(&b, s, offset), ir_imm(-ESCAPE_WORD_BYTES));
    ir_val number = IR_OP(&b, TY_B32, "and.b32", ir_resize(&b, word, 32),
                          ir_imm((int64_t)(ESCAPE_SLOTS - 1) * ESCAPE_WORD_BYTES));
    ir_val history =
        IR_OP(&b, TY_B64, "ld.u64", ir_address(&b, k->w->frame, offsetof(stack_frame, history)));
    ir_val slot = IR_OP(&b, TY_B64, "mad.wide.u32", number,
                        ir_imm(sizeof(stack_escape) / ESCAPE_WORD_BYTES), history);
    int64_t field = offsetof(thread_history, escapes) + offsetof(stack_escape, location);
    ir_val noted = IR_OP(&b, TY_B64, "ld.u64", ir_address(&b, slot, field));
    ir_val is_same = IR_OP(&b, TY_PRED, "setp.eq.b64", noted, word);
    IR_EMIT_IF(&b, ir_and(&b, is_same, s->instr->guard), "st.u64", ir_address(&b, slot, field),
               ir_imm(0));
}

/* A constant, or the result of arithmetic on numbers, is no piece of a pointer. */
static bool may_be_copied(const checker *k, const ir_val *x)
{
    const ssa_value *v = ssa_skip_moves(ssa_of(&k->routine->ssa, x));
    ptx_op op = ssa_definition(v) ? ptx_opcode(v->instr) : OP_UNKNOWN;
    if (op == OP_MOV)
        return v->instr->operands[1].kind == OPND_VECTOR || v->instr->operands[0].count ||
               v->instr->operands[1].kind == OPND_REG;
    bool is_arithmetic = op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_MAD ||
                         op == OP_FMA || op == OP_DIV;
    return x->kind == OPND_REG && (!is_arithmetic || root_of_value(&k->routine->roots, v));
}

/* A pointer may be written over a stale copy of itself in pieces, as by memcpy, or by an atomic. */
static void watch_write(checker *k, const site *s)
{
    if (ptx_opcode(s->instr) == OP_ATOM) {
        if (ptx_has(s->instr, "exch") || ptx_has(s->instr, "cas"))
            forget_escape(k, s, 0);
        return;
    }
    uint32_t count;
    const ir_val *values = stored_values(s->instr, &count);
    int64_t lane_bytes = ptx_type_bits(s->instr->name->types[0]) / 8;
    for (int64_t lane = 0; lane < count; lane++) {
        if (stores_wide_values(s->instr) && is_wide_integer(values[lane]))
            note_escape(k, s, values[lane], lane * lane_bytes);
        else if (may_be_copied(k, &values[lane]))
            for (int64_t at = 0; at < lane_bytes; at += ESCAPE_WORD_BYTES)
                if ((lane * lane_bytes + at) % ESCAPE_WORD_BYTES == 0)
                    forget_escape(k, s, lane * lane_bytes + at);
    }
}

void emit_escapes(checker *k)
{
    VEC_EACH (s, k->routine->sites) {
        ptx_op op = ptx_opcode(s->instr);
        if (k->plan->has_escapes && (op == OP_ST || op == OP_ATOM) && s->extent == EXTENT_FIXED &&
            s->space != SPACE_PARAM)
            watch_write(k, s);
    }
}

/* ---- Shifted or not ---- */

/* Whether arithmetic may have moved the value away from its root. */
static bool is_derived(const checker *k, const ir_val *x, const root *r)
{
    const ssa_value *v = ssa_skip_moves(ssa_of(&k->routine->ssa, x));
    if (ssa_definition(v) && ptx_opcode(v->instr) == OP_CVTA)
        v = ssa_skip_moves(ssa_of(&k->routine->ssa, &v->instr->operands[1]));
    if (!v || (v == r->value && r->kind != ROOT_MERGE))
        return false;
    const ptx_instr *instr = ssa_definition(v);
    bool starts_object = instr && ptx_opcode(instr) == OP_ADD && r->kind == ROOT_STACK &&
                         frame_at(&k->routine->ssa, &instr->operands[1]) &&
                         instr->operands[2].kind == OPND_INT;
    return !starts_object && !(instr && ptx_opcode(instr) == OP_MOV);
}

/* No call may come between the stores of a call's arguments. */
static ptx_instr *before_preparation(ptx_instr *store, const ssa_value *v)
{
    ptx_instr *first = store;
    if (!parameter_accessed(store, OP_ST))
        return store;
    for (ptx_instr *at = store; (at = preparation_before(at)) && at != v->instr;)
        if (parameter_accessed(at, OP_ST))
            first = at;
    for (ptx_instr *at = first; (at = preparation_before(at));)
        if (parameter_accessed(at, OP_ST))
            return NULL;
    return first;
}

static void test_against_bounds(checker *k, ptx_instr *store, ir_val value, const root *r)
{
    ir_builder b = builder_before(k->w, store);
    ir_bounds object = bounds_of_root(k, &b, r);
    ir_val is_outside = IR_OP(&b, TY_PRED, "setp.lt.s64", value, object.lo), resume;
    is_outside = IR_OP(&b, TY_PRED, "setp.gt.or.s64", value, object.hi, is_outside);
    ir_builder cold = leave_line(k->w, &b, ir_and(&b, is_outside, store->guard), &resume);
    ir_inline(&cold, runtime_function(k->w, "__warpsan_note_stray"),
              IR_LIST(object.lo, object.info));
    ir_branch(&cold, IR_NONE, resume);
}

/* Most such values are numbers, so the look-up waits until one seems to be an address. */
static void test_by_look_up(checker *k, ptx_instr *before, ir_val value, const root *r)
{
    ir_builder b = builder_after(k->w, r->value->instr);
    ir_val loaded = IR_OP(&b, TY_B64, "mov.b64", ir_symbol(r->value->reg)), resume;
    b = builder_before(k->w, before);
    ir_val may_point;
    if (k->plan->program->allocates) {
        may_point = IR_OP(&b, TY_PRED, "setp.gt.s64", loaded, ir_imm(UINT32_MAX));
    } else {
        ir_val is_local = IR_OP(&b, TY_PRED, "isspacep.local", loaded);
        may_point = ir_or(&b, is_local, IR_OP(&b, TY_PRED, "isspacep.shared", loaded));
    }
    ir_builder cold = leave_line(k->w, &b, may_point, &resume);
    ir_call(&cold, runtime_function(k->w, "__warpsan_note_shift"), NULL, 0,
            IR_LIST(loaded, value, k->w->frame));
    ir_branch(&cold, IR_NONE, resume);
}

static void test_stored(checker *k, ptx_instr *store, const ir_val *value)
{
    const root *r = root_of_operand(&k->routine->roots, value);
    if (!r || r->kind == ROOT_ARGUMENT || !is_wide_integer(*value) || !is_derived(k, value, r))
        return;
    if (root_is_fixed(r) || k->roots[r->id].demand_count) {
        demand_bounds(k, r);
        test_against_bounds(k, store, *value, r);
        return;
    }
    ptx_instr *before = before_preparation(store, ssa_of(&k->routine->ssa, value));
    if (before && r->kind == ROOT_LOADED && r->value->instr)
        test_by_look_up(k, before, *value, r);
}

/* The stack, shared memory and the device heap are too dense to tell by distance. */
void emit_stray_tests(checker *k)
{
    if (!k->plan->has_frames && !k->plan->program->allocates)
        return;
    for (ptx_instr *instr = k->w->start; instr != k->w->end; instr = instr->next) {
        uint32_t count = 0;
        const ir_val *values =
            instr->origin && stores_wide_values(instr) ? stored_values(instr, &count) : NULL;
        for (uint32_t lane = 0; lane < count; lane++)
            test_stored(k, instr, &values[lane]);
    }
}
