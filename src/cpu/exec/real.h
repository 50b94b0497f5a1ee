/* Floating-point formats, and the conversions and modifiers that float instructions share. */
#ifndef WARPSAN_CPU_EXEC_REAL_H
#define WARPSAN_CPU_EXEC_REAL_H

#include "cpu/exec/decode.h"

typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_AWAY } rounding;

/* Added to a rounding: overflow gives the largest finite value. */
enum { ROUND_FINITE = 8 };

#define F32_NAN UINT32_C(0x7fffffff)

/* The result of a single-precision operation. GPUs give one NaN only. */
static inline uint32_t f32_result(float value)
{
    return value != value ? F32_NAN : f32_bits(value);
}

/* Double-precision operations pass a NaN on, but make it quiet. */
static inline double f64_quiet(double value)
{
    return value != value ? f64_of(f64_bits(value) | UINT64_C(1) << 51) : value;
}

static inline float f32_flushed(float value)
{
    uint32_t bits = f32_bits(value);
    return f32_of(bits & 0x7f800000 ? bits : bits & 0x80000000);
}

/* ---- minifloat.c: formats that the host lacks ---- */

/* For f16, bf16, tf32, e4m3 and e5m2. `mode` is a rounding, perhaps with ROUND_FINITE. */
uint32_t minifloat_from_real(ptx_type type, double value, unsigned mode);
uint32_t minifloat_from_integer(ptx_type type, bool negative, uint64_t magnitude, unsigned mode);
float minifloat_value(ptx_type type, uint32_t bits);

/* ---- real.c ---- */

/* The type of each half of a packed type; any other type itself. */
ptx_type real_element(ptx_type type);

/* From .rn, .rz, .rm, .rp or .rna. */
rounding modifier_rounding(decoder *dc);

/* Steps between the two round as asked. */
void emit_rounding_begin(decoder *dc, rounding mode);
void emit_rounding_end(decoder *dc, rounding mode);

/* A value of any float type but f64 as an f32, or any as an f64. Both are exact. */
slot emit_to_f32(decoder *dc, slot value, ptx_type type);
slot emit_to_f64(decoder *dc, slot value, ptx_type type);

/* From f32 or f64 to a type that is no wider. */
slot emit_narrow(decoder *dc, slot value, ptx_type from, ptx_type to, unsigned mode);

slot emit_flush(decoder *dc, slot value, ptx_type type);    /* .ftz */
slot emit_saturate(decoder *dc, slot value, ptx_type type); /* .sat, for f32 or f64 */
slot emit_relu(decoder *dc, slot value);                    /* .relu, for f32 */

#endif
