/* cvt: between integers, between floats, and from one to the other. */
#include "cpu/exec/real.h"

#include <math.h>

static bool is_float(ptx_type type)
{
    return ptx_type_classify(type) == CLASS_FLOAT;
}

static bool is_signed(ptx_type type)
{
    return ptx_type_classify(type) == CLASS_SIGNED;
}

/* ---- To integers ---- */

static inline uint64_t format_max(int_format f)
{
    return f.mask ^ f.sign;
}

/* a is extended, and `mode` says whether it is signed. */
static inline uint64_t saturate(uint64_t a, bool from_signed, int_format to)
{
    if (from_signed && (int64_t)a < 0)
        return (uint64_t)MAX((int64_t)a, (int64_t)-to.sign);
    return MIN(a, format_max(to));
}

VECTOR_STEP(step_saturate, saturate(a, mode, f))
VECTOR_STEP(step_clamp, (uint64_t)int_clamp((int32_t)a, (int64_t)b, (int64_t)c))

static slot integer_from_integer(decoder *dc, slot value, ptx_type to, ptx_type from)
{
    bool narrows = ptx_type_bits(to) <= ptx_type_bits(from);
    if (modifier(dc, "sat"))
        return COMPUTE_AS(dc, step_saturate, to, is_signed(from), emit_extend(dc, value, from));
    if (!narrows)
        value = emit_extend(dc, value, from);
    /* The register may be wider than the type. */
    return narrows || (is_signed(from) && !is_signed(to)) ? emit_extend(dc, value, to) : value;
}

VECTOR_STEP(step_round_nearest, f64_bits(rint(f64_quiet(f64_of(a)))))
VECTOR_STEP(step_round_zero, f64_bits(trunc(f64_quiet(f64_of(a)))))
VECTOR_STEP(step_round_down, f64_bits(floor(f64_quiet(f64_of(a)))))
VECTOR_STEP(step_round_up, f64_bits(ceil(f64_quiet(f64_of(a)))))

/* The step for .rni and the like, or NULL. */
static uop_step *modifier_integral(decoder *dc)
{
    static uop_step *const steps[] = {step_round_nearest, step_round_zero, step_round_down,
                                      step_round_up};
    int found = MODIFIER_AMONG(dc, "rni", "rzi", "rmi", "rpi");
    return found < 0 ? NULL : steps[found];
}

static inline uint64_t integer_of(double whole, int_format to, uint64_t if_nan)
{
    if (whole != whole)
        return if_nan;
    if (whole >= (double)format_max(to))
        return format_max(to);
    if (whole <= -(double)to.sign)
        return -to.sign;
    return to.sign ? (uint64_t)(int64_t)whole : (uint64_t)whole;
}

static inline int32_t int32_of(double whole, int32_t if_nan)
{
    return (int32_t)(whole != whole      ? if_nan
                     : whole < INT32_MIN ? INT32_MIN
                                         : MIN(whole, INT32_MAX));
}

SCALAR_STEP(step_to_integer, integer_of(f64_of(a), f, b))
VECTOR_STEP(step_to_s32, (uint64_t)(int64_t)int32_of(f64_of(a), (int32_t)b))

static slot integer_from_float(decoder *dc, slot value, ptx_type to, ptx_type from)
{
    modifier(dc, "sat");
    if (modifier(dc, "ftz"))
        value = emit_flush(dc, value, from);
    value = COMPUTE(dc, modifier_integral(dc), emit_to_f64(dc, value, from));
    int_format f = int_formats[to];
    uint64_t top_bit = int_extend(f, f.mask - (f.mask >> 1));
    return COMPUTE_AS(dc, to == TY_S32 ? step_to_s32 : step_to_integer, to, 0, value,
                      constant(dc, from == TY_F64 || f.bits == 64 ? top_bit : 0));
}

/* cvt.pack.sat d, a, b, c: a and b saturated, below what is left of c. */
static slot pack_integers(decoder *dc)
{
    int narrowest = MODIFIER_AMONG(dc, "u2", "s2");
    int_format f = narrowest < 0 ? int_formats[dc->type] : (int_format){3, narrowest ? 2 : 0, 2};
    if (!modifier(dc, "sat") || f.bits > 16)
        decode_reject_type(dc);
    slot result = has_operand(dc, 3) ? input_as(dc, 3, TY_B32) : 0;
    for (unsigned i = 1; i <= 2; i++) {
        slot field = COMPUTE(dc, step_clamp, input_as(dc, i, TY_S32), constant(dc, -f.sign),
                             constant(dc, format_max(f)));
        result = emit_pack(dc, field, result, f.bits);
    }
    return result;
}

/* ---- To floats ---- */

