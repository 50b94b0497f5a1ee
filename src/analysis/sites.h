/* The places where a function touches memory. */
#ifndef WARPSAN_ANALYSIS_SITES_H
#define WARPSAN_ANALYSIS_SITES_H

#include "analysis/roots.h"

enum { TENSOR_MAP_BYTES = 128 };

/* How far an access reaches from its address. */
typedef enum {
    EXTENT_FIXED,   /* width_bytes */
    EXTENT_OPERAND, /* `size`: a count of bytes, which may be 0; or a predicate that cancels it */
    EXTENT_ROWS,    /* width_bytes, in the lanes below `rows` */
    EXTENT_TILE,    /* `rows` of width_bytes, `size` elements of element_bits apart */
    EXTENT_BOX,     /* the box of the tensor map at map_offset_bytes in the kernel's arguments */
    EXTENT_MATRIX,  /* `rows` of a wgmma operand; the address holds its descriptor */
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
} site;

typedef VEC(site) site_list;

/* In the order of blocks. Reads and writes of parameters at fixed places are no sites. */
void sites_find(arena *mem, const cfg *g, const roots *r, uint32_t first_id, site_list *out);

#endif
