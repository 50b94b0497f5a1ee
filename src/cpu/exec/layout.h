/* Splits a function into basic blocks, and orders them so that parted lanes meet again. */
#ifndef WARPSAN_CPU_EXEC_LAYOUT_H
#define WARPSAN_CPU_EXEC_LAYOUT_H

#include "ir/ir.h"

typedef struct basic_block {
    uint32_t number;
    const ptx_instr *first, *end; /* `end` is the first instruction past it, or NULL */
    struct basic_block *fallthrough;
    VEC(struct basic_block *) successors;

    /* For finding loops. */
    uint32_t region, visit, lowest_visit, next_successor;
    bool on_stack;
} basic_block;

/* A block, or the end of the loop that the block heads. */
typedef struct {
    basic_block *block;
    bool ends_loop;
} layout_entry;

/* Each loop is contiguous, and every edge points forward or to the head of an enclosing loop.
 * Unreachable blocks are left out. */
typedef struct {
    VEC(layout_entry) order;
    uint32_t block_count;
    intmap block_of; /* by label; the caller frees it */
} layout;

layout layout_function(arena *mem, const ptx_function *f);

/* The labels that a bra or brx.idx may jump to. */
const ptx_operand *branch_labels(const ptx_instr *instr, uint32_t *count);

#endif