VECTOR_STEP(step_s32_to_f32, f32_bits((float)(int32_t)a))
VECTOR_STEP(step_s64_to_f32, f32_bits((float)(int64_t)a))
VECTOR_STEP(step_s64_to_f64, f64_bits((double)(int64_t)a))

/* Halves a large value and keeps its lowest bit, so that it is rounded once in any mode. */
SCALAR_STEP(step_u64_to_f32,
            f32_bits((int64_t)a < 0 ? 2 * (float)(int64_t)(a >> 1 | (a & 1)) : (float)(int64_t)a))
SCALAR_STEP(step_u64_to_f64,
            f64_bits((int64_t)a < 0 ? 2 * (double)(int64_t)(a >> 1 | (a & 1)) : (double)(int64_t)a))

/* b is all ones if a is signed. */
SCALAR_STEP(step_to_minifloat, (int64_t)(a &b) < 0
                                   ? minifloat_from_integer((ptx_type)u->type, true, -a, mode)
                                   : minifloat_from_integer((ptx_type)u->type, false, a, mode))

static slot float_from_integer(decoder *dc, slot value, ptx_type to, ptx_type from)
{
    rounding mode = modifier_rounding(dc);
    modifier(dc, "ftz");
    if (to == TY_F16 || to == TY_BF16)
        return COMPUTE_AS(dc, step_to_minifloat, to, mode, emit_extend(dc, value, from),
                          constant(dc, is_signed(from) ? UINT64_MAX : 0));
    uop_step *step = NULL;
    if (to == TY_F64)
        step = from == TY_U64 ? step_u64_to_f64 : step_s64_to_f64;
    else if (to == TY_F32)
        step = from == TY_U64   ? step_u64_to_f32
               : from == TY_S32 ? step_s32_to_f32
                                : step_s64_to_f32;
    if (to != TY_F32 || from != TY_S32)
        value = emit_extend(dc, value, from);
    emit_rounding_begin(dc, mode);
    value = COMPUTE(dc, step, value);
    emit_rounding_end(dc, mode);
    return value;
}

VECTOR_STEP(step_one_nan, f32_result(f32_of(a)))

static slot float_from_float(decoder *dc, slot value, ptx_type to, ptx_type from)
{
    bool flush = modifier(dc, "ftz");
    if (flush && from == TY_F32 && to != TY_F16)
        value = emit_flush(dc, value, from);
    uop_step *integral = modifier_integral(dc);
    ptx_type wide = from == TY_F64 || to == TY_F64 || integral ? TY_F64 : TY_F32;
    value = wide == TY_F64 ? emit_to_f64(dc, value, from) : emit_to_f32(dc, value, from);
    if (integral)
        value = COMPUTE(dc, integral, value);
    if (modifier(dc, "sat"))
        value = emit_saturate(dc, value, wide);
    if (modifier(dc, "relu"))
        value = emit_relu(dc, value);
    unsigned mode = modifier_rounding(dc) | (modifier(dc, "satfinite") ? ROUND_FINITE : 0);
    value = emit_narrow(dc, value, wide, to, mode);
    if (to == TY_F32 && from != TY_F64 && (flush || integral || from == TY_F16))
        value = COMPUTE(dc, step_one_nan, value);
    return flush && to == TY_F32 ? emit_flush(dc, value, to) : value;
}

/* The source is packed too, or is two operands of which the first gives the upper half. */
static slot pair_from_floats(decoder *dc, ptx_type to, ptx_type from)
{
    ptx_type element = real_element(from);
    slot halves[2];
    for (unsigned i = 0; i < 2; i++) {
        slot value = element == from
                         ? input_as(dc, 2 - i, from)
                         : emit_field(dc, input_as(dc, 1, from), i * ptx_type_bits(element));
        halves[i] = float_from_float(dc, value, real_element(to), element);
    }
    return emit_pack(dc, halves[0], halves[1], ptx_type_bits(to) / 2);
}

static slot convert_scalar(decoder *dc, ptx_type to, ptx_type from)
{
    slot value = input_as(dc, 1, from);
    if (!is_float(to))
        return is_float(from) ? integer_from_float(dc, value, to, from)
                              : integer_from_integer(dc, value, to, from);
    if (is_float(from))
        return float_from_float(dc, value, to, from);
    value = float_from_integer(dc, value, to, from);
    return modifier(dc, "sat") ? float_from_float(dc, value, to, to) : value;
}

void decode_cvt(decoder *dc)
{
    ptx_type to = dc->type, from = dc->instr->name->types[1];
    if (ptx_type_classify(to) == CLASS_OTHER || ptx_type_classify(from) == CLASS_OTHER)
        decode_reject_type(dc);
    else if (modifier(dc, "pack"))
        set_result(dc, pack_integers(dc));
    else if (real_element(to) != to)
        set_result(dc, pair_from_floats(dc, to, from));
    else
        set_result(dc, convert_scalar(dc, to, from));
}
