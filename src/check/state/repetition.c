/* Finds which run of a loop, or which thread, touched a position, and what it computed. */
#include "check/state/memory.h"

/* An index that wraps is reported where it is used, so a summary may take it that none does. */
static term *drop_wrap(rewriter *r, term *old, term *rebuilt)
{
    (void)r, (void)old;
    return rebuilt->op == T_WRAP && wide_abs(rebuilt->value) >= 32 ? rebuilt->arg[0] : rebuilt;
}

static term *run_number(const repetition *runs)
{
    return runs->outer ? term_add(term_mul(runs->outer, runs->limit), runs->var) : runs->var;
}

bool repetition_stride(const repetition *runs, term *position, wide *stride, term **start)
{
    rewriter r = {.after = drop_wrap, .from_id = runs->outer ? 0 : runs->first_id};
    position = term_rewrite(&r, position);
    term *number = term_rewrite(&r, run_number(runs));
    intmap_free(&r.done);
    term *step = poly_coefficient(position, runs->var);
    if (!term_is_const(step))
        return false;
    *stride = step->value;
    *start = term_sub(position, term_mul(step, number));
    return (*start)->newest < runs->first_id;
}

term *repetition_find(const repetition *runs, term *position, term *wanted, term **exists)
{
    wide stride = 0;
    term *start = NULL, *zero = term_const(0);
    if (!repetition_stride(runs, position, &stride, &start))
        return NULL;
    term *distance = term_scale(term_sub(wanted, start), stride < 0 ? -1 : 1);
    if (!stride) {
        *exists = term_eq(distance, zero);
        return zero;
    }
    term *number = term_floor_div(distance, wide_abs(stride));
    term *count = runs->outer ? term_mul(runs->limit, runs->outer_limit) : runs->limit;
    term *aligned = term_eq(term_floor_mod(distance, wide_abs(stride)), zero);
    *exists = term_and(aligned, term_between(zero, number, count));
    if (runs->outer)
        *exists = term_and(*exists, term_lt(zero, runs->limit));
    return number;
}

typedef struct {
    const repetition *runs;
    term *number;
} instance;

/* A symbol that is new in each run becomes a sequence, indexed by the run. */
static term *rename_for_run(rewriter *r, term *t)
{
    const instance *in = r->context;
    bool is_new = t->op == T_READ ? t->symbol->var->id >= in->runs->first_id
                                  : t->op == T_VAR || t->op == T_ADDRESS || t->op == T_TAG;
    if (!is_new)
        return NULL;
    const symbol *s = t->op == T_VAR || t->op == T_READ ? t->symbol : NULL;
    bool is_free = s && (s->kind == SYM_INPUT || s->kind == SYM_CHOICE || s->kind == SYM_OPAQUE);
    if (is_free && t->op == T_VAR && !s->definition && !(t->flags & HAS_POINTER))
        return term_read(t->symbol, in->number);
    if (!s)
        return term_opaque(RANGE_ALL, "a pointer that was allocated in a loop", in->number);
    return term_opaque(t->range, "a value that was computed in an inner loop", in->number);
}

term *repetition_instance(const repetition *runs, term *t, term *number)
{
    instance in = {runs, number};
    rewriter r = {.before = rename_for_run, .context = &in, .from_id = runs->first_id};
    rewriter_set(&r, runs->var, runs->outer ? term_rem(number, runs->limit) : number);
    if (runs->outer)
        rewriter_set(&r, runs->outer, term_div(number, runs->limit));
    term *result = term_rewrite(&r, t);
    intmap_free(&r.done);
    return result;
}
