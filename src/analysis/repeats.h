/* Whether launches with the same shape and the same numbers make the same accesses. */
#ifndef WARPSAN_ANALYSIS_REPEATS_H
#define WARPSAN_ANALYSIS_REPEATS_H

#include "analysis/calls.h"
#include "analysis/program.h"

typedef VEC(byte_range) argument_ranges;

/* Whether each thread of a kernel makes the chosen accesses at the same addresses, and between the
 * same barriers, whatever memory holds. If so, `out` gets the arguments that they depend on.
 * `is_chosen` is by site. */
bool accesses_repeat(arena *mem, const routine *kernel, const bool *is_chosen,
                     argument_ranges *out);

#endif
