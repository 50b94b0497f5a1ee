/* Finds the instructions that compute addresses from pointers: those that LMI marks with a hint. */
#ifndef WARPSAN_SCHEME_ARITHMETIC_H
#define WARPSAN_SCHEME_ARITHMETIC_H

#include "analysis/program.h"

/* The values that addresses are made from, back to their roots. */
typedef struct {
    const routine *routine;
    bool is_generic_only; /* it stops where an address changes its width or leaves global space */
    bool *holds;          /* by value id */
} pointer_slice;

pointer_slice pointer_slice_create(arena *mem, const routine *r, bool is_generic_only);
void pointer_slice_add(pointer_slice *slice, const ptx_operand *address_base);

/* The operands whose pointer an instruction passes on to `v`; returns how many, at most two. */
unsigned pointer_sources(const pointer_slice *slice, const ssa_value *v,
                         const ptx_operand *sources[2]);

/* Whether a value of a slice is computed, rather than copied, converted or loaded. */
bool is_pointer_arithmetic(const routine *r, const ssa_value *v);

/* By instruction index: whether it is pointer arithmetic on the way to any access. */
const bool *find_pointer_arithmetic(arena *mem, const routine *r);

#endif
