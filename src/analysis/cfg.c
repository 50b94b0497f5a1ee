/* Builds the flow graph. Dominators follow Cooper, Harvey and Kennedy's iteration. Walks keep
 * their own stacks, since we run on the stack of a thread that is not ours. */
#include "analysis/cfg.h"

#define UNVISITED UINT32_MAX
enum { STEPS_PER_MEMBER = 4 }; /* of a loop */

typedef struct {
    block *b;
    size_t next;
} visit;

static bool ends_block(const ptx_instr *instr)
{
    return instr->name->traits & OP_ENDS_BLOCK;
}

static block *new_block(arena *mem, block_list *all)
{
    block *b = ARENA_NEW(mem, block);
    b->index = UNVISITED;
    VEC_PUSH(mem, *all, b);
    return b;
}

/* A run of labels opens one block. */
static block_list split_into_blocks(arena *mem, ptx_function *f, cfg *g)
{
    block_list all = {0};
    block *b = new_block(mem, &all);
    PTX_EACH_INSTR (instr, f)
        instr->index = g->instr_count++;
    g->block_of = ARENA_ARRAY(mem, block *, g->instr_count);
    PTX_EACH_INSTR (instr, f) {
        if (!instr->prev || ends_block(instr->prev) ||
            (ptx_opcode(instr) == OP_LABEL && ptx_opcode(instr->prev) != OP_LABEL)) {
            b = new_block(mem, &all);
            b->first = instr;
        }
        b->last = instr;
        g->block_of[instr->index] = b;
    }
    return all;
}

static void add_successor(arena *mem, block *from, block *to)
{
    VEC_EACH (known, from->succs)
        if (*known == to)
            return;
    VEC_PUSH(mem, from->succs, to);
}

static void add_targets(arena *mem, const cfg *g, block *from, const ptx_instr *targets)
{
    intmap known = {0};
    if (from->fallthrough)
        intmap_put(&known, (uintptr_t)from->fallthrough, from);
    for (uint32_t i = 1; i < targets->operand_count; i++) {
        block *to = g->block_of[targets->operands[i].symbol->definition->index];
        if (!intmap_get(&known, (uintptr_t)to))
            VEC_PUSH(mem, from->succs, to);
        intmap_put(&known, (uintptr_t)to, from);
    }
    intmap_free(&known);
}

static void connect(arena *mem, const cfg *g, block *b, block *next)
{
    const ptx_instr *last = b->last;
    if (next && (!last || !ends_block(last) || last->guard.kind)) {
        b->fallthrough = next;
        add_successor(mem, b, next);
    }
    if (last && ptx_opcode(last) == OP_BRA)
        add_successor(mem, b, g->block_of[last->operands[0].symbol->definition->index]);
    if (last && ptx_opcode(last) == OP_BRX)
        add_targets(mem, g, b, last->operands[1].symbol->definition);
}

static void order_blocks(arena *mem, block *entry, cfg *g)
{
    VEC(visit) stack = {0};
    block_list postorder = {0};
    entry->index = 0;
    VEC_PUSH(mem, stack, (visit){entry});
    while (stack.count) {
        visit *top = &VEC_LAST(stack);
        if (top->next == top->b->succs.count) {
            VEC_PUSH(mem, postorder, VEC_POP(stack).b);
            continue;
        }
        block *succ = top->b->succs.at[top->b->succs.count - ++top->next];
        if (succ->index == UNVISITED) {
            succ->index = 0;
            VEC_PUSH(mem, stack, (visit){succ});
        }
    }
    while (postorder.count) {
        block *b = VEC_POP(postorder);
        b->index = g->blocks.count;
        VEC_PUSH(mem, g->blocks, b);
        VEC_EACH (succ, b->succs)
            VEC_PUSH(mem, (*succ)->preds, b);
    }
}

