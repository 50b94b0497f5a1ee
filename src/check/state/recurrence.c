/* Recognises how a carried variable changes: by a step, a factor, a swap or an occasional
 * assignment. Any other becomes opaque. */
#include "check/state/recurrence.h"

#include "check/terms/float_order.h"

static const char changes_in_loop[] = "a variable that a loop changes irregularly";
static const wide iterations_max = INT64_MAX;

static bool is_invariant(const recurrence *r, const term *t)
{
    return t->newest < r->first_id;
}

static range type_range(const carried *v)
{
    return v->bits ? range_of_type(v->bits, true) : RANGE_ALL;
}

static term *plain(const carried *v, term *value)
{
    return v->bits ? term_unwrap(value, v->bits) : value;
}

/* Whether `t` uses something of this iteration that is not a carried variable's placeholder. */
static bool uses_data(const recurrence *r, term *t)
{
    terms symbols = term_symbols(t, r->first_id);
    size_t placeholders = 0;
    VEC_EACH (s, symbols)
        VEC_EACH (v, r->variables)
            placeholders += *s == v->current;
    bool found = placeholders < symbols.count;
    VEC_FREE(symbols);
    return found;
}

static bool solve_step(const recurrence *r, carried *v)
{
    term *step = term_sub(v->next, v->current);
    if (!is_invariant(r, step) || step->flags & HAS_POINTER)
        return false;
    v->closed = term_add(v->first, term_mul(step, r->k));
    return true;
}

/* Doubling, halving and their like, which come to rest within as many steps as there are bits. */
static bool is_geometric(const carried *v)
{
    term *t = v->next;
    if (t->op == T_SUM)
        return t->count == 1 && t->arg[0] == v->current && t->coef[0] % 2 == 0 && t->coef[0] > 0;
    if ((t->op != T_DIV && t->op != T_FLOOR_DIV) || t->arg[1]->range.lo < 2 ||
        !term_is_const(t->arg[1]))
        return false;
    t = t->arg[0]->op == T_WRAP ? t->arg[0]->arg[0] : t->arg[0];
    term *offset = term_sub(t, v->current);
    return term_is(offset, 0) || term_is(offset, 1);
}

static bool solve_geometric(const recurrence *r, carried *v)
{
    if (!is_geometric(v))
        return false;
    term *values[66] = {v->first};
    unsigned last = 0;
    for (; last <= v->bits; last++) {
        values[last + 1] = term_unwrap(term_substitute(v->next, v->current, values[last]), v->bits);
        if (values[last + 1] == values[last])
            break;
    }
    v->closed = values[last];
    while (last--)
        v->closed = term_ite(term_ge(term_const(last), r->k), values[last], v->closed);
    return v->is_geometric = true;
}

static term *advance(const recurrence *r, term *t, bool from_first)
{
    rewriter w = {.from_id = r->first_id};
    VEC_EACH (v, r->variables)
        rewriter_set(&w, v->current, from_first ? v->first : v->next);
    t = term_rewrite(&w, t);
    intmap_free(&w.done);
    return t;
}

/* Two buffers that trade places, or a flag that toggles. */
static bool solve_alternation(const recurrence *r, carried *v)
{
    term *second = advance(r, v->next, true);
    if (!is_invariant(r, second))
        return false;
    term *is_even = term_eq(term_floor_mod(r->k, 2), term_const(0));
    bool returns = term_unwrap(advance(r, v->next, false), v->bits) == v->current;
    if (!returns && !uses_data(r, v->next) && term_is_const(v->first)) {
        terms symbols = term_symbols(v->next, r->first_id);
        returns = symbols.count == 1 && symbols.at[0] == v->current &&
                  term_substitute(v->next, v->current, second) == v->first;
        VEC_FREE(symbols);
    }
    if (returns)
        v->closed = term_ite(is_even, v->first, second);
    return returns;
}

