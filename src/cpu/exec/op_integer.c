/* Integer arithmetic. Where the low bits of a result depend only on the low bits of its inputs, one
 * step serves every width. */
#include "cpu/exec/decode.h"

#include <math.h>

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

static inline uint64_t high_product64(int_format f, uint64_t a, uint64_t b)
{
    return (uint64_t)((f.sign ? (uint128)((int128)(int64_t)a * (int64_t)b) : (uint128)a * b) >> 64);
}

/* Division by zero is unspecified, and gives all ones on GPUs. */
static inline uint64_t quotient(int_format f, uint64_t a, uint64_t b)
{
    if (!b)
        return UINT64_MAX;
    return !f.sign ? a / b : b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static inline uint64_t modulus(int_format f, uint64_t a, uint64_t b)
{
    return b ? a - quotient(f, a, b) * b : UINT64_MAX;
}

/* A quotient of magnitudes below 2^32 in f64 is never rounded up to a whole number. Adding 2^52
 * puts a whole number in the low bits, and taking it away does the reverse. */
static inline uint64_t short_quotient(uint64_t a, uint64_t b)
{
    const uint64_t a_sign = -(a >> 63), b_sign = -(b >> 63), bias = f64_bits(0x1p52);
    double x = f64_of(((a ^ a_sign) - a_sign) | bias) - 0x1p52;
    double y = f64_of(((b ^ b_sign) - b_sign) | bias) - 0x1p52;
    uint64_t magnitude = f64_bits(trunc(x / y) + 0x1p52), sign = a_sign ^ b_sign;
    return ((magnitude ^ sign) - sign) | -(uint64_t)(b == 0);
}

static inline uint64_t short_modulus(uint64_t a, uint64_t b)
{
    return (a - (short_quotient(a, b) & UINT32_MAX) * (b & UINT32_MAX)) | -(uint64_t)(b == 0);
}

static inline uint64_t saturate32(int64_t x)
{
    return (uint64_t)int_clamp(x, INT32_MIN, INT32_MAX);
}

VECTOR_STEP(step_add, a + b)
VECTOR_STEP(step_sub, a - b)
VECTOR_STEP(step_mad32, (a & UINT32_MAX) * (b & UINT32_MAX) + c)
VECTOR_STEP(step_mad64, a *b + c)
VECTOR_STEP(step_mad_wide, int_extend(f, a) * int_extend(f, b) + c)
VECTOR_STEP(step_mad_high, (int_extend(f, a) * int_extend(f, b) >> f.bits) + c)
SCALAR_STEP(step_mad_high64, high_product64(f, a, b) + c)
VECTOR_STEP(step_div, short_quotient(int_extend(f, a), int_extend(f, b)))
VECTOR_STEP(step_rem, short_modulus(int_extend(f, a), int_extend(f, b)))
SCALAR_STEP(step_div64, quotient(f, a, b))
SCALAR_STEP(step_rem64, modulus(f, a, b))
VECTOR_STEP(step_abs, (a & f.sign) != 0 ? -a : a)
VECTOR_STEP(step_min, int_key(f, a) < int_key(f, b) ? a : b)
VECTOR_STEP(step_max, int_key(f, a) > int_key(f, b) ? a : b)
VECTOR_STEP(step_add_saturated, saturate32((int64_t)(int32_t)a + (int32_t)b))
VECTOR_STEP(step_sub_saturated, saturate32((int64_t)(int32_t)a - (int32_t)b))

static bool is_long(const decoder *dc)
{
    return ptx_type_bits(dc->type) == 64;
}

/* a * b + c, with the half of the product that .lo, .hi or .wide names. */
static slot emit_product(decoder *dc, slot a, slot b, slot c)
{

    uop_step *const steps[] = {is_long(dc) ? step_mad64 : step_mad32,
                               is_long(dc) ? step_mad_high64 : step_mad_high,
                               is_long(dc) ? NULL : step_mad_wide};
    int half = MODIFIER_AMONG(dc, "lo", "hi", "wide");
    return COMPUTE(dc, half < 0 ? NULL : steps[half], a, b, c);
}

static slot emit_binary(decoder *dc, slot a, slot b)
{
    switch (dc->op) {
    case OP_ADD:
        return COMPUTE(dc, modifier(dc, "sat") ? step_add_saturated : step_add, a, b);
    case OP_SUB:
        return COMPUTE(dc, modifier(dc, "sat") ? step_sub_saturated : step_sub, a, b);
    case OP_MUL:
        return emit_product(dc, a, b, 0);
    case OP_MAD:
        if (modifier(dc, "sat"))
            return COMPUTE(dc, step_add_saturated, emit_product(dc, a, b, 0), input(dc, 3));
        return emit_product(dc, a, b, input(dc, 3));
    case OP_DIV:
        return COMPUTE(dc, is_long(dc) ? step_div64 : step_div, a, b);
    case OP_REM:
        return COMPUTE(dc, is_long(dc) ? step_rem64 : step_rem, a, b);
    case OP_MIN:
    case OP_MAX: {
        slot picked = COMPUTE(dc, dc->op == OP_MIN ? step_min : step_max, a, b);
        return modifier(dc, "relu") ? COMPUTE(dc, step_max, picked, 0) : picked;
    }
    default:
        return COMPUTE(dc, NULL, 0);
    }
}

static slot emit_pairwise(decoder *dc)
{
    slot a = input(dc, 1), b = input(dc, 2);
    dc->type = dc->type == TY_S16X2 ? TY_S16 : TY_U16;
    slot low = emit_binary(dc, a, b);
    a = emit_field(dc, a, 16);
    b = emit_field(dc, b, 16);
    return emit_pack(dc, low, emit_binary(dc, a, b), 16);
}

void decode_arithmetic(decoder *dc)
{
    if (ptx_type_classify(dc->type) == CLASS_FLOAT)
        decode_float(dc);
    else if (dc->type == TY_U16X2 || dc->type == TY_S16X2)
        set_result(dc, emit_pairwise(dc));
    else if (!ptx_type_is_integer(dc->type))
        decode_reject_type(dc);
    else if (modifier(dc, "cc"))
        decode_carry(dc);
    else if (dc->op == OP_ABS)
        set_result(dc, COMPUTE(dc, step_abs, input(dc, 1)));
    else if (dc->op == OP_NEG)
        set_result(dc, COMPUTE(dc, step_sub, 0, input(dc, 1)));
    else
        set_result(dc, emit_binary(dc, input(dc, 1), input(dc, 2)));
}

/* ---- Extended precision ----
 *
 * As in the hardware, a subtraction adds the complement, so the flag is set if it does not borrow.
 * `mode` says whether to complement b, and c is the carry in. */

static inline uint64_t carry_out(int_format f, uint64_t a, uint64_t b, uint64_t carry)
{
    uint64_t sum = a + b + carry;
    return ((a & b) | ((a | b) & ~sum)) >> (f.bits - 1) & 1;
}

VECTOR_STEP(step_add_carry, a + (b ^ -(uint64_t)mode) + (c & 1))
VECTOR_STEP(step_carry_out, carry_out(f, a, b ^ -(uint64_t)mode, c & 1))

void decode_carry(decoder *dc)
{
    bool subtracts = dc->op == OP_SUB || dc->op == OP_SUBC;
    bool takes_carry = dc->op == OP_ADDC || dc->op == OP_SUBC || dc->op == OP_MADC;
    if (!ptx_type_is_integer(dc->type))
        decode_reject_type(dc);
    slot a = input(dc, 1), b = input(dc, 2);
    if (dc->op == OP_MAD || dc->op == OP_MADC) {
        a = emit_product(dc, a, b, 0);
        b = input(dc, 3);
    }
    slot carry = takes_carry ? fixed_row(ROW_CARRY) : constant(dc, subtracts);
    slot sum = COMPUTE_AS(dc, step_add_carry, dc->type, subtracts, a, b, carry);
    if (modifier(dc, "cc"))
        emit_assign(dc, fixed_row(ROW_CARRY),
                    COMPUTE_AS(dc, step_carry_out, dc->type, subtracts, a, b, carry));
    set_result(dc, sum);
}

/* ---- Products of parts of registers ---- */

static inline uint64_t part(uint64_t x, unsigned index, unsigned bits, bool is_signed)
{
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    return int_extend((int_format){mask, is_signed ? mask / 2 + 1 : 0, bits}, x >> index * bits);
}

/* Sums `count` products of equal parts of a with bytes of b. */
static inline uint64_t dot(uint64_t a, bool a_signed, uint64_t b, bool b_signed, unsigned count)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += part(a, i, 32 / count, a_signed) * part(b, i, 8, b_signed);
    return sum;
}

