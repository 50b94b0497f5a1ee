/* Interval arithmetic. A bound that reaches WIDE_INFINITY stays there. */
#include "check/terms/range.h"

#include <string.h>

static wide saturate(wide a)
{
    return MAX(-WIDE_INFINITY, MIN(a, WIDE_INFINITY));
}

/* A lower bound of plus infinity would turn finite again in a later sum. */
static range widen(wide lo, wide hi)
{
    return (range){MIN(saturate(lo), WIDE_INFINITY / 2), MAX(saturate(hi), -WIDE_INFINITY / 2)};
}

wide wide_mul(wide a, wide b)
{
    wide product;
    if (__builtin_mul_overflow(a, b, &product))
        return (a < 0) == (b < 0) ? WIDE_INFINITY : -WIDE_INFINITY;
    return saturate(product);
}

wide wide_wrap(wide a, unsigned bits, bool is_signed)
{
    wide low = a & (POW2(bits) - 1);
    return is_signed && low >= POW2(bits - 1) ? low - POW2(bits) : low;
}

wide_digits wide_format(wide a)
{
    wide_digits digits = {0};
    char *end = digits.text + sizeof digits.text - 1, *at = end;
    for (wide rest = wide_abs(a); rest || at == end; rest /= 10)
        *--at = (char)('0' + rest % 10);
    if (a < 0)
        *--at = '-';
    memmove(digits.text, at, (size_t)(end - at) + 1);
    return digits;
}

range range_of_type(unsigned bits, bool is_signed)
{
    if (bits > 64)
        return RANGE_ALL;
    if (is_signed && bits > 1)
        return (range){-POW2(bits - 1), POW2(bits - 1) - 1};
    return (range){0, POW2(bits) - 1};
}

range range_add(range a, range b)
{
    bool no_floor = MIN(a.lo, b.lo) <= -WIDE_INFINITY;
    bool no_ceiling = MAX(a.hi, b.hi) >= WIDE_INFINITY;
    return widen(no_floor ? -WIDE_INFINITY : a.lo + b.lo, no_ceiling ? WIDE_INFINITY : a.hi + b.hi);
}

range range_scale(range a, wide factor)
{
    wide p = wide_mul(a.lo, factor), q = wide_mul(a.hi, factor);
    return widen(MIN(p, q), MAX(p, q));
}

range range_mul(range a, range b)
{
    return range_join(range_scale(a, b.lo), range_scale(a, b.hi));
}

range range_floor_div(range a, wide positive)
{
    return (range){a.lo <= -WIDE_INFINITY ? a.lo : wide_floor_div(a.lo, positive),
                   a.hi >= WIDE_INFINITY ? a.hi : wide_floor_div(a.hi, positive)};
}

range range_join(range a, range b)
{
    return (range){MIN(a.lo, b.lo), MAX(a.hi, b.hi)};
}

range range_meet(range a, range b)
{
    return (range){MAX(a.lo, b.lo), MIN(a.hi, b.hi)};
}

bool range_within(range inner, range outer)
{
    return inner.lo >= outer.lo && inner.hi <= outer.hi;
}
