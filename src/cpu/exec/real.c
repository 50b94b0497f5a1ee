/* Conversions between float formats, rounding modes, and the .ftz, .sat and .relu modifiers. */
#include "cpu/exec/real.h"

#include <fenv.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

ptx_type real_element(ptx_type type)
{
    switch (type) {
    case TY_F16X2:
        return TY_F16;
    case TY_BF16X2:
        return TY_BF16;
    case TY_F32X2:
        return TY_F32;
    case TY_E4M3X2:
        return TY_E4M3;
    case TY_E5M2X2:
        return TY_E5M2;
    default:
        return type;
    }
}

/* ---- Rounding ---- */

rounding modifier_rounding(decoder *dc)
{
    int found = MODIFIER_AMONG(dc, "rn", "rz", "rm", "rp", "rna");
    return found < 0 ? ROUND_NEAREST : (rounding)found;
}

/* The compiler cannot move arithmetic across this, since each step is a call through a pointer. */
static void step_set_rounding(warp *w, const uop *u, lane_mask lanes)
{
    (void)w, (void)lanes;
#ifdef __x86_64__ /* expf rounds down, so this is worth sparing the x87 unit */
    static const unsigned host_modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO, _MM_ROUND_DOWN,
                                          _MM_ROUND_UP};
    _MM_SET_ROUNDING_MODE(host_modes[u->mode]);
#else
    static const int host_modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    fesetround(host_modes[u->mode]);
#endif
}

void emit_rounding_begin(decoder *dc, rounding mode)
{
    if (mode > ROUND_UP)
        decode_reject_type(dc);
    if (mode != ROUND_NEAREST)
        EMIT(dc, step_set_rounding, 0)->mode = mode;
}

void emit_rounding_end(decoder *dc, rounding mode)
{
    if (mode != ROUND_NEAREST)
        EMIT(dc, step_set_rounding, 0)->mode = ROUND_NEAREST;
}

/* ---- Conversions ----
 *
 * The common ones are written without branches, so that they vectorise. */

static inline uint32_t f16_to_f32(uint32_t half)
{
    uint32_t code = half & 0x7fff, sign = (half & 0x8000) << 16;
    uint32_t subnormal = f32_bits((float)(int32_t)code * 0x1p-24F);
    uint32_t normal = (code << 13) + (code >= 0x7c00 ? 224U << 23 : 112U << 23);
    return sign | (code < 0x400 ? subnormal : normal);
}

static inline uint32_t f32_to_f16(uint32_t single)
{
    uint32_t code = single & 0x7fffffff, sign = single >> 16 & 0x8000;
    /* In a sum with 0.5, the host rounds to the last place of a subnormal half. */
    uint32_t subnormal = f32_bits(f32_of(code) + 0.5F) - f32_bits(0.5F);
    uint32_t normal = (code - (112U << 23) + 0xfff + (code >> 13 & 1)) >> 13;
    uint32_t finite = code < 113U << 23 ? subnormal : MIN(normal, 0x7c00);
    return code > 0x7f800000 ? 0x7fff : sign | finite;
}

static inline uint32_t f32_to_bf16(uint32_t single)
{
    uint32_t rounded = (single + 0x7fff + (single >> 16 & 1)) >> 16;
    return (single & 0x7fffffff) > 0x7f800000 ? 0x7fff : rounded;
}

/* As sm_90 does it, a NaN is truncated like an infinity. */
static inline uint32_t f32_to_tf32_away(uint32_t single, bool finite)
{
    const uint32_t exponent = 0x7f800000, unit = 0x2000;
    uint32_t rounded = (single + ((single & exponent) == exponent ? 0 : unit / 2)) & -unit;
    return finite && (rounded & exponent) == exponent ? rounded - unit : rounded;
}

