/* Gathers what holds at an access, and simplifies it: above all, removes the wrapping that cannot
 * happen, so that plain polynomials remain. */
#include "check/query/query.h"

enum { SIMPLIFY_ROUNDS_MAX = 5 };

static void add_screenings(term *read, uint64_t time, terms *facts)
{
    for (const screening *s = read->symbol->screenings; s; s = s->next) {
        term *exists = NULL, *number = repetition_find(&s->loop, s->index, read->arg[0], &exists);
        if (number && s->time <= time && !term_is(exists, 0))
            term_conjuncts(
                term_implies(exists, repetition_instance(&s->loop, s->condition, number)), facts);
    }
}

/* The error checks of calls that the query does not mention are left out: those calls succeed. */
static void add_shown_call_outcomes(query *q, const path *reached)
{
    VEC_EACH (each, q->shown) {
        terms symbols = term_symbols(*each, 0);
        VEC_EACH (t, symbols)
            if ((*t)->symbol->is_failure)
                path_error_checks_of(reached, *t, &q->facts);
        VEC_FREE(symbols);
    }
}

static term *in_scope(const query *q, term *t)
{
    return q->scope == MODEST_INPUTS_AND_FAILURES ? t : term_if_calls_succeed(t);
}

/* Adds what is known of each symbol that the query mentions. */
static void add_definitions(query *q, const path *reached)
{
    enum { SCREENINGS_MAX = 32 };
    uint64_t time = q->time;
    intmap seen = {0};
    terms parts = {0};
    size_t next_fact = 0, next_part = 0, screenings = 0;
    term_collect(q->bad, 0, &seen, &parts);
    while (next_fact < q->facts.count || next_part < parts.count) {
        if (next_fact < q->facts.count) {
            term_collect(q->facts.at[next_fact++], 0, &seen, &parts);
            continue;
        }
        term *t = parts.at[next_part++];
        if (t->op != T_VAR && t->op != T_READ)
            continue;
        for (const definition *known = t->symbol->definition; known; known = known->earlier)
            if (known->time <= time)
                term_conjuncts(in_scope(q, known->fact), &q->facts);
        if (t->symbol->invariant && t->op == T_VAR &&
            (q->scope != ALL_INPUTS || !t->symbol->assumes_no_overflow)) {
            term_conjuncts(t->symbol->invariant, &q->facts);
            q->assumes_no_overflow |= t->symbol->assumes_no_overflow;
        }
        if (t->symbol->is_failure && q->scope == MODEST_INPUTS_AND_FAILURES)
            path_error_checks_of(reached, t, &q->facts);
        else if (t->symbol->is_failure)
            term_conjuncts(term_eq(t, term_const(0)), &q->facts);
        size_t known = q->facts.count;
        if (t->op == T_READ && screenings < SCREENINGS_MAX)
            add_screenings(t, time, &q->facts);
        screenings += q->facts.count > known;
    }
    intmap_free(&seen);
    VEC_FREE(parts);
}

typedef struct {
    query *q;
    bool assume;
    bounds limits; /* from the tested facts alone */
    intmap unbounded;
    terms assumed;
} simplifier;

/* A limit so near to a type's own comes from comparing two values, not from the program's intent.
 */
static bool is_just_below(wide limit, wide largest)
{
    return limit <= largest && limit >= largest - largest / 128;
}

static bool has_tested_limit(simplifier *s, term *t)
{
    if (t->op == T_VAR && t->symbol->kind != SYM_INPUT)
        return false;
    const range *stated = intmap_get(&s->limits.stated, t->id);
    return stated && stated->hi < POW2(56) && !is_just_below(stated->hi, t->range.hi) &&
           !is_just_below(stated->hi, INT32_MAX) && !is_just_below(stated->hi, UINT32_MAX);
}

/* Whether `t` can grow with an input to which the program sets no upper limit. Such an input is
 * taken not to be negative either, unless it is data. */
