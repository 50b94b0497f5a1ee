/* Linear arithmetic on forms, and the building of conditions. */
#include "prove/algebra/form.h"

#include "base/invariant.h"

enum { MAX_DISJUNCTION_NODES = 400 };

const cond cond_true = {COND_TRUE, 1}, cond_false = {COND_FALSE, 1};

static wide saturating_product(wide a, wide b)
{
    wide product;
    if (__builtin_mul_overflow(a, b, &product) || wide_abs(product) > CONSTANT_LIMIT)
        return (a < 0) == (b < 0) ? CONSTANT_LIMIT : -CONSTANT_LIMIT;
    return product;
}

interval interval_product(interval a, interval b)
{
    wide p = saturating_product(a.lo, b.lo), q = saturating_product(a.lo, b.hi);
    wide r = saturating_product(a.hi, b.lo), s = saturating_product(a.hi, b.hi);
    return (interval){MIN(MIN(p, q), MIN(r, s)), MAX(MAX(p, q), MAX(r, s))};
}

static form *allocate(algebra *a, uint32_t count)
{
    a->work_left -= 4;
    return arena_alloc(a->mem, sizeof(form) + count * sizeof(form_term));
}

static interval range_of_terms(const algebra *a, const form *x)
{
    interval sum = {x->constant, x->constant};
    for (const form_term *t = x->terms; t < x->terms + x->count; t++) {
        interval range = atom_of(a, t->atom)->range;
        sum.lo += t->factor * (t->factor > 0 ? range.lo : range.hi);
        sum.hi += t->factor * (t->factor > 0 ? range.hi : range.lo);
    }
    return sum;
}

/* An empty meet means dead code, where either range will do. */
static interval meet(interval a, interval b)
{
    interval both = {MAX(a.lo, b.lo), MIN(a.hi, b.hi)};
    return both.lo <= both.hi ? both : a;
}

static bool is_bounded(interval range)
{
    return range.lo > -CONSTANT_LIMIT && range.hi < CONSTANT_LIMIT;
}

/* What every operation relies on: each atom comes once and in order, and nothing can overflow. */
static bool is_normal(const algebra *a, const form *x)
{
    for (const form_term *t = x->terms; t < x->terms + x->count; t++) {
        bool is_in_order = t == x->terms || t[-1].atom < t->atom;
        if (!is_in_order || t->atom >= a->atoms.count || !t->factor ||
            wide_abs(t->factor) > FACTOR_LIMIT)
            return false;
    }
    return x->count <= FORM_MAX_TERMS && wide_abs(x->constant) < CONSTANT_LIMIT &&
           is_bounded(x->range);
}

const form *form_constant(algebra *a, wide value)
{
    if (wide_abs(value) >= CONSTANT_LIMIT)
        return NULL;
    form *x = allocate(a, 0);
    x->constant = x->range.lo = x->range.hi = value;
    return x;
}

const form *form_of_atom(algebra *a, atom_id id)
{
    form *x = allocate(a, 1);
    x->count = 1;
    x->terms[0] = (form_term){id, 1};
    x->range = atom_of(a, id)->range;
    return x;
}

const form *form_new_atom(algebra *a, atom model)
{
    if (!interval_within(model.range, (interval){-ATOM_LIMIT, ATOM_LIMIT}))
        return NULL;
    VEC_PUSH(a->mem, a->atoms, model);
    return form_of_atom(a, a->atoms.count - 1);
}

const form *form_combine(algebra *a, const form *x, wide factor, const form *y)
{
    if (!x || !y || (y->count && wide_abs(factor) > FACTOR_LIMIT))
        return NULL;
    ASSERT_INVARIANT(is_normal(a, x) && is_normal(a, y));
    interval added = interval_product(y->range, (interval){factor, factor});
    wide constant = saturating_product(y->constant, factor);
    form *sum = allocate(a, x->count + y->count);
    sum->constant = x->constant + constant;
    for (uint32_t i = 0, j = 0; i < x->count || j < y->count;) {
        bool from_x = j == y->count || (i < x->count && x->terms[i].atom <= y->terms[j].atom);
        atom_id id = from_x ? x->terms[i].atom : y->terms[j].atom;
        wide total = from_x ? x->terms[i++].factor : 0;
        if (j < y->count && y->terms[j].atom == id)
            total += factor * y->terms[j++].factor;
        if (wide_abs(total) > FACTOR_LIMIT)
            return NULL;
        if (total)
            sum->terms[sum->count++] = (form_term){id, (int64_t)total};
    }
    if (sum->count > FORM_MAX_TERMS || !is_bounded(added) ||
        MAX(wide_abs(constant), wide_abs(sum->constant)) >= CONSTANT_LIMIT)
        return NULL;
    sum->range =
        meet(range_of_terms(a, sum), (interval){x->range.lo + added.lo, x->range.hi + added.hi});
    return is_bounded(sum->range) ? sum : NULL;
}

const form *form_add(algebra *a, const form *x, const form *y)
{
    return form_combine(a, x, 1, y);
}

const form *form_subtract(algebra *a, const form *x, const form *y)
{
    return form_combine(a, x, -1, y);
}

const form *form_offset(algebra *a, const form *x, wide addend)
{
    return addend ? form_add(a, x, form_constant(a, addend)) : x;
}

const form *form_scale(algebra *a, const form *x, wide factor)
{
    static const form zero = {0};
    return factor == 1 ? x : form_combine(a, &zero, factor, x);
}

const form *form_narrow(algebra *a, const form *x, interval known)
{
    if (!x || interval_within(x->range, known))
        return x;
    form *narrowed = arena_copy(a->mem, x, sizeof *x + x->count * sizeof(form_term));
    narrowed->range = meet(x->range, known);
    return narrowed;
}

