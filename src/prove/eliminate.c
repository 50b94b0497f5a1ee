/* Fourier-Motzkin elimination, with each row rounded to the integers as in Pugh's Omega test.
 * Dropping a row only weakens the result, so rows that overflow or find no room are dropped. */
#include "prove/system.h"

enum { MAX_ROWS = 128, MAX_COLUMNS = SYSTEM_MAX_ATOMS + 1 };

/* The sum of factors times columns, plus the constant, is at least 0. */
typedef struct {
    wide constant;
    uint64_t used; /* a bit for each factor that is not 0; the others are not stored */
    int64_t factors[MAX_COLUMNS];
} row;

typedef struct {
    algebra *a;
    interval ranges[MAX_COLUMNS];
    unsigned objective; /* the column after the atoms */
    row rows[MAX_ROWS], lower[MAX_ROWS + 1], upper[MAX_ROWS + 1];
    unsigned count;
    bool is_impossible;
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
    wide gcd = 0;
    EACH_COLUMN (c, r->used) {
        if (t->ranges[c].lo == t->ranges[c].hi && c != t->objective) {
            r->constant += r->factors[c] * t->ranges[c].lo;
            set_factor(r, c, 0);
        } else if (gcd != 1) {
            gcd = wide_gcd(gcd, r->factors[c]);
        }
    }
    if (gcd <= 1)
        return;
    EACH_COLUMN (c, r->used)
        r->factors[c] /= (int64_t)gcd;
    r->constant = wide_floor_div(r->constant, gcd);
}

static bool is_parallel(const row *r, const row *other)
{
    if (r->used != other->used)
        return false;
    EACH_COLUMN (c, r->used)
        if (r->factors[c] != other->factors[c])
            return false;
    return true;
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
    if (!(r->used & (r->used - 1))) {
        narrow_column(t, r);
        return;
    }
    for (row *other = t->rows; other < t->rows + t->count; other++) {
        if (is_parallel(r, other)) {
            other->constant = MIN(other->constant, r->constant);
            return;
        }
    }
    if (t->count < MAX_ROWS)
        t->rows[t->count++] = *r;
}

static void combine(tableau *t, const row *lower, const row *upper, unsigned column)
{
    int64_t gcd = (int64_t)wide_gcd(lower->factors[column], upper->factors[column]);
    wide p = -upper->factors[column] / gcd, q = lower->factors[column] / gcd, from_p, from_q;
    row sum;
    sum.used = 0;
    if (__builtin_mul_overflow(p, lower->constant, &from_p) ||
        __builtin_mul_overflow(q, upper->constant, &from_q) || wide_abs(from_p) > POW2(122) ||
        wide_abs(from_q) > POW2(122))
        return;
    sum.constant = from_p + from_q;
    EACH_COLUMN (c, lower->used | upper->used) {
        wide factor = (has_column(lower, c) ? p * lower->factors[c] : 0) +
                      (has_column(upper, c) ? q * upper->factors[c] : 0);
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

static void eliminate(tableau *t, unsigned column)
{
    unsigned lowers = 1, uppers = 1, kept = 0;
    bound_row(t->lower, column, 1, t->ranges[column].lo);
    bound_row(t->upper, column, -1, t->ranges[column].hi);
    for (const row *r = t->rows; r < t->rows + t->count; r++) {
        if (!has_column(r, column))
            t->rows[kept++] = *r;
        else if (r->factors[column] > 0)
            t->lower[lowers++] = *r;
        else
            t->upper[uppers++] = *r;
    }
    t->count = kept;
    for (unsigned i = 0; i < lowers; i++)
        for (unsigned j = !i; j < uppers && !t->is_impossible; j++)
            combine(t, &t->lower[i], &t->upper[j], column);
}

/* Prefers the columns whose elimination loses nothing over the integers, which are those with unit
 * factors on one side; then those that add the fewest rows. Returns -1 when none is left. */
static int choose_column(const tableau *t)
{
    unsigned sides[MAX_COLUMNS][2] = {0};
    bool is_scaled[MAX_COLUMNS][2] = {0};
    for (const row *r = t->rows; r < t->rows + t->count; r++) {
        EACH_COLUMN (c, r->used) {
            sides[c][r->factors[c] > 0]++;
            is_scaled[c][r->factors[c] > 0] |= wide_abs(r->factors[c]) > 1;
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
    for (const form_term *term = x->terms; term < x->terms + x->count; term++)
        set_factor(&r, system_column(s, term->atom), term->factor);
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

wide system_maximise(algebra *a, const linear_system *s, const form *x)
{
    tableau *t = heap_resize(NULL, sizeof *t);
    t->a = a;
    t->objective = s->atom_count;
    t->count = t->is_impossible = 0;
    memcpy(t->ranges, s->ranges, s->atom_count * sizeof *s->ranges);
    wide unit = MAX(form_term_gcd(x), 1), bound = system_range(a, s, x).hi;
    bool has_objective = add_objective(t, s, x, unit);
    for (unsigned i = 0; i < s->row_count; i++) {
        row r = row_of_form(s, s->rows[i]);
        add_row(t, &r);
    }
    for (unsigned i = 0; i < s->atom_count; i++)
        add_product_rows(t, s, i);
    for (int column; !t->is_impossible && a->work_left > 0 && (column = choose_column(t)) >= 0;)
        eliminate(t, column);
    if (t->is_impossible)
        bound = IMPOSSIBLE;
    else if (has_objective)
        bound = t->ranges[t->objective].hi * unit + x->constant;
    free(t);
    return bound;
}
