/* Intervals of 128-bit integers, with arithmetic that saturates at an infinity. */
#ifndef WARPSAN_CHECK_TERMS_RANGE_H
#define WARPSAN_CHECK_TERMS_RANGE_H

#include "base/memory.h"
#include "base/wide.h"

#include <stdbool.h>
#include <stdint.h>

#define WIDE_INFINITY POW2(120)

typedef struct {
    wide lo, hi;
} range;

#define RANGE_ALL ((range){-WIDE_INFINITY, WIDE_INFINITY})

wide wide_mul(wide a, wide b); /* saturates */
wide wide_wrap(wide a, unsigned bits, bool is_signed);

typedef struct {
    char text[42];
} wide_digits;

wide_digits wide_format(wide a);

range range_of_type(unsigned bits, bool is_signed);
range range_add(range a, range b);
range range_mul(range a, range b);
range range_scale(range a, wide factor);
range range_floor_div(range a, wide positive);
range range_join(range a, range b);
range range_meet(range a, range b);
bool range_within(range inner, range outer);

#endif
