/* The places where a function touches memory. */
#ifndef WARPSAN_ANALYSIS_SITES_H
#define WARPSAN_ANALYSIS_SITES_H

#include "analysis/roots.h"

enum { TENSOR_MAP_BYTES = 128, ROUNDED_BYTES = 4 };

/* How far an access reaches from its address. */
typedef enum {
    EXTENT_FIXED,   /* width_bytes */
    EXTENT_OPERAND, /* `size`: a count of bytes, which may be 0; or a predicate that cancels it */
    EXTENT_ROWS,    /* width_bytes, in the lanes below `rows` */
    EXTENT_TILE,    /* `rows` of width_bytes, `size` elements of element_bits apart */
    EXTENT_BOX,     /* the box of the tensor map at map_offset_bytes in the kernel's arguments */
    EXTENT_MATRIX,  /* `rows` of a wgmma operand; the address holds its descriptor */
    EXTENT_STRING,  /* what printf reads of a string, of at most `size` bytes if that is not NULL */
    EXTENT_HANDLE,  /* a texture or surface object; the address holds its handle */
    EXTENT_UNKNOWN, /* it cannot be checked */
} extent_kind;

typedef struct {
    uint32_t id; /* within the kernel and its callees */
    ptx_instr *instr;
    block *block;
    ptx_operand *address; /* NULL with EXTENT_UNKNOWN */
    ptx_role role;
    ptx_space space;
    const root *root; /* NULL: the access is judged by its address */

    extent_kind extent;
    uint32_t width_bytes, align_bytes;
    const ptx_operand *size;
    unsigned rows, element_bits;
    bool is_transposed;
    uint32_t map_offset_bytes;
    /* There are no atomics on bytes, so libraries work on the word around one. This is then the
     * instruction that rounds the byte's address, its operand 1. */
    ptx_instr *rounding;
} site;

static inline bool is_surface_access(const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    return op == OP_SULD || op == OP_SUQ || op == OP_SUST || op == OP_SURED;
}

/* Whether it is `p & ~3`, `p & ~2` or `p - (p & 3)`, and no step of rounding up. */
bool rounds_down_to_word(const ssa *values, const ptx_instr *instr);

typedef VEC(site) site_list;

/* In the order of blocks. Reads and writes of parameters at fixed places are no sites. */
void sites_find(arena *mem, const cfg *g, const roots *r, uint32_t first_id, site_list *out);

#endif
