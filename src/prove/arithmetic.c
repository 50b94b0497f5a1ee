/* What each integer instruction computes (PTX ISA, "Integer Arithmetic Instructions"). */
#include "prove/calls.h"

typedef struct {
    evaluator *e;
    algebra *a;
    const ssa_value *result;
    const ptx_instr *instr;
    unsigned bits;
    bool is_signed;
} operation;

/* Right modulo 2^bits, which is all that sums, products and bitwise operations need. */
static const form *input(const operation *op, unsigned index, unsigned bits)
{
    return index < op->instr->operand_count
               ? evaluate_operand(op->e, &op->instr->operands[index], bits)
               : NULL;
}

static const form *number_as(const operation *op, unsigned index, unsigned bits, bool is_signed)
{
    return wrap_to_type(op->e, input(op, index, bits), bits, is_signed, op->result->block);
}

static const form *number(const operation *op, unsigned index)
{
    return number_as(op, index, op->bits, op->is_signed);
}

static const form *unknown(const operation *op, interval range)
{
    return unknown_value(op->e, range, op->result->block);
}

static const form *multiply(const operation *op)
{
    if (op->instr->name->product == PRODUCT_LOW) {
        const form *x = input(op, 1, op->bits);
        return form_product(op->a, x, input(op, 2, op->bits));
    }
    const form *x = number(op, 1), *y = number(op, 2), *product = form_product(op->a, x, y);
    if (op->instr->name->product == PRODUCT_WIDE)
        return product;
    const form *high = form_quotient(op->a, product, POW2(op->bits));
    if (high || x->range.lo < 0 || y->range.lo < 0)
        return high;
    return unknown(op,
                   (interval){0, (wide)((unsigned __int128)x->range.hi * y->range.hi >> op->bits)});
}

/* The 24-bit multiplications agree with the plain ones where the inputs fit. */
static const form *multiply_24(const operation *op)
{
    const form *x = number_as(op, 1, 24, op->is_signed), *y = number_as(op, 2, 24, op->is_signed);
    return op->instr->name->product == PRODUCT_LOW ? form_product(op->a, x, y) : NULL;
}

static const form *nonnegative(const operation *op, const form *x, wide least)
{
    if (x->range.lo >= least)
        return x;
    interval wanted = {least, x->range.hi};
    bool holds = least <= x->range.hi &&
                 solve_within(op->a, facts_within(op->e, op->result->block), x, wanted);
    return holds ? form_narrow(op->a, x, wanted) : NULL;
}

/* Division rounds towards zero. */
static const form *divide(const operation *op, const form *x, const form *y)
{
    y = nonnegative(op, y, 1);
    const form *positive = y ? nonnegative(op, x, 0) : NULL;
    if (positive || !form_is_constant(y))
        return form_divide(op->a, positive, y);
    const form *zero = form_constant(op->a, 0);
    form_case cases[2];
    cases[0].when = cond_at_most(op->a, zero, x);
    cases[0].value = form_quotient(op->a, x, y->constant);
    cases[1].when = cond_below(op->a, x, zero);
    cases[1].value = form_quotient(op->a, form_offset(op->a, x, y->constant - 1), y->constant);
    return form_choice(op->a, cases, 2, form_birth(op->a, x));
}

static const form *remainder_of(const operation *op)
{
    const form *x = number(op, 1), *y = number(op, 2);
    const form *rest = form_subtract(op->a, x, form_product(op->a, divide(op, x, y), y));
    if (y->range.lo <= 0)
        return rest;
    interval range = {x->range.lo < 0 ? 1 - y->range.hi : 0, y->range.hi - 1};
    return rest ? form_narrow(op->a, rest, range) : unknown(op, range);
}

static const form *shift_by(const operation *op, const form *x, wide amount)
{
    wide scale = 1;
    for (wide place = 0; place < MIN(amount, op->bits); place++)
        scale *= 2;
    if (ptx_opcode(op->instr) == OP_SHR)
        return form_quotient(op->a, x, scale);
    return amount < op->bits ? form_scale(op->a, x, scale) : form_constant(op->a, 0);
}

