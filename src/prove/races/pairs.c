/* Assumes that two accesses overlap, and derives that their threads are one.
 *
 * That takes reasoning about integers, which elimination alone lacks. If `n (i - i') + j - j'` is 0
 * and j and j' are below n, it shows only that i - i' lies strictly between -1 and 1. So the terms
 * that are multiples of each factor in turn are bounded as one, rounded, and the result assumed. */
#include "prove/races/pairs.h"

enum { MAX_COPY_DEPTH = 48, MAX_MODULI = 8 };

/* ---- The second thread ---- */

static void share_atoms(second_thread *t, const form *x)
{
    for (uint32_t i = 0; x && i < x->count; i++)
        t->atoms[x->terms[i].atom] = form_of_atom(t->e->a, x->terms[i].atom);
}

static const form *thread_number(evaluator *e)
{
    const form *number = form_constant(e->a, 0);
    for (int axis = 2; axis >= 0; axis--)
        number = form_combine(e->a, evaluate_special(e, SPECIAL_TID, axis), e->launch->block[axis],
                              number);
    return number;
}

/* The indices must exist before atoms are counted. */
static void evaluate_indices(evaluator *e)
{
    for (int axis = 0; axis < 3; axis++) {
        evaluate_special(e, SPECIAL_TID, axis);
        evaluate_special(e, SPECIAL_CTAID, axis);
    }
    if (!e->lane || !e->launch || atom_of(e->a, e->lane->terms[0].atom)->facts)
        return;
    const form *lane = form_remainder(e->a, thread_number(e), WARP_THREADS);
    const cond *is_lane = cond_equal(e->a, e->lane, lane);
    atom_of(e->a, e->lane->terms[0].atom)->facts = is_lane;
}

second_thread second_thread_create(evaluator *e, bool is_in_same_block)
{
    evaluate_indices(e);
    second_thread t = {e, is_in_same_block, e->a->atoms.count};
    t.atoms = ARENA_ARRAY(e->a->mem, const form *, t.atom_count + 1);
    for (size_t i = 0; i < GRID_INPUTS + e->prover->slots.count; i++)
        share_atoms(&t, e->inputs[i]);
    VEC_EACH (r, e->routine->roots.all)
        if (root_is_fixed(*r))
            share_atoms(&t, e->bases[(*r)->id]);
    for (size_t space = 0; space < COUNT_OF(e->windows); space++)
        share_atoms(&t, e->windows[space]);
    for (int axis = 0; is_in_same_block && axis < 3; axis++)
        share_atoms(&t, e->block_ids[axis]);
    share_atoms(&t, e->step);
    return t;
}

void second_thread_free(second_thread *t)
{
    intmap_free(&t->conds);
}

static const form *copy_form(second_thread *t, const form *x, unsigned depth);

static const cond *copy_cond(second_thread *t, const cond *c, unsigned depth)
{
    const cond *copy = intmap_get(&t->conds, (uintptr_t)c);
    if (copy || (!c->left && !c->form))
        return copy ? copy : c;
    algebra *a = t->e->a;
    if (c->left) {
        const cond *left = copy_cond(t, c->left, depth), *right = copy_cond(t, c->right, depth);
        copy = (c->kind == COND_AND ? cond_and : cond_or)(a, left, right);
    } else {
        copy = (c->kind == COND_NONZERO ? cond_nonzero
                                        : cond_nonnegative)(a, copy_form(t, c->form, depth));
    }
    intmap_put(&t->conds, (uintptr_t)c, (void *)copy);
    return copy;
}

static const form *copy_atom(second_thread *t, atom_id id, unsigned depth);

/* Puts the second thread's operands into a quotient or a product. Returns whether they differ. */
static bool copy_operands(second_thread *t, atom *model, unsigned depth)
{
    if (model->kind == ATOM_QUOTIENT) {
        const form *first = model->dividend;
        model->dividend = copy_form(t, first, depth);
        return !form_terms_equal(first, model->dividend);
    }
    bool differ = model->kind != ATOM_PRODUCT;
    for (int i = 0; model->kind == ATOM_PRODUCT && i < 2; i++) {
        atom_id first = model->factors[i];
        model->factors[i] = copy_atom(t, first, depth)->terms[0].atom;
        differ |= model->factors[i] != first;
    }
    return differ;
}

