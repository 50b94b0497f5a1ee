/* The taints of results that are moved, masked or computed. All of it is worked out before the
 * instruction runs, which may overwrite its operands. */
#include "instrument/initcheck/tracker.h"

#include "ir/inline.h"

#include <assert.h>

enum { MAX_RESULTS = 4 };

/* The results share their source and their places. */
typedef struct {
    ir_val bits[MAX_RESULTS];
    ir_val source, places;
} outcome;

static ir_val bitwise(ir_builder *b, const char *op, ir_val x, ir_val y)
{
    const ptx_symbol *reg = (x.kind == OPND_REG ? x : y).symbol;
    assert(reg);
    ptx_type type = reg->type;
    unsigned bits = ptx_type_bits(type);
    return IR_OP(b, type, bits == 1 ? ir_name(b, "%s.pred", op) : ir_name(b, "%s.b%u", op, bits), x,
                 y);
}

static ir_val select_by(ir_builder *b, ir_val condition, ir_val x, ir_val y)
{
    return IR_OP(b, x.symbol->type, ir_name(b, "selp.b%u", ir_bits(x)), x, y, condition);
}

/* That of the last tainted operand, unless a select makes the choice. */
static void choose_source(tracker *t, ir_builder *b, uint32_t operands, outcome *out)
{
    const ptx_instr *instr = t->instr;
    EACH_CHOSEN (x, instr, operands) {
        taint input = taint_of(t, x);
        if (!input.bits.kind)
            continue;
        if (out->source.kind) {
            bool is_select = ptx_opcode(instr) == OP_SELP && instr->operands[3].kind == OPND_REG;
            ir_val stays = is_select ? instr->operands[3]
                                     : IR_OP(b, TY_PRED, "not.pred", is_tainted(b, input));
            input.source = select_by(b, stays, out->source, input.source);
            input.places = select_by(b, stays, out->places, input.places);
        }
        out->source = input.source;
        out->places = input.places;
    }
}

static size_t result_count(const ptx_instr *instr)
{
    return MIN(MAX(instr->operands->count, 1U), MAX_RESULTS);
}

static ptx_operand *result_at(const ptx_instr *instr, size_t index)
{
    return instr->operands->count ? &instr->operands->items[index] : instr->operands;
}

/* ---- Moves and masks ---- */

static ir_val bits_or_zero(const tracker *t, ir_builder *b, const ptx_operand *x)
{
    taint input = taint_of(t, x);
    if (input.bits.kind)
        return input.bits;
    return can_be_tainted(x) ? new_taint(b, ir_bits(*x)).bits : ir_imm(0);
}

/* Emits the instruction again, on the taints. */
static void move_bits(tracker *t, ir_builder *b, flow how, outcome *out)
{
    ptx_instr *copy = ir_copy(b, t->instr);
    ir_builder before = builder_before(t->w, copy);
    ptx_op op = ptx_opcode(copy);
    unsigned bits = ptx_type_bits(copy->name->types[0]);
    copy->guard = IR_NONE;
    if ((op == OP_MOV || op == OP_SELP) && bits > 1)
        copy->name =
            ptx_module_mnemonic(b->f->module, str_of(ir_name(b, "%s.b%u", ptx_ops[op].name, bits)));
    EACH_CHOSEN (x, copy, how.moved)
        *x = bits_or_zero(t, &before, x);
    EACH_CHOSEN (x, copy, how.used)
        x->ssa = 0;
    for (size_t i = 0; i < result_count(copy); i++) {
        ptx_operand *x = result_at(copy, i);
        if (can_be_tainted(x))
            *x = out->bits[i] = new_taint(&before, ir_bits(*x)).bits;
    }
}

/* A bit of `x & y` is unwritten if one of the two is, and the other is not a written 0. */
static ir_val mask_bits(tracker *t, ir_builder *b)
{
    ptx_operand *x = t->instr->operands;
    ir_val bits[2], undecided = IR_NONE;
    for (int i = 0; i < 2; i++) {
        ir_val value = new_taint(b, ir_bits(x[0])).bits, given = x[1 + i];
        bool is_inverted = (ptx_opcode(t->instr) == OP_OR) != given.negated;
        given.negated = false;
        ir_move(b, IR_NONE, value, given);
        if (is_inverted)
            IR_EMIT(b, ir_bits(value) == 1 ? "not.pred" : ir_name(b, "not.b%u", ir_bits(value)),
                    value, value);
        bits[i] = taint_of(t, &x[1 + i]).bits;
        value = bits[i].kind ? bitwise(b, "or", value, bits[i]) : value;
        undecided = i ? bitwise(b, "and", undecided, value) : value;
    }
    if (bits[0].kind && bits[1].kind)
        return bitwise(b, "and", undecided, bitwise(b, "or", bits[0], bits[1]));
    return bitwise(b, "and", undecided, bits[0].kind ? bits[0] : bits[1]);
}

