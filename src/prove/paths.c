/* What is known once control has reached a block: all that its dominator knows, the condition of
 * getting from there to here, and what holds in each iteration of a loop that it heads.
 *
 * Proofs are sound only if each such fact holds on every path. So whatever is too hard or too deep
 * to follow is `cond_true`, and a function with an irreducible loop has no facts at all. */
#include "prove/calls.h"

#include <assert.h>

enum { MAX_JOIN_SEARCH = 64, MAX_ARRIVAL_BLOCKS = 512 };

/* Blocks are numbered in reverse postorder. */
static bool is_back_edge(const block *from, const block *to)
{
    return from->index >= to->index;
}

static const cond *edge_condition(evaluator *e, const block *from, const block *to)
{
    ptx_operand predicate = edge_predicate(from, to);
    return predicate.kind ? evaluate_predicate(e, &predicate, true) : &cond_true;
}

/* An edge is taken under its own condition and those of the blocks on the way to it from the join's
 * dominator. An unknown tells the edges apart, so that all the phis of a block choose alike. */
static void find_arrivals(evaluator *e, const block *b)
{
    assert(!e->trial);
    const cond **arrivals = ARENA_ARRAY(e->a->mem, const cond *, b->preds.count);
    atom edge = {.range = {0, b->preds.count - 1}, .born = b->index};
    size_t fewest_edges = block_is_header(b) ? 2 : 1;
    const form *taken = b->preds.count > fewest_edges ? form_new_atom(e->a, edge) : NULL;
    for (size_t i = 0; i < b->preds.count; i++) {
        const block *pred = b->preds.at[i];
        arrivals[i] = &cond_false;
        if (is_back_edge(pred, b))
            continue;
        facts_within(e, pred);
        arrivals[i] = cond_equal(e->a, taken, form_constant(e->a, i));
        arrivals[i] = cond_and(e->a, arrivals[i], edge_condition(e, pred, b));
        for (int left = MAX_ARRIVAL_BLOCKS; left-- && pred != b->dominator; pred = pred->dominator)
            arrivals[i] = cond_and(e->a, arrivals[i], e->blocks[pred->index].own);
    }
    e->blocks[b->index].arrivals = arrivals;
}

/* A trial must not fill the memos of blocks, so it knows only the branches that lead straight here.
 */
static const cond *arrival_in_trial(evaluator *e, const block *b, const block *pred)
{
    const cond *all = edge_condition(e, pred, b);
    for (int left = MAX_ARRIVAL_BLOCKS; left-- && pred->index > b->dominator->index;
         pred = pred->dominator)
        if (pred->preds.count == 1)
            all = cond_and(e->a, all, edge_condition(e, pred->dominator, pred));
    return all;
}

const cond *arrival(evaluator *e, const block *b, size_t edge)
{
    const trial *outer = e->trial;
    if (outer && b != outer->loop->header && loop_contains(outer->loop, b))
        return arrival_in_trial(e, b, b->preds.at[edge]);
    e->trial = NULL;
    const block_memo *memo = &e->blocks[b->index];
    if (++e->depth < MAX_EVALUATION_DEPTH && !memo->arrivals)
        find_arrivals(e, b);
    e->depth--;
    e->trial = outer;
    if (memo->arrivals)
        return memo->arrivals[edge];
    return is_back_edge(b->preds.at[edge], b) ? &cond_false : &cond_true;
}

static bool may_leave_function(const block *b)
{
    bool ends_guarded = edge_predicate(b, b).kind != OPND_NONE;
    return !b->succs.count || (ends_guarded && ptx_opcode(b->last) != OP_BRA);
}

/* Whether every path from the dominator leads here, so that arriving tells nothing new. A wrong
 * "yes" only loses a fact, so that is the answer when the search grows too large. */
static bool is_inevitable(const block *join)
{
    const block *seen[MAX_JOIN_SEARCH] = {join->dominator};
    for (size_t i = 0, count = 1; i < count; i++) {
        const block *b = seen[i];
        if (may_leave_function(b) || b->index > join->index)
            return false;
        VEC_EACH (succ, b->succs) {
            size_t at = 0;
            while (at < count && seen[at] != *succ)
                at++;
            if (at == MAX_JOIN_SEARCH)
                return true;
            if (at == count && *succ != join)
                seen[count++] = *succ;
        }
    }
    return true;
}

static const cond *entry_condition(evaluator *e, const block *b)
{
    size_t entries = b->preds.count - (block_is_header(b) ? b->loop->latches.count : 0);
    if (entries == 1)
        return edge_condition(e, b->dominator, b);
    const cond *any = &cond_false;
    size_t possible = 0;
    for (size_t i = 0; i < b->preds.count; i++) {
        if (arrival(e, b, i)->kind != COND_FALSE)
            possible++;
        any = cond_or(e->a, any, arrival(e, b, i));
    }
    /* The phis of a join keep its cases. With only one case they are no atoms, and cannot. */
    return possible > 1 && is_inevitable(b) ? &cond_true : any;
}

static bool is_never_reached(const block_memo *memo)
{
    return memo->facts && memo->facts->is_contradiction;
}

/* The memo is sound from the start, since the conditions that are added may ask for it. */
static void learn_block(evaluator *e, const block *b)
{
    block_memo *memo = &e->blocks[b->index];
    assert(!e->trial && (!b->dominator || e->blocks[b->dominator->index].has_facts));
    memo->own = &cond_true;
    const fact_list *of_caller = e->frame ? e->frame->facts : NULL;
    memo->facts = memo->entry_facts =
        b->dominator ? e->blocks[b->dominator->index].facts : of_caller;
    memo->has_facts = true;
    if (!b->dominator || is_never_reached(memo))
        return;
    memo->own = entry_condition(e, b);
    memo->facts = memo->entry_facts = facts_add(e->a, memo->facts, memo->own);
    if (!block_is_header(b) || is_never_reached(memo))
        return;
    const cond *of_loop = analyse_loop(e, b->loop)->facts;
    memo->own = cond_and(e->a, memo->own, of_loop);
    memo->facts = facts_add(e->a, memo->facts, of_loop);
}

/* From the outermost dominator down, and outside any trial, whose hypotheses may be false. */
static const block_memo *learn(evaluator *e, const block *b)
{
    const trial *outer = e->trial;
    const block_memo *memo = &e->blocks[b->index];
    VEC(const block *) pending = {0};
    e->trial = NULL;
    for (const block *at = b; at && !e->blocks[at->index].has_facts; at = at->dominator)
        VEC_PUSH(e->a->mem, pending, at);
    while (pending.count) {
        const block *at = VEC_POP(pending);
        if (!e->blocks[at->index].has_facts)
            learn_block(e, at);
    }
    e->trial = outer;
    return memo;
}

const fact_list *facts_on_entry(evaluator *e, const block *b)
{
    return e->routine->cfg.is_irreducible ? NULL : learn(e, b)->entry_facts;
}

const fact_list *facts_within(evaluator *e, const block *b)
{
    if (e->trial && loop_contains(e->trial->loop, b))
        return e->trial->facts ? e->trial->facts : facts_on_entry(e, e->trial->loop->header);
    return e->routine->cfg.is_irreducible ? NULL : learn(e, b)->facts;
}

const fact_list *facts_of_instruction(evaluator *e, const block *b, const ptx_instr *instr)
{
    const fact_list *facts = facts_within(e, b);
    return instr->guard.kind ? facts_add(e->a, facts, evaluate_predicate(e, &instr->guard, true))
                             : facts;
}
