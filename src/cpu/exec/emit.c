/* Appends micro-operations, and holds the few steps that every family builds on. */
#include "cpu/exec/access.h"
#include "cpu/exec/decode.h"

#define UNPLACED UINT32_MAX

slot constant(decoder *dc, uint64_t value)
{
    if (!value)
        return 0;
    slot s = (slot)(uintptr_t)intmap_get(&dc->constant_slots, value);
    if (!s) {
        s = slot_make(BANK_CONSTANT, (uint32_t)dc->constants.count * ROW_BYTES);
        VEC_PUSH(dc->mem, dc->constants, value);
        intmap_put(&dc->constant_slots, value, host_pointer(s));
    }
    return s;
}

slot fixed_row(unsigned row)
{
    return slot_make(BANK_ROW, row);
}

slot temporary(decoder *dc, slot_bank bank)
{
    return slot_make(bank, dc->register_count++);
}

uop *emit(decoder *dc, uop_step *step, const slot from[UOP_INPUTS])
{
    uop u = {.step = step, .guard = dc->guard, .guard_flip = dc->guard_flip, .instr = dc->instr};
    u.type = (uint8_t)dc->type;
    memcpy(u.from, from, sizeof u.from);
    VEC_PUSH(NULL, dc->code, u);
    return emitted(dc);
}

uop *emitted(decoder *dc)
{
    return &VEC_LAST(dc->code);
}

slot emit_value(decoder *dc, slot_bank bank, uop_step *step, ptx_type type, uint32_t mode,
                const slot from[UOP_INPUTS])
{
    if (!step)
        decode_reject_type(dc);
    uop *u = emit(dc, step, from);
    u->type = (uint8_t)type;
    u->mode = mode;
    return u->to[0] = temporary(dc, bank);
}

/* ---- Moving bits ---- */

VECTOR_STEP(step_copy, a)
VECTOR_STEP(step_offset, a + b)
VECTOR_STEP(step_extend, int_extend(f, a))
VECTOR_STEP(step_field, a >> mode)
VECTOR_STEP(step_pack, (a & ((UINT64_C(1) << mode) - 1)) | b << mode)

VECTORISED static void step_select(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t *if_true = row_at(w, u->from[0]), *if_false = row_at(w, u->from[1]);
    const lane_mask choice = *predicate_at(w, u->from[2]);
    uint64_t *out = result_row(w, u->to[0], lanes);
    FOR_ALL_LANES (lane)
        out[lane] = if_false[lane] ^ ((if_false[lane] ^ if_true[lane]) & lane_fill(choice, lane));
    result_commit(w, u->to[0], lanes);
}

static void step_logic(warp *w, const uop *u, lane_mask lanes)
{
    lane_mask a = *predicate_at(w, u->from[0]), b = *predicate_at(w, u->from[1]);
    lane_mask result = (u->mode & 1 ? ~a & ~b : 0) | (u->mode & 2 ? ~a & b : 0) |
                       (u->mode & 4 ? a & ~b : 0) | (u->mode & 8 ? a & b : 0);
    predicate_write(w, u->to[0], lanes, result);
}

slot emit_logic(decoder *dc, unsigned table, slot a, slot b)
{
    return TEST_AS(dc, step_logic, TY_PRED, table & LOGIC_ALL, a, b);
}

slot emit_copy(decoder *dc, slot value)
{
    return COMPUTE(dc, step_copy, value);
}

static bool was_just_computed(decoder *dc, slot value)
{
    return slot_bank_of(value) != BANK_CONSTANT && slot_offset(value) >= dc->first_temporary &&
           dc->code.count && emitted(dc)->to[0] == value;
}

void emit_assign(decoder *dc, slot to, slot value)
{
    if (!was_just_computed(dc, value)) {
        if (slot_bank_of(to) == BANK_PREDICATE)
            emit_logic(dc, LOGIC_A, value, 0);
        else
            emit_copy(dc, value);
    }
    emitted(dc)->to[0] = to;
}

slot emit_offset(decoder *dc, slot value, uint64_t offset)
{
    if (slot_bank_of(value) == BANK_CONSTANT)
        return constant(dc, dc->constants.at[slot_offset(value) / ROW_BYTES] + offset);
    return offset ? COMPUTE(dc, step_offset, value, constant(dc, offset)) : value;
}

slot emit_extend(decoder *dc, slot value, ptx_type type)
{
    return ptx_type_bits(type) < 64 ? COMPUTE_AS(dc, step_extend, type, 0, value) : value;
}

slot emit_field(decoder *dc, slot value, unsigned first_bit)
{
    return first_bit ? COMPUTE_AS(dc, step_field, TY_B64, first_bit, value) : value;
}

slot emit_pack(decoder *dc, slot low, slot high, unsigned low_bits)
{
    return COMPUTE_AS(dc, step_pack, TY_B64, low_bits, low, high);
}

slot emit_select(decoder *dc, slot predicate, slot if_true, slot if_false)
{
    return COMPUTE(dc, step_select, if_true, if_false, predicate);
}

/* ---- Control ---- */

code_label label_create(decoder *dc)
{
    VEC_PUSH(dc->mem, dc->labels, UNPLACED);
    return (code_label)dc->labels.count - 1;
}

void label_place(decoder *dc, code_label label)
{
    dc->labels.at[label] = (uint32_t)dc->code.count;
}

bool label_is_placed(const decoder *dc, code_label label)
{
    return dc->labels.at[label] != UNPLACED;
}

void emit_jump(decoder *dc, code_label target, slot predicate, lane_mask flip)
{
    uop *u = EMIT(dc, NULL, 0);
    u->kind = label_is_placed(dc, target) ? UOP_LOOP : UOP_BRANCH;
    u->immediate = target;
    u->guard = predicate;
    u->guard_flip = flip;
}

uop *emit_control(decoder *dc, uop_kind kind, uop_step *step, const slot from[UOP_INPUTS])
{
    code_label skip = label_create(dc);
    if (dc->guard)
        emit_jump(dc, skip, dc->guard, ~dc->guard_flip);
    uop *u = emit(dc, step, from);
    u->kind = (uint8_t)kind;
    u->guard = 0;
    u->guard_flip = ALL_LANES;
    label_place(dc, skip);
    return u;
}
