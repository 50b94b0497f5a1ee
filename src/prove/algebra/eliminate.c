/* Fourier-Motzkin elimination, with each row rounded to the integers as in Pugh's Omega test.
 * Dropping a row only weakens the result, so rows that overflow or find no room are dropped. */
#include "prove/algebra/system.h"

#include <assert.h>

enum { MAX_ROWS = 128, MAX_COLUMNS = SYSTEM_MAX_ATOMS + 1 };

/* The sum of factors times columns, plus the constant, is at least 0. */
typedef struct {
    wide constant;
    uint64_t used;    /* a bit for each factor that is not 0; the others are not stored */
    uint64_t hash;    /* of the factors, and linear in them; set once the row is in a tableau */
    bool is_equality; /* its opposite is a row too */
    int64_t factors[MAX_COLUMNS];
} row;

typedef struct tableau {
    algebra *a;
    interval ranges[MAX_COLUMNS];
    unsigned objective; /* the column after the atoms */
    row *rows[MAX_ROWS], *spare[2 * MAX_ROWS];
    unsigned count, spare_count, pool_count;
    bool is_impossible;
    row pool[2 * MAX_ROWS]; /* for the rows, and for those that are being replaced */
} tableau;

#define EACH_COLUMN(c, bits)                                                       \
    for (uint64_t left_ = (bits), (c); left_ && ((c) = __builtin_ctzll(left_), 1); \
         left_ &= left_ - 1)

static bool has_column(const row *r, unsigned column)
{
    return r->used >> column & 1;
}

static void set_factor(row *r, unsigned column, int64_t factor)
{
    r->factors[column] = factor;
    r->used = (r->used & ~(1ULL << column)) | (uint64_t)(factor != 0) << column;
}

static void round_to_integers(const tableau *t, row *r)
{
    int64_t gcd = 0;
    EACH_COLUMN (c, r->used) {
        if (t->ranges[c].lo == t->ranges[c].hi && c != t->objective) {
            r->constant += r->factors[c] * t->ranges[c].lo;
            set_factor(r, c, 0);
        } else if (gcd != 1) {
            gcd = small_gcd(gcd, r->factors[c]);
        }
    }
    if (gcd <= 1)
        return;
    EACH_COLUMN (c, r->used)
        r->factors[c] /= gcd;
    r->constant = wide_floor_div(r->constant, gcd);
}

static bool is_multiple(const row *r, int sign, const row *other)
{
    if (r->hash != sign * other->hash || r->used != other->used)
        return false;
    EACH_COLUMN (c, r->used)
        if (r->factors[c] != sign * other->factors[c])
            return false;
    return true;
}

/* Of rows that differ only in their constants, the tightest is kept. */
static void store_row(tableau *t, row *r)
{
    row *same = NULL, *opposite = NULL;
    r->hash = 0;
    EACH_COLUMN (c, r->used)
        r->hash = r->hash * 1000003 + (uint64_t)r->factors[c];
    for (row **other = t->rows; other < t->rows + t->count; other++) {
        same = is_multiple(r, 1, *other) ? *other : same;
        opposite = is_multiple(r, -1, *other) ? *other : opposite;
    }
    if (!same && t->count == MAX_ROWS)
        return;
    if (!same) {
        same = t->spare_count ? t->spare[--t->spare_count] : &t->pool[t->pool_count++];
        memcpy(same, r, offsetof(row, factors) + (t->objective + 1) * sizeof *r->factors);
        t->rows[t->count++] = same;
    }
    same->constant = MIN(same->constant, r->constant);
    same->is_equality = opposite && same->constant + opposite->constant == 0;
    if (opposite) {
        opposite->is_equality = same->is_equality;
        t->is_impossible |= same->constant + opposite->constant < 0;
    }
}

static void narrow_column(tableau *t, const row *r)
{
    unsigned c = __builtin_ctzll(r->used);
    if (r->factors[c] > 0)
        t->ranges[c].lo = -r->constant;
    else
        t->ranges[c].hi = r->constant;
}