/* What was new in the probed iteration stands, in another one, for something else. */
static term *rename_symbol(rewriter *w, term *t)
{
    const recurrence *r = w->context;
    if (t->op == T_ADDRESS || t->op == T_TAG)
        return term_opaque(RANGE_ALL, "a pointer that was allocated in a loop", NULL);
    if (t->op == T_READ && t->symbol->var->id >= r->first_id)
        return term_opaque(t->range, t->symbol->about ? t->symbol->about : changes_in_loop, t);
    if (t->op != T_VAR)
        return NULL;
    if (t->symbol->operation && r->reads_options && float_follows_input(t)) {
        float_operation op = *t->symbol->operation;
        for (size_t i = 0; i < FLOAT_OPERANDS_MAX; i++)
            op.operand[i] = term_rewrite(w, op.operand[i]);
        return float_result(&op);
    }
    bool is_free = t->symbol->kind == SYM_INPUT || t->symbol->kind == SYM_CHOICE;
    if (!is_free || t->symbol->definition)
        return term_opaque(t->range,
                           t->symbol->kind == SYM_OPAQUE ? t->symbol->about : changes_in_loop, t);
    term *copy = term_var(t->symbol->kind, t->range, t->symbol->about);
    copy->name = t->name;
    copy->symbol->is_real = t->symbol->is_real;
    return copy;
}

static term *any_value(const recurrence *r, const carried *v)
{
    if (r->reads_options && v->bits && !(v->first->flags & HAS_POINTER) &&
        term_is_const(v->first) && term_sub(v->next, v->current)->range.lo > 0)
        return term_var(SYM_CHOICE, (range){v->first->value, POW2(16)}, NULL);
    return term_opaque(type_range(v), v->bits ? changes_in_loop : "floating-point arithmetic",
                       r->k);
}

static rewriter iteration_rewriter(const recurrence *r, term *number)
{
    rewriter w = {.before = rename_symbol, .context = (void *)r, .from_id = r->first_id};
    VEC_EACH (v, r->variables)
        rewriter_set(&w, v->current,
                     v->is_exact ? term_substitute(v->closed, r->k, number) : any_value(r, v));
    return w;
}

/* `t`, a choice between keeping the variable and assigning to it, with keeping replaced by the
 * first value. NULL if a new value is computed from the old. */
static term *assigned_value(rewriter *w, const carried *v, term *t, bool *may_keep)
{
    if (t == v->current) {
        *may_keep = true;
        return v->first;
    }
    if (!term_mentions(t, v->current))
        return term_rewrite(w, t);
    if (t->op != T_ITE)
        return NULL;
    term *a = assigned_value(w, v, plain(v, t->arg[1]), may_keep);
    term *b = a ? assigned_value(w, v, plain(v, t->arg[2]), may_keep) : NULL;
    return b ? term_ite(term_rewrite(w, t->arg[0]), a, b) : NULL;
}

/* The condition under which `t`, as above, assigns. */
static term *assigns(const carried *v, term *t)
{
    if (t->op != T_ITE || !term_mentions(t, v->current))
        return term_bool(t != v->current);
    term *a = term_and(t->arg[0], assigns(v, plain(v, t->arg[1])));
    return term_or(a, term_and(term_not(t->arg[0]), assigns(v, plain(v, t->arg[2]))));
}

/* An option counts wherever it stands, and the last one wins: if any iteration assigns, then so
 * does `last`, and no earlier. Two walks of the command line thus find the same. */
static void screen_assignments(const recurrence *r, const carried *v, term *last, term *took_place)
{
    term *any = term_var(SYM_ITERATION, r->k->range, NULL);
    rewriter w = iteration_rewriter(r, any);
    term *assigned = term_rewrite(&w, assigns(v, v->next));
    intmap_free(&w.done);
    screenings_add_of_text((repetition){any, r->k, .first_id = any->id},
                           term_implies(assigned, term_and(took_place, term_ge(last, any))), 0);
}

/* The variable holds its first value, or what some earlier iteration assigned. */
static bool solve_assignment(const recurrence *r, carried *v)
{
    bool always = !term_mentions(v->next, v->current), may_keep = false;
    bool any_will_do = r->reads_options || v->kind == CARRIED_FREED;
    term *earlier = always        ? term_plus(r->k, -1)
                    : any_will_do ? term_var(SYM_CHOICE, r->k->range, NULL)
                                  : term_opaque(r->k->range, changes_in_loop, r->k);
    rewriter w = iteration_rewriter(r, earlier);
    term *value = assigned_value(&w, v, v->next, &may_keep);
    term *happened = term_between(term_const(0), earlier, r->k);
    if (value && !always && r->reads_options) {
        happened = term_and(happened, term_rewrite(&w, r->goes_on));
        screen_assignments(r, v, earlier,
                           term_and(happened, term_rewrite(&w, assigns(v, v->next))));
    }
    intmap_free(&w.done);
    if (value)
        v->closed = term_ite(happened, value, v->first);
    return value != NULL;
}

