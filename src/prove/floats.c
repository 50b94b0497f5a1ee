/* The little that proofs know of floating point: constants on their way to an integer, as in
 * `(int)ceil(n / 512.0)`, while no rounding takes place; and the exponents of large numbers. */
#include "prove/evaluator.h"

enum { MAX_FLOAT_DEPTH = 6 };

/* Between these, nothing is subnormal or infinite in either format, and integers fit a register. */
static const double smallest = 0x1p-60, largest = 0x1p60;

typedef struct {
    bool is_known;
    double value;
} real;

static real real_of_operand(evaluator *e, const ptx_operand *x, ptx_type type, unsigned depth);

static real known(double value)
{
    double size = value < 0 ? -value : value;
    return (real){size == 0 || (size >= smallest && size <= largest), value};
}

/* The host may be in any rounding mode, so a result counts only if no rounding took place. */
static real exactly(double value, ptx_type type)
{
    return type == TY_F64 || (double)(float)value == value ? known(value) : (real){0};
}

/* It has at most 26 significant bits, so the product of two is exact. */
static bool is_short(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return !(bits & ((UINT64_C(1) << 27) - 1));
}

static real real_of_literal(const ptx_operand *x, ptx_type type)
{
    union {
        uint64_t wide_bits;
        uint32_t bits;
        double wide_value;
        float value;
    } literal = {(uint64_t)x->value};
    if (x->kind == OPND_F32)
        return type == TY_F32 ? known(literal.value) : (real){0};
    return known(literal.wide_value).is_known ? exactly(literal.wide_value, type) : (real){0};
}

static real round_to_integer(const ptx_instr *instr, real x)
{
    double toward_zero = x.is_known ? (double)(int64_t)x.value : 0;
    if (!x.is_known || toward_zero == x.value)
        return x;
    if (ptx_has(instr, "rmi") || ptx_has(instr, "rpi")) {
        bool is_up = ptx_has(instr, "rpi");
        return known(toward_zero + (is_up == (x.value > 0) ? 2 * is_up - 1 : 0));
    }
    if (ptx_has(instr, "rzi"))
        return known(toward_zero);
    return ptx_has(instr, "rni") ? (real){0} : x;
}

static real convert_real(evaluator *e, const ssa_value *v, unsigned depth)
{
    ptx_type from = v->instr->name->types[1];
    const ptx_operand *source = &v->instr->operands[1];
    if (!ptx_type_is_integer(from))
        return round_to_integer(v->instr, real_of_operand(e, source, from, depth));
    unsigned bits = ptx_type_bits(from);
    const form *x = wrap_to_type(e, evaluate_operand(e, source, bits), bits,
                                 ptx_type_classify(from) == CLASS_SIGNED, v->block);
    return form_is_constant(x) && wide_abs(x->constant) < POW2(53) ? known((double)x->constant)
                                                                   : (real){0};
}

static real multiply_or_divide(const ptx_instr *instr, real x, real y)
{
    if (!x.is_known || !y.is_known || !is_short(x.value) || !is_short(y.value))
        return (real){0};
    if (ptx_opcode(instr) == OP_MUL)
        return known(x.value * y.value);
    if (!ptx_has(instr, "rn") || y.value == 0)
        return (real){0};
    double quotient = x.value / y.value;
    return is_short(quotient) && quotient * y.value == x.value ? known(quotient) : (real){0};
}

static real real_of_result(evaluator *e, const ssa_value *v, ptx_type type, unsigned depth)
{
    const ptx_instr *instr = v->instr;
    ptx_op op = ptx_opcode(instr);
    if (op == OP_CVT && instr->operand_count == 2)
        return convert_real(e, v, depth);
    if (op == OP_MOV && instr->operand_count == 2)
        return real_of_operand(e, &instr->operands[1], type, depth);
    if ((op != OP_MUL && op != OP_DIV) || instr->operand_count != 3)
        return (real){0};
    real x = real_of_operand(e, &instr->operands[1], type, depth);
    return multiply_or_divide(instr, x, real_of_operand(e, &instr->operands[2], type, depth));
}

static real real_of_operand(evaluator *e, const ptx_operand *x, ptx_type type, unsigned depth)
{
    if ((type != TY_F32 && type != TY_F64) || x->negated || depth == MAX_FLOAT_DEPTH)
        return (real){0};
    if (x->kind == OPND_F32 || x->kind == OPND_F64)
        return real_of_literal(x, type);
    const ssa_value *v = ssa_of(&e->routine->ssa, x);
    const ptx_instr *instr = ssa_definition(v);
    if (!instr || instr->name->types[0] != type || ptx_has(instr, "sat") ||
        instr->operands[0].kind != OPND_REG)
        return (real){0};
    real result = real_of_result(e, v, type, depth + 1);
    return result.is_known ? exactly(result.value, type) : result;
}

const form *evaluate_float_conversion(evaluator *e, const ssa_value *v)
{
    ptx_type to = v->instr->name->types[0];
    real x = v->instr->operand_count == 2 ? convert_real(e, v, 0) : (real){0};
    interval type = type_range(ptx_type_bits(to), ptx_type_classify(to) == CLASS_SIGNED);
    if (!x.is_known || (double)(int64_t)x.value != x.value)
        return NULL;
    return form_constant(e->a, MAX(type.lo, MIN(type.hi, (int64_t)x.value)));
}

/* Magnitudes are ordered as their bits are, with NaN on top. So `|x| >= c` bounds the exponent of
 * x, by which sin and cos index their tables. The upper word holds all that is needed. */
const cond *compare_floats(evaluator *e, const ptx_instr *setp, bool is_true)
{
    ptx_type type = setp->name->types[0];
    const ptx_operand *limit = &setp->operands[2];
    const ptx_instr *size = ssa_definition(ssa_of(&e->routine->ssa, &setp->operands[1]));
    ptx_comparison holds =
        is_true ? setp->name->comparison & CMP_NUM : ptx_comparison_negated(setp->name->comparison);
    bool is_at_least = holds == CMP_GE || holds == CMP_GT;
    if (!is_at_least || !size || ptx_opcode(size) != OP_ABS || size->name->types[0] != type ||
        limit->kind != (type == TY_F32 ? OPND_F32 : OPND_F64))
        return &cond_true;
    real least = real_of_literal(limit, type);
    if (!least.is_known || least.value <= 0)
        return &cond_true;
    unsigned bits = ptx_type_bits(type);
    const form *word =
        form_quotient(e->a, evaluate_operand(e, &size->operands[1], bits), POW2(bits - 32));
    return cond_at_most(e->a, form_constant(e->a, (uint32_t)(limit->value >> (bits - 32))),
                        form_remainder(e->a, word, POW2(31)));
}