static void add_row(tableau *t, row *r)
{
    t->a->work_left -= 6;
    round_to_integers(t, r);
    interval value = {r->constant, r->constant};
    EACH_COLUMN (c, r->used) {
        value.lo += r->factors[c] * (r->factors[c] > 0 ? t->ranges[c].lo : t->ranges[c].hi);
        value.hi += r->factors[c] * (r->factors[c] > 0 ? t->ranges[c].hi : t->ranges[c].lo);
    }
    t->is_impossible |= value.hi < 0;
    if (value.hi < 0 || value.lo >= 0 || wide_abs(r->constant) > CONSTANT_LIMIT)
        return;
    if (r->used & (r->used - 1))
        store_row(t, r);
    else
        narrow_column(t, r);
}

static void combine(tableau *t, const row *lower, const row *upper, unsigned column)
{
    int64_t gcd = small_gcd(lower->factors[column], upper->factors[column]);
    int64_t p = -upper->factors[column] / gcd, q = lower->factors[column] / gcd;
    wide from_p, from_q;
    row sum;
    sum.used = 0;
    if (__builtin_mul_overflow(p, lower->constant, &from_p) ||
        __builtin_mul_overflow(q, upper->constant, &from_q) || wide_abs(from_p) > POW2(122) ||
        wide_abs(from_q) > POW2(122))
        return;
    sum.constant = from_p + from_q;
    EACH_COLUMN (c, lower->used | upper->used) {
        wide factor = (has_column(lower, c) ? (wide)p * lower->factors[c] : 0) +
                      (has_column(upper, c) ? (wide)q * upper->factors[c] : 0);
        if (wide_abs(factor) > FACTOR_LIMIT)
            return;
        set_factor(&sum, c, (int64_t)factor);
    }
    add_row(t, &sum);
}

static void bound_row(row *r, unsigned column, int64_t sign, wide limit)
{
    r->constant = -sign * limit;
    r->used = 0;
    set_factor(r, column, sign);
}

/* The rows that bound a column on one side. The first is the end of its range. */
typedef struct {
    row *rows[MAX_ROWS + 1];
    unsigned count;
    const row *equality; /* one in which the column has a unit factor; or NULL */
} side;

/* Pairs each lower bound with each upper one; or, given an equality, substitutes by that. */
static void eliminate(tableau *t, unsigned column)
{
    row lowest, highest;
    side lower, upper;
    bound_row(lower.rows[0] = &lowest, column, 1, t->ranges[column].lo);
    bound_row(upper.rows[0] = &highest, column, -1, t->ranges[column].hi);
    lower.count = upper.count = 1;
    lower.equality = upper.equality = NULL;
    unsigned kept = 0;
    for (row **r = t->rows; r < t->rows + t->count; r++) {
        if (!has_column(*r, column)) {
            t->rows[kept++] = *r;
            continue;
        }
        side *s = (*r)->factors[column] > 0 ? &lower : &upper;
        s->rows[s->count++] = *r;
        if ((*r)->is_equality && wide_abs((*r)->factors[column]) == 1 && !s->equality)
            s->equality = *r;
    }
    t->count = kept;
    bool substitutes =
        lower.equality && upper.equality && is_multiple(lower.equality, -1, upper.equality);
    for (unsigned i = 0; i < lower.count; i++)
        for (unsigned j = !i; j < upper.count && !t->is_impossible; j++)
            if (!substitutes || lower.rows[i] == lower.equality || upper.rows[j] == upper.equality)
                combine(t, lower.rows[i], upper.rows[j], column);
    for (unsigned i = 1; i < lower.count; i++)
        t->spare[t->spare_count++] = lower.rows[i];
    for (unsigned i = 1; i < upper.count; i++)
        t->spare[t->spare_count++] = upper.rows[i];
}

/* Prefers the columns whose elimination loses nothing over the integers, which are those with unit
 * factors in an equality or on one side; then those that add the fewest rows. Returns -1 when none
 * is left. */
