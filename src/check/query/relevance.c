/* Which facts bear on a query, and when its answer rests on nothing opaque. */
#include "check/query/query.h"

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
} judge;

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
    judge j = {q->time};
    term *all = certainty(&j, q->bad);
    VEC_EACH (fact, q->facts)
        all = term_and(all, certainty(&j, *fact));
    intmap_free(&j.done);
    return all;
}
