/* A function's control flow: blocks, dominators and natural loops. */
#ifndef WARPSAN_ANALYSIS_CFG_H
#define WARPSAN_ANALYSIS_CFG_H

#include "ir/ir.h"

typedef struct block block;
typedef VEC(block *) block_list;

typedef struct loop {
    uint32_t index;
    block *header;
    block_list latches;
    block_list blocks; /* those of inner loops too; the header comes first */
    struct loop *parent;
    unsigned depth; /* 1 if it has no parent */
    bool is_innermost;
} loop;

struct block {
    uint32_t index;          /* in reverse postorder */
    ptx_instr *first, *last; /* both NULL in the entry block, which no edge enters */
    block_list preds, succs;
    block *fallthrough; /* where a guarded last instruction goes on when its guard is false */

    block *dominator; /* the immediate one */
    block_list dominated;
    uint32_t tree_first, tree_last; /* its subtree, in a preorder of the dominator tree */
    loop *loop;                     /* the innermost that holds it, or NULL */
};

typedef struct {
    block_list blocks; /* those that can be reached, in reverse postorder */
    block **block_of;  /* by instruction index; NULL for code that cannot be reached */
    uint32_t instr_count;
    VEC(loop *) loops;
    bool is_irreducible; /* it has a cycle that is no natural loop */
} cfg;

/* How many more steps may go into what is not linear in a function's size. NULL is no limit. An
 * analysis that runs out returns false, and leaves a result that must not be used. */
typedef int64_t analysis_budget;

static inline bool budget_spend(analysis_budget *budget, int64_t steps)
{
    return !budget || (*budget -= steps) >= 0;
}

/* Numbers the function's instructions too. */
bool cfg_build(arena *mem, ptx_function *f, analysis_budget *budget, cfg *out);

#define BLOCK_EACH_INSTR(instr, b)                  \
    for (ptx_instr * (instr) = (b)->first; (instr); \
         (instr) = (instr) == (b)->last ? NULL : (instr)->next)

static inline bool block_dominates(const block *a, const block *b)
{
    return a->tree_first <= b->tree_first && b->tree_first <= a->tree_last;
}

static inline bool block_is_header(const block *b)
{
    return b->loop && b->loop->header == b;
}

bool loop_contains(const loop *l, const block *b);

/* The predicate that is true when control passes from `from` to `to`; OPND_NONE if no predicate
 * decides it. */
ptx_operand edge_predicate(const block *from, const block *to);

#endif