static int choose_column(const tableau *t)
{
    unsigned sides[MAX_COLUMNS][2] = {0};
    bool is_scaled[MAX_COLUMNS][2] = {0};
    t->a->work_left -= 4 + t->count;
    for (row *const *r = t->rows; r < t->rows + t->count; r++) {
        EACH_COLUMN (c, (*r)->used) {
            int64_t factor = (*r)->factors[c];
            if ((*r)->is_equality && factor == 1 && c != t->objective)
                return (int)c;
            sides[c][factor > 0]++;
            is_scaled[c][factor > 0] |= factor > 1 || factor < -1;
        }
    }
    int best = -1;
    unsigned best_cost = UINT32_MAX;
    for (unsigned c = 0; c < t->objective; c++) {
        unsigned cost = sides[c][0] * sides[c][1] + 1000 * (is_scaled[c][0] + is_scaled[c][1]);
        if ((sides[c][0] || sides[c][1]) && cost < best_cost) {
            best = (int)c;
            best_cost = cost;
        }
    }
    return best;
}

static row row_of_form(const linear_system *s, const form *x)
{
    row r = {.constant = x->constant};
    for (const form_term *term = x->terms; term < x->terms + x->count; term++) {
        int column = system_column(s, term->atom);
        assert(column >= 0);
        set_factor(&r, column, term->factor);
    }
    return r;
}

/* McCormick's envelope: (x - a)(y - b) has a known sign when a and b are ends of the ranges. */
static void add_product_rows(tableau *t, const linear_system *s, unsigned column)
{
    const atom *p = atom_of(t->a, s->atoms[column]);
    int x = p->kind == ATOM_PRODUCT ? system_column(s, p->factors[0]) : -1;
    int y = x < 0 ? -1 : system_column(s, p->factors[1]);
    for (int corner = 0; y >= 0 && corner < 4; corner++) {
        wide x_end = corner & 1 ? t->ranges[x].hi : t->ranges[x].lo;
        wide y_end = corner & 2 ? t->ranges[y].hi : t->ranges[y].lo;
        int sign = corner == 0 || corner == 3 ? 1 : -1;
        if (wide_abs(x_end) > POW2(40) || wide_abs(y_end) > POW2(40))
            continue;
        row r = {.constant = sign * x_end * y_end};
        set_factor(&r, column, sign);
        set_factor(&r, x, (int64_t)(-sign * y_end));
        set_factor(&r, y, (int64_t)(r.factors[y] - sign * x_end));
        add_row(t, &r);
    }
}

/* The objective's column is at most (x - constant) / unit. False if that is too large to hold. */
static bool add_objective(tableau *t, const linear_system *s, const form *x, wide unit)
{
    interval range = system_range(t->a, s, x);
    range = (interval){(range.lo - x->constant) / unit - 1, (range.hi - x->constant) / unit};
    if (!interval_within(range, (interval){-ATOM_LIMIT, ATOM_LIMIT}))
        return false;
    t->ranges[t->objective] = range;
    row r = row_of_form(s, x);
    r.constant = 0;
    set_factor(&r, t->objective, (int64_t)-unit);
    add_row(t, &r);
    return true;
}

wide system_maximise(algebra *a, const linear_system *s, const form *x, wide goal)
{
    if (!a->tableau)
        a->tableau = heap_resize(NULL, sizeof(tableau));
    tableau *t = a->tableau;
    t->a = a;
    t->objective = s->atom_count;
    t->count = t->spare_count = t->pool_count = t->is_impossible = 0;
    memcpy(t->ranges, s->ranges, s->atom_count * sizeof *s->ranges);
    wide unit = MAX(form_term_gcd(x), 1), bound = system_range(a, s, x).hi;
    bool has_objective = add_objective(t, s, x, unit);
    for (unsigned i = 0; i < s->row_count; i++) {
        row r = row_of_form(s, s->rows[i]);
        add_row(t, &r);
    }
    for (unsigned i = 0; i < s->atom_count; i++)
        add_product_rows(t, s, i);
    for (int column = 0; column >= 0 && !t->is_impossible;) {
        if (has_objective)
            bound = t->ranges[t->objective].hi * unit + x->constant;
        column = bound > goal && a->work_left > 0 ? choose_column(t) : -1;
        if (column >= 0)
            eliminate(t, column);
    }
    return t->is_impossible ? IMPOSSIBLE : bound;
}