VECTOR_STEP(step_mul24, part(a, 0, 24, f.sign) * part(b, 0, 24, f.sign) >> mode)
VECTOR_STEP(step_sad, (int_key(f, a) < int_key(f, b) ? b - a : a - b) + c)
VECTOR_STEP(step_dp4a, dot(a, f.sign, b, mode, 4) + c)
VECTOR_STEP(step_dp2a, dot(a, f.sign, b, mode, 2) + c)

void decode_small_product(decoder *dc)
{
    slot a = input(dc, 1), b = input(dc, 2), c = dc->op == OP_MUL24 ? 0 : input(dc, 3);
    unsigned first_bit = MODIFIER_AMONG(dc, "lo", "hi") == 1 ? 16 : 0;
    bool b_signed = dc->instr->name->types[1] == TY_S32;
    if (dc->op == OP_SAD) {
        set_result(dc, COMPUTE(dc, step_sad, a, b, c));
    } else if (dc->op == OP_DP4A || dc->op == OP_DP2A) {
        b = emit_field(dc, b, first_bit);
        set_result(dc, COMPUTE_AS(dc, dc->op == OP_DP4A ? step_dp4a : step_dp2a, dc->type, b_signed,
                                  a, b, c));
    } else {
        slot product = COMPUTE_AS(dc, step_mul24, dc->type, first_bit, a, b);
        set_result(dc,
                   COMPUTE(dc, modifier(dc, "sat") ? step_add_saturated : step_add, product, c));
    }
}
