/* Which facts bear on a query, and when its answer rests on nothing opaque. */
#include "check/query.h"

static bool shares_symbol(terms symbols, const intmap *wanted)
{
    VEC_EACH (s, symbols)
        if (intmap_get(wanted, (*s)->id))
            return true;
    return false;
}

static void want_symbols(terms symbols, intmap *wanted)
{
    VEC_EACH (s, symbols)
        intmap_put(wanted, (*s)->id, *s);
}

terms query_slice(const query *q)
{
    terms slice = {0}, *symbols = heap_alloc((q->facts.count + 1) * sizeof *symbols);
    intmap wanted = {0};
    symbols[q->facts.count] = term_symbols(q->bad, 0);
    want_symbols(symbols[q->facts.count], &wanted);
    VEC_PUSH(NULL, slice, q->bad);
    for (size_t i = 0; i < q->facts.count; i++)
        symbols[i] = term_symbols(q->facts.at[i], 0);
    for (size_t before = 0; before != slice.count;) {
        before = slice.count;
        for (size_t i = 0; i < q->facts.count; i++) {
            if (!shares_symbol(symbols[i], &wanted))
                continue;
            want_symbols(symbols[i], &wanted);
            VEC_PUSH(NULL, slice, q->facts.at[i]);
            VEC_FREE(symbols[i]);
        }
    }
    for (size_t i = 0; i <= q->facts.count; i++)
        VEC_FREE(symbols[i]);
    free(symbols);
    intmap_free(&wanted);
    return slice;
}

typedef struct {
    uint64_t time;
    intmap done;
    bool lenient;   /* the host's tests of values that have nothing to do with the input may pass */
    bool in_kernel; /* and a kernel's, unless they test integers in memory */
} judge;

static bool may_pass(const judge *j, term *test)
{
    if (!j->lenient || test->flags & HAS_THREAD || !(test->flags & HAS_OPAQUE) ||
        !term_is_unrelated(test, NULL))
        return false;
    terms symbols = j->in_kernel ? term_symbols(test, 0) : (terms){0};
    bool reads_memory = false;
    VEC_EACH (s, symbols)
        reads_memory |= (*s)->op == T_READ && (*s)->symbol->kind == SYM_OPAQUE;
    VEC_FREE(symbols);
    return !reads_memory;
}

static term *certainty(judge *j, term *t);

static term *certainty_of_parts(judge *j, term *t)
{
    if (t->op == T_VAR || t->op == T_READ) {
        if (t->symbol->kind == SYM_OPAQUE ||
            (t->symbol->screened_at && t->symbol->screened_at <= j->time))
            return term_bool(false);
    } else if (t->op == T_CONCAT || t->op == T_RATIO) {
        return term_bool(false);
    } else if (t->op == T_ITE) {
        term *a = term_implies(t->arg[0], certainty(j, t->arg[1]));
        term *b = term_or(t->arg[0], certainty(j, t->arg[2]));
        return term_and(certainty(j, t->arg[0]), term_and(a, b));
    } else if (t->op == T_AND) {
        term *a = certainty(j, t->arg[0]), *b = certainty(j, t->arg[1]);
        term *a_decides = term_and(a, term_not(t->arg[0])),
             *b_decides = term_and(b, term_not(t->arg[1]));
        term *both = term_and(a, b);
        return term_is(both, 1) ? both : term_or(both, term_or(a_decides, b_decides));
    } else if ((t->op == T_GE || t->op == T_EQ) && may_pass(j, t)) {
        return term_bool(true);
    }
    term *all = t->op == T_DIV || t->op == T_REM ? term_nonzero(t->arg[1]) : term_bool(true);
    for (size_t i = 0; i < t->count; i++)
        all = term_and(all, certainty(j, t->arg[i]));
    return all;
}

static term *certainty(judge *j, term *t)
{
    term *known = intmap_get(&j->done, t->id);
    if (!known) {
        known = certainty_of_parts(j, t);
        intmap_put(&j->done, t->id, known);
    }
    return known;
}

term *query_certainty(const query *q)
{
    judge strict = {q->time}, lenient = {q->time, .lenient = true};
    term *all = certainty(&strict, q->bad);
    VEC_EACH (fact, q->facts)
        all = term_and(all, certainty(&lenient, *fact));
    judge of_kernel = {q->time, .lenient = true, .in_kernel = true};
    VEC_EACH (fact, q->in_kernel)
        all = term_and(all, certainty(&of_kernel, *fact));
    intmap_free(&of_kernel.done);
    intmap_free(&strict.done);
    intmap_free(&lenient.done);
    return all;
}
