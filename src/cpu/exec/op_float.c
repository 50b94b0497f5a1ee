/* Floating-point arithmetic. Half types are widened to f32, computed, and rounded back: f32 has
 * enough spare bits that rounding twice gives the same result. An approximate instruction gives the
 * host's nearly exact result, which is within the ISA's bounds. */
#include "cpu/exec/real.h"

#include <float.h>
#include <math.h>

#define F32_STEP(name, ...) VECTOR_STEP(name, f32_result(__VA_ARGS__))
#define F32_SLOW_STEP(name, ...) SCALAR_STEP(name, f32_result(__VA_ARGS__))
#define F64_STEP(name, ...) VECTOR_STEP(name, f64_bits(__VA_ARGS__))

F32_STEP(step_add_f32, f32_of(a) + f32_of(b))
F32_STEP(step_sub_f32, f32_of(a) - f32_of(b))
F32_STEP(step_mul_f32, f32_of(a) * f32_of(b))
F32_STEP(step_fma_f32, fmaf(f32_of(a), f32_of(b), f32_of(c)))
F32_STEP(step_div_f32, f32_of(a) / f32_of(b))
F32_STEP(step_rcp_f32, 1 / f32_of(a))
F32_STEP(step_sqrt_f32, sqrtf(f32_of(a)))
F32_STEP(step_rsqrt_f32, (float)(1 / sqrt((double)f32_of(a))))
F32_STEP(step_abs_f32, fabsf(f32_of(a)))
F32_STEP(step_neg_f32, -f32_of(a))
F32_SLOW_STEP(step_sin, sinf(f32_of(a)))
F32_SLOW_STEP(step_cos, cosf(f32_of(a)))
F32_SLOW_STEP(step_lg2, log2f(f32_of(a)))
F32_SLOW_STEP(step_ex2, exp2f(f32_of(a)))
F32_SLOW_STEP(step_tanh, tanhf(f32_of(a)))

/* div.approx multiplies by a reciprocal, which is zero where it would be subnormal. */
F32_STEP(step_div_approx,
         fabsf(f32_of(b)) > 0x1p126F ? f32_of(a) * copysignf(0, f32_of(b)) : f32_of(a) / f32_of(b))

F64_STEP(step_add_f64, f64_of(a) + f64_of(b))
F64_STEP(step_sub_f64, f64_of(a) - f64_of(b))
F64_STEP(step_mul_f64, f64_of(a) * f64_of(b))
F64_STEP(step_fma_f64, fma(f64_of(a), f64_of(b), f64_of(c)))
F64_STEP(step_div_f64, f64_of(a) / f64_of(b))
F64_STEP(step_rcp_f64, 1 / f64_of(a))
F64_STEP(step_sqrt_f64, sqrt(f64_of(a)))
F64_STEP(step_rsqrt_f64, 1 / sqrt(f64_of(a)))
F64_STEP(step_abs_f64, isnan(f64_of(a)) ? f64_quiet(f64_of(a)) : fabs(f64_of(a)))
F64_STEP(step_neg_f64, isnan(f64_of(a)) ? f64_quiet(f64_of(a)) : -f64_of(a))

/* rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 work on the upper word alone. */
#define UPPER_WORD UINT64_C(0xffffffff00000000)
VECTOR_STEP(step_upper_input, a &UPPER_WORD)
VECTOR_STEP(step_upper_result, (isnan(f64_of(a)) ? INT64_MAX : a) & UPPER_WORD)

/* The sign of a on the rest of b; c masks the sign. */
VECTOR_STEP(step_copysign, (a & c) | (b & ~c))

/* a * b + c rounded to odd, from which a half type rounds as if from the exact value. */
static inline uint32_t fma_to_odd(float a, float b, float c)
{
    double product = (double)a * b, sum = product + c, part = sum - product;
    double error = (product - (sum - part)) + (c - part);
    float nearest = (float)sum;
    double rest = (sum - nearest) + error;
    uint32_t bits = f32_result(nearest), inexact = rest < 0 || rest > 0;
    return (bits - (inexact & ((rest < 0) != (sum < 0)))) | inexact;
}

VECTOR_STEP(step_fma_half, fma_to_odd(f32_of(a), f32_of(b), f32_of(c)))

