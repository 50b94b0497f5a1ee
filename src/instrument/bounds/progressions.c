/* Values that move by a fixed stride in a loop: computes their first value and that stride. */
#include "instrument/bounds/loop_test.h"

enum { MAX_EXPRESSION_NODES = 48, MAX_STRIDE_BITS = 30 };

static bool is_invariant(const loop_test *t, const ptx_operand *x)
{
    return loop_invariant(t->ssa, t->loop, x);
}

bool widens_word(const ptx_instr *instr)
{
    if (ptx_opcode(instr) == OP_CVT)
        return ptx_type_bits(instr->name->types[0]) == 64 && instr->name->modifier_count == 2 &&
               (instr->name->types[1] == TY_S32 || instr->name->types[1] == TY_U32);
    return instr->name->product == PRODUCT_WIDE && ptx_type_bits(instr->name->types[0]) == 32;
}

static bool is_number(const ptx_operand *x)
{
    return x->kind == OPND_REG || x->kind == OPND_INT;
}

/* Whether emit_stride can follow the instruction. */
static bool has_stride(const ptx_instr *instr, bool may_widen)
{
    for (uint32_t i = 1; i < instr->operand_count; i++)
        if (!is_number(&instr->operands[i]))
            return false;
    if (ptx_opcode(instr) == OP_CVT && (!widens_word(instr) || ir_bits(instr->operands[1]) != 32))
        return false;
    return ptx_type_bits(instr->name->types[0]) >= 32 && !ptx_has(instr, "cc") &&
           (may_widen || !widens_word(instr));
}

bool progresses(const loop_test *t, const ptx_operand *x, bool may_widen)
{
    moving_values moving = {0};
    unsigned node_count = 0;
    if (!is_number(x) || !loop_linear(t->ssa, t->loop, x, &moving))
        return false;
    for (unsigned i = 0; i < moving.count; i++) {
        const ssa_value *v = moving.at[i];
        unsigned bits = ptx_type_bits(v->reg->type);
        if (!ptx_type_is_integer(v->reg->type) || (bits != 32 && bits != 64))
            return false;
        if (v->kind != VALUE_PHI &&
            (++node_count > MAX_EXPRESSION_NODES || !has_stride(v->instr, may_widen)))
            return false;
    }
    return true;
}

/* Computes again, before the loop, what the first iteration computes. */
static ir_val emit_first(loop_test *t, ir_val x)
{
    const ssa_value *v = ssa_of(t->ssa, &x);
    if (x.count) {
        x.items = arena_copy(t->k->mem, x.items, x.count * sizeof x);
        for (uint32_t i = 0; i < x.count; i++)
            x.items[i] = emit_first(t, x.items[i]);
    }
    if (!v || v->kind != VALUE_RESULT || !loop_contains(t->loop, v->block))
        return x;
    ptx_instr *copy = ir_copy(&t->b, v->instr);
    ptx_instr_remove(t->b.f, copy);
    for (uint32_t i = 1; i < copy->operand_count; i++)
        copy->operands[i] = emit_first(t, copy->operands[i]);
    ptx_operand *results = rename_results(&t->b, copy);
    ptx_instr_insert(t->b.f, copy, t->b.before);
    x.symbol = results[v->lane].symbol;
    return x;
}

/* Strides are mostly constants, and the assembler folds a division only if it sees its divisor. */
ir_val emit_folded(loop_test *t, const char *op, unsigned bits, ir_val x, ir_val y)
{
    bool adds = text_is(op, "add.s"), subtracts = text_is(op, "sub.s");
    if (x.kind == OPND_INT && y.kind == OPND_INT && (adds || subtracts)) {
        uint64_t result = adds ? (uint64_t)x.value + y.value : (uint64_t)x.value - y.value;
        return ir_imm(bits == 32 ? (int32_t)result : (int64_t)result);
    }
    return IR_OP(&t->b, bits == 64 ? TY_B64 : TY_B32, ir_name(&t->b, "%s%u", op, bits), x, y);
}

static ir_val emit_extended(loop_test *t, ir_val x, bool is_signed)
{
    if (x.kind == OPND_INT)
        return ir_imm(is_signed ? (int32_t)x.value : (int64_t)(uint32_t)x.value);
    return IR_OP(&t->b, TY_B64, is_signed ? "cvt.s64.s32" : "cvt.u64.u32", x);
}

void suspect_if(loop_test *t, const char *comparison, ir_val x, ir_val y)
{
    t->suspect = ir_or(&t->b, t->suspect, IR_OP(&t->b, TY_PRED, comparison, x, y));
}

