/* Solves an address for a thread and its loops' counters, and then shows that the thread gets
 * there.
 *
 * The evaluator's conditions are necessary and not sufficient, so the second step refutes every
 * edge by which the thread could miss the access. Calls are taken to return, and other loops to
 * end. */
#include "prove/races/witness.h"

#include "prove/evaluator.h"

enum { INDICES = 6, MAX_LOOP_DEPTH = 6, MAX_CONDITION_NODES = 32 };
#define SPAN_LIMIT POW2(48)

typedef struct {
    prover prover;
    const site_choice *sites;
    byte_span *spans;
} span_prover;

typedef struct {
    prover prover;
    const site *site;
    int64_t offset_bytes;
    witness *found;
    bool *is_found;
} witness_prover;

static void run_judge(witness_request request, const prover *p)
{
    proof result;
    prove(p, request.launch, &result);
    *request.credit -= result.work;
    proof_free(&result);
}

/* NULL if it depends on data. */
static const form *evaluate_offset(evaluator *e, const site *at)
{
    const form *address =
        form_offset(e->a, evaluate_operand(e, at->address->items, 64), at->address->value);
    const form *offset = form_subtract(e->a, address, base_of_root(e, at->root));
    return offset && !form_is_data(e->a, offset) ? offset : NULL;
}

/* ---- Spans ---- */

static byte_span find_span(evaluator *e, const site *at)
{
    const fact_list *facts = facts_of_instruction(e, at->block, at->instr);
    const form *offset = facts && facts->is_contradiction ? NULL : evaluate_offset(e, at);
    if (!offset)
        return (byte_span){0};
    interval range = solve_range(e->a, facts, offset);
    if (range.lo > range.hi || !interval_within(range, (interval){-SPAN_LIMIT, SPAN_LIMIT}))
        return (byte_span){0};
    return (byte_span){(int64_t)range.lo, (int64_t)range.hi + at->width_bytes};
}

static void judge_spans(evaluator *e)
{
    const span_prover *p = (const span_prover *)e->prover;
    for (size_t i = 0; i < p->sites->count; i++)
        p->spans[i] = e->launch ? find_span(e, p->sites->at[i]) : (byte_span){0};
}

void witness_find_spans(witness_request request, const site_choice *sites, byte_span *out)
{
    span_prover p = {*request.prover, sites, out};
    p.prover.judge = judge_spans;
    run_judge(request, &p.prover);
}

/* ---- Choosing a thread ---- */

/* The block's index and the thread's, and then the counters of the loops around the access, from
 * the outermost. */
typedef struct {
    const form *unknowns[INDICES + MAX_LOOP_DEPTH];
    wide values[INDICES + MAX_LOOP_DEPTH];
    const loop *loops[MAX_LOOP_DEPTH];
    unsigned count;
} choice;

static choice list_unknowns(evaluator *e, const loop *innermost)
{
    choice c = {.count = INDICES + (innermost ? innermost->depth : 0)};
    for (int axis = 0; axis < 3; axis++) {
        c.unknowns[axis] = evaluate_special(e, SPECIAL_CTAID, axis);
        c.unknowns[3 + axis] = evaluate_special(e, SPECIAL_TID, axis);
    }
    for (const loop *l = innermost; l; l = l->parent) {
        c.loops[l->depth - 1] = l;
        c.unknowns[INDICES + l->depth - 1] = analyse_loop(e, l)->counter;
    }
    return c;
}

static const fact_list *pin(algebra *a, const fact_list *facts, const choice *c, unsigned index)
{
    return facts_add(a, facts,
                     cond_equal(a, c->unknowns[index], form_constant(a, c->values[index])));
}

/* The unknown with the fewest values left goes first, and gets its least. For `256 b + t = 300`
 * that is b, which can only be 1. */
static bool choose_values(algebra *a, const fact_list *facts, choice *c)
{
    for (unsigned open = (1U << c->count) - 1; open;) {
        unsigned next = 0;
        interval fewest = {-CONSTANT_LIMIT, CONSTANT_LIMIT};
        for (unsigned i = 0; i < c->count && fewest.lo < fewest.hi; i++) {
            interval range = open >> i & 1 ? solve_range(a, facts, c->unknowns[i]) : fewest;
            if (range.hi - range.lo < fewest.hi - fewest.lo) {
                fewest = range;
                next = i;
            }
        }
        if (fewest.lo > fewest.hi || fewest.lo < 0)
            return false;
        c->values[next] = fewest.lo;
        facts = pin(a, facts, c, next);
        open &= ~(1U << next);
    }
    return true;
}

/* ---- Following it ---- */

static bool is_below(algebra *a, const fact_list *facts, const form *x, wide limit)
{
    return x && solve_upper(a, facts, x, limit - 1) < limit;
}

static bool cannot_hold(algebra *a, const fact_list *facts, const cond *c)
{
    if (c->size > MAX_CONDITION_NODES)
        return false;
    switch (c->kind) {
    case COND_AND:
        return cannot_hold(a, facts, c->left) || cannot_hold(a, facts, c->right);
    case COND_OR:
        return cannot_hold(a, facts, c->left) && cannot_hold(a, facts, c->right);
    case COND_NONNEGATIVE:
        return is_below(a, facts, c->form, 0);
    case COND_NONZERO:
        return is_below(a, facts, c->form, 1) && is_below(a, facts, form_scale(a, c->form, -1), 1);
    default:
        return c->kind == COND_FALSE;
    }
}

