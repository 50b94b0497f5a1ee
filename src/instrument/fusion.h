/* Which products the assembler fuses with the sums that use them. */
#ifndef WARPSAN_INSTRUMENT_FUSION_H
#define WARPSAN_INSTRUMENT_FUSION_H

#include "analysis/program.h"

/* A product, or a copy or negation of one. */
typedef struct {
    const ssa_value *product; /* NULL for any other value */
    bool is_negated;

    /* Of the product itself. */
    bool is_fused;
    bool has_far_sum; /* in another basic block of the assembler's */
} fusion;

/* By value, of a function that has not been rewritten yet. */
const fusion *fusions_find(arena *mem, const routine *r);
/* Whether they are other than `rolled` if the assembler chooses to unroll loops whole. */
bool fusions_hinge_on_unrolling(const routine *r, const fusion *rolled);

bool is_fusable_product(const ptx_instr *instr);
bool is_fusable_sum(const ptx_instr *instr);

#endif
