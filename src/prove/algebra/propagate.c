/* Bound propagation: each inequality narrows each of its atoms, given the ranges of the others. */
#include "prove/algebra/system.h"

enum { PROPAGATION_ROUNDS = 5 };

interval system_range(const algebra *a, const linear_system *s, const form *x)
{
    interval sum = {x->constant, x->constant};
    for (const form_term *t = x->terms; t < x->terms + x->count; t++) {
        int column = system_column(s, t->atom);
        interval range = column < 0 ? atom_of(a, t->atom)->range : s->ranges[column];
        sum.lo += t->factor * (t->factor > 0 ? range.lo : range.hi);
        sum.hi += t->factor * (t->factor > 0 ? range.hi : range.lo);
    }
    return sum;
}

/* `slack` is the largest value of the row; no term may fall further than that from its own largest.
 */
static bool narrow_by_row(linear_system *s, const form *row, wide slack)
{
    bool changed = false;
    for (const form_term *t = row->terms; t < row->terms + row->count; t++) {
        interval *range = &s->ranges[system_column(s, t->atom)];
        wide step = wide_abs(t->factor);
        if (step * (range->hi - range->lo) <= slack)
            continue;
        if (t->factor > 0)
            range->lo = range->hi - wide_floor_div(slack, step);
        else
            range->hi = range->lo + wide_floor_div(slack, step);
        changed = true;
    }
    return changed;
}

static bool narrow_to(interval *range, interval known)
{
    if (interval_within(*range, known))
        return false;
    *range = (interval){MAX(range->lo, known.lo), MIN(range->hi, known.hi)};
    return true;
}

static bool narrow_product(const algebra *a, linear_system *s, unsigned column)
{
    const atom *p = atom_of(a, s->atoms[column]);
    int x = p->kind == ATOM_PRODUCT ? system_column(s, p->factors[0]) : -1;
    int y = x < 0 ? -1 : system_column(s, p->factors[1]);
    if (y < 0)
        return false;
    interval *product = &s->ranges[column], *sides[] = {&s->ranges[x], &s->ranges[y]};
    bool changed = narrow_to(product, interval_product(*sides[0], *sides[1]));
    for (int i = 0; i < 2; i++)
        if (sides[i]->lo > 0 && product->hi >= 0)
            changed |= narrow_to(sides[!i], (interval){-ATOM_LIMIT, product->hi / sides[i]->lo});
    return changed;
}

bool system_propagate(algebra *a, linear_system *s)
{
    bool changed = true;
    for (int round = 0; changed && round < PROPAGATION_ROUNDS; round++) {
        changed = false;
        a->work_left -= 6 * s->row_count;
        for (unsigned i = 0; i < s->row_count; i++) {
            wide slack = system_range(a, s, s->rows[i]).hi;
            if (slack < 0)
                return false;
            changed |= narrow_by_row(s, s->rows[i], slack);
        }
        for (unsigned i = 0; i < s->atom_count; i++) {
            if (!narrow_product(a, s, i))
                continue;
            changed = true;
            for (unsigned j = 0; j < s->atom_count; j++)
                if (s->ranges[j].lo > s->ranges[j].hi)
                    return false;
        }
    }
    return true;
}
