/* Sums and products of terms, in one canonical polynomial form. */
#include "check/terms/term.h"

#include <string.h>

enum { ADDENDS_MAX = 200, DEGREE_MAX = 10, COEFFICIENT_BITS_MAX = 110 };

typedef struct {
    VEC(addend) addends;
    wide constant;
    bool too_large;
} builder;

size_t poly_count(const term *t)
{
    return t->op == T_SUM ? t->count : t->op != T_CONST;
}

addend poly_at(term *t, size_t i)
{
    return t->op == T_SUM ? (addend){t->arg[i], t->coef[i]} : (addend){t, 1};
}

wide poly_constant(const term *t)
{
    return t->op == T_SUM || t->op == T_CONST ? t->value : 0;
}

wide poly_content(term *t)
{
    wide content = 0;
    for (size_t i = 0; i < poly_count(t); i++)
        content = wide_gcd(content, poly_at(t, i).coef);
    return content ? content : 1;
}

size_t monomial_degree(const term *monomial)
{
    return monomial->op == T_PRODUCT ? monomial->count : monomial->op != T_CONST;
}

term *monomial_factor(term *monomial, size_t i)
{
    return monomial->op == T_PRODUCT ? monomial->arg[i] : monomial;
}

static term *monomial_of(term **factors, size_t count)
{
    if (count <= 1)
        return count ? factors[0] : term_const(1);
    return term_intern(&(term){.op = T_PRODUCT, .arg = factors, .count = count});
}

term *monomial_without(term *monomial, const term *atom)
{
    term *rest[DEGREE_MAX];
    size_t count = 0, degree = monomial_degree(monomial);
    for (size_t i = 0; i < degree; i++)
        if (monomial_factor(monomial, i) != atom || count < i)
            rest[count++] = monomial_factor(monomial, i);
    return count < degree ? monomial_of(rest, count) : NULL;
}

/* NULL if the degree is too high. */
static term *monomial_mul(term *a, term *b)
{
    size_t i = 0, j = 0, in_a = monomial_degree(a), in_b = monomial_degree(b);
    if (in_a + in_b > DEGREE_MAX)
        return NULL;
    term *factors[DEGREE_MAX];
    while (i < in_a || j < in_b) {
        bool from_a =
            j == in_b || (i < in_a && monomial_factor(a, i)->id < monomial_factor(b, j)->id);
        term *next = from_a ? monomial_factor(a, i++) : monomial_factor(b, j++);
        factors[i + j - 1] = next;
    }
    return monomial_of(factors, in_a + in_b);
}

static void builder_put(builder *b, term *monomial, wide coef)
{
    if (!monomial || wide_abs(coef) > POW2(COEFFICIENT_BITS_MAX))
        b->too_large = true;
    else if (term_is_const(monomial))
        b->constant += coef;
    else if (coef)
        VEC_PUSH(NULL, b->addends, (addend){monomial, coef});
}

static void builder_add(builder *b, term *t, wide factor)
{
    builder_put(b, term_const(1), wide_mul(poly_constant(t), factor));
    for (size_t i = 0; i < poly_count(t); i++)
        builder_put(b, poly_at(t, i).monomial, wide_mul(poly_at(t, i).coef, factor));
}

static int addend_order(const void *a, const void *b)
{
    uint32_t left = ((const addend *)a)->monomial->id, right = ((const addend *)b)->monomial->id;
    return (left > right) - (left < right);
}

static term *builder_finish(builder *b)
{
    term *arg[ADDENDS_MAX];
    wide coef[ADDENDS_MAX];
    size_t count = 0;
    if (b->addends.count > 1)
        qsort(b->addends.at, b->addends.count, sizeof(addend), addend_order);
    VEC_EACH (next, b->addends) {
        if (count && arg[count - 1] == next->monomial) {
            coef[count - 1] += next->coef;
            count -= !coef[count - 1];
        } else if (count < ADDENDS_MAX) {
            arg[count] = next->monomial;
            coef[count++] = next->coef;
        } else {
            b->too_large = true;
        }
    }
    VEC_FREE(b->addends);
    if (b->too_large) {
        term *unknown = term_opaque(RANGE_ALL, "arithmetic that is too large to follow", NULL);
        unknown->flags |= HAS_FREE | HAS_THREAD;
        return unknown;
    }
    if (!count)
        return term_const(b->constant);
    if (count == 1 && coef[0] == 1 && !b->constant)
        return arg[0];
    return term_intern(
        &(term){.op = T_SUM, .value = b->constant, .arg = arg, .coef = coef, .count = count});
}

