/* Machine operations as integer terms: wrapping, division, masks, shifts and bytes. */
#include "check/terms/term.h"

#include <assert.h>

typedef term *(*table_op)(term *other, wide entry, unsigned bits);

/* Applies an operation to each constant that a table may be. */
static term *over_table(term *table, table_op apply, term *other, unsigned bits)
{
    if (term_is_const(table))
        return apply(other, table->value, bits);
    addend choice = poly_at(table, 0);
    term *side[2];
    for (int i = 0; i < 2; i++) {
        term *entry = term_scale(choice.monomial->arg[i + 1], choice.coef);
        side[i] = over_table(term_plus(entry, poly_constant(table)), apply, other, bits);
    }
    return term_ite(choice.monomial->arg[0], side[0], side[1]);
}

term *term_unwrap(term *a, unsigned bits)
{
    if (bits > 64)
        return a;
    if (term_is_const(a))
        return term_const(wide_wrap(a->value, bits, bits > 1));
    term *simpler = a;
    for (size_t i = 0; i < poly_count(a); i++) {
        addend part = poly_at(a, i);
        term *inner = part.monomial;
        if ((inner->op == T_WRAP && wide_abs(inner->value) >= bits) ||
            (inner->op == T_CONCAT && inner->value * 8 >= bits))
            inner = inner->arg[0];
        wide coef = wide_wrap(part.coef, bits, bits > 1);
        if (inner != part.monomial || coef != part.coef) {
            simpler = term_sub(simpler, term_scale(part.monomial, part.coef));
            simpler = term_add(simpler, term_scale(inner, coef));
        }
    }
    wide constant = poly_constant(simpler);
    return term_plus(simpler, wide_wrap(constant, bits, bits > 1) - constant);
}

static term *wrap_entry(term *is_signed, wide entry, unsigned bits)
{
    return term_const(wide_wrap(entry, bits, is_signed->value));
}

term *term_wrap(term *a, unsigned bits, bool is_signed)
{
    if (bits == 1)
        return term_scale(term_floor_mod(a, 2), is_signed ? -1 : 1);
    range type = range_of_type(bits, is_signed);
    if (range_within(a->range, type) || (bits == 64 && a->flags & HAS_POINTER))
        return a;
    if (term_is_const(a) || term_is_table(a))
        return over_table(a, wrap_entry, term_bool(is_signed), bits);
    term *simpler = term_unwrap(a, bits);
    if (simpler != a)
        return term_wrap(simpler, bits, is_signed);
    return term_node(T_WRAP, is_signed ? -(wide)bits : bits, a, NULL, NULL);
}

static term *floor_div_entry(term *divisor, wide entry, unsigned bits)
{
    (void)bits;
    return term_const(wide_floor_div(entry, divisor->value));
}

static term *floor_mod_entry(term *divisor, wide entry, unsigned bits)
{
    return term_const(entry - floor_div_entry(divisor, entry, bits)->value * divisor->value);
}

/* The addends of `a` that are multiples of the divisor, without the constant. */
static term *multiples_in(term *a, wide divisor)
{
    term *sum = term_const(0);
    for (size_t i = 0; i < poly_count(a); i++) {
        addend part = poly_at(a, i);
        if (part.coef % divisor == 0)
            sum = term_add(sum, term_scale(part.monomial, part.coef));
    }
    return sum;
}

term *term_floor_div(term *a, wide divisor)
{
    term *by = term_const(divisor);
    term *multiples = multiples_in(a, divisor), *rest = term_sub(a, multiples);
    term *whole = poly_divide(multiples, by);
    if (term_is_const(rest) || term_is_table(rest))
        return term_add(whole, over_table(rest, floor_div_entry, by, 0));
    if (rest->op == T_FLOOR_DIV && rest->arg[1]->value < POW2(32))
        return term_add(whole, term_floor_div(rest->arg[0], rest->arg[1]->value * divisor));
    return term_add(whole, term_node(T_FLOOR_DIV, 0, rest, by, NULL));
}

term *term_floor_mod(term *a, wide divisor)
{
    term *by = term_const(divisor);
    if (a->op == T_WRAP && POW2(wide_abs(a->value)) % divisor == 0)
        a = a->arg[0];
    if (a->op == T_CONCAT && a->value <= 8 && POW2(8 * a->value) % divisor == 0)
        a = a->arg[0];
    term *rest = term_sub(a, multiples_in(a, divisor));
    if (term_is_const(rest) || term_is_table(rest))
        return over_table(rest, floor_mod_entry, by, 0);
    range quotient = range_floor_div(rest->range, divisor);
    if (quotient.lo == quotient.hi && !(rest->flags & HAS_POINTER))
        return term_plus(rest, -quotient.lo * divisor);
    return term_node(T_FLOOR_MOD, 0, rest, by, NULL);
}

static term *divide_by_entry(term *a, wide entry, unsigned bits)
{
    (void)bits;
    return term_div(a, term_const(entry));
}