static bool may_be(evaluator *e, const fact_list *pins, const ptx_operand *predicate, bool value)
{
    return !predicate->kind || !cannot_hold(e->a, pins, evaluate_predicate(e, predicate, value));
}

static bool may_take(evaluator *e, const fact_list *pins, const block *from, const block *to)
{
    ptx_operand predicate = edge_predicate(from, to);
    return may_be(e, pins, &predicate, true);
}

static bool may_end_thread(evaluator *e, const fact_list *pins, const block *b)
{
    ptx_op op = b->last ? ptx_opcode(b->last) : OP_BRA;
    return (op == OP_RET || op == OP_EXIT || op == OP_TRAP) &&
           may_be(e, pins, &b->last->guard, true);
}

/* Such an edge ends the iteration in which the target was to be reached. */
static bool goes_round(const block *from, const block *to, const block *target)
{
    return block_is_header(to) && loop_contains(to->loop, from) && loop_contains(to->loop, target);
}

/* By block: whether the target can be reached from it, in the same iterations of its loops. */
static bool *find_ways(const evaluator *e, const block *target)
{
    bool *leads = ARENA_ARRAY(e->a->mem, bool, e->routine->cfg.blocks.count);
    VEC(const block *) pending = {0};
    leads[target->index] = true;
    VEC_PUSH(e->a->mem, pending, target);
    while (pending.count) {
        const block *b = VEC_POP(pending);
        VEC_EACH (pred, b->preds) {
            if (leads[(*pred)->index] || goes_round(*pred, b, target))
                continue;
            leads[(*pred)->index] = true;
            VEC_PUSH(e->a->mem, pending, *pred);
        }
    }
    return leads;
}

static bool must_reach(evaluator *e, const fact_list *pins, const block *target)
{
    const bool *leads = find_ways(e, target);
    bool *is_reached = ARENA_ARRAY(e->a->mem, bool, e->routine->cfg.blocks.count);
    is_reached[0] = true;
    VEC_EACH (b, e->routine->cfg.blocks) { /* in reverse postorder */
        if (!is_reached[(*b)->index] || *b == target)
            continue;
        if (may_end_thread(e, pins, *b))
            return false;
        VEC_EACH (next, (*b)->succs) {
            if (!may_take(e, pins, *b, *next))
                continue;
            if (!leads[(*next)->index] || goes_round(*b, *next, target))
                return false;
            is_reached[(*next)->index] = true;
        }
    }
    return is_reached[target->index];
}

static bool may_leave(evaluator *e, const fact_list *pins, const loop *l)
{
    VEC_EACH (b, l->blocks) {
        if (may_end_thread(e, pins, *b))
            return true;
        VEC_EACH (next, (*b)->succs)
            if (!loop_contains(l, *next) && may_take(e, pins, *b, *next))
                return true;
    }
    return false;
}

/* What is known in the chosen iterations; false if a loop may end before them. */
static bool pin_all(evaluator *e, const choice *c, const fact_list **pins)
{
    for (unsigned i = 0; i < c->count; i++) {
        if (i >= INDICES && c->values[i]) {
            const cond *is_earlier =
                cond_below(e->a, c->unknowns[i], form_constant(e->a, c->values[i]));
            if (may_leave(e, facts_add(e->a, *pins, is_earlier), c->loops[i - INDICES]))
                return false;
        }
        *pins = pin(e->a, *pins, c, i);
    }
    return true;
}

static bool is_certain(evaluator *e, const choice *c, const site *at, const form *offset,
                       interval hits)
{
    const fact_list *pins = NULL;
    const ptx_operand *guard = &at->instr->guard;
    if (!pin_all(e, c, &pins) || !must_reach(e, pins, at->block) ||
        (guard->kind && may_be(e, pins, guard, false)))
        return false;
    interval known = solve_range(e->a, pins, offset);
    return known.lo == known.hi && interval_within(known, hits);
}

static void judge_witness(evaluator *e)
{
    const witness_prover *p = (const witness_prover *)e->prover;
    const site *at = p->site;
    const loop *l = at->block->loop;
    if (!e->launch || e->routine->cfg.is_irreducible || (l && l->depth > MAX_LOOP_DEPTH))
        return;
    const fact_list *facts = facts_of_instruction(e, at->block, at->instr);
    const form *offset = evaluate_offset(e, at);
    if (!offset)
        return;
    interval hits = {(wide)p->offset_bytes - at->width_bytes + 1, p->offset_bytes};
    facts = facts_add(e->a, facts, cond_at_most(e->a, form_constant(e->a, hits.lo), offset));
    facts = facts_add(e->a, facts, cond_at_most(e->a, offset, form_constant(e->a, hits.hi)));
    choice c = list_unknowns(e, l);
    *p->is_found = choose_values(e->a, facts, &c) && is_certain(e, &c, at, offset, hits);
    for (int axis = 0; axis < 3; axis++) {
        p->found->block[axis] = (uint32_t)c.values[axis];
        p->found->thread[axis] = (uint32_t)c.values[3 + axis];
    }
}

bool witness_find(witness_request request, const site *at, int64_t offset_bytes, witness *out)
{
    bool is_found = false;
    witness_prover p = {*request.prover, at, offset_bytes, out, &is_found};
    p.prover.judge = judge_witness;
    run_judge(request, &p.prover);
    return is_found;
}
