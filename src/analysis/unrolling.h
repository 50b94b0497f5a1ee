/* What the assembler can settle by unrolling a loop whole. Whether it does so depends on costs that
 * only it knows. */
#ifndef WARPSAN_ANALYSIS_UNROLLING_H
#define WARPSAN_ANALYSIS_UNROLLING_H

#include "analysis/ssa.h"

/* Whether the block ends in a branch that only numbers and counters of loops decide. */
bool branch_may_fold(const ssa *s, const block *b);

bool loop_may_unroll(const ssa *s, const loop *l);

#endif
