/* Chooses lemmas by acting out a proof: to show that a polynomial is not negative, replace its
 * innermost variable by a bound on it, and go on with the result. */
#include "check/solve/lemma.h"

enum { GOALS_MAX = 120, LEMMAS_MAX = 160, FACTS_MAX = 600 };

typedef struct {
    bounds *known;
    terms facts; /* polynomials that may well be at least zero */
    terms goals;
    intmap fact_set, goal_set, expanded, visited[2];
    lemmas chosen;
    bool has_divisibility; /* some remainder is known, so a division may be exact */
} search;

static bool is_inner(const term *a, const term *b)
{
    return a->newest != b->newest ? a->newest > b->newest : a->id > b->id;
}

static term *innermost_atom(term *t)
{
    term *best = NULL;
    for (size_t i = 0; i < poly_count(t); i++) {
        term *monomial = poly_at(t, i).monomial;
        for (size_t j = 0; j < monomial_degree(monomial); j++)
            if (!best || is_inner(monomial_factor(monomial, j), best))
                best = monomial_factor(monomial, j);
    }
    return best;
}

static void add_once(terms *list, intmap *set, term *t, size_t limit)
{
    if (term_is_const(t) || list->count >= limit || intmap_get(set, t->id))
        return;
    intmap_put(set, t->id, t);
    VEC_PUSH(NULL, *list, t);
}

static void add_fact(search *s, term *fact)
{
    add_once(&s->facts, &s->fact_set, fact, FACTS_MAX);
}

static void add_equation(search *s, term *a, term *b)
{
    add_fact(s, term_sub(a, b));
    add_fact(s, term_sub(b, a));
}

static void add_goal(search *s, term *goal)
{
    add_once(&s->goals, &s->goal_set, term_plus(goal, -poly_constant(goal)), GOALS_MAX);
}

static void add_lemma(search *s, term *fact, term *factor)
{
    if (term_is_const(factor) || s->chosen.count == LEMMAS_MAX)
        return;
    VEC_EACH (known, s->chosen)
        if (known->fact == fact && known->factor == factor)
            return;
    VEC_PUSH(NULL, s->chosen, (lemma){fact, factor});
}

static void gather(search *s, term *condition, bool holds, bool is_goal)
{
    if (term_is_const(condition) || intmap_get(&s->visited[holds], condition->id))
        return;
    intmap_put(&s->visited[holds], condition->id, condition);
    term *value = condition->arg[0];
    if (condition->op == T_GE) {
        value = holds ? value : term_plus(term_scale(value, -1), -1);
        if (is_goal)
            add_goal(s, term_scale(value, -1));
        else
            add_fact(s, value);
    } else if (condition->op == T_EQ) {
        s->has_divisibility |= holds && (value->op == T_REM || value->op == T_FLOOR_MOD);
        if (holds)
            add_equation(s, value, term_const(0));
    } else {
        for (size_t i = 0; i < condition->count; i++)
            gather(s, condition->arg[i], holds == (condition->op == T_AND), is_goal);
    }
}

/* From a < d * m follows a / d < m. */
static void bound_quotient(search *s, term *quotient)
{
    term *dividend = quotient->arg[0], *divisor = quotient->arg[1];
    if (dividend->op == T_DIV && !term_is_const(dividend->arg[1]))
        bound_quotient(s, dividend);
    for (size_t i = 0, count = s->facts.count; i < count; i++) {
        term *limit = poly_divide(term_plus(term_add(s->facts.at[i], dividend), 1), divisor);
        if (!limit || limit->newest >= dividend->newest)
            continue;
        add_lemma(s, term_sub(quotient, limit), divisor);
        add_fact(s, term_plus(term_sub(limit, quotient), -1));
    }
}

/* Adds what an atom's own meaning says of it. */
static void expand(search *s, term *atom)
{
    if (intmap_get(&s->expanded, atom->id))
        return;
    intmap_put(&s->expanded, atom->id, atom);
    range r = bounds_of(s->known, atom);
    if (r.lo > -POW2(20))
        add_fact(s, term_plus(atom, -r.lo));
    if (r.hi < POW2(20))
        add_fact(s, term_sub(term_const(r.hi), atom));
    if (atom->op == T_ITE && !term_is_table(atom)) {
        add_equation(s, atom, atom->arg[1]);
        add_equation(s, atom, atom->arg[2]);
        gather(s, atom->arg[0], true, false);
        gather(s, atom->arg[0], false, false);
    } else if (atom->op == T_WRAP) {
        add_equation(s, atom, atom->arg[0]);
    } else if (atom->op == T_DIV || atom->op == T_FLOOR_DIV) {
        term *rest = term_sub(atom->arg[0], term_mul(atom, atom->arg[1]));
        add_fact(s, rest);
        add_fact(s, term_plus(term_sub(atom->arg[1], rest), -1));
        if (s->has_divisibility)
            add_equation(s, rest,
                         term_is_const(atom->arg[1])
                             ? term_floor_mod(term_const(poly_constant(rest)), atom->arg[1]->value)
                             : term_const(0));
        bound_quotient(s, atom);
    } else if (atom->op == T_REM || atom->op == T_FLOOR_MOD) {
        add_fact(s, atom);
        add_fact(s, term_plus(term_sub(atom->arg[1], atom), -1));
        term *quotient =
            term_node(atom->op == T_REM ? T_DIV : T_FLOOR_DIV, 0, atom->arg[0], atom->arg[1], NULL);
        add_equation(s, atom, term_sub(atom->arg[0], term_mul(quotient, atom->arg[1])));
    } else if (atom->op == T_BIT_AND) {
        add_fact(s, term_sub(atom->arg[0], atom));
        add_fact(s, term_sub(atom->arg[1], atom));
    }
}

