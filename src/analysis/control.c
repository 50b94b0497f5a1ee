/* Finds post-dominators as Cooper, Harvey and Kennedy find dominators, on the reversed graph. A
 * block depends on a branch if it post-dominates one of its successors, but not the branch. */
#include "analysis/control.h"

/* Blocks are numbered as a search from the exit finds them. */
enum { UNREACHED, EXIT };

typedef struct {
    const cfg *g;
    analysis_budget *budget;
    uint32_t *numbers;  /* by block */
    VEC(block *) order; /* by number */
    uint32_t *parents;  /* by number: of the immediate post-dominator, which is lower */
} post_dominators;

static bool leaves_function(const block *b)
{
    ptx_op op = b->last ? ptx_opcode(b->last) : OP_LABEL;
    return op == OP_RET || op == OP_EXIT || (!b->succs.count && op != OP_TRAP);
}

static void number_block(arena *mem, post_dominators *p, block *b)
{
    if (p->numbers[b->index])
        return;
    p->numbers[b->index] = p->order.count;
    VEC_PUSH(mem, p->order, b);
}

static void number_blocks(arena *mem, post_dominators *p)
{
    while (p->order.count <= EXIT)
        VEC_PUSH(mem, p->order, NULL);
    VEC_EACH (b, p->g->blocks)
        if (leaves_function(*b))
            number_block(mem, p, *b);
    for (size_t next = EXIT + 1; next < p->order.count; next++)
        VEC_EACH (from, p->order.at[next]->preds)
            number_block(mem, p, *from);
}

static uint32_t common_parent(const post_dominators *p, uint32_t x, uint32_t y)
{
    while (x != y && budget_spend(p->budget, 1))
        *(x > y ? &x : &y) = p->parents[MAX(x, y)];
    return MIN(x, y);
}

static bool improve_parents(post_dominators *p)
{
    bool has_changed = false;
    for (uint32_t n = EXIT + 1; n < p->order.count; n++) {
        uint32_t parent = leaves_function(p->order.at[n]) ? EXIT : UNREACHED;
        VEC_EACH (next, p->order.at[n]->succs) {
            uint32_t other = p->numbers[(*next)->index];
            if (p->parents[other])
                parent = parent ? common_parent(p, parent, other) : other;
        }
        has_changed |= p->parents[n] != parent;
        p->parents[n] = parent;
    }
    return has_changed;
}

block_list *control_dependences(arena *mem, const cfg *g, analysis_budget *budget)
{
    post_dominators p = {g, budget, ARENA_ARRAY(mem, uint32_t, g->blocks.count)};
    number_blocks(mem, &p);
    p.parents = ARENA_ARRAY(mem, uint32_t, p.order.count);
    while (improve_parents(&p) && budget_spend(budget, (int64_t)p.order.count))
        ;
    block_list *deciders = ARENA_ARRAY(mem, block_list, g->blocks.count);
    VEC_EACH (b, g->blocks) {
        uint32_t end = MAX(p.parents[p.numbers[(*b)->index]], EXIT);
        VEC_EACH (next, (*b)->succs) {
            uint32_t n = p.numbers[(*next)->index];
            if (!n)
                VEC_PUSH(mem, deciders[(*next)->index], *b);
            for (; n > end && budget_spend(budget, 1); n = p.parents[n])
                VEC_PUSH(mem, deciders[p.order.at[n]->index], *b);
        }
    }
    return budget_spend(budget, 0) ? deciders : NULL;
}