/* A variable that moves by a varying amount has gone no further than its steps allow. */
static void solve_drift(recurrence *r, carried *v, rewriter *first)
{
    term *step = term_sub(v->next, v->current);
    v->closed = any_value(r, v);
    r->is_selfish |= v->bits && !uses_data(r, v->next);
    if (!v->bits || v->closed->symbol->kind != SYM_OPAQUE)
        return;
    bool is_offset = !(step->flags & HAS_POINTER);
    bool is_bounded = is_offset && range_within(step->range, range_of_type(24, true));
    if (is_bounded || (is_offset && v->first->flags & HAS_POINTER)) {
        range reach = is_bounded ? range_mul(step->range, r->k->range) : range_of_type(64, true);
        term *distance = term_opaque(reach, changes_in_loop, r->k);
        v->closed = term_add(v->first, distance);
        term *least = term_scale(r->k, step->range.lo), *most = term_scale(r->k, step->range.hi);
        if (is_bounded)
            r->reached =
                term_and(r->reached, term_or(term_ge(term_const(1), r->k),
                                             term_between(least, distance, term_plus(most, 1))));
    }
    if (v->closed->op == T_VAR && !v->moved && !is_bounded && v->bits >= 32)
        v->arbitrary = v->closed;
    v->closed = term_ite(term_ge(term_const(1), r->k), term_rewrite(first, v->next), v->closed);
    v->closed = term_ite(term_ge(term_const(0), r->k), v->first, v->closed);
}

/* Finds the variables that keep their first values as long as they all have them, such as a pointer
 * that is set only while it is null. */
static void solve_constants(recurrence *r)
{
    VEC_EACH (v, r->variables)
        v->is_constant = true;
    for (bool dropped = true; dropped;) {
        rewriter w = {.from_id = r->first_id};
        VEC_EACH (v, r->variables)
            if (v->is_constant)
                rewriter_set(&w, v->current, v->first);
        dropped = false;
        VEC_EACH (v, r->variables) {
            if (v->is_constant && plain(v, term_rewrite(&w, v->next)) != plain(v, v->first)) {
                v->is_constant = false;
                dropped = true;
            }
        }
        intmap_free(&w.done);
    }
}

static void solve_exactly(recurrence *r, wide last)
{
    r->k = term_var(SYM_ITERATION, (range){0, last}, NULL);
    VEC_EACH (v, r->variables) {
        v->closed = v->first;
        v->is_exact =
            v->is_constant ||
            (v->bits && (solve_step(r, v) || solve_geometric(r, v) || solve_alternation(r, v)));
    }
}

/* The conjuncts of `goes_on` with closed forms put in. The caller frees them. */
static terms conditions_at_k(const recurrence *r)
{
    rewriter w = {.from_id = r->first_id};
    VEC_EACH (v, r->variables) {
        term *distance = v->is_exact && v->moved ? term_sub(v->closed, v->first) : NULL;
        if (distance && !(distance->flags & HAS_POINTER))
            rewriter_set(&w, v->moved, distance);
        if (v->is_exact)
            rewriter_set(&w, v->current, v->closed);
    }
    terms conditions = {0};
    term_conjuncts(term_rewrite(&w, r->goes_on), &conditions);
    intmap_free(&w.done);
    return conditions;
}

void recurrence_solve(recurrence *r)
{
    VEC_EACH (v, r->variables) {
        v->arbitrary = NULL;
        v->next = plain(v, v->next);
    }
    solve_constants(r);
    /* Once to learn how far k goes, and again so that every term knows it. */
    solve_exactly(r, iterations_max);
    terms conditions = conditions_at_k(r);
    wide last = iterations_max;
    VEC_EACH (condition, conditions)
        last = MIN(last, iteration_bound(*condition, r->k));
    VEC_FREE(conditions);
    solve_exactly(r, MAX(last, 1));
    conditions = conditions_at_k(r);
    /* The first iteration can be followed exactly, so the second starts in a known state. */
    rewriter first = {.before = rename_symbol, .context = r, .from_id = r->first_id};
    VEC_EACH (v, r->variables) {
        rewriter_set(&first, v->current, v->first);
        if (v->moved)
            rewriter_set(&first, v->moved, term_const(0));
    }
    r->second_reached = term_rewrite(&first, r->goes_on);
    iteration_constrain(r, conditions);
    VEC_FREE(conditions);
    VEC_EACH (v, r->variables)
        if (!v->is_exact && !((v->bits || r->reads_options) && solve_assignment(r, v)))
            solve_drift(r, v, &first);
    intmap_free(&first.done);
}
