/* Interval propagation through linear facts. */
#include "check/solve/bounds.h"

enum { ROUNDS = 4 };

/* Writes `t` as sign * key + constant, where the key's first coefficient is positive. */
static term *sum_key(term *t, wide *sign)
{
    *sign = poly_at(t, 0).coef < 0 ? -poly_content(t) : poly_content(t);
    return poly_divide(term_plus(t, -poly_constant(t)), term_const(*sign));
}

static range part_range(void *context, term *t)
{
    return bounds_of(context, t);
}

static range condition_range(bounds *b, term *t)
{
    if (intmap_get(&b->truths, t->id))
        return (range){1, 1};
    if (intmap_get(&b->truths, term_not(t)->id))
        return (range){0, 0};
    range a = bounds_of(b, t->arg[0]);
    if (t->op == T_GE)
        return (range){a.lo >= 0, a.hi >= 0};
    if (t->op == T_EQ)
        return (range){a.lo == 0 && a.hi == 0, a.lo <= 0 && a.hi >= 0};
    if (t->op == T_NOT)
        return (range){!a.hi, !a.lo};
    return range_mul(a, bounds_of(b, t->arg[1]));
}

static range value_range(bounds *b, term *t)
{
    range r = range_meet(t->range, term_range_from(t, part_range, b));
    if (t->op == T_ITE) {
        range taken = bounds_of(b, t->arg[0]);
        if (taken.lo == taken.hi)
            r = range_meet(r, bounds_of(b, t->arg[taken.lo ? 1 : 2]));
    }
    wide sign = 1;
    term *key = t->op == T_SUM && t->count > 1 ? sum_key(t, &sign) : t;
    const range *stated = key ? intmap_get(&b->stated, key->id) : NULL;
    wide shift = key == t ? 0 : poly_constant(t);
    return stated ? range_meet(r, range_add(range_scale(*stated, sign), (range){shift, shift})) : r;
}

range bounds_of(bounds *b, term *t)
{
    if (term_is_const(t))
        return t->range;
    const range *known = intmap_get(&b->derived, t->id);
    if (known)
        return *known;
    range r = t->op >= T_GE ? condition_range(b, t) : value_range(b, t);
    intmap_put(&b->derived, t->id, arena_copy(b->mem, &r, sizeof r));
    return r;
}

static void narrow_sum(bounds *b, term *t, range allowed);

/* Records that factor * t lies in `allowed`. */
static bool narrow(bounds *b, term *t, wide factor, range allowed)
{
    if (factor < 0)
        allowed = range_scale(allowed, -1);
    factor = wide_abs(factor);
    range r = range_floor_div(range_add(allowed, (range){factor - 1, 0}), factor);
    range now = bounds_of(b, t);
    if (range_within(now, r))
        return false;
    r = range_meet(r, now);
    b->contradictory |= r.lo > r.hi;
    if (b->contradictory)
        return false;
    if (t->op != T_SUM && !intmap_get(&b->stated, t->id))
        VEC_PUSH(b->mem, b->narrowed, t);
    range *kept = arena_copy(b->mem, &r, sizeof r);
    intmap_put(&b->stated, t->id, kept);
    intmap_put(&b->derived, t->id, kept);
    if (t->op == T_FLOOR_DIV ||
        (t->op == T_DIV && r.lo > 0 && term_is_const(t->arg[1]) && t->arg[1]->value > 0)) {
        wide divisor = t->arg[1]->value;
        narrow_sum(b, t->arg[0], range_add(range_scale(r, divisor), (range){0, divisor - 1}));
    }
    return true;
}

static void narrow_sum(bounds *b, term *t, range allowed)
{
    enum { ADDENDS_MAX = 12 };
    size_t count = poly_count(t);
    allowed = range_add(allowed, (range){-poly_constant(t), -poly_constant(t)});
    wide sign;
    term *key = count > 1 ? sum_key(t, &sign) : NULL;
    if (key)
        narrow(b, key, sign, allowed);
    for (size_t i = 0; i < count && count <= ADDENDS_MAX; i++) {
        range left = allowed;
        for (size_t j = 0; j < count; j++)
            if (j != i)
                left = range_add(
                    left, range_scale(bounds_of(b, poly_at(t, j).monomial), -poly_at(t, j).coef));
        narrow(b, poly_at(t, i).monomial, poly_at(t, i).coef, left);
    }
}

static void learn(bounds *b, term *fact)
{
    if (fact->op == T_GE || fact->op == T_EQ) {
        narrow_sum(b, fact->arg[0], (range){0, fact->op == T_GE ? WIDE_INFINITY : 0});
    } else if (fact->op == T_NOT && fact->arg[0]->op == T_EQ) {
        term *nonzero = fact->arg[0]->arg[0];
        range r = bounds_of(b, nonzero);
        narrow_sum(b, nonzero, (range){r.lo + !r.lo, r.hi - !r.hi});
    }
    b->contradictory |= term_is(fact, 0);
}

void bounds_derive(bounds *b, terms facts)
{
    bounds_free(b);
    b->mem = arena_create();
    VEC_EACH (fact, facts)
        intmap_put(&b->truths, (*fact)->id, *fact);
    for (int round = 0; round < ROUNDS && !b->contradictory; round++) {
        VEC_EACH (fact, facts)
            learn(b, *fact);
        intmap_free(&b->derived);
    }
}

void bounds_free(bounds *b)
{
    if (b->mem)
        arena_destroy(b->mem);
    intmap_free(&b->stated);
    intmap_free(&b->derived);
    intmap_free(&b->truths);
    *b = (bounds){0};
}