static bool is_unbounded(simplifier *s, term *t)
{
    if (term_is_const(t) || !(t->flags & HAS_FREE) || has_tested_limit(s, t))
        return false;
    const term *verdict = intmap_get(&s->unbounded, t->id);
    if (verdict)
        return verdict->value;
    intmap_put(&s->unbounded, t->id, term_bool(false));
    bool found = false;
    if (t->op == T_VAR || t->op == T_READ) {
        const symbol *source = t->symbol;
        found = source->kind == SYM_INPUT ? t->range.hi >= INT32_MAX
                                          : source->origin && is_unbounded(s, source->origin);
        if (found && source->kind == SYM_INPUT && !source->is_data && !(t->flags & HAS_THREAD) &&
            bounds_of(&s->q->known, t).lo < 0)
            VEC_PUSH(NULL, s->assumed, term_ge(t, term_const(0)));
    } else {
        for (size_t i = t->op == T_ITE; i < t->count; i++)
            found |= is_unbounded(s, t->arg[i]);
        found &= t->op != T_FLOOR_MOD && (t->op != T_REM || is_unbounded(s, t->arg[1]));
    }
    intmap_put(&s->unbounded, t->id, term_bool(found));
    return found;
}

/* Hashes and masks wrap on purpose. */
static bool is_meant_to_wrap(term *t, unsigned bits)
{
    bool large = bits < 32 || wide_abs(poly_constant(t)) >= POW2(bits - 2);
    for (size_t i = 0; i < poly_count(t); i++) {
        addend part = poly_at(t, i);
        large |= wide_abs(part.coef) >= POW2(bits - 8) ||
                 (wide_abs(part.coef) >= POW2(bits / 2) && part.coef % 2 && part.coef % 5);
        large |= part.monomial->op == T_BIT_AND && part.coef < 0;
    }
    return large;
}

static term *simplify_wrap(simplifier *s, term *old, term *wrap)
{
    unsigned bits = (unsigned)wide_abs(wrap->value);
    range type = range_of_type(bits, wrap->value < 0);
    term *inner = wrap->arg[0];
    range r = bounds_of(&s->q->known, inner);
    if (old->op == T_WRAP && old->value == wrap->value && term_unwrap(old->arg[0], bits) == inner)
        r = range_meet(r, bounds_of(&s->q->known, old->arg[0]));
    if (range_within(r, type))
        return inner;
    if (!s->assume || is_meant_to_wrap(inner, bits) || !is_unbounded(s, old))
        return wrap;
    /* A negative value that is read as unsigned is no overflow, and is kept as it is. */
    wide floor = wrap->value < 0 ? type.lo : -POW2(bits - 1);
    VEC_PUSH(NULL, s->assumed, term_between(term_const(floor), inner, term_const(type.hi + 1)));
    if (wrap->value < 0 || r.lo >= 0)
        return inner;
    return term_ite(term_ge(inner, term_const(0)), inner, term_plus(inner, POW2(bits)));
}

static term *simplify_before(rewriter *r, term *t)
{
    simplifier *s = r->context;
    if (t->op == T_ADDRESS || t->op == T_TAG)
        return term_const(t->range.lo);
    if (t->op != T_ITE)
        return NULL;
    range taken = bounds_of(&s->q->known, t->arg[0]);
    return taken.lo == taken.hi ? term_rewrite(r, t->arg[taken.lo ? 1 : 2]) : NULL;
}

static term *quotient_of(term *remainder)
{
    if (remainder->op == T_REM)
        return term_div(remainder->arg[0], remainder->arg[1]);
    return term_floor_div(remainder->arg[0], remainder->arg[1]->value);
}

/* An index that is split into row and column, and put together again, is the index. */
static term *rejoin(term *sum)
{
    for (size_t i = 0; i < poly_count(sum); i++) {
        term *monomial = poly_at(sum, i).monomial;
        for (size_t j = 0; j < monomial_degree(monomial); j++) {
            term *rest = monomial_factor(monomial, j);
            if (rest->op != T_REM && rest->op != T_FLOOR_MOD)
                continue;
            term *quotient = quotient_of(rest), *weight = poly_coefficient(sum, rest);
            if (poly_coefficient(sum, quotient) != term_mul(weight, rest->arg[1]))
                continue;
            term *joined = term_add(rest, term_mul(quotient, rest->arg[1]));
            return term_add(sum, term_mul(weight, term_sub(rest->arg[0], joined)));
        }
    }
    return sum;
}

/* (a - a % d) / d is a / d. */
static term *drop_remainder(term *quotient)
{
    term *dividend = quotient->arg[0];
    for (size_t i = 0; i < poly_count(dividend); i++) {
        term *rest = poly_at(dividend, i).monomial;
        if (rest->op == T_REM && rest->arg[1] == quotient->arg[1] &&
            term_add(dividend, rest) == rest->arg[0])
            return quotient_of(rest);
    }
    return quotient;
}