/* One that lies too deep keeps only its range. */
static const form *copy_atom(second_thread *t, atom_id id, unsigned depth)
{
    algebra *a = t->e->a;
    if (t->atoms[id])
        return t->atoms[id];
    atom model = *atom_of(a, id);
    const cond *facts = depth < MAX_COPY_DEPTH ? model.facts : NULL;
    if (depth >= MAX_COPY_DEPTH || model.kind == ATOM_THREAD)
        model.kind = ATOM_PLAIN;
    bool differs = copy_operands(t, &model, depth + 1);
    if (t->atoms[id] || !differs) /* an operand's facts may have led back here */
        return t->atoms[id] ? t->atoms[id] : (t->atoms[id] = form_of_atom(a, id));
    model.facts = NULL;
    model.by_thread = NULL;
    model.has_no_table = true;
    const form *copy = t->atoms[id] = form_new_atom(a, model);
    facts = facts ? copy_cond(t, facts, depth + 1) : NULL;
    atom_of(a, copy->terms[0].atom)->facts = facts;
    return copy;
}

static const form *copy_form(second_thread *t, const form *x, unsigned depth)
{
    const form *copy = form_constant(t->e->a, x->constant);
    for (const form_term *term = x->terms; term < x->terms + x->count; term++)
        copy = form_combine(t->e->a, copy, term->factor, copy_atom(t, term->atom, depth));
    return copy;
}

/* ---- One question ---- */

typedef struct {
    second_thread *t;
    algebra *a;
    const fact_list *facts;
    const form *distance; /* between the addresses, less the terms that are known */
    interval overlap;     /* the distances at which the accesses meet */
    bool is_refuted;
} question;

static void assume(question *q, const cond *c)
{
    q->facts = facts_add(q->a, q->facts, c);
    q->is_refuted |= q->facts && q->facts->is_contradiction;
}

static void assume_within(question *q, const form *x, interval range)
{
    assume(q, cond_at_most(q->a, form_constant(q->a, range.lo), x));
    assume(q, cond_at_most(q->a, x, form_constant(q->a, range.hi)));
}

/* The solver heeds the latest facts first, so those nearest to either access go in last. */
static void assume_paths(question *q, const fact_list *first, const fact_list *second,
                         unsigned depth)
{
    if ((!first && !second) || depth == MAX_COPY_DEPTH)
        return;
    assume_paths(q, first ? first->rest : NULL, second ? second->rest : NULL, depth + 1);
    if (first)
        assume(q, first->fact);
    if (second)
        assume(q, copy_cond(q->t, second->fact, 0));
}

/* The largest factor below `above`; or 0. */
static wide next_modulus(const form *x, wide above)
{
    wide most = 0;
    for (uint32_t i = 0; i < x->count; i++)
        if (wide_abs(x->terms[i].factor) < above)
            most = MAX(most, wide_abs(x->terms[i].factor));
    return most;
}

static void round_digits(question *q)
{
    wide modulus = CONSTANT_LIMIT;
    for (int i = 0; i < MAX_MODULI && !q->is_refuted; i++) {
        if (!(modulus = next_modulus(q->distance, modulus)))
            return;
        const form *digit = form_multiples(q->a, q->distance, modulus);
        if (!digit)
            return;
        interval range = solve_range(q->a, q->facts, digit);
        if ((q->is_refuted = range.lo > range.hi))
            return;
        assume_within(q, digit, range);
        const form *rest =
            form_combine(q->a, q->distance, -modulus, form_offset(q->a, digit, -range.lo));
        if (range.lo == range.hi && rest)
            assume_within(q, q->distance = rest, q->overlap);
    }
}