/* An unsigned division by a constant, as the high part of a product that is too wide for a form. */
static const form *shift_product(const operation *op, wide amount)
{
    const ptx_instr *mul = ssa_definition(ssa_of(&op->e->routine->ssa, &op->instr->operands[1]));
    if (!mul || ptx_opcode(mul) != OP_MUL || mul->name->types[0] != TY_U32 || op->is_signed ||
        mul->operand_count != 3 || mul->operands[2].kind != OPND_INT || amount >= op->bits ||
        mul->name->product != (op->bits == 64 ? PRODUCT_WIDE : PRODUCT_HIGH) || op->bits < 32)
        return NULL;
    const form *x = evaluate_operand(op->e, &mul->operands[1], 32);
    return form_undo_reciprocal(op->a, wrap_to_type(op->e, x, 32, false, op->result->block),
                                (uint32_t)mul->operands[2].value, POW2(amount + 64 - op->bits));
}

static const form *shift(const operation *op)
{
    const form *amount = number_as(op, 2, 32, false);
    const form *quotient = ptx_opcode(op->instr) == OP_SHR && !amount->count
                               ? shift_product(op, amount->constant)
                               : NULL;
    if (quotient)
        return quotient;
    const form *x = ptx_opcode(op->instr) == OP_SHR ? number(op, 1) : input(op, 1, op->bits);
    /* Each amount is a case, which seldom repays its cost if the amount is loaded. */
    if (amount->range.hi - amount->range.lo > (form_is_data(op->a, amount) ? 3 : 32)) {
        bool shrinks = ptx_opcode(op->instr) == OP_SHR && x;
        return shrinks ? unknown(op, interval_hull(x->range, (interval){0, 0})) : NULL;
    }
    form_case cases[33];
    size_t count = 0;
    for (wide by = amount->range.lo; by <= amount->range.hi; by++) {
        cases[count].when = cond_equal(op->a, amount, form_constant(op->a, by));
        cases[count++].value = shift_by(op, x, by);
    }
    return form_choice(op->a, cases, count, op->result->block->index);
}

/* x | y = x + y - (x & y), and x ^ y = x + y - 2 (x & y). */
static const form *bitwise(const operation *op)
{
    const form *x = input(op, 1, op->bits), *y = input(op, 2, op->bits);
    if (!x || !y)
        return NULL;
    const form *both = form_bitwise_and(op->a, x, y);
    if (ptx_opcode(op->instr) == OP_AND)
        return both;
    int times = ptx_opcode(op->instr) == OP_OR ? 1 : 2;
    const form *result = form_combine(op->a, form_add(op->a, x, y), -times, both);
    if (result && both->count && times == 2)
        result = threads_collapse(op->a, result);
    if (result && both->count)
        result = form_narrow(op->a, result, threads_range(op->a, result));
    if (x->range.lo < 0 || y->range.lo < 0)
        return result;
    return form_narrow(op->a, result, (interval){0, fill_bits(MAX(x->range.hi, y->range.hi))});
}

/* bfe d, from, position, length and bfi d, from, into, position, length */
static const form *bit_field(const operation *op)
{
    bool inserts = ptx_opcode(op->instr) == OP_BFI;
    const form *position = input(op, 2 + inserts, 32), *length = input(op, 3 + inserts, 32);
    if (!form_is_constant(position) || !form_is_constant(length) || position->constant < 0 ||
        length->constant <= 0 || position->constant + length->constant > op->bits)
        return NULL;
    wide below = POW2(position->constant), size = POW2(length->constant);
    const form *field = form_quotient(op->a, input(op, 1 + inserts, op->bits), below);
    if (!inserts)
        return wrap_to_type(op->e, field, length->constant, op->is_signed, op->result->block);
    const form *cleared =
        form_combine(op->a, input(op, 2, op->bits), -below, form_remainder(op->a, field, size));
    return form_combine(op->a, cleared, below, form_remainder(op->a, input(op, 1, op->bits), size));
}

