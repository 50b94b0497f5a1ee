/* Each operation first looks for a linear answer, and makes an atom only if there is none. */
#include "prove/algebra/threads.h"

/* Names the result of an operation, so that equal operations give the same atom. */
typedef struct {
    int64_t words[2 * FORM_MAX_TERMS + 4];
    size_t count;
} key;

enum { KEY_QUOTIENT, KEY_PRODUCT, KEY_MINIMUM, KEY_SUM };

static void key_of_form(key *k, int operation, const form *x, int64_t number)
{
    int64_t head[] = {operation, number, (int64_t)x->constant, (int64_t)(x->constant >> 64)};
    memcpy(k->words, head, sizeof head);
    k->count = COUNT_OF(head);
    for (uint32_t i = 0; i < x->count; i++) {
        k->words[k->count++] = x->terms[i].atom;
        k->words[k->count++] = x->terms[i].factor;
    }
}

static const form *recall(const algebra *a, const key *k)
{
    return strmap_get(&a->results, (str){(const char *)k->words, k->count * sizeof *k->words});
}

static const form *remember(algebra *a, const key *k, const form *x)
{
    size_t size_bytes = k->count * sizeof *k->words;
    if (x)
        strmap_put(a->mem, &a->results, (str){arena_copy(a->mem, k->words, size_bytes), size_bytes},
                   (void *)x);
    return x;
}

static interval divide_range(interval range, wide divisor)
{
    return (interval){wide_floor_div(range.lo, divisor), wide_floor_div(range.hi, divisor)};
}

/* The constant of x is below the divisor. */
static const form *quotient_atom(algebra *a, const form *x, wide divisor)
{
    interval range = divide_range(form_static_range(a, x), divisor);
    if (range.lo == range.hi || divisor > FACTOR_LIMIT)
        return range.lo == range.hi ? form_constant(a, range.lo) : NULL;
    key k;
    key_of_form(&k, KEY_QUOTIENT, x, (int64_t)divisor);
    const form *q = recall(a, &k);
    if (q)
        return q;
    x = form_widen(a, x);
    atom model = {ATOM_QUOTIENT, range, .dividend = x, .divisor = (int64_t)divisor};
    atom_inherit(a, &model, x);
    if (!x || !(q = remember(a, &k, form_new_atom(a, model))))
        return NULL;
    const form *rest = form_combine(a, x, -divisor, q);
    const cond *lower = cond_nonnegative(a, rest);
    const cond *upper = cond_below(a, rest, form_constant(a, divisor));
    atom_of(a, q->terms[0].atom)->facts = cond_and(a, lower, upper);
    return q;
}

/* x / divisor, where the divisor divides every factor. */
static const form *divide_terms(algebra *a, const form *x, wide divisor)
{
    const form *q =
        form_offset(a, form_multiples(a, x, divisor), wide_floor_div(x->constant, divisor));
    return form_narrow(a, q, divide_range(x->range, divisor));
}

/* It equals floor(n / d) while the error of m, times n, stays below the divisor (Granlund and
 * Montgomery). */
const form *form_undo_reciprocal(algebra *a, const form *n, wide m, wide divisor)
{
    if (!n || m < POW2(12) || m >= divisor || n->range.lo < 0 || divisor % m == 0)
        return NULL;
    wide d = divisor / m + 1;
    return m * d - divisor < divisor / (n->range.hi + 1) ? form_quotient(a, n, d) : NULL;
}

static const form *undo_reciprocal(algebra *a, const form *x, wide divisor)
{
    wide m = wide_gcd(form_term_gcd(x), x->constant);
    return m < POW2(12) || m >= divisor
               ? NULL
               : form_undo_reciprocal(a, divide_terms(a, x, m), m, divisor);
}

/* floor((floor(n / c) + t) / d) = floor((n + c t) / (c d)). Returns NULL if x has no such shape. */
static const form *merge_quotients(algebra *a, const form *x, wide divisor)
{
    const form_term *t = &x->terms[x->count - 1];
    atom inner = *atom_of(a, t->atom);
    if (inner.kind != ATOM_QUOTIENT || t->factor != 1 || divisor > FACTOR_LIMIT / inner.divisor ||
        (x->count > 1 && inner.divisor < POW2(16)))
        return NULL;
    const form *rest = form_subtract(a, x, form_of_atom(a, t->atom));
    const form *dividend = form_combine(a, inner.dividend, inner.divisor, rest);
    interval scaled = interval_product(x->range, (interval){inner.divisor, inner.divisor});
    if (wide_abs(scaled.lo) < CONSTANT_LIMIT && wide_abs(scaled.hi) < CONSTANT_LIMIT)
        dividend = form_narrow(a, dividend, (interval){scaled.lo, scaled.hi + inner.divisor - 1});
    return form_quotient(a, dividend, divisor * inner.divisor);
}

