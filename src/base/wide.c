/* Division of 128-bit integers, which is done in 64 bits where they fit. */
#include "base/wide.h"

#include <stdbool.h>

static bool is_small(wide x)
{
    return x == (int64_t)x;
}

/* Factors are mostly powers of two, which need no division. */
int64_t small_gcd(int64_t a, int64_t b)
{
    uint64_t x = a < 0 ? -a : a, y = b < 0 ? -b : b;
    if (!x || !y)
        return (int64_t)(x | y);
    int twos = __builtin_ctzll(x | y);
    x >>= __builtin_ctzll(x);
    y >>= __builtin_ctzll(y);
    while (x > 1 && y > 1) {
        uint64_t rest = x % y;
        x = y;
        y = rest;
    }
    return (int64_t)((y ? 1 : x) << twos);
}

wide wide_gcd(wide a, wide b)
{
    a = wide_abs(a);
    b = wide_abs(b);
    while (b && !(is_small(a) && is_small(b))) {
        wide rest = a % b;
        a = b;
        b = rest;
    }
    return b ? small_gcd((int64_t)a, (int64_t)b) : a;
}

wide wide_floor_div(wide a, wide divisor)
{
    if (divisor == 1)
        return a;
    wide q = is_small(a) && is_small(divisor) ? (int64_t)a / (int64_t)divisor : a / divisor;
    return q - (q * divisor > a);
}