/* prmt d, a, b, selector: each digit of a constant selector picks one of the eight bytes. */
static const form *permute(const operation *op)
{
    const form *selector = input(op, 3, 32), *sum = form_constant(op->a, 0);
    if (!form_is_constant(selector) || (selector->constant & 0x8888) ||
        op->instr->name->modifier_count != 1)
        return NULL;
    for (unsigned i = 0; i < 4; i++) {
        unsigned byte = (selector->constant >> 4 * i) & 7;
        const form *shifted =
            form_quotient(op->a, input(op, 1 + byte / 4, 32), POW2(8 * (byte % 4)));
        sum = form_combine(op->a, sum, POW2(8 * i), form_remainder(op->a, shifted, 256));
    }
    return sum;
}

static const form *select_value(const operation *op)
{
    if (op->instr->operand_count != 4)
        return NULL;
    form_case cases[2];
    for (unsigned i = 0; i < 2; i++) {
        const root *from = root_of_operand(&op->e->routine->roots, &op->instr->operands[1 + i]);
        cases[i].when = evaluate_predicate(op->e, &op->instr->operands[3], i == 0);
        cases[i].value = rebase_input(op->e, op->result, input(op, 1 + i, op->bits), from);
    }
    return form_choice(op->a, cases, 2, op->result->block->index);
}

/* A register that is wider than the instruction's type gets the value extended. */
static const form *extend_result(const operation *op, const form *x)
{
    if (x && ptx_type_bits(op->result->reg->type) <= op->bits)
        return x;
    return wrap_to_type(op->e, x, op->bits, op->is_signed, op->result->block);
}

static const form *convert(const operation *op)
{
    ptx_type from = op->instr->name->types[1];
    if (from == TY_F32 || from == TY_F64)
        return evaluate_float_conversion(op->e, op->result);
    if (!ptx_type_is_integer(from) || op->instr->name->modifier_count != 2)
        return NULL;
    unsigned bits = ptx_type_bits(from);
    if (bits >= op->bits)
        return extend_result(op, input(op, 1, bits));
    return extend_result(op, number_as(op, 1, bits, ptx_type_classify(from) == CLASS_SIGNED));
}

static const form *convert_address(const operation *op)
{
    const form *window = window_of_space(op->e, op->instr->name->spaces[0]);
    return form_combine(op->a, input(op, 1, op->bits), ptx_has(op->instr, "to") ? -1 : 1, window);
}

static const form *load(const operation *op)
{
    uint32_t offset_bytes;
    if (argument_offset(&op->e->routine->ssa, op->instr, op->result->lane, &offset_bytes))
        return extend_result(op, evaluate_argument(op->e, offset_bytes, op->bits / 8));
    const passed_value *passed = find_passed(op->e, op->result);
    if (passed)
        return extend_result(op, passed->value);
    /* Compilers load signed integers as u32, so a full-width value is best seen as signed. */
    bool fills_register = ptx_type_bits(op->result->reg->type) <= op->bits;
    return unknown(op, type_range(op->bits, op->is_signed || fills_register));
}

/* mov also packs a vector into a scalar, and unpacks one. */
static const form *move(const operation *op)
{
    const ptx_operand *to = &op->instr->operands[0], *from = &op->instr->operands[1];
    if (op->instr->name->vector > 1)
        return NULL;
    if (to->kind == OPND_VECTOR)
        return form_quotient(op->a, input(op, 1, op->bits),
                             POW2(op->bits / to->count * op->result->lane));
    if (from->kind != OPND_VECTOR)
        return input(op, 1, op->bits);
    const form *sum = form_constant(op->a, 0);
    for (unsigned i = 0, bits = op->bits / MAX(from->count, 1); i < from->count; i++) {
        const form *part = bits ? evaluate_operand(op->e, &from->items[i], bits) : NULL;
        if (!part)
            return NULL;
        if (i + 1 < from->count)
            part = wrap_to_type(op->e, part, bits, false, op->result->block);
        sum = form_combine(op->a, sum, POW2(i * bits), part);
    }
    return sum;
}