/* ---- .ftz ----
 *
 * A result is flushed if it would be below the least normal number when rounded as if exponents had
 * no limit. Computing twice the result shows that. */

static inline float flush_result(float result, float doubled)
{
    return fabsf(result) <= FLT_MIN && fabsf(doubled) < 2 * FLT_MIN ? copysignf(0, result) : result;
}

static inline float flushed(uint64_t bits)
{
    return f32_flushed(f32_of(bits));
}

F32_STEP(step_add_ftz, f32_flushed(flushed(a) + flushed(b)))
F32_STEP(step_sub_ftz, f32_flushed(flushed(a) - flushed(b)))
F32_STEP(step_mul_ftz, flush_result(flushed(a) * flushed(b), flushed(a) * 2 * flushed(b)))
F32_STEP(step_fma_ftz, flush_result(fmaf(flushed(a), flushed(b), flushed(c)),
                                    fmaf(flushed(a) * 2, flushed(b), flushed(c) * 2)))
F32_STEP(step_div_ftz, flush_result(flushed(a) / flushed(b), flushed(a) * 2 / flushed(b)))
F32_STEP(step_rcp_ftz, flush_result(1 / flushed(a), 2 / flushed(a)))

/* For a result that is about to be rounded to f16; b is the least that rounds to normal. */
F32_STEP(step_flush_below, fabsf(f32_of(a)) < f32_of(b) ? copysignf(0, f32_of(a)) : f32_of(a))

/* ---- min and max ---- */

enum { PICK_MAX = 1, PICK_NAN = 2 };

/* Of two equal values, the minimum has the sign bit of either and the maximum that of both. */
#define PICK(a, b, x, y, mode)                                                      \
    ((x) == (y)                         ? ((mode)&PICK_MAX ? (a) & (b) : (a) | (b)) \
     : (x) != (x)                       ? (b)                                       \
     : (y) != (y)                       ? (a)                                       \
     : ((x) > (y)) == ((mode)&PICK_MAX) ? (a)                                       \
                                        : (b))

static inline uint32_t pick_f32(uint32_t a, uint32_t b, uint32_t mode)
{
    float x = f32_of(a), y = f32_of(b);
    uint32_t picked = f32_result(f32_of(PICK(a, b, x, y, mode)));
    return mode & PICK_NAN && (x != x || y != y) ? F32_NAN : picked;
}

VECTOR_STEP(step_pick_f32, pick_f32((uint32_t)a, (uint32_t)b, mode))
F64_STEP(step_pick_f64, f64_quiet(f64_of(PICK(a, b, f64_of(a), f64_of(b), mode))))
F32_STEP(step_xorsign, f32_of(a | ((b ^ c) & 0x80000000)))

static slot emit_pick(decoder *dc, ptx_type wide, const slot *in, unsigned count)
{
    uint32_t mode = (dc->op == OP_MAX ? PICK_MAX : 0) | (modifier(dc, "NaN") ? PICK_NAN : 0);
    bool absolute = modifier(dc, "abs");
    slot result = 0;
    for (unsigned i = 0; i < count; i++) {
        slot next = absolute ? COMPUTE(dc, step_abs_f32, in[i]) : in[i];
        result = i ? COMPUTE_AS(dc, wide == TY_F64 ? step_pick_f64 : step_pick_f32, wide, mode,
                                result, next)
                   : next;
    }
    return modifier(dc, "xorsign") ? COMPUTE(dc, step_xorsign, result, in[0], in[1]) : result;
}

/* ---- Decoding ---- */

