/* Gathers the facts that bear on a form, nearest first, and splits cases until it is bounded. */
#include "prove/algebra/solve.h"

#include "prove/algebra/system.h"

enum { MAX_FACTS = 128, MAX_OPEN = 32, MAX_SPLIT_DEPTH = 14, MAX_CASES = 600, MAX_INDIRECTION = 2 };
enum { WORK_PER_BOUND = 60000, WORK_PER_GLANCE = 20000, WORK_IN_HASTE = 1000 };

typedef struct {
    linear_system system;
    unsigned defined_atoms; /* the facts of the atoms before this one are assumed */
    bool is_assumed[MAX_FACTS];
    const cond *open[MAX_OPEN]; /* disjunctions that are not decided */
    unsigned open_count;
    bool is_impossible;
} branch;

typedef struct {
    algebra *a;
    const form *objective;
    wide goal;
    const cond *facts[MAX_FACTS];
    unsigned fact_count, cases_left;
    int64_t work_floor; /* no case is split once the work left falls to this */
} search;

const fact_list *facts_add(algebra *a, const fact_list *rest, const cond *fact)
{
    if (fact->kind == COND_TRUE)
        return rest;
    if (fact->kind == COND_AND)
        return facts_add(a, facts_add(a, rest, fact->left), fact->right);
    fact_list list = {fact, rest, fact->kind == COND_FALSE || (rest && rest->is_contradiction)};
    return arena_copy(a->mem, &list, sizeof list);
}

static bool add_atom(const search *q, linear_system *s, atom_id id)
{
    if (system_column(s, id) >= 0)
        return true;
    if (s->atom_count == SYSTEM_MAX_ATOMS)
        return false;
    s->atoms[s->atom_count] = id;
    s->ranges[s->atom_count++] = atom_of(q->a, id)->range;
    return true;
}

static bool add_atoms(const search *q, linear_system *s, const form *x)
{
    for (uint32_t i = 0; i < x->count; i++)
        if (!add_atom(q, s, x->terms[i].atom))
            return false;
    return true;
}

static void assume(const search *q, branch *b, const cond *c)
{
    linear_system *s = &b->system;
    if (c->kind == COND_FALSE) {
        b->is_impossible = true;
    } else if (c->kind == COND_AND) {
        assume(q, b, c->left);
        assume(q, b, c->right);
    } else if (c->kind == COND_NONNEGATIVE) {
        if (s->row_count < SYSTEM_MAX_ROWS && add_atoms(q, s, c->form))
            s->rows[s->row_count++] = c->form;
    } else if (c->kind != COND_TRUE && b->open_count < MAX_OPEN) {
        b->open[b->open_count++] = c;
    }
}

/* Whether `c` speaks of the system's atoms, directly or through `depth` atoms' own facts. */
static bool mentions(algebra *a, const linear_system *s, const cond *c, atom_id newest,
                     unsigned depth)
{
    a->work_left--;
    if (c->left)
        return mentions(a, s, c->left, newest, depth) || mentions(a, s, c->right, newest, depth);
    for (uint32_t i = 0; c->form && i < c->form->count; i++) {
        atom_id id = c->form->terms[i].atom;
        const atom *part = atom_of(a, id);
        if (system_column(s, id) >= 0)
            return true;
        if (!depth || id >= newest)
            continue;
        if (part->kind == ATOM_PRODUCT &&
            (system_column(s, part->factors[0]) >= 0 || system_column(s, part->factors[1]) >= 0))
            return true;
        if (part->facts && mentions(a, s, part->facts, id, depth - 1))
            return true;
    }
    return false;
}

/* Returns whether it found any. */
static bool assume_related(const search *q, branch *b, unsigned depth)
{
    bool found = false;
    for (unsigned i = 0; i < q->fact_count; i++) {
        if (!b->is_assumed[i] && mentions(q->a, &b->system, q->facts[i], UINT32_MAX, depth)) {
            b->is_assumed[i] = found = true;
            assume(q, b, q->facts[i]);
            if (depth && q->facts[i]->form)
                add_atoms(q, &b->system, q->facts[i]->form);
        }
    }
    return found;
}

static void assume_definitions(const search *q, branch *b)
{
    while (b->defined_atoms < b->system.atom_count) {
        atom defined = *atom_of(q->a, b->system.atoms[b->defined_atoms++]);
        if (defined.facts)
            assume(q, b, defined.facts);
        for (int i = 0; defined.kind == ATOM_PRODUCT && i < 2; i++)
            add_atom(q, &b->system, defined.factors[i]);
    }
}

