/* Tables are made only when they are asked for, and each atom keeps its own. */
#include "prove/algebra/threads.h"

enum { MAX_TABLES = 2048, MAX_TABLE_DEPTH = 12, MAX_TABLE_FACTS = 16, MAX_CONDITION_NODES = 24 };
enum { THREADS_PER_WORK = 16 };

/* Sums below this are exact in 64 bits. */
#define SUM_LIMIT POW2(62)

#define EACH_THREAD(t, a) for (unsigned(t) = 0; (t) < (a)->thread_count; (t)++)

typedef struct thread_scratch {
    int64_t sum[MAX_BLOCK_THREADS], result[MAX_BLOCK_THREADS];
    unsigned table_count;
} thread_scratch;

/* A bit for each thread. */
typedef struct {
    uint32_t warps[MAX_BLOCK_THREADS / WARP_THREADS];
} thread_set;

static bool set_has(const thread_set *s, unsigned t)
{
    return s->warps[t / WARP_THREADS] >> t % WARP_THREADS & 1;
}

static thread_scratch *scratch_of(algebra *a)
{
    return a->scratch ? a->scratch : (a->scratch = ARENA_NEW(a->mem, thread_scratch));
}

static void charge(algebra *a)
{
    a->work_left -= a->thread_count / THREADS_PER_WORK + 1;
}

/* NULL if the atom's values may not fit, or there are too many tables. */
static int32_t *new_table(algebra *a, interval range)
{
    if (!interval_within(range, (interval){INT32_MIN, INT32_MAX}) || a->work_left <= 0 ||
        scratch_of(a)->table_count == MAX_TABLES)
        return NULL;
    a->scratch->table_count++;
    charge(a);
    return ARENA_ARRAY(a->mem, int32_t, a->thread_count);
}

static bool list_atom(algebra *a, atom_id id, unsigned depth);

/* Lists the terms that can be listed, with the constant, in the scratch sum. Returns the other
 * terms; or NULL if the sum is too large. */
static const form *list_terms(algebra *a, const form *x, unsigned depth)
{
    const form *rest = form_multiples(a, x, 1);
    wide most = wide_abs(x->constant);
    for (const form_term *term = x->terms; term < x->terms + x->count; term++) {
        if (!list_atom(a, term->atom, depth))
            continue;
        interval range = atom_of(a, term->atom)->range;
        most += wide_abs(term->factor) * (MAX(wide_abs(range.lo), wide_abs(range.hi)) + 1);
        rest = form_combine(a, rest, -term->factor, form_of_atom(a, term->atom));
    }
    if (most >= SUM_LIMIT)
        return NULL;
    int64_t *sum = scratch_of(a)->sum;
    EACH_THREAD (t, a)
        sum[t] = (int64_t)x->constant;
    for (const form_term *term = x->terms; term < x->terms + x->count; term++) {
        const int32_t *values = atom_of(a, term->atom)->by_thread;
        if (!values)
            continue;
        charge(a);
        EACH_THREAD (t, a)
            sum[t] += term->factor * values[t];
    }
    return rest;
}

static unsigned count_listed(algebra *a, const form *x, unsigned depth)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < x->count; i++)
        count += list_atom(a, x->terms[i].atom, depth);
    return count;
}

static thread_table list_form(algebra *a, const form *x, unsigned depth)
{
    bool is_listed = x && a->thread_count && count_listed(a, x, depth) == x->count;
    return is_listed && list_terms(a, x, depth) ? a->scratch->sum : NULL;
}

/* A thread that never computes an atom may seem to leave its range. Any value will do for it. */
static int32_t clamp(wide value, interval range)
{
    return (int32_t)MIN(MAX(value, range.lo), range.hi);
}

static const int32_t *make_table(algebra *a, atom of, unsigned depth)
{
    thread_table dividend = of.kind == ATOM_QUOTIENT ? list_form(a, of.dividend, depth) : NULL;
    bool has_factors = of.kind == ATOM_PRODUCT && list_atom(a, of.factors[0], depth) &&
                       list_atom(a, of.factors[1], depth);
    int32_t *values =
        of.kind == ATOM_THREAD || dividend || has_factors ? new_table(a, of.range) : NULL;
    for (unsigned t = 0; values && t < a->thread_count; t++) {
        if (dividend)
            values[t] = clamp(wide_floor_div(dividend[t], of.divisor), of.range);
        else if (has_factors)
            values[t] = clamp((wide)atom_of(a, of.factors[0])->by_thread[t] *
                                  atom_of(a, of.factors[1])->by_thread[t],
                              of.range);
        else
            values[t] = (int32_t)(t / (unsigned)of.divisor % (unsigned)(of.range.hi + 1));
    }
    return values;
}

static bool list_atom(algebra *a, atom_id id, unsigned depth)
{
    atom *of = atom_of(a, id);
    if (!of->by_thread && !of->has_no_table && a->thread_count) {
        of->by_thread = depth < MAX_TABLE_DEPTH ? make_table(a, *of, depth + 1) : NULL;
        of->has_no_table = !of->by_thread;
    }
    return of->by_thread;
}

static thread_set all_threads(void)
{
    thread_set all;
    memset(&all, 0xff, sizeof all);
    return all;
}