static bool is_at_most_zero(question *q, const form *x)
{
    wide most = solve_upper(q->a, q->facts, x, 0);
    q->is_refuted |= most <= -CONSTANT_LIMIT;
    return most <= 0;
}

/* Shows that the threads agree in the three axes of an index. Each that is settled helps the rest.
 */
static bool show_same_index(question *q, const form *const index[3])
{
    unsigned open = 7;
    for (unsigned before = 0; open && open != before && !q->is_refuted;) {
        before = open;
        for (int axis = 2; axis >= 0 && !q->is_refuted; axis--) {
            const form *difference =
                form_subtract(q->a, index[axis], copy_form(q->t, index[axis], 0));
            if (!(open >> axis & 1) || !is_at_most_zero(q, difference) ||
                !is_at_most_zero(q, form_scale(q->a, difference, -1)))
                continue;
            assume_within(q, difference, (interval){0, 0});
            open &= ~(1U << axis);
        }
    }
    return !open || q->is_refuted;
}

/* Where the accesses never meet at all, the indices may play no part in it. */
static bool show_no_overlap(question *q)
{
    return q->is_refuted ||
           solve_upper(q->a, q->facts, q->distance, q->overlap.lo - 1) < q->overlap.lo;
}

/* A thread that is early in an iteration may meet one that is late in the last. In a nested loop it
 * may also have begun anew. */
static const cond *tie_counters(question *q, const loop *l, barrier_interval first,
                                barrier_interval second)
{
    const form *one = q->t->e->loops[l->index].counter, *zero = form_constant(q->a, 0);
    uint64_t bit = 1ULL << l->index;
    if (!one || !((first.early | first.late) & (second.early | second.late) & bit))
        return &cond_true;
    const form *other = copy_form(q->t, one, 0);
    struct {
        uint64_t is_possible;
        const form *left, *right;
    } cases[] = {{(first.early & second.early) | (first.late & second.late), one, other},
                 {first.early & second.late, one, form_offset(q->a, other, 1)},
                 {first.late & second.early, other, form_offset(q->a, one, 1)},
                 {l->parent ? first.early : 0, one, zero},
                 {l->parent ? second.early : 0, other, zero}};
    const cond *any = &cond_false;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (cases[i].is_possible & bit)
            any = cond_or(q->a, any, cond_equal(q->a, cases[i].left, cases[i].right));
    return any;
}

static void assume_same_interval(question *q, barrier_interval first, barrier_interval second)
{
    q->is_refuted |= !(first.starts & second.starts);
    VEC_EACH (l, q->t->e->routine->cfg.loops)
        if ((*l)->index < MAX_PACED_LOOPS)
            assume(q, tie_counters(q, *l, first, second));
}

/* Forms are congruent to addresses, so only a distance below their period tells anything. */
static bool cannot_wrap(question *q, unsigned bits)
{
    wide most = POW2(bits) - q->overlap.hi + q->overlap.lo - 1;
    return solve_within(q->a, q->facts, q->distance, (interval){-most, most});
}

bool pair_is_apart(second_thread *t, const thread_access *first, const thread_access *second)
{
    evaluator *e = t->e;
    question q = {t, e->a, .overlap = {1 - (wide)first->width_bytes, second->width_bytes - 1}};
    const form *other = form_narrow(e->a, copy_form(t, second->address, 0), second->address->range);
    q.distance = form_subtract(e->a, first->address, other);
    assume_paths(&q, first->facts, second->facts, 0);
    if (!q.distance || !cannot_wrap(&q, MIN(first->address_bits, second->address_bits)))
        return false;
    assume_within(&q, q.distance, q.overlap);
    if (!t->is_in_same_block) {
        round_digits(&q);
        if (!show_same_index(&q, e->block_ids))
            return show_no_overlap(&q);
    }
    assume_same_interval(&q, first->interval, second->interval);
    round_digits(&q);
    return show_same_index(&q, e->threads) || show_no_overlap(&q);
}