VECTOR_STEP(step_f16_to_f32, f16_to_f32((uint32_t)a))
VECTOR_STEP(step_bf16_to_f32, a << 16)
VECTOR_STEP(step_tf32_to_f32, a & 0xffffe000)
VECTOR_STEP(step_f32_to_f64, f64_bits(f32_of(a)))
SCALAR_STEP(step_minifloat_to_f32, f32_bits(minifloat_value((ptx_type)u->type, (uint32_t)a)))

VECTOR_STEP(step_f32_to_f16, f32_to_f16((uint32_t)a))
VECTOR_STEP(step_f32_to_bf16, f32_to_bf16((uint32_t)a))
VECTOR_STEP(step_f32_to_tf32_away, f32_to_tf32_away((uint32_t)a, mode &ROUND_FINITE))
VECTOR_STEP(step_f64_to_f32, f32_bits((float)f64_of(a)))
SCALAR_STEP(step_f64_to_minifloat, minifloat_from_real((ptx_type)u->type, f64_of(a), mode))

slot emit_to_f32(decoder *dc, slot value, ptx_type type)
{
    switch (type) {
    case TY_F32:
        return value;
    case TY_F16:
        return COMPUTE(dc, step_f16_to_f32, value);
    case TY_BF16:
        return COMPUTE(dc, step_bf16_to_f32, value);
    case TY_TF32:
        return COMPUTE(dc, step_tf32_to_f32, value);
    case TY_E4M3:
    case TY_E5M2:
        return COMPUTE_AS(dc, step_minifloat_to_f32, type, 0, value);
    default:
        decode_reject_type(dc);
        return value;
    }
}

slot emit_to_f64(decoder *dc, slot value, ptx_type type)
{
    return type == TY_F64 ? value : COMPUTE(dc, step_f32_to_f64, emit_to_f32(dc, value, type));
}

slot emit_narrow(decoder *dc, slot value, ptx_type from, ptx_type to, unsigned mode)
{
    if (from == to)
        return value;
    if (to == TY_F32) {
        emit_rounding_begin(dc, (rounding)mode);
        value = COMPUTE(dc, step_f64_to_f32, value);
        emit_rounding_end(dc, (rounding)mode);
        return value;
    }
    if (from == TY_F32 && mode == ROUND_NEAREST && (to == TY_F16 || to == TY_BF16))
        return COMPUTE(dc, to == TY_F16 ? step_f32_to_f16 : step_f32_to_bf16, value);
    if (from == TY_F32 && to == TY_TF32 && (mode & ~ROUND_FINITE) == ROUND_AWAY)
        return COMPUTE_AS(dc, step_f32_to_tf32_away, to, mode, value);
    return COMPUTE_AS(dc, step_f64_to_minifloat, to, mode, emit_to_f64(dc, value, from));
}

/* ---- Modifiers ---- */

/* b masks the exponent, and c the sign. */
VECTOR_STEP(step_flush, a &((a & b) != 0 ? UINT64_MAX : c))
VECTOR_STEP(step_saturate_f32, f32_bits(f32_of(a) > 0 ? MIN(f32_of(a), 1.0F) : 0.0F))
VECTOR_STEP(step_saturate_f64, f64_bits(f64_of(a) > 0 ? MIN(f64_of(a), 1.0) : 0.0))
VECTOR_STEP(step_relu, f32_bits(f32_of(a) <= 0 ? 0.0F : f32_of(a)))

slot emit_flush(decoder *dc, slot value, ptx_type type)
{
    uint64_t exponent = type == TY_F64    ? UINT64_C(0x7ff) << 52
                        : type == TY_F32  ? 0x7f800000
                        : type == TY_BF16 ? 0x7f80
                                          : 0x7c00;
    uint64_t sign = exponent + (exponent & -exponent);
    return COMPUTE(dc, step_flush, value, constant(dc, exponent), constant(dc, sign));
}

slot emit_saturate(decoder *dc, slot value, ptx_type type)
{
    return COMPUTE(dc, type == TY_F64 ? step_saturate_f64 : step_saturate_f32, value);
}

slot emit_relu(decoder *dc, slot value)
{
    return COMPUTE(dc, step_relu, value);
}