static term *remainder_by_entry(term *a, wide entry, unsigned bits)
{
    (void)bits;
    return term_rem(a, term_const(entry));
}

term *term_div(term *a, term *b)
{
    if (term_is(b, 0))
        return term_opaque(range_of_type(64, true), "a division by zero", a);
    if (term_is_table(b))
        return over_table(b, divide_by_entry, a, 0);
    if (term_is_const(a) && term_is_const(b))
        return term_const(a->value / b->value);
    if (term_is_const(b) && b->value > 0 && a->range.lo >= 0)
        return term_floor_div(a, b->value);
    term *exact = term_is_const(b) || b->range.lo > 0 ? poly_divide(a, b) : NULL;
    return exact ? exact : term_node(T_DIV, 0, a, b, NULL);
}

term *term_rem(term *a, term *b)
{
    if (term_is(b, 0))
        return term_div(a, b);
    if (term_is_table(b))
        return over_table(b, remainder_by_entry, a, 0);
    if (term_is_const(a) && term_is_const(b))
        return term_const(a->value % b->value);
    if (term_is_const(b) && b->value > 0 && a->range.lo >= 0)
        return term_floor_mod(a, b->value);
    return poly_divide(a, b) ? term_const(0) : term_node(T_REM, 0, a, b, NULL);
}

/* Each run of ones in the mask keeps the difference of two remainders. */
static term *and_with_entry(term *a, wide mask, unsigned bits)
{
    if (term_is_const(a))
        return term_const(wide_wrap(a->value & mask, bits, bits > 1));
    term *sum = term_const(0);
    for (unsigned from = 0, to; from < bits; from = to + 1) {
        for (to = from; to < bits && mask >> to & 1;)
            to++;
        if (to == from)
            continue;
        term *below_top = to == bits && bits > 1 ? a : term_floor_mod(a, POW2(to));
        sum = term_add(sum, term_sub(below_top, term_floor_mod(a, POW2(from))));
    }
    return sum;
}

term *term_bit_and(term *a, term *b, unsigned bits)
{
    if (term_is_const(b) || (term_is_table(b) && !term_is_const(a)))
        return over_table(b, and_with_entry, a, bits);
    if (term_is_const(a) || term_is_table(a))
        return over_table(a, and_with_entry, b, bits);
    a = term_wrap(a, bits, false);
    b = term_wrap(b, bits, false);
    return a == b ? a : term_node(T_BIT_AND, 0, a, b, NULL);
}

/* 2 to the power of a shift amount, as a table. Larger amounts are undefined in C. */
static term *power_table(term *amount, unsigned bits)
{
    amount = term_wrap(amount, bits, true);
    int first = (int)MIN(MAX(amount->range.lo, 0), bits - 1);
    int last = (int)MAX(MIN(amount->range.hi, bits - 1), first);
    assert(first >= 0 && last >= first);
    term *table = term_const(POW2(last));
    for (int shift = last - 1; shift >= first; shift--) {
        term *at_most = term_ge(term_const(shift), amount);
        table = term_ite(at_most, term_const(POW2(shift)), table);
    }
    return table;
}

term *term_shift_left(term *a, term *amount, unsigned bits)
{
    return term_mul(a, power_table(amount, bits));
}

static term *floor_div_by_entry(term *a, wide entry, unsigned bits)
{
    (void)bits;
    return term_floor_div(a, entry);
}

term *term_shift_right(term *a, term *amount, unsigned bits)
{
    return over_table(power_table(amount, bits), floor_div_by_entry, a, bits);
}

term *term_min(term *a, term *b)
{
    return term_ite(term_lt(a, b), a, b);
}

term *term_max(term *a, term *b)
{
    return term_ite(term_lt(a, b), b, a);
}

term *term_concat(term *low, uint64_t low_bytes, term *high)
{
    if (term_is_const(low) && term_is_const(high) && low_bytes < 8 &&
        range_within(high->range, range_of_type(64 - 8 * low_bytes, true)))
        return term_const(wide_wrap(low->value, 8 * low_bytes, false) +
                          high->value * POW2(8 * low_bytes));
    return term_node(T_CONCAT, low_bytes, low, high, NULL);
}

static term *join_parts(void *context, term *a)
{
    if (a->op != T_CONCAT || a->value >= 8)
        return a;
    term *low = term_wrap(term_over_choices(a->arg[0], join_parts, context), 8 * a->value, false);
    term *high = term_over_choices(a->arg[1], join_parts, context);
    return term_add(low, term_scale(high, POW2(8 * a->value)));
}

term *term_join(term *a)
{
    /* Only such parts leave an integer without any bound. */
    bool may_have_parts = a->range.hi >= WIDE_INFINITY && !(a->flags & (HAS_OPAQUE | HAS_POINTER));
    return may_have_parts ? term_over_choices(a, join_parts, NULL) : a;
}