/* Our own shuffles must not wait for lanes that are at another copy of the instruction, so a taint
 * passes only among lanes that have come together. */
static void follow_shuffle(tracker *t, taint input)
{
    ir_builder b = builder_at(t);
    ir_val given[3], active = ir_register(&b, TY_B32), resume;
    for (int i = 0; i < 3; i++)
        given[i] = IR_OP(&b, TY_B32, "mov.b32", t->instr->operands[2 + i]);
    ir_val members = given[2], halves[] = {ir_register(&b, TY_B32), ir_register(&b, TY_B32)};
    taint moved = new_taint(&b, 32);
    IR_EMIT(&b, "activemask.b32", active);
    ir_val here = bitwise(&b, "and", active, members);
    ir_val are_all = IR_OP(&b, TY_PRED, "setp.eq.b32", here, members);
    ir_val any = new_taint(&b, 1).bits;
    IR_EMIT_IF(&b, are_all, "vote.sync.any.pred", any, is_tainted(&b, input), members);
    ir_builder cold = leave_line(t->w, &b, any, &resume);
    IR_EMIT(&cold, "mov.b64", ir_vector(&cold, halves, 2), input.source);
    ir_val parts[][2] = {{moved.bits, input.bits},
                         {moved.places, input.places},
                         {halves[0], halves[0]},
                         {halves[1], halves[1]}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        IR_EMIT(&cold, t->instr->name->text, parts[i][0], parts[i][1], given[0], given[1], members);
    IR_EMIT(&cold, "mov.b64", moved.source, ir_vector(&cold, halves, 2));
    ir_branch(&cold, IR_NONE, resume);
    clear_results(t);
    set_taint(t, &b, result_at(t->instr, 0), moved);
}

/* ---- Deferred uses ---- */

static ir_val widened(ir_builder *b, ir_val x, unsigned bits)
{
    if (x.kind == OPND_INT)
        return ir_imm(bits < 64 ? x.value & ((INT64_C(1) << bits) - 1) : x.value);
    return x.kind ? ir_resize(b, x, 64) : ir_imm(0);
}

static bool compares_registers(const ptx_instr *instr)
{
    const ptx_operand *x = instr->operands;
    return ptx_opcode(instr) == OP_SETP && ptx_type_is_integer(instr->name->types[0]) &&
           instr->operand_count == 3 && (can_be_tainted(&x[1]) || x[1].kind == OPND_INT) &&
           (can_be_tainted(&x[2]) || x[2].kind == OPND_INT);
}

static void leave_if_decided(tracker *t, ir_builder *cold, ir_val resume)
{
    const ptx_mnemonic *name = t->instr->name;
    unsigned bits = ptx_type_bits(name->types[0]);
    bool is_signed = ptx_type_classify(name->types[0]) == CLASS_SIGNED && !name->compares_unsigned;
    comparison_question question = ASKS_ABOVE;
    if (name->comparison == CMP_EQ || name->comparison == CMP_NE)
        question = ASKS_EQUALITY;
    else if (name->comparison == CMP_LT || name->comparison == CMP_GE)
        question = ASKS_BELOW;
    ir_val x[4];
    for (size_t i = 0; i < 2; i++) {
        x[2 * i] = widened(cold, t->instr->operands[1 + i], bits);
        x[2 * i + 1] = widened(cold, taint_of(t, &t->instr->operands[1 + i]).bits, bits);
    }
    ir_val is_undecided =
        INLINE(t, cold, "__warpsan_is_undecided", x[0], x[1], x[2], x[3],
               ir_imm((int64_t)((uint64_t)is_signed << (bits - 1))), ir_imm(question));
    ir_branch(cold, IR_OP(cold, TY_PRED, "setp.eq.b32", is_undecided, ir_imm(0)), resume);
}

/* In a sum or a product of integers, a bit cannot change those below it. */
static bool only_carries_up(const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    return ptx_type_is_integer(instr->name->types[0]) && !ptx_has(instr, "sat") &&
           (op == OP_ADD || op == OP_SUB || op == OP_NEG ||
            ((op == OP_MUL || op == OP_MAD) && instr->name->product == PRODUCT_LOW));
}

static void spoil(tracker *t, ir_builder *cold, uint32_t used, ir_val bits)
{
    if (ptx_opcode(t->instr) != OP_XOR && !only_carries_up(t->instr)) {
        ir_move(cold, IR_NONE, bits, ir_imm(ir_bits(bits) == 1 ? 1 : -1));
        return;
    }
    ir_val all = bits;
    EACH_CHOSEN (x, t->instr, used)
        if (taint_of(t, x).bits.kind)
            all = bitwise(cold, "or", all, taint_of(t, x).bits);
    if (only_carries_up(t->instr))
        all = bitwise(cold, "or", all,
                      IR_OP(cold, all.symbol->type, ir_name(cold, "neg.s%u", ir_bits(all)), all));
    ir_move(cold, IR_NONE, bits, all);
}

static ir_val with_first_use(tracker *t, ir_builder *cold, ir_val places)
{
    ir_val is_first = IR_OP(cold, TY_PRED, "setp.le.u32", places, ir_imm(PLACE_MASK));
    ir_val noted = bitwise(cold, "or", places, ir_imm((int64_t)current_place(t) << PLACE_BITS));
    return select_by(cold, is_first, noted, places);
}

/* Copies the outcome so far into registers that the code out of line can write. */
static void make_writable(tracker *t, ir_builder *b, outcome *out)
{
    taint own = {0};
    for (size_t i = 0; i < result_count(t->instr); i++) {
        if (!has_taint(t, result_at(t->instr, i)))
            continue;
        own = new_taint(b, ir_bits(*result_at(t->instr, i)));
        if (out->bits[i].kind)
            ir_move(b, IR_NONE, own.bits, out->bits[i]);
        out->bits[i] = own.bits;
    }
    if (out->source.kind) {
        ir_move(b, IR_NONE, own.source, out->source);
        ir_move(b, IR_NONE, own.places, out->places);
    }
    out->source = own.source;
    out->places = own.places;
}

static void defer_use(tracker *t, ir_builder *b, uint32_t used, outcome *out)
{
    ir_val any = IR_NONE, resume;
    EACH_CHOSEN (x, t->instr, used)
        if (taint_of(t, x).bits.kind)
            any = ir_or(b, any, is_tainted(b, taint_of(t, x)));
    if (!any.kind)
        return;
    make_writable(t, b, out);
    ir_builder cold = leave_line(t->w, b, any, &resume);
    if (compares_registers(t->instr))
        leave_if_decided(t, &cold, resume);
    outcome first = {0};
    choose_source(t, &cold, used, &first);
    ir_move(&cold, IR_NONE, out->source, first.source);
    ir_move(&cold, IR_NONE, out->places, with_first_use(t, &cold, first.places));
    for (size_t i = 0; i < MAX_RESULTS; i++)
        if (out->bits[i].kind)
            spoil(t, &cold, used, out->bits[i]);
    ir_branch(&cold, IR_NONE, resume);
}

static bool has_tainted_result(const tracker *t)
{
    for (size_t i = 0; i < result_count(t->instr); i++)
        if (has_taint(t, result_at(t->instr, i)))
            return true;
    return false;
}

void follow_operation(tracker *t, flow how)
{
    ptx_instr *instr = t->instr;
    bool is_deferred = t->flow->is_deferred[instr->index];
    EACH_CHOSEN (x, instr, is_deferred ? 0 : how.used)
        demand_written(t, instr->guard, x);
    if (!has_tainted_result(t))
        return;
    ir_builder b = builder_at(t);
    outcome out = {0};
    choose_source(t, &b, how.moved, &out);
    if (out.source.kind && ptx_opcode(instr) == OP_SHFL) {
        if (instr->operand_count == 5 && !instr->guard.kind)
            follow_shuffle(t, taint_of(t, &instr->operands[1]));
        else
            clear_results(t);
        return;
    }
    if (out.source.kind && how.kind == FLOW_MOVES)
        move_bits(t, &b, how, &out);
    else if (out.source.kind)
        out.bits[0] =
            how.kind == FLOW_MASKS ? mask_bits(t, &b) : taint_of(t, &instr->operands[1]).bits;
    if (is_deferred)
        defer_use(t, &b, how.used, &out);
    for (size_t i = 0; i < result_count(instr); i++)
        set_taint(t, &b, result_at(instr, i), (taint){out.bits[i], out.source, out.places});
}