static term *combine(term *a, term *b, wide factor)
{
    if (term_is(b, 0))
        return a;
    builder sum = {0};
    builder_add(&sum, a, 1);
    builder_add(&sum, b, factor);
    return builder_finish(&sum);
}

term *term_add(term *a, term *b)
{
    return combine(a, b, 1);
}

term *term_sub(term *a, term *b)
{
    return combine(a, b, -1);
}

term *term_scale(term *a, wide factor)
{
    return factor == 1 ? a : combine(term_const(0), a, factor);
}

term *term_plus(term *a, wide constant)
{
    return combine(a, term_const(constant), 1);
}

term *term_mul(term *a, term *b)
{
    builder sum = {0};
    builder_add(&sum, b, poly_constant(a));
    for (size_t i = 0; i < poly_count(a) && !sum.too_large; i++) {
        addend left = poly_at(a, i);
        builder_put(&sum, left.monomial, wide_mul(left.coef, poly_constant(b)));
        for (size_t j = 0; j < poly_count(b); j++) {
            addend right = poly_at(b, j);
            builder_put(&sum, monomial_mul(left.monomial, right.monomial),
                        wide_mul(left.coef, right.coef));
        }
    }
    return builder_finish(&sum);
}

term *poly_coefficient(term *t, const term *atom)
{
    builder sum = {0};
    for (size_t i = 0; i < poly_count(t); i++) {
        term *rest = monomial_without(poly_at(t, i).monomial, atom);
        if (rest)
            builder_put(&sum, rest, poly_at(t, i).coef);
    }
    return builder_finish(&sum);
}

term *poly_common(term *a, term *b)
{
    builder sum = {0};
    for (size_t i = 0; i < poly_count(a); i++)
        for (size_t j = 0; j < poly_count(b); j++) {
            addend left = poly_at(a, i), right = poly_at(b, j);
            if (left.monomial == right.monomial && left.coef == right.coef)
                builder_put(&sum, left.monomial, left.coef);
        }
    return builder_finish(&sum);
}

static term *divide_by_constant(term *t, wide divisor)
{
    if (!divisor || poly_constant(t) % divisor)
        return NULL;
    for (size_t i = 0; i < poly_count(t); i++)
        if (poly_at(t, i).coef % divisor)
            return NULL;
    builder sum = {.constant = poly_constant(t) / divisor};
    for (size_t i = 0; i < poly_count(t); i++)
        builder_put(&sum, poly_at(t, i).monomial, poly_at(t, i).coef / divisor);
    return builder_finish(&sum);
}

/* The first addend of `t` that `lead` divides, divided by it; or NULL. */
static term *quotient_addend(term *t, addend lead)
{
    for (size_t i = 0; i < poly_count(t); i++) {
        term *rest = poly_at(t, i).monomial;
        for (size_t j = 0; rest && j < monomial_degree(lead.monomial); j++)
            rest = monomial_without(rest, monomial_factor(lead.monomial, j));
        if (rest && poly_at(t, i).coef % lead.coef == 0)
            return term_scale(rest, poly_at(t, i).coef / lead.coef);
    }
    return NULL;
}

term *poly_quotient(term *t, term *divisor)
{
    addend lead = term_is_const(divisor) ? (addend){divisor, divisor->value} : poly_at(divisor, 0);
    for (size_t i = 1; i < poly_count(divisor); i++)
        if (monomial_degree(poly_at(divisor, i).monomial) >= monomial_degree(lead.monomial))
            lead = poly_at(divisor, i);
    term *quotient = term_const(0);
    for (int step = 0; step < 32 && !term_is(t, 0); step++) {
        term *part = quotient_addend(t, lead);
        if (!part)
            break;
        quotient = term_add(quotient, part);
        t = term_sub(t, term_mul(part, divisor));
    }
    return quotient;
}

term *poly_divide(term *t, term *divisor)
{
    if (term_is_const(divisor))
        return divide_by_constant(t, divisor->value);
    term *quotient = poly_quotient(t, divisor);
    return term_mul(quotient, divisor) == t ? quotient : NULL;
}