static term *extract_from_concat(term *a, uint64_t offset_bytes, uint64_t size_bytes)
{
    uint64_t split = (uint64_t)a->value;
    if (offset_bytes >= split)
        return term_extract(a->arg[1], offset_bytes - split, size_bytes);
    if (offset_bytes + size_bytes <= split)
        return term_extract(a->arg[0], offset_bytes, size_bytes);
    uint64_t low_bytes = split - offset_bytes;
    term *low = term_extract(a->arg[0], offset_bytes, low_bytes);
    return term_concat(low, low_bytes, term_extract(a->arg[1], 0, size_bytes - low_bytes));
}

term *term_extract(term *a, uint64_t offset_bytes, uint64_t size_bytes)
{
    if (a->op == T_CONCAT)
        return extract_from_concat(a, offset_bytes, size_bytes);
    if (a->op == T_ITE &&
        (a->arg[1]->op == T_CONCAT || a->arg[2]->op == T_CONCAT || offset_bytes)) {
        term *when_true = term_extract(a->arg[1], offset_bytes, size_bytes);
        return term_ite(a->arg[0], when_true, term_extract(a->arg[2], offset_bytes, size_bytes));
    }
    if (!offset_bytes || term_is(a, 0))
        return term_is_const(a) ? term_unwrap(a, 8 * size_bytes) : a;
    if (a->op == T_VAR && a->symbol->kind == SYM_OPAQUE)
        return term_opaque(range_of_type(8 * size_bytes, true), a->symbol->about, a);
    if (offset_bytes + size_bytes > 8)
        return term_opaque(range_of_type(8 * size_bytes, true), "part of a wide value", a);
    return term_unwrap(term_floor_div(a, POW2(8 * offset_bytes)), 8 * size_bytes);
}

static range quotient_range(range a, range b)
{
    wide largest = MAX(wide_abs(a.lo), wide_abs(a.hi));
    if (b.lo <= 0 || largest >= WIDE_INFINITY)
        return (range){a.lo >= 0 && b.lo >= 0 ? 0 : -largest, largest};
    return (range){a.lo / (a.lo < 0 ? b.lo : b.hi), a.hi / (a.hi > 0 ? b.lo : b.hi)};
}

static range remainder_range(range a, range b)
{
    wide largest = MAX(MAX(wide_abs(b.lo), wide_abs(b.hi)), 1);
    largest -= largest < WIDE_INFINITY;
    return range_meet((range){-largest, largest}, range_join(a, (range){0, 0}));
}

/* Knows that `x < y ? x : y` is no greater than either. */
static range choice_range(const term *t, range (*of)(void *, term *), void *context)
{
    range a = of(context, t->arg[1]), b = of(context, t->arg[2]), either = range_join(a, b);
    if (t->arg[0]->op != T_GE || t->flags & HAS_POINTER)
        return either;
    term *tested = t->arg[0]->arg[0], *gap = term_sub(t->arg[1], t->arg[2]);
    if (term_is(term_add(tested, gap), 0) || term_is(term_add(tested, gap), -1))
        either.hi = MIN(a.hi, b.hi);
    else if (term_is(term_sub(tested, gap), 0) || term_is(term_sub(tested, gap), -1))
        either.lo = MAX(a.lo, b.lo);
    return either;
}

range term_range_from(const term *t, range (*of)(void *context, term *), void *context)
{
    range r = {t->value, t->value};
    switch (t->op) {
    case T_CONST:
        return r;
    case T_SUM:
        for (size_t i = 0; i < t->count; i++)
            r = range_add(r, range_scale(of(context, t->arg[i]), t->coef[i]));
        return r;
    case T_PRODUCT:
        r = of(context, t->arg[0]);
        for (size_t i = 1; i < t->count; i++)
            r = range_mul(r, of(context, t->arg[i]));
        return r;
    case T_VAR:
    case T_ADDRESS:
    case T_TAG:
        return t->range;
    case T_READ:
        return t->symbol->var->range;
    case T_ITE:
        return choice_range(t, of, context);
    case T_WRAP: {
        range type = range_of_type((unsigned)wide_abs(t->value), t->value < 0);
        r = of(context, t->arg[0]);
        return range_within(r, type) ? r : type;
    }
    case T_DIV:
        r = of(context, t->arg[0]);
        return quotient_range(r, of(context, t->arg[1]));
    case T_REM:
        r = of(context, t->arg[0]);
        return remainder_range(r, of(context, t->arg[1]));
    case T_FLOOR_DIV:
        return range_floor_div(of(context, t->arg[0]), t->arg[1]->value);
    case T_FLOOR_MOD:
        return (range){0, t->arg[1]->value - 1};
    case T_BIT_AND:
        r = of(context, t->arg[0]);
        return (range){0, range_meet(r, of(context, t->arg[1])).hi};
    case T_CONCAT:
    case T_RATIO:
        return RANGE_ALL;
    default:
        return (range){0, 1};
    }
}
