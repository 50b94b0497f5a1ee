/* Rounds to, and reads, the small floating-point formats. */
#include "cpu/exec/real.h"

#include <math.h>

typedef struct {
    int exponent_bits, fraction_bits;
    unsigned padding_bits; /* below the fraction */
    bool lacks_infinity;   /* then only the highest code is special: a NaN */
} float_format;

static float_format format_of(ptx_type type)
{
    switch (type) {
    case TY_F16:
        return (float_format){5, 10};
    case TY_BF16:
        return (float_format){8, 7};
    case TY_TF32:
        return (float_format){8, 10, 13};
    case TY_E4M3:
        return (float_format){4, 3, 0, true};
    default:
        return (float_format){5, 2};
    }
}

static uint32_t sign_bit(float_format f)
{
    return 1U << (f.exponent_bits + f.fraction_bits);
}

/* The code just above the largest finite value. */
static uint32_t overflow_code(float_format f)
{
    return f.lacks_infinity ? sign_bit(f) - 1 : sign_bit(f) - (1U << f.fraction_bits);
}

static int lowest_exponent(float_format f)
{
    return 2 - (1 << (f.exponent_bits - 1));
}

static bool rounds_outward(rounding mode, bool negative)
{
    return mode == (negative ? ROUND_DOWN : ROUND_UP);
}

/* `dropped` is what lies below the last place, with a half as its top bit. */
static bool rounds_up(rounding mode, bool negative, uint64_t kept, uint64_t dropped)
{
    const uint64_t half = UINT64_C(1) << 63;
    if (mode == ROUND_NEAREST)
        return dropped > half || (dropped == half && kept & 1);
    return mode == ROUND_AWAY ? dropped >= half : dropped && rounds_outward(mode, negative);
}

/* The code of significand * 2^exponent, without its sign. */
static uint32_t round_magnitude(float_format f, bool negative, uint64_t significand, int exponent,
                                unsigned mode)
{
    if (!significand)
        return 0;
    int zeros = __builtin_clzll(significand), top = exponent + 63 - zeros;
    int scale = MAX(top, lowest_exponent(f)), shift = 63 - f.fraction_bits + scale - top;
    significand <<= zeros;
    uint64_t kept = shift < 64 ? significand >> shift : 0;
    uint64_t dropped = shift <= 64 ? significand << (64 - shift) : 1;
    rounding direction = (rounding)(mode & ~ROUND_FINITE);
    uint64_t code = ((uint64_t)(scale - lowest_exponent(f)) << f.fraction_bits) + kept +
                    rounds_up(direction, negative, kept, dropped);
    if (code < overflow_code(f))
        return (uint32_t)code;
    bool overflows = direction == ROUND_NEAREST || direction == ROUND_AWAY ||
                     rounds_outward(direction, negative);
    return overflow_code(f) - (mode & ROUND_FINITE || !overflows);
}

static uint32_t with_sign(float_format f, bool negative, uint32_t code)
{
    return (code | (negative ? sign_bit(f) : 0)) << f.padding_bits;
}

uint32_t minifloat_from_real(ptx_type type, double value, unsigned mode)
{
    float_format f = format_of(type);
    bool negative = signbit(value);
    if (isnan(value))
        return with_sign(f, false, sign_bit(f) - 1);
    if (isinf(value))
        return with_sign(f, negative, overflow_code(f) - !!(mode & ROUND_FINITE));
    int exponent;
    uint64_t significand = (uint64_t)(frexp(fabs(value), &exponent) * 0x1p53);
    return with_sign(f, negative, round_magnitude(f, negative, significand, exponent - 53, mode));
}

uint32_t minifloat_from_integer(ptx_type type, bool negative, uint64_t magnitude, unsigned mode)
{
    float_format f = format_of(type);
    return with_sign(f, negative, round_magnitude(f, negative, magnitude, 0, mode));
}

float minifloat_value(ptx_type type, uint32_t bits)
{
    float_format f = format_of(type);
    bits >>= f.padding_bits;
    uint32_t code = bits & (sign_bit(f) - 1), unit = 1U << f.fraction_bits;
    if (code > overflow_code(f) || (code == overflow_code(f) && f.lacks_infinity))
        return f32_of(F32_NAN);
    int steps = code < unit ? 0 : (int)(code / unit) - 1;
    float magnitude = code == overflow_code(f)
                          ? INFINITY
                          : ldexpf((float)(code - (uint32_t)steps * unit),
                                   lowest_exponent(f) + steps - f.fraction_bits);
    return bits & sign_bit(f) ? -magnitude : magnitude;
}