static term *simplify_after(rewriter *r, term *old, term *t)
{
    simplifier *s = r->context;
    if (t->op == T_WRAP)
        return simplify_wrap(s, old, t);
    if ((t->op == T_DIV || t->op == T_REM) && term_is_const(t->arg[1]) && t->arg[1]->value > 0 &&
        bounds_of(&s->q->known, t->arg[0]).lo >= 0)
        return (t->op == T_DIV ? term_floor_div : term_floor_mod)(t->arg[0], t->arg[1]->value);
    if (t->op == T_DIV)
        return drop_remainder(t);
    return t->op == T_SUM ? rejoin(t) : t;
}

static bool rewrite_facts(rewriter *r, terms *facts)
{
    terms old = *facts;
    *facts = (terms){0};
    bool changed = false;
    VEC_EACH (fact, old) {
        term *simpler = term_rewrite(r, *fact);
        changed |= simpler != *fact;
        term_conjuncts(simpler, facts);
    }
    VEC_FREE(old);
    return changed;
}

/* A fact that is simplified by what it implies would lose that, so the ranges become facts. */
static void state_ranges(query *q, terms *out)
{
    VEC_EACH (atom, q->known.narrowed) {
        range r = bounds_of(&q->known, *atom);
        if ((*atom)->op == T_VAR || (*atom)->op == T_READ) {
            if (r.lo > (*atom)->range.lo)
                term_conjuncts(term_ge(*atom, term_const(r.lo)), out);
            if (r.hi < (*atom)->range.hi)
                term_conjuncts(term_ge(term_const(r.hi), *atom), out);
        }
    }
}

static void assume_not_negative(simplifier *s)
{
    bounds_derive(&s->limits, s->q->tested);
    is_unbounded(s, s->q->bad);
    VEC_EACH (fact, s->q->facts)
        is_unbounded(s, *fact);
}

static bool simplify_once(query *q, bool assume)
{
    simplifier s = {q, assume};
    rewriter r = {simplify_before, simplify_after, &s};
    terms ranges = {0};
    if (assume)
        assume_not_negative(&s);
    state_ranges(q, &ranges);
    bool changed = rewrite_facts(&r, &q->facts);
    rewrite_facts(&r, &q->tested);
    term *bad = term_rewrite(&r, q->bad);
    changed |= bad != q->bad || s.assumed.count;
    q->bad = bad;
    q->assumes_no_overflow |= s.assumed.count > 0;
    VEC_EACH (fact, s.assumed)
        term_conjuncts(*fact, &q->facts);
    VEC_EACH (fact, ranges)
        term_conjuncts(*fact, &q->facts);
    s.assume = false;
    VEC_EACH (each, q->shown)
        *each = term_rewrite(&r, *each);
    intmap_free(&r.done);
    intmap_free(&s.unbounded);
    bounds_free(&s.limits);
    VEC_FREE(s.assumed);
    VEC_FREE(ranges);
    return changed;
}

static void simplify(query *q, bool assume)
{
    for (int round = 0;; round++) {
        bounds_derive(&q->known, q->facts);
        q->is_impossible = q->known.contradictory || !bounds_of(&q->known, q->bad).hi;
        if (q->is_impossible || round == SIMPLIFY_ROUNDS_MAX || !simplify_once(q, assume && !round))
            return;
    }
}

query query_create(const obligation *o, term *bad, terms shown, input_scope scope)
{
    query q = {.shown = shown, .scope = scope, .time = o->time};
    q.bad = in_scope(&q, bad);
    VEC_EACH (each, q.shown)
        *each = in_scope(&q, *each);
    term_conjuncts(in_scope(&q, o->target.guard), &q.facts);
    for (const path *p = path_skip_error_checks(o->path); p; p = p->earlier) {
        term_conjuncts(in_scope(&q, p->condition), &q.facts);
        if (p->tested)
            term_conjuncts(in_scope(&q, p->condition), &q.tested);
    }
    add_shown_call_outcomes(&q, o->path);
    add_definitions(&q, o->path);
    simplify(&q, false);
    if (!q.is_impossible && scope != ALL_INPUTS)
        simplify(&q, true);
    return q;
}

query query_in_case(const query *q, term *condition)
{
    query narrower = {.bad = q->bad};
    VEC_EACH (fact, q->facts)
        VEC_PUSH(NULL, narrower.facts, *fact);
    term_conjuncts(condition, &narrower.facts);
    simplify(&narrower, false);
    return narrower;
}

void query_free(query *q)
{
    VEC_FREE(q->facts);
    VEC_FREE(q->tested);
    VEC_FREE(q->shown);
    bounds_free(&q->known);
}
