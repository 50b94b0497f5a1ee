/* Finds the nodes that accesses and branches need, and gives each a block: the last that dominates
 * all its uses, where the prover knows most, but outside every loop that it does not depend on. */
#include "sass/lift/lifter.h"

enum { FIRST_NODES = 1 << 20, NODES_PER_INSTRUCTION = 64 };

typedef struct {
    node *n;
    uint32_t next;
} visit;

typedef struct {
    lifter *l;
    VEC(visit) stack;
    node_list order; /* inputs before their users, except for phis */
    node_list phis;
} scheduler;

static uint32_t needed_inputs(const node *n)
{
    return n->op == N_UNKNOWN || n->op == N_PHI ? 0 : n->count;
}

static node *resolved(lifter *l, node *n)
{
    size_t limit = FIRST_NODES + NODES_PER_INSTRUCTION * (size_t)l->code->count;
    for (n = node_current(n); n->op == N_PAIR; n = node_current(n)) {
        if (l->g->all.count > limit) {
            lifter_fail(l, "its addresses are too tangled to follow");
            return make_constant(l->g, 64, 0);
        }
        resolve_pair(l, n);
    }
    return n;
}

static void enter(scheduler *s, node **use)
{
    node *n = *use = resolved(s->l, *use);
    if (n->is_needed)
        return;
    n->is_needed = true;
    VEC_PUSH(s->l->scratch, s->stack, (visit){n});
    if (n->op == N_PHI)
        VEC_PUSH(s->l->scratch, s->phis, n);
}

static block *later_of(block *a, block *b)
{
    return a->index > b->index ? a : b;
}

static void finish(scheduler *s, node *n)
{
    if (!node_is_pinned(n)) {
        n->home = s->l->cfg.blocks.at[1];
        for (uint32_t i = 0; i < n->count; i++)
            n->home = later_of(n->home, n->in[i]->home);
    }
    if (n->op == N_LOADED && n->bits == 64)
        n->in[0]->access->has_wide_lanes = true;
    VEC_PUSH(s->l->scratch, s->order, n);
}

static void note_use(node *n, block *where)
{
    block *common = n->latest ? n->latest : where;
    while (!block_dominates(common, where))
        common = common->dominator;
    n->latest = common;
}

static void need(scheduler *s, node **use, block *where)
{
    enter(s, use);
    while (s->stack.count) {
        visit *top = &VEC_LAST(s->stack);
        if (top->next < needed_inputs(top->n))
            enter(s, &top->n->in[top->next++]);
        else
            finish(s, VEC_POP(s->stack).n);
    }
    note_use(*use, where);
}

static void need_phi_inputs(scheduler *s, node *phi)
{
    for (uint32_t edge = 0; edge < phi->count; edge++) {
        piece *from = piece_of(s->l, phi->home->preds.at[edge]);
        if (from->never_ends)
            continue;
        need(s, &phi->in[edge], from->flow);
        VEC_PUSH(s->l->scratch, from->leaving, ((phi_edge){phi, edge}));
    }
}

static block *best_block(const node *n)
{
    block *b = node_is_pinned(n) || n->op == N_LOADED ? n->home : n->latest;
    while (b->loop && !loop_contains(b->loop, n->home))
        b = b->loop->header->dominator;
    return b;
}

void schedule_nodes(lifter *l)
{
    scheduler s = {l};
    for (size_t i = 1; i < l->cfg.blocks.count; i++) {
        piece *p = l->piece_of[i];
        VEC_EACH (n, p->accesses)
            need(&s, n, p->flow);
        if (p->condition)
            need(&s, &p->condition, p->flow);
    }
    for (size_t i = 0; i < s.phis.count; i++)
        need_phi_inputs(&s, s.phis.at[i]);
    for (size_t i = s.order.count; i--;) {
        node *n = s.order.at[i];
        n->latest = best_block(n);
        for (uint32_t input = 0; input < needed_inputs(n); input++)
            note_use(n->in[input], n->latest);
    }
    VEC_EACH (n, s.order)
        VEC_PUSH(l->scratch, piece_of(l, (*n)->latest)->scheduled, *n);
}