static void gather(const search *q, branch *b)
{
    while (b->defined_atoms < b->system.atom_count) {
        assume_definitions(q, b);
        assume_related(q, b, 0);
    }
}

/* What is left of a condition within the current ranges. */
static const cond *simplify(algebra *a, const linear_system *s, const cond *c)
{
    a->work_left -= 2;
    if (c->left) {
        const cond *left = simplify(a, s, c->left), *right = simplify(a, s, c->right);
        if (left == c->left && right == c->right)
            return c;
        return c->kind == COND_AND ? cond_and(a, left, right) : cond_or(a, left, right);
    }
    if (!c->form)
        return c;
    interval range = system_range(a, s, c->form);
    if (c->kind == COND_NONNEGATIVE)
        return range.hi < 0 ? &cond_false : range.lo >= 0 ? &cond_true : c;
    if (range.lo < 0 && range.hi > 0)
        return c;
    return cond_nonnegative(a, form_offset(a, form_scale(a, c->form, range.lo < 0 ? -1 : 1), -1));
}

/* Returns whether a disjunction came down to one case. */
static bool decide_open(const search *q, branch *b)
{
    const cond *open[MAX_OPEN];
    unsigned count = b->open_count, rows_before = b->system.row_count;
    memcpy(open, b->open, count * sizeof *open);
    b->open_count = 0;
    for (unsigned i = 0; i < count; i++)
        assume(q, b, simplify(q->a, &b->system, open[i]));
    return b->system.row_count > rows_before;
}

static bool settle(const search *q, branch *b)
{
    do {
        gather(q, b);
        if (b->is_impossible || !system_propagate(q->a, &b->system))
            return false;
    } while (decide_open(q, b));
    return !b->is_impossible;
}

/* A product is bounded by the ranges of its factors, which elimination may narrow further than
 * propagation does. Returns whether it did. */
static bool narrow_factors(const search *q, linear_system *s)
{
    bool changed = false;
    for (unsigned i = 0; i < s->atom_count; i++) {
        atom product = *atom_of(q->a, s->atoms[i]);
        for (int side = 0; product.kind == ATOM_PRODUCT && side < 2; side++) {
            int column = system_column(s, product.factors[side]);
            if (column < 0 || (side && product.factors[0] == product.factors[1]))
                continue;
            interval *range = &s->ranges[column];
            wide most = system_maximise(q->a, s, form_of_atom(q->a, s->atoms[column]), range->lo);
            changed |= most < range->hi;
            range->hi = MAX(MIN(range->hi, most), range->lo);
        }
    }
    return changed;
}

/* Assuming that the goal is missed lets propagation and rounding work from both sides. */
static bool refutes_excess(const search *q, const branch *b)
{
    branch *other = heap_resize(NULL, sizeof *other);
    *other = *b;
    assume(q, other, cond_nonnegative(q->a, form_offset(q->a, q->objective, -q->goal - 1)));
    bool is_refuted = !settle(q, other) ||
                      (narrow_factors(q, &other->system) && !settle(q, other)) ||
                      system_maximise(q->a, &other->system, q->objective, q->goal) <= q->goal;
    free(other);
    return is_refuted;
}

static bool cond_holds_atom(const cond *c, atom_id id)
{
    if (c->left)
        return cond_holds_atom(c->left, id) || cond_holds_atom(c->right, id);
    return c->form && form_factor(c->form, id);
}

/* Whether loaded data that no fact speaks of is enough to miss the goal. Only dead code could then
 * be proved, which is not worth a search. */
static bool is_hopeless(const search *q, const branch *b)
{
    const linear_system *s = &b->system;
    wide spread = 0;
    for (const form_term *t = q->objective->terms; t < q->objective->terms + q->objective->count;
         t++) {
        const atom *part = atom_of(q->a, t->atom);
        bool is_free = part->is_data && part->kind == ATOM_PLAIN && !part->facts;
        for (unsigned i = 0; is_free && i < s->row_count; i++)
            is_free = !form_factor(s->rows[i], t->atom);
        for (unsigned i = 0; is_free && i < b->open_count; i++)
            is_free = !cond_holds_atom(b->open[i], t->atom);
        if (is_free)
            spread += wide_abs(t->factor) * (part->range.hi - part->range.lo);
    }
    return spread && system_range(q->a, s, q->objective).lo + spread > q->goal;
}

static wide bound_branch(search *q, branch *b, unsigned depth);