const form *form_widen(algebra *a, const form *x)
{
    return x ? form_offset(a, form_multiples(a, x, 1), x->constant) : NULL;
}

const form *form_multiples(algebra *a, const form *x, wide divisor)
{
    if (!x)
        return NULL;
    form *part = allocate(a, x->count);
    for (const form_term *t = x->terms; t < x->terms + x->count; t++)
        if (divisor <= FACTOR_LIMIT && t->factor % (int64_t)divisor == 0)
            part->terms[part->count++] = (form_term){t->atom, t->factor / (int64_t)divisor};
    part->range = range_of_terms(a, part);
    return is_bounded(part->range) ? part : NULL;
}

int64_t form_factor(const form *x, atom_id id)
{
    for (uint32_t i = 0; i < x->count; i++)
        if (x->terms[i].atom == id)
            return x->terms[i].factor;
    return 0;
}

wide form_term_gcd(const form *x)
{
    wide gcd = 0;
    for (uint32_t i = 0; i < x->count && gcd != 1; i++)
        gcd = wide_gcd(gcd, x->terms[i].factor);
    return gcd;
}

bool form_is_multiple(const form *x, wide divisor)
{
    return x && wide_gcd(wide_gcd(form_term_gcd(x), x->constant), divisor) == wide_abs(divisor);
}

bool form_terms_equal(const form *x, const form *y)
{
    for (uint32_t i = 0; i < x->count && x->count == y->count; i++)
        if (x->terms[i].atom != y->terms[i].atom || x->terms[i].factor != y->terms[i].factor)
            return false;
    return x->count == y->count;
}

/* Intervals alone make nothing of `n - 4 * floor(n / 4)`. So the newest quotient is also replaced
 * by its dividend less a remainder, where that cancels a term. */
interval form_static_range(algebra *a, const form *x)
{
    interval range = range_of_terms(a, x);
    for (uint32_t i = x->count; i--;) {
        const form_term *t = &x->terms[i];
        atom q = *atom_of(a, t->atom);
        if (q.kind != ATOM_QUOTIENT || t->factor % q.divisor)
            continue;
        wide times = t->factor / q.divisor;
        const form *rest = form_combine(a, x, -t->factor, form_of_atom(a, t->atom));
        rest = form_combine(a, rest, times, q.dividend);
        if (!rest || rest->count >= x->count)
            continue;
        interval other = form_static_range(a, rest);
        wide slack = -times * (q.divisor - 1);
        return meet(range, (interval){other.lo + MIN(slack, 0), other.hi + MAX(slack, 0)});
    }
    return range;
}

void atom_inherit(const algebra *a, atom *to, const form *x)
{
    for (uint32_t i = 0; x && i < x->count; i++) {
        const atom *from = atom_of(a, x->terms[i].atom);
        to->born = MAX(to->born, from->born);
        to->is_data |= from->is_data;
        to->is_cut_short |= from->is_cut_short;
    }
}

bool form_is_data(const algebra *a, const form *x)
{
    atom parts = {0};
    atom_inherit(a, &parts, x);
    return parts.is_data;
}

uint32_t form_birth(const algebra *a, const form *x)
{
    atom parts = {0};
    atom_inherit(a, &parts, x);
    return parts.born;
}

static const cond *new_cond(algebra *a, cond model)
{
    return arena_copy(a->mem, &model, sizeof model);
}

/* Only atoms decide that a condition is trivial: an atom's facts must not lean on a narrowed range.
 */
const cond *cond_nonnegative(algebra *a, const form *x)
{
    if (!x)
        return &cond_true;
    ASSERT_INVARIANT(is_normal(a, x));
    interval range = range_of_terms(a, x);
    if (range.lo >= 0 || range.hi < 0)
        return range.lo >= 0 ? &cond_true : &cond_false;
    return new_cond(a, (cond){COND_NONNEGATIVE, 1, x});
}

const cond *cond_nonzero(algebra *a, const form *x)
{
    if (!x)
        return &cond_true;
    interval range = range_of_terms(a, x);
    if (range.lo > 0 || range.hi < 0 || range.lo == range.hi)
        return range.lo || range.hi ? &cond_true : &cond_false;
    return new_cond(a, (cond){COND_NONZERO, 1, x});
}

const cond *cond_at_most(algebra *a, const form *x, const form *y)
{
    return cond_nonnegative(a, form_subtract(a, y, x));
}

const cond *cond_below(algebra *a, const form *x, const form *y)
{
    return cond_at_most(a, form_offset(a, x, 1), y);
}

const cond *cond_equal(algebra *a, const form *x, const form *y)
{
    const cond *at_most = cond_at_most(a, x, y);
    return cond_and(a, at_most, cond_at_most(a, y, x));
}

const cond *cond_and(algebra *a, const cond *p, const cond *q)
{
    if (p->kind == COND_TRUE || q->kind == COND_FALSE)
        return q;
    if (q->kind == COND_TRUE || p->kind == COND_FALSE ||
        p->size + q->size > 2 * MAX_DISJUNCTION_NODES)
        return p;
    return new_cond(a, (cond){COND_AND, p->size + q->size + 1, NULL, p, q});
}

const cond *cond_or(algebra *a, const cond *p, const cond *q)
{
    if (p->kind == COND_FALSE || q->kind == COND_TRUE)
        return q;
    if (q->kind == COND_FALSE || p->kind == COND_TRUE)
        return p;
    if (p->size + q->size > MAX_DISJUNCTION_NODES)
        return &cond_true;
    return new_cond(a, (cond){COND_OR, p->size + q->size + 1, NULL, p, q});
}