/* shfl.sync.idx d, a, 0, 31, -1: how a warp's number is made known to be the same in all lanes. */
static const form *broadcast(const operation *op)
{
    const ptx_operand *x = op->instr->operands;
    if (!ptx_has(op->instr, "idx") || op->instr->operand_count != 5 || op->result->lane)
        return NULL;
    const form *lane = evaluate_operand(op->e, &x[2], 32),
               *mask = evaluate_operand(op->e, &x[4], 32);
    if (!form_is_constant(lane) || lane->constant || !form_is_constant(mask) ||
        mask->constant != -1)
        return NULL;
    const form *limits = evaluate_operand(op->e, &x[3], 32), *value = input(op, 1, 32);
    bool is_whole_warp = form_is_constant(limits) && limits->constant == WARP_THREADS - 1;
    return is_whole_warp && threads_agree(op->a, value) ? value : NULL;
}

static const form *apply_binary(const operation *op)
{
    const form *x = number(op, 1), *y = number(op, 2);
    if (ptx_opcode(op->instr) == OP_DIV)
        return divide(op, x, y);
    if (op->instr->name->modifier_count != 1 || op->instr->operand_count != 3)
        return NULL;
    return ptx_opcode(op->instr) == OP_MIN ? form_minimum(op->a, x, y) : form_maximum(op->a, x, y);
}

static const form *apply(const operation *op)
{
    const form *x;
    switch (ptx_opcode(op->instr)) {
    case OP_MOV:
        return move(op);
    case OP_ADD:
    case OP_SUB:
        x = input(op, 1, op->bits);
        return form_combine(op->a, x, ptx_opcode(op->instr) == OP_ADD ? 1 : -1,
                            input(op, 2, op->bits));
    case OP_NEG:
    case OP_NOT:
        x = form_scale(op->a, input(op, 1, op->bits), -1);
        return form_offset(op->a, x, -(ptx_opcode(op->instr) == OP_NOT));
    case OP_MUL:
        return multiply(op);
    case OP_MUL24:
        return multiply_24(op);
    case OP_MAD:
    case OP_MAD24:
        x = ptx_opcode(op->instr) == OP_MAD ? multiply(op) : multiply_24(op);
        return form_add(op->a, x, input(op, 3, ptx_type_bits(op->result->reg->type)));
    case OP_DIV:
    case OP_MIN:
    case OP_MAX:
        return apply_binary(op);
    case OP_REM:
        return remainder_of(op);
    case OP_ABS:
        x = number(op, 1);
        return form_maximum(op->a, x, form_scale(op->a, x, -1));
    case OP_SHL:
    case OP_SHR:
        return shift(op);
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        return bitwise(op);
    case OP_BFE:
    case OP_BFI:
        return bit_field(op);
    case OP_PRMT:
        return permute(op);
    case OP_SELP:
        return select_value(op);
    case OP_CVT:
        return convert(op);
    case OP_CVTA:
        return convert_address(op);
    case OP_LD:
    case OP_LDU:
        return load(op);
    case OP_SHFL:
        return broadcast(op);
    case OP_POPC:
    case OP_CLZ:
        return unknown(op, (interval){0, op->bits});
    default:
        return NULL;
    }
}

static operation operation_of(evaluator *e, const ssa_value *v)
{
    ptx_type type = v->instr->name->types[0];
    return (operation){
        e, e->a, v, v->instr, ptx_type_bits(type), ptx_type_classify(type) == CLASS_SIGNED};
}

const form *evaluate_product(evaluator *e, const ssa_value *v)
{
    operation op = operation_of(e, v);
    return multiply(&op);
}

const form *evaluate_instruction(evaluator *e, const ssa_value *v)
{
    operation op = operation_of(e, v);
    const passed_value *passed = find_passed(e, v);
    if (passed && ptx_type_bits(v->reg->type) == op.bits)
        return passed->value; /* of any type: the bits of a float matter too */
    if (!ptx_type_is_integer(v->instr->name->types[0]) || op.bits < 8 || op.bits > 64 ||
        v->instr->operand_count < 2 || ptx_has(v->instr, "sat"))
        return NULL;
    return apply(&op);
}