static const form *split_quotient(algebra *a, const form *x, wide divisor)
{
    const form *whole =
        form_offset(a, form_multiples(a, x, divisor), wide_floor_div(x->constant, divisor));
    const form *rest = form_combine(a, x, -divisor, whole);
    if (!rest || !rest->count)
        return rest ? whole : NULL;
    wide common = wide_gcd(form_term_gcd(rest), divisor);
    /* Rounding the constant would hide a reciprocal from the shift that is to follow. */
    wide factor = form_term_gcd(rest);
    if (factor / (factor & -factor) >= POW2(12))
        common = wide_gcd(common, rest->constant);
    if (common > 1)
        return form_add(a, whole,
                        form_quotient(a, divide_terms(a, rest, common), divisor / common));
    return form_add(a, whole, quotient_atom(a, rest, divisor));
}

const form *form_quotient(algebra *a, const form *x, wide divisor)
{
    if (!x || divisor == 1)
        return x;
    interval range = divide_range(x->range, divisor);
    if (range.lo == range.hi)
        return form_constant(a, range.lo);
    const form *q = undo_reciprocal(a, x, divisor);
    if (!q)
        q = merge_quotients(a, x, divisor);
    if (!q)
        q = split_quotient(a, x, divisor);
    return form_narrow(a, q, range);
}

const form *form_remainder(algebra *a, const form *x, wide divisor)
{
    const form *rest = form_combine(a, x, -divisor, form_quotient(a, x, divisor));
    return form_narrow(a, rest, (interval){0, divisor - 1});
}

const form *form_divide(algebra *a, const form *x, const form *y)
{
    if (!x || !y || x->range.lo < 0 || y->range.lo <= 0)
        return NULL;
    if (!y->count)
        return form_quotient(a, x, y->constant);
    atom model = {.range = {x->range.lo / y->range.hi, x->range.hi / y->range.lo}};
    atom_inherit(a, &model, x);
    atom_inherit(a, &model, y);
    const form *q = form_new_atom(a, model);
    if (!q)
        return NULL;
    const form *rest = form_subtract(a, x, form_product(a, q, y));
    const cond *lower = cond_nonnegative(a, rest), *upper = cond_below(a, rest, y);
    atom_of(a, q->terms[0].atom)->facts = cond_and(a, lower, upper);
    return q;
}

static const form *product_atom(algebra *a, atom_id x, atom_id y)
{
    key k = {{KEY_PRODUCT, MIN(x, y), MAX(x, y)}, 3};
    const form *known = recall(a, &k);
    if (known)
        return known;
    const atom *p = atom_of(a, x), *q = atom_of(a, y);
    atom model = {ATOM_PRODUCT,
                  interval_product(p->range, q->range),
                  .born = MAX(p->born, q->born),
                  .is_data = p->is_data || q->is_data,
                  .is_cut_short = p->is_cut_short || q->is_cut_short,
                  .factors = {x, y}};
    return remember(a, &k, form_new_atom(a, model));
}

/* x, with one atom in place of its terms. */
static const form *name_sum(algebra *a, const form *x)
{
    const form *terms = form_multiples(a, x, 1);
    if (!terms)
        return NULL;
    key k;
    key_of_form(&k, KEY_SUM, terms, 0);
    const form *sum = recall(a, &k);
    if (!sum) {
        atom model = {.range = terms->range};
        atom_inherit(a, &model, terms);
        sum = remember(a, &k, form_new_atom(a, model));
        const cond *same = cond_equal(a, sum, terms);
        if (sum)
            atom_of(a, sum->terms[0].atom)->facts = same;
    }
    return form_narrow(a, form_offset(a, sum, x->constant), x->range);
}

const form *form_product(algebra *a, const form *x, const form *y)
{
    /* A bound on a sum bounds its square well, and the products of its terms poorly. */
    if (x && y && x->count > 1 && form_terms_equal(x, y)) {
        x = name_sum(a, x);
        y = name_sum(a, y);
    }
    if (!x || !y || x->count * y->count > FORM_MAX_TERMS / 2)
        return NULL;
    if (!x->count || !y->count)
        return x->count ? form_scale(a, x, y->constant) : form_scale(a, y, x->constant);
    const form *sum = form_scale(a, x, y->constant);
    sum = form_combine(a, sum, x->constant, form_multiples(a, y, 1));
    for (const form_term *s = x->terms; s < x->terms + x->count; s++)
        for (const form_term *t = y->terms; t < y->terms + y->count; t++)
            sum = form_combine(a, sum, (wide)s->factor * t->factor,
                               product_atom(a, s->atom, t->atom));
    interval range = interval_product(x->range, y->range);
    return MAX(wide_abs(range.lo), wide_abs(range.hi)) < CONSTANT_LIMIT ? form_narrow(a, sum, range)
                                                                        : sum;
}

