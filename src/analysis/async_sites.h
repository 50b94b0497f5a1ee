/* The sites of asynchronous instructions: tensor copies, stores to another block, wgmma, and the
 * barriers that they signal. */
#ifndef WARPSAN_ANALYSIS_ASYNC_SITES_H
#define WARPSAN_ANALYSIS_ASYNC_SITES_H

#include "analysis/sites.h"

enum { MAX_ASYNC_SITES = 2 };

/* PTX ISA, "Matrix Descriptor Format". */
enum {
    DESCRIPTOR_START_BIT = 0,
    DESCRIPTOR_LEADING_BIT = 16,
    DESCRIPTOR_STRIDE_BIT = 32,
    DESCRIPTOR_SWIZZLE_BIT = 62,
    DESCRIPTOR_FIELD_BITS = 14,
    DESCRIPTOR_UNIT_BYTES = 16,

    MATRIX_GROUP_LINES = 8,
    MATRIX_DEPTH_BYTES = 32, /* along k, for every type */
};

/* From the start of a wgmma operand to its end. */
uint32_t matrix_bytes(const site *s, uint64_t descriptor);

/* Fills in copies of a site that has only its instruction and block. Those with an address of their
 * own still need a root. Returns how many there are: 0 for a form that is not understood. */
unsigned async_sites_find(arena *mem, const roots *r, site out[MAX_ASYNC_SITES]);

/* The barrier on which an instruction counts its bytes; or NULL. */
ptx_operand *barrier_operand(const ptx_instr *instr);

#endif
