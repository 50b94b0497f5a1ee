/* Addresses that are known from the code alone: in a frame, or among a kernel's arguments. */
#ifndef WARPSAN_ANALYSIS_FIXED_PLACES_H
#define WARPSAN_ANALYSIS_FIXED_PLACES_H

#include "analysis/ssa.h"

/* The state space of a variable's address. A device function's parameters lie on its stack. */
ptx_space variable_space(const ptx_symbol *variable);

/* The frame whose first byte `x` points to, as %SP and %SPL do; or NULL. */
ptx_symbol *frame_at(const ssa *s, const ptx_operand *x);

/* Where, among the arguments that the host gives a kernel, the bytes at `address` + `skipped` lie.
 */
bool argument_at(const ssa *s, const ptx_operand *address, uint64_t skipped, uint64_t width,
                 uint32_t *offset_bytes);

/* Where a load reads the kernel's arguments; false if it does not, or at no fixed place. */
bool argument_offset(const ssa *s, const ptx_instr *load, unsigned lane, uint32_t *offset_bytes);

/* An address that is a constant away from a symbol's. */
typedef struct {
    const ptx_symbol *symbol;
    int64_t offset_bytes;
} fixed_address;

/* `x` may be NULL. The symbol is NULL if there is no such. */
fixed_address fixed_address_of(const ssa *values, const ptx_operand *x);

#endif