/* The threads for which a condition may hold. */
static thread_set threads_allowed(algebra *a, const cond *c)
{
    thread_set allowed = c->kind == COND_FALSE ? (thread_set){0} : all_threads();
    if (c->left && c->size <= MAX_CONDITION_NODES) {
        thread_set left = threads_allowed(a, c->left), right = threads_allowed(a, c->right);
        for (size_t i = 0; i < COUNT_OF(allowed.warps); i++)
            allowed.warps[i] = c->kind == COND_AND ? left.warps[i] & right.warps[i]
                                                   : left.warps[i] | right.warps[i];
    }
    thread_table values = list_form(a, c->form, 0);
    for (unsigned t = 0; values && t < a->thread_count; t++)
        if (c->kind == COND_NONNEGATIVE ? values[t] < 0 : !values[t])
            allowed.warps[t / WARP_THREADS] &= ~(1U << t % WARP_THREADS);
    return allowed;
}

/* Empty if the set is. */
static interval range_among(const algebra *a, thread_table table, const thread_set *among)
{
    int64_t lo = INT64_MAX, hi = INT64_MIN;
    EACH_THREAD (t, a) {
        if (!among || set_has(among, t)) {
            lo = MIN(lo, table[t]);
            hi = MAX(hi, table[t]);
        }
    }
    return (interval){lo, hi};
}

interval table_range(const algebra *a, thread_table table)
{
    return range_among(a, table, NULL);
}

static interval range_of_sum(algebra *a, const form *x, const thread_set *among)
{
    const form *rest = list_terms(a, x, 0);
    if (!rest)
        return x->range;
    interval listed = range_among(a, a->scratch->sum, among), other = form_static_range(a, rest);
    interval both = {MAX(listed.lo + other.lo, x->range.lo),
                     MIN(listed.hi + other.hi, x->range.hi)};
    return listed.lo <= listed.hi && both.lo <= both.hi ? both : x->range;
}

interval threads_range(algebra *a, const form *x)
{
    return count_listed(a, x, 0) > 1 ? range_of_sum(a, x, NULL) : x->range;
}

interval threads_range_given(algebra *a, const fact_list *facts, const form *x)
{
    thread_set among = all_threads();
    if (!count_listed(a, x, 0))
        return x->range;
    for (unsigned i = 0; facts && i < MAX_TABLE_FACTS; facts = facts->rest, i++) {
        thread_set allowed = threads_allowed(a, facts->fact);
        for (size_t warp = 0; warp < COUNT_OF(among.warps); warp++)
            among.warps[warp] &= allowed.warps[warp];
    }
    return range_of_sum(a, x, &among);
}

static thread_table mask_by(algebra *a, const form *x, const form *mask)
{
    if (!count_listed(a, x, 0) || !list_form(a, mask, 0))
        return NULL;
    int64_t *result = memcpy(a->scratch->result, a->scratch->sum, a->thread_count * sizeof *result);
    const form *rest = list_terms(a, x, 0);
    wide unit = rest ? form_term_gcd(rest) : 0;
    if (!rest ||
        (unit && !interval_within(table_range(a, result), (interval){0, (unit & -unit) - 1})))
        return NULL;
    EACH_THREAD (t, a)
        result[t] &= a->scratch->sum[t];
    return result;
}

thread_table threads_and(algebra *a, const form *x, const form *y)
{
    thread_table both = mask_by(a, x, y);
    return both ? both : mask_by(a, y, x);
}

thread_table threads_choose(algebra *a, const form_case *cases, size_t count, const form *shared)
{
    thread_set chosen = {0};
    for (size_t i = 0; i < count; i++) {
        const form *rest = form_subtract(a, cases[i].value, shared);
        if (!rest || !a->thread_count || count_listed(a, rest, 0) < rest->count)
            return NULL;
        thread_set allowed = threads_allowed(a, cases[i].when);
        thread_table values = list_form(a, rest, 0);
        if (!values)
            return NULL;
        EACH_THREAD (t, a) {
            if (set_has(&chosen, t) && set_has(&allowed, t) && a->scratch->result[t] != values[t])
                return NULL;
            if (!set_has(&chosen, t))
                a->scratch->result[t] = values[t];
        }
        for (size_t warp = 0; warp < COUNT_OF(chosen.warps); warp++)
            chosen.warps[warp] |= allowed.warps[warp];
    }
    return a->scratch->result;
}

void threads_define(algebra *a, atom_id id, thread_table table, wide unit)
{
    atom *of = atom_of(a, id);
    interval listed = table_range(a, table);
    interval range = {MAX(of->range.lo, wide_floor_div(listed.lo, unit)),
                      MIN(of->range.hi, wide_floor_div(listed.hi, unit))};
    int32_t *values = range.lo <= range.hi ? new_table(a, range) : NULL;
    if (!values)
        return;
    EACH_THREAD (t, a)
        values[t] = clamp(wide_floor_div(table[t], unit), range);
    of->by_thread = values;
    of->range = range;
}

const form *threads_collapse(algebra *a, const form *x)
{
    thread_table values = x && x->count > 1 ? list_form(a, x, 0) : NULL;
    if (!values)
        return x;
    int64_t bits = 0;
    EACH_THREAD (t, a)
        bits |= values[t];
    wide unit = bits ? MIN(bits & -bits, FACTOR_LIMIT) : 1;
    interval range = table_range(a, values);
    atom model = {.range = {range.lo / unit, range.hi / unit}};
    atom_inherit(a, &model, x);
    const form *one = form_new_atom(a, model);
    threads_define(a, one->terms[0].atom, values, unit);
    return form_narrow(a, form_scale(a, one, unit), x->range);
}

bool threads_agree(algebra *a, const form *x)
{
    thread_table values = list_form(a, x, 0);
    for (unsigned t = 0; values && t < a->thread_count; t++)
        if (values[t] != values[t - t % WARP_THREADS])
            return false;
    return values;
}