static const struct {
    unsigned inputs;
    uop_step *f32, *f64;
    uop_step *f32_ftz; /* or NULL, if flushing before and after will do */
} operations[OP_COUNT] = {
    [OP_ADD] = {2, step_add_f32, step_add_f64, step_add_ftz},
    [OP_SUB] = {2, step_sub_f32, step_sub_f64, step_sub_ftz},
    [OP_MUL] = {2, step_mul_f32, step_mul_f64, step_mul_ftz},
    [OP_FMA] = {3, step_fma_f32, step_fma_f64, step_fma_ftz},
    [OP_MAD] = {3, step_fma_f32, step_fma_f64, step_fma_ftz},
    [OP_DIV] = {2, step_div_f32, step_div_f64, step_div_ftz},
    [OP_RCP] = {1, step_rcp_f32, step_rcp_f64, step_rcp_ftz},
    [OP_SQRT] = {1, step_sqrt_f32, step_sqrt_f64},
    [OP_RSQRT] = {1, step_rsqrt_f32, step_rsqrt_f64},
    [OP_ABS] = {1, step_abs_f32, step_abs_f64},
    [OP_NEG] = {1, step_neg_f32, step_neg_f64},
    [OP_SIN] = {1, step_sin},
    [OP_COS] = {1, step_cos},
    [OP_LG2] = {1, step_lg2},
    [OP_EX2] = {1, step_ex2},
    [OP_TANH] = {1, step_tanh},
    [OP_MIN] = {2},
    [OP_MAX] = {2},
    [OP_COPYSIGN] = {2},
};

static bool step_flushes(decoder *dc, ptx_type type)
{
    return type == TY_F32 && modifier(dc, "ftz") && operations[dc->op].f32_ftz &&
           !modifier(dc, "approx");
}

static uop_step *step_for(decoder *dc, ptx_type type)
{
    bool approximate = MODIFIER_AMONG(dc, "approx", "full") == 0;
    if (type == TY_F64)
        return operations[dc->op].f64;
    if (step_flushes(dc, type))
        return operations[dc->op].f32_ftz;
    if (approximate && dc->op == OP_DIV)
        return step_div_approx;
    return type != TY_F32 && dc->op == OP_FMA ? step_fma_half : operations[dc->op].f32;
}

static slot emit_operation(decoder *dc, ptx_type type, const slot in[3], unsigned count)
{
    if (dc->op == OP_MIN || dc->op == OP_MAX)
        return emit_pick(dc, type == TY_F64 ? TY_F64 : TY_F32, in, count);
    if (dc->op == OP_COPYSIGN)
        return COMPUTE(dc, step_copysign, in[0], in[1],
                       constant(dc, type == TY_F64 ? f64_bits(-0.0) : f32_bits(-0.0F)));
    uop_step *step = step_for(dc, type);
    if (type == TY_F64 && modifier(dc, "ftz"))
        return COMPUTE(dc, step_upper_result,
                       COMPUTE(dc, step, COMPUTE(dc, step_upper_input, in[0])));
    rounding mode = modifier_rounding(dc);
    emit_rounding_begin(dc, mode);
    slot result = COMPUTE(dc, step, in[0], in[1], in[2]);
    emit_rounding_end(dc, mode);
    return result;
}

/* Computes the element that starts at `first_bit` of each operand. */
static slot emit_element(decoder *dc, ptx_type type, unsigned first_bit)
{
    ptx_type wide = type == TY_F64 ? TY_F64 : TY_F32;
    bool flush = modifier(dc, "ftz") && !step_flushes(dc, type);
    unsigned count = operations[dc->op].inputs;
    count += (dc->op == OP_MIN || dc->op == OP_MAX) && has_operand(dc, 3);
    slot in[3] = {0};
    for (unsigned i = 0; i < count; i++) {
        in[i] = emit_field(dc, input(dc, i + 1), first_bit);
        if (flush)
            in[i] = emit_flush(dc, in[i], type);
        if (type != wide)
            in[i] = emit_to_f32(dc, in[i], type);
    }
    slot result = emit_operation(dc, type, in, count);
    if (flush && type == TY_F16)
        result = COMPUTE(dc, step_flush_below, result, constant(dc, f32_bits(0x0.fffp-14F)));
    else if (flush)
        result = emit_flush(dc, result, wide);
    if (modifier(dc, "sat"))
        result = emit_saturate(dc, result, wide);
    if (modifier(dc, "relu"))
        result = emit_relu(dc, result);
    return emit_narrow(dc, result, wide, type, ROUND_NEAREST);
}

void decode_float(decoder *dc)
{
    ptx_type element = real_element(dc->type);
    if (dc->instr->name->types[1] != TY_NONE)
        decode_reject_type(dc);
    slot result = emit_element(dc, element, 0);
    if (element != dc->type) {
        unsigned bits = ptx_type_bits(element);
        result = emit_pack(dc, result, emit_element(dc, element, bits), bits);
    }
    set_result(dc, result);
}
