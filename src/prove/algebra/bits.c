/* The bitwise and of two forms, from which the other bitwise operations follow. */
#include "prove/algebra/threads.h"

enum { MAX_MASK_RUNS = 3 };

wide fill_bits(wide value)
{
    wide ones = 0;
    while (ones < value)
        ones = 2 * ones + 1;
    return ones;
}

/* The bits that can be set in x. */
static wide possible_bits(const algebra *a, const form *x)
{
    wide unit = wide_gcd(form_term_gcd(x), x->constant);
    wide coarse = -(unit & -unit) & (x->range.lo < 0 ? -1 : fill_bits(x->range.hi));
    wide fields = x->constant;
    for (const form_term *t = x->terms; t < x->terms + x->count; t++) {
        interval range = atom_of(a, t->atom)->range;
        wide field = fill_bits(t->factor * range.hi) & -(wide)(t->factor & -t->factor);
        if (t->factor < 0 || range.lo < 0 || (fields & field))
            return coarse;
        fields |= field;
    }
    return coarse & fields;
}

/* A run of ones from bit i up to bit j keeps 2^i floor(x / 2^i) - 2^j floor(x / 2^j). */
static const form *apply_mask(algebra *a, const form *x, wide mask)
{
    const form *sum = form_constant(a, 0);
    unsigned edges = 0;
    for (unsigned bit = 0; bit < 66 && sum; bit++) {
        bool is_set = (mask >> bit) & 1, was_set = bit && ((mask >> (bit - 1)) & 1);
        if (is_set == was_set)
            continue;
        if (++edges > 2 * MAX_MASK_RUNS)
            return NULL;
        sum = form_combine(a, sum, is_set ? POW2(bit) : -POW2(bit), form_quotient(a, x, POW2(bit)));
    }
    if (mask >= 0)
        return form_narrow(a, sum, (interval){0, x->range.lo < 0 ? mask : MIN(mask, x->range.hi)});
    return form_narrow(a, sum, (interval){x->range.lo - ~mask, x->range.hi});
}

static const form *and_atom(algebra *a, const form *x, const form *y, wide bits)
{
    thread_table table = threads_and(a, x, y);
    if (table && table_range(a, table).lo >= 0) {
        bits = 0;
        for (unsigned t = 0; t < a->thread_count; t++)
            bits |= table[t];
    }
    if (bits <= 0)
        return bits ? NULL : form_constant(a, 0);
    wide unit = MIN(bits & -bits, FACTOR_LIMIT);
    atom model = {.range = {0, bits / unit}};
    atom_inherit(a, &model, x);
    atom_inherit(a, &model, y);
    const form *both = form_scale(a, form_new_atom(a, model), unit);
    if (!both)
        return NULL;
    if (table)
        threads_define(a, both->terms[0].atom, table, unit);
    const cond *facts = x->range.lo >= 0 ? cond_at_most(a, both, x) : &cond_true;
    if (y->range.lo >= 0)
        facts = cond_and(a, facts, cond_at_most(a, both, y));
    if (x->range.lo >= 0 && y->range.lo >= 0) {
        const form *either = form_subtract(a, form_add(a, x, y), both);
        const form *ones = form_constant(a, possible_bits(a, x) | possible_bits(a, y));
        facts = cond_and(a, facts, cond_at_most(a, either, ones));
    }
    atom_of(a, both->terms[0].atom)->facts = facts;
    return both;
}

/* `mask` is 0 or all ones, as `v >> 31` is. */
static const form *keep_or_clear(algebra *a, const form *x, const form *mask)
{
    const form *zero = form_constant(a, 0);
    form_case cases[] = {{cond_nonnegative(a, mask), zero}, {cond_below(a, mask, zero), x}};
    return form_choice(a, cases, 2, MAX(form_birth(a, x), form_birth(a, mask)));
}

const form *form_bitwise_and(algebra *a, const form *x, const form *y)
{
    if (!x || !y)
        return NULL;
    if (!x->count && !y->count)
        return form_constant(a, x->constant & y->constant);
    if (!x->count)
        return form_bitwise_and(a, y, x);
    wide bits = possible_bits(a, x) & (y->count ? possible_bits(a, y) : y->constant);
    if (!bits)
        return form_constant(a, 0);
    thread_table table = x->count + y->count > 1 ? threads_and(a, x, y) : NULL;
    if (table && table_range(a, table).lo == table_range(a, table).hi)
        return form_constant(a, table[0]);
    bool x_is_mask = interval_within(x->range, (interval){-1, 0});
    if (x_is_mask || (y->count && interval_within(y->range, (interval){-1, 0})))
        return keep_or_clear(a, x_is_mask ? y : x, x_is_mask ? x : y);
    const form *masked = y->count ? NULL : apply_mask(a, x, y->constant);
    return masked ? masked : and_atom(a, x, y, bits);
}
