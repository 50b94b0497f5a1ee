/* 128-bit integers, which hold any sum or product of two 64-bit ones. */
#ifndef WARPSAN_BASE_WIDE_H
#define WARPSAN_BASE_WIDE_H

#include <stdint.h>

typedef __int128 wide;

#define POW2(bits) ((wide)1 << (bits))

int64_t small_gcd(int64_t a, int64_t b); /* neither is INT64_MIN */
wide wide_gcd(wide a, wide b);
wide wide_floor_div(wide a, wide divisor); /* divisor > 0 */

static inline wide wide_abs(wide a)
{
    return a < 0 ? -a : a;
}

#endif
