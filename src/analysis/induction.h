/* How values change from one iteration of a loop to the next. */
#ifndef WARPSAN_ANALYSIS_INDUCTION_H
#define WARPSAN_ANALYSIS_INDUCTION_H

#include "analysis/ssa.h"

enum { MAX_STEP_TERMS = 32 };

/* The sum of these terms is added in each iteration. */
typedef struct {
    struct {
        const ptx_instr *instr; /* an add, a sub or a mad, in the loop */
        unsigned operand;       /* the one that carries the variable; the rest is invariant */
    } terms[MAX_STEP_TERMS];
    unsigned count;
} induction_step;

/* Whether an instruction gives the same result whenever its operands are the same. */
bool instr_is_repeatable(const ptx_instr *instr);

bool loop_invariant(const ssa *s, const loop *l, const ptx_operand *x);

/* What a phi of a loop's header receives along the back edges; NULL if they differ. */
const ssa_value *induction_next(const ssa_value *phi);

/* False unless the phi changes by the same amount in every iteration. */
bool induction_find(const ssa *s, const ssa_value *phi, induction_step *out);

enum { MAX_MOVING_VALUES = 128 };

/* The values in an expression that change in a loop, as often as it names them. */
typedef struct {
    const ssa_value *at[MAX_MOVING_VALUES];
    unsigned count;
} moving_values;

/* Whether `x` changes by the same amount in every iteration, as long as nothing in it wraps: it is
 * made of the loop's induction variables by sums, conversions and invariant factors.
 * Adds to `out`, for the caller to say which of those it can follow. */
bool loop_linear(const ssa *s, const loop *l, const ptx_operand *x, moving_values *out);

#endif