static block *common_dominator(block *a, block *b, analysis_budget *budget)
{
    while (a != b && budget_spend(budget, 1)) {
        if (a->index > b->index)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

static bool find_dominators(const cfg *g, analysis_budget *budget)
{
    for (bool changed = true; changed;) {
        changed = false;
        if (!budget_spend(budget, (int64_t)g->blocks.count))
            return false;
        VEC_EACH (b, g->blocks) {
            block *best = NULL;
            for (size_t i = (*b)->preds.count; i--;) {
                block *pred = (*b)->preds.at[i];
                if (pred->dominator || !pred->index)
                    best = best ? common_dominator(best, pred, budget) : pred;
            }
            changed |= best != (*b)->dominator;
            (*b)->dominator = best;
        }
    }
    return budget_spend(budget, 0);
}

/* A block's dominator precedes it, so sizes add up backwards and positions go out forwards. */
static void number_dominator_tree(arena *mem, const cfg *g)
{
    uint32_t *descendants = ARENA_ARRAY(mem, uint32_t, g->blocks.count);
    for (size_t i = g->blocks.count; i-- > 1;)
        descendants[g->blocks.at[i]->dominator->index] += descendants[i] + 1;
    VEC_EACH (at, g->blocks) {
        block *b = *at, *parent = b->dominator;
        if (parent) {
            b->tree_first = 1 + (parent->dominated.count ? VEC_LAST(parent->dominated)->tree_last
                                                         : parent->tree_first);
            VEC_PUSH(mem, parent->dominated, b);
        }
        b->tree_last = b->tree_first + descendants[b->index];
    }
}

/* Inner loops are found first, and become children as the walk from the latches meets them. */
static void fill_loop(arena *mem, loop *l, analysis_budget *budget)
{
    block_list pending = {0};
    l->header->loop = l;
    l->is_innermost = true;
    VEC_EACH (latch, l->latches)
        VEC_PUSH(mem, pending, *latch);
    while (pending.count) {
        block *b = VEC_POP(pending);
        loop *outermost = b->loop;
        for (; outermost && outermost->parent; budget_spend(budget, 1))
            outermost = outermost->parent;
        if (!budget_spend(budget, 0))
            return;
        if (outermost == l)
            continue;
        if (outermost) {
            outermost->parent = l;
            l->is_innermost = false;
            b = outermost->header;
        } else {
            b->loop = l;
        }
        VEC_EACH (pred, b->preds)
            VEC_PUSH(mem, pending, *pred);
    }
}

static bool find_loops(arena *mem, cfg *g, analysis_budget *budget)
{
    for (size_t i = g->blocks.count; i--;) {
        loop l = {.index = g->loops.count, .header = g->blocks.at[i]};
        VEC_EACH (pred, l.header->preds) {
            if (block_dominates(l.header, *pred))
                VEC_PUSH(mem, l.latches, *pred);
            else if ((*pred)->index >= i)
                g->is_irreducible = true;
        }
        if (l.latches.count) {
            VEC_PUSH(mem, g->loops, arena_copy(mem, &l, sizeof l));
            fill_loop(mem, VEC_LAST(g->loops), budget);
        }
    }
    VEC_EACH (b, g->blocks) {
        loop *own = (*b)->loop;
        if (block_is_header(*b))
            own->depth = own->parent ? own->parent->depth + 1 : 1;
        if (!budget_spend(budget, own ? STEPS_PER_MEMBER * (int64_t)own->depth : 0))
            return false;
        for (loop *l = own; l; l = l->parent)
            VEC_PUSH(mem, l->blocks, *b);
    }
    return true;
}

bool cfg_build(arena *mem, ptx_function *f, analysis_budget *budget, cfg *out)
{
    *out = (cfg){0};
    block_list all = split_into_blocks(mem, f, out);
    for (size_t i = 0; i < all.count; i++)
        connect(mem, out, all.at[i], i + 1 < all.count ? all.at[i + 1] : NULL);
    order_blocks(mem, all.at[0], out);
    for (uint32_t i = 0; i < out->instr_count; i++)
        if (out->block_of[i]->index == UNVISITED)
            out->block_of[i] = NULL;
    if (!find_dominators(out, budget))
        return false;
    number_dominator_tree(mem, out);
    return find_loops(mem, out, budget);
}

bool loop_contains(const loop *l, const block *b)
{
    const loop *inner = b->loop;
    while (inner && inner->depth > l->depth)
        inner = inner->parent;
    return inner == l;
}

ptx_operand edge_predicate(const block *from, const block *to)
{
    const ptx_instr *last = from->last;
    if (!last || !ends_block(last) || !last->guard.kind || ptx_opcode(last) == OP_BRX ||
        (ptx_opcode(last) == OP_BRA && from->succs.count == 1))
        return (ptx_operand){0};
    ptx_operand predicate = last->guard;
    predicate.negated ^= to == from->fallthrough;
    return predicate;
}