/* The terms that all the cases share, and the constant of the first. */
static const form *shared_part(algebra *a, const form_case *cases, size_t count)
{
    const form *first = cases[0].value, *part = form_constant(a, first->constant);
    for (const form_term *t = first->terms; t < first->terms + first->count; t++) {
        size_t i = 1;
        while (i < count && form_factor(cases[i].value, t->atom) == t->factor)
            i++;
        if (i == count)
            part = form_combine(a, part, t->factor, form_of_atom(a, t->atom));
    }
    return part;
}

/* The result is shared + unit * atom, which keeps a pointer's base and alignment in sight. */
static const form *choice_atom(algebra *a, const form_case *cases, size_t count, atom model)
{
    const form *shared = shared_part(a, cases, count);
    interval range = cases[0].value->range, rest_range = {CONSTANT_LIMIT, -CONSTANT_LIMIT};
    wide unit = 0;
    for (size_t i = 0; i < count; i++) {
        const form *rest = form_subtract(a, cases[i].value, shared);
        if (!rest)
            return NULL;
        unit = wide_gcd(wide_gcd(unit, form_term_gcd(rest)), rest->constant);
        range = interval_hull(range, cases[i].value->range);
        rest_range = interval_hull(rest_range, rest->range);
        atom_inherit(a, &model, rest);
    }
    if (!unit)
        return form_narrow(a, shared, range);
    unit = unit > FACTOR_LIMIT ? 1 : unit;
    model.range = divide_range(rest_range, unit);
    const form *chosen = form_new_atom(a, model), *result = form_combine(a, shared, unit, chosen);
    if (!result)
        return NULL;
    const cond *any = &cond_false;
    for (size_t i = count; i--;)
        any = cond_or(a, cond_and(a, cond_equal(a, result, cases[i].value), cases[i].when), any);
    atom_of(a, chosen->terms[0].atom)->facts = any;
    thread_table table = threads_choose(a, cases, count, shared);
    if (table)
        threads_define(a, chosen->terms[0].atom, table, unit);
    return form_narrow(a, result, range);
}

const form *form_choice(algebra *a, const form_case *cases, size_t count, uint32_t born)
{
    form_case *possible = ARENA_ARRAY(a->mem, form_case, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (cases[i].when->kind == COND_FALSE)
            continue;
        if (!cases[i].value)
            return NULL;
        possible[kept++] = cases[i];
    }
    return kept > 1 ? choice_atom(a, possible, kept, (atom){.born = born})
           : kept   ? possible[0].value
                    : NULL;
}

static const form *minimum_atom(algebra *a, const form *x, const form *y)
{
    form_case cases[] = {{&cond_true, x}, {&cond_true, y}};
    size_t atoms_before = a->atoms.count;
    const form *least = x && y ? choice_atom(a, cases, 2, (atom){0}) : NULL;
    if (!least || a->atoms.count == atoms_before)
        return least;
    const cond *below_x = cond_at_most(a, least, x), *below_y = cond_at_most(a, least, y);
    atom *chosen = atom_of(a, atoms_before);
    chosen->facts = cond_and(a, cond_and(a, below_x, below_y), chosen->facts);
    return least;
}

/* min(x, y) - y depends on x - y alone, so min(x, y) and max(~x, ~y) share an atom. */
const form *form_minimum(algebra *a, const form *x, const form *y)
{
    const form *difference = form_subtract(a, x, y);
    if (!difference || difference->range.hi <= 0 || difference->range.lo >= 0)
        return !difference ? NULL : difference->range.hi <= 0 ? x : y;
    if (difference->terms[0].factor < 0)
        return form_minimum(a, y, x);
    key k;
    key_of_form(&k, KEY_MINIMUM, difference, 0);
    const form *excess = recall(a, &k);
    if (!excess) {
        const form *least = minimum_atom(a, form_widen(a, x), form_widen(a, y));
        excess = remember(a, &k, form_widen(a, form_subtract(a, least, y)));
    }
    return form_narrow(a, form_add(a, y, excess),
                       (interval){MIN(x->range.lo, y->range.lo), MIN(x->range.hi, y->range.hi)});
}

const form *form_maximum(algebra *a, const form *x, const form *y)
{
    const form *minus_x = form_scale(a, x, -1), *minus_y = form_scale(a, y, -1);
    return form_scale(a, form_minimum(a, minus_x, minus_y), -1);
}