/* Most sizes are positive, so where the range does not tell, the leading coefficient does. */
static int likely_sign(search *s, term *t)
{
    range r = bounds_of(s->known, t);
    if (r.lo >= 0 || r.hi <= 0)
        return r.lo >= 0 ? 1 : -1;
    addend lead = poly_at(t, 0);
    for (size_t i = 1; i < poly_count(t); i++)
        if (monomial_degree(poly_at(t, i).monomial) > monomial_degree(lead.monomial))
            lead = poly_at(t, i);
    return lead.coef > 0 ? 1 : -1;
}

static void eliminate(search *s, term *goal, term *atom, term *fact)
{
    term *in_goal = poly_coefficient(goal, atom), *in_fact = poly_coefficient(fact, atom);
    int sign = likely_sign(s, in_fact);
    if (sign != likely_sign(s, in_goal))
        return;
    term *factor = poly_divide(in_goal, in_fact);
    if (!factor) {
        term *scale = term_scale(in_fact, sign);
        if (!term_is_const(scale)) {
            add_lemma(s, term_plus(term_scale(goal, -1), -1), scale);
            add_lemma(s, term_scale(goal, -1), scale);
        }
        goal = term_mul(goal, scale);
        factor = term_scale(in_goal, sign);
    }
    add_lemma(s, fact, factor);
    add_goal(s, term_sub(goal, term_mul(fact, factor)));
}

/* The goal needs the quotient below some limit, which it is if the dividend is below that many
 * divisors. */
static void aim_at_dividend(search *s, term *goal, term *quotient)
{
    term *weight = poly_coefficient(goal, quotient), *divisor = quotient->arg[1];
    if (likely_sign(s, weight) > 0)
        return;
    term *rest = term_sub(goal, term_mul(weight, quotient));
    term *limit = poly_quotient(rest, term_scale(weight, -1));
    limit = term_plus(limit, -poly_constant(limit));
    if (term_is(limit, 0))
        return;
    add_lemma(s, term_sub(quotient, limit), divisor);
    add_fact(s, term_plus(term_sub(limit, quotient), -1));
    add_goal(s, term_sub(term_mul(limit, divisor), quotient->arg[0]));
}

static size_t degree_of(term *t)
{
    size_t degree = 0;
    for (size_t i = 0; i < poly_count(t); i++)
        degree = MAX(degree, monomial_degree(poly_at(t, i).monomial));
    return degree;
}

/* A remainder's equation brings in its quotient, which is newer but no further in. */
static bool is_bound_on(term *fact, term *atom, bool in_product)
{
    term *top = innermost_atom(fact);
    bool is_own_quotient = (atom->op == T_REM || atom->op == T_FLOOR_MOD) &&
                           (top->op == T_DIV || top->op == T_FLOOR_DIV) &&
                           top->arg[0] == atom->arg[0] && !term_is(poly_coefficient(fact, atom), 0);
    term *weight = poly_coefficient(fact, atom);
    bool is_needed_in_product =
        in_product && term_is_const(weight) && weight->value && degree_of(fact) == 1;
    return top == atom || is_own_quotient || is_needed_in_product;
}

/* A product of sizes is no less than that of all but one of them. */
static void compare_with_parts(search *s, term *goal)
{
    for (size_t i = 0; i < poly_count(goal); i++) {
        term *product = poly_at(goal, i).monomial;
        for (size_t j = 0; j < monomial_degree(product); j++) {
            term *size = monomial_factor(product, j);
            if (size->op == T_VAR && size->range.lo == 1)
                add_lemma(s, term_plus(size, -1), poly_divide(product, size));
        }
    }
}

lemmas lemmas_choose(terms formula, bounds *known)
{
    enum { DEGREE_MAX = 6 };
    search s = {known};
    for (size_t i = 0; i < formula.count; i++)
        gather(&s, formula.at[i], true, i == 0);
    VEC_EACH (goal, s.goals)
        compare_with_parts(&s, *goal);
    for (size_t next = 0; next < s.goals.count; next++) {
        term *goal = s.goals.at[next], *atom = innermost_atom(goal);
        if (degree_of(goal) > DEGREE_MAX)
            continue;
        bool in_product = !term_is_const(poly_coefficient(goal, atom));
        expand(&s, atom);
        if (atom->op == T_DIV || atom->op == T_FLOOR_DIV)
            aim_at_dividend(&s, goal, atom);
        for (size_t i = 0; i < s.facts.count; i++)
            if (is_bound_on(s.facts.at[i], atom, in_product))
                eliminate(&s, goal, atom, s.facts.at[i]);
    }
    intmap *maps[] = {&s.fact_set, &s.goal_set, &s.expanded, &s.visited[0], &s.visited[1]};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        intmap_free(maps[i]);
    VEC_FREE(s.facts);
    VEC_FREE(s.goals);
    return s.chosen;
}