/* The largest bound over the cases of `c`, or the first that misses the goal. */
static wide bound_cases(search *q, const branch *b, const cond *c, unsigned depth)
{
    if (c->kind == COND_NONZERO) {
        const form *zero = form_constant(q->a, 0);
        const cond *above = cond_below(q->a, zero, c->form);
        c = cond_or(q->a, above, cond_below(q->a, c->form, zero));
    }
    if (c->kind == COND_OR) {
        wide left = bound_cases(q, b, c->left, depth);
        wide right = left > q->goal ? left : bound_cases(q, b, c->right, depth);
        return MAX(left, right);
    }
    branch *inner = heap_resize(NULL, sizeof *inner);
    *inner = *b;
    assume(q, inner, c);
    wide bound = bound_branch(q, inner, depth);
    free(inner);
    return bound;
}

static wide bound_branch(search *q, branch *b, unsigned depth)
{
    q->a->work_left -= 30;
    if (!settle(q, b))
        return IMPOSSIBLE;
    wide bound = system_range(q->a, &b->system, q->objective).hi;
    if (bound > q->goal && q->cases_left && is_hopeless(q, b))
        return assume_related(q, b, MAX_INDIRECTION) ? bound_branch(q, b, depth) : bound;
    if (bound > q->goal && b->system.row_count)
        bound = system_maximise(q->a, &b->system, q->objective, q->goal);
    if (bound <= q->goal || !q->cases_left || q->a->work_left <= q->work_floor)
        return bound;
    q->cases_left--;
    if (!b->open_count && assume_related(q, b, MAX_INDIRECTION))
        return bound_branch(q, b, depth);
    if (!b->open_count || depth == MAX_SPLIT_DEPTH)
        return b->system.row_count && refutes_excess(q, b) ? q->goal : bound;
    const cond *first = b->open[0];
    memmove(b->open, b->open + 1, --b->open_count * sizeof *b->open);
    wide of_cases = bound_cases(q, b, first, depth + 1);
    return of_cases <= q->goal ? of_cases : bound;
}

static wide run_search(search *q, const fact_list *facts)
{
    if (facts && facts->is_contradiction)
        return IMPOSSIBLE;
    if (!q->objective)
        return CONSTANT_LIMIT;
    wide known = q->objective->range.hi;
    if (known <= q->goal || q->a->work_left <= q->a->work_reserved)
        return known;
    for (; facts && q->fact_count < MAX_FACTS; facts = facts->rest)
        q->facts[q->fact_count++] = facts->fact;
    branch *b = heap_alloc(sizeof *b);
    add_atoms(q, &b->system, q->objective);
    wide found = bound_branch(q, b, 0);
    free(b);
    return MIN(known, found);
}

static wide solve_for(algebra *a, const fact_list *facts, const form *x, wide goal, int64_t work)
{
    int64_t before = a->work_left;
    search q = {.a = a,
                .objective = x,
                .goal = goal,
                .cases_left = MAX_CASES,
                .work_floor = MAX(before - (a->work_wasted > before ? WORK_IN_HASTE : work),
                                  a->work_reserved)};
    wide found = run_search(&q, facts);
    if (found > goal)
        a->work_wasted += before - a->work_left;
    return found;
}

bool solve_refutes(algebra *a, const fact_list *facts)
{
    search q = {.a = a};
    branch *b = heap_alloc(sizeof *b);
    for (unsigned i = 0; facts && i < MAX_FACTS; facts = facts->rest, i++)
        assume(&q, b, facts->fact);
    bool is_refuted = !settle(&q, b);
    free(b);
    return is_refuted;
}

wide solve_upper(algebra *a, const fact_list *facts, const form *x, wide goal)
{
    return solve_for(a, facts, x, goal, WORK_PER_BOUND);
}

interval solve_range(algebra *a, const fact_list *facts, const form *x)
{
    search up = {.a = a, .objective = x, .goal = IMPOSSIBLE};
    search down = {.a = a, .objective = form_scale(a, x, -1), .goal = IMPOSSIBLE};
    wide hi = run_search(&up, facts);
    return (interval){-run_search(&down, facts), hi};
}

bool solve_within(algebra *a, const fact_list *facts, const form *x, interval goal)
{
    return solve_for(a, facts, x, goal.hi, WORK_PER_GLANCE) <= goal.hi &&
           solve_for(a, facts, form_scale(a, x, -1), -goal.lo, WORK_PER_GLANCE) <= -goal.lo;
}