ir_val emit_short_stride(loop_test *t, ir_val stride)
{
    stride = IR_OP(&t->b, TY_B64, "mov.u64", stride);
    suspect_if(t, "setp.gt.u64", ir_add_imm(&t->b, stride, 1 << MAX_STRIDE_BITS),
               ir_imm(2LL << MAX_STRIDE_BITS));
    return stride;
}

/* A 32-bit progression stays one in 64 bits if it does not wrap before the last iteration. */
progression widen_progression(loop_test *t, progression narrow, bool is_signed)
{
    progression wide;
    wide.first = emit_extended(t, narrow.first, is_signed);
    wide.stride = emit_extended(t, narrow.stride, true);
    ir_val last = IR_OP(&t->b, TY_B64, "mad.lo.s64", t->last_iteration, wide.stride, wide.first);
    suspect_if(t, "setp.gt.u64", ir_add_imm(&t->b, last, is_signed ? -(int64_t)INT32_MIN : 0),
               ir_imm(UINT32_MAX));
    return wide;
}

static ir_val emit_stride(loop_test *t, const ptx_operand *x, unsigned bits);

static ir_val emit_widened_stride(loop_test *t, const ptx_operand *x, bool is_signed)
{
    progression narrow = {emit_first(t, *x)};
    narrow.stride = emit_stride(t, x, 32);
    return widen_progression(t, narrow, is_signed).stride;
}

/* Of the product in a mul or a mad. */
static ir_val emit_product_stride(loop_test *t, const ptx_instr *instr, unsigned bits)
{
    unsigned moving = is_invariant(t, &instr->operands[1]) ? 2 : 1;
    ir_val factor = emit_first(t, instr->operands[3 - moving]);
    if (!widens_word(instr))
        return emit_folded(t, "mul.lo.s", bits, emit_stride(t, &instr->operands[moving], bits),
                           factor);
    bool is_signed = instr->name->types[0] == TY_S32;
    ir_val stride = emit_widened_stride(t, &instr->operands[moving], is_signed);
    return emit_folded(t, "mul.lo.s", 64, stride, emit_extended(t, factor, is_signed));
}

/* The same additions as in the loop, applied to zero. */
ir_val emit_step(loop_test *t, const ssa_value *phi)
{
    induction_step step;
    ir_val sum = ir_imm(0);
    induction_find(t->ssa, phi, &step);
    for (unsigned i = 0; i < step.count; i++) {
        const ptx_instr *instr = step.terms[i].instr;
        ir_val inputs[3] = {0};
        for (uint32_t at = 1; at < instr->operand_count; at++)
            inputs[at - 1] = at == step.terms[i].operand ? sum : emit_first(t, instr->operands[at]);
        if (ptx_opcode(instr) == OP_MAD)
            sum = ir_compute(&t->b, phi->reg->type, instr->name->text, inputs, 3);
        else
            sum = emit_folded(t, ptx_opcode(instr) == OP_ADD ? "add.s" : "sub.s",
                              ptx_type_bits(phi->reg->type), inputs[0], inputs[1]);
    }
    return sum;
}

static ir_val emit_stride(loop_test *t, const ptx_operand *x, unsigned bits)
{
    if (is_invariant(t, x))
        return ir_imm(0);
    const ssa_value *v = ssa_of(t->ssa, x);
    if (v->kind == VALUE_PHI)
        return emit_step(t, v);
    const ptx_instr *instr = v->instr;
    const ptx_operand *inputs = instr->operands;
    ptx_op op = ptx_opcode(instr);
    if (op == OP_CVT)
        return emit_widened_stride(t, &inputs[1], instr->name->types[1] == TY_S32);
    bool multiplies = op == OP_MUL || op == OP_MAD;
    ir_val left =
        multiplies ? emit_product_stride(t, instr, bits) : emit_stride(t, &inputs[1], bits);
    if (op == OP_SHL)
        return emit_folded(t, "shl.b", bits, left, emit_first(t, inputs[2]));
    if (op != OP_ADD && op != OP_SUB && op != OP_MAD)
        return left;
    ir_val right = emit_stride(t, &inputs[instr->operand_count - 1], bits);
    return emit_folded(t, op == OP_SUB ? "sub.s" : "add.s", bits, left, right);
}

progression emit_progression(loop_test *t, const ptx_operand *x, unsigned bits)
{
    progression p = {emit_first(t, *x)};
    p.stride = emit_stride(t, x, bits);
    return p;
}
