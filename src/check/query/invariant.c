/* Bounds the variables that have no closed form, such as the two ends of a binary search: guesses
 * simple inequalities, and drops those that an iteration can break until the rest hold together. */
#include "check/query/invariant.h"
#include "check/query/query.h"

enum { VARIABLES_MAX = 4 };

typedef struct {
    term *first, *now, *next;
} irregular;

typedef struct {
    const path *entry;
    uint64_t time;
    bool assumes_no_overflow;
} prover;

static bool proves(prover *p, term *given, term *goal)
{
    if (term_is_const(goal))
        return goal->value;
    obligation question = {.path = p->entry, .time = p->time, .target.guard = given};
    query q = query_create(&question, term_not(goal), (terms){0}, MODEST_INPUTS);
    bool holds = query_refute(&q, (proof_limits){.effort = 1}) == ANSWER_NO;
    p->assumes_no_overflow |= holds && q.assumes_no_overflow;
    query_free(&q);
    return holds;
}

static terms guesses(const irregular *all, size_t count, uint32_t first_id)
{
    terms found = {0};
    for (const irregular *v = all; v < all + count; v++) {
        term *divisor = v->next->op == T_WRAP ? v->next->arg[0] : v->next;
        divisor = divisor->op == T_REM || divisor->op == T_FLOOR_MOD ? divisor->arg[1] : NULL;
        if (divisor && divisor->newest < first_id)
            term_conjuncts(term_lt(v->now, divisor), &found);
        term_conjuncts(term_ge(v->now, term_const(0)), &found);
        for (const irregular *other = all; other < all + count; other++) {
            term_conjuncts(term_ge(v->now, other->first), &found);
            term_conjuncts(term_ge(other->first, v->now), &found);
            term_conjuncts(term_ge(v->now, other->now), &found);
        }
    }
    return found;
}

static term *all_of(terms conditions)
{
    term *all = term_bool(true);
    VEC_EACH (condition, conditions)
        all = term_and(all, *condition);
    return all;
}

/* Keeps the guesses that hold of the first values, or of the next. Yields whether all did. */
static bool keep_true(prover *p, terms *kept, term *given, const irregular *all, size_t count,
                      bool at_first)
{
    rewriter w = {0};
    for (size_t i = 0; i < count; i++)
        rewriter_set(&w, all[i].now, at_first ? all[i].first : all[i].next);
    size_t before = kept->count;
    kept->count = 0;
    for (size_t i = 0; i < before; i++)
        if (proves(p, given, term_rewrite(&w, kept->at[i])))
            kept->at[kept->count++] = kept->at[i];
    intmap_free(&w.done);
    return kept->count == before;
}

void invariants_find(const recurrence *r, const path *entry, uint64_t time)
{
    irregular all[VARIABLES_MAX];
    size_t count = 0;
    rewriter w = {.from_id = r->first_id};
    VEC_EACH (v, r->variables)
        if (v->is_exact || v->arbitrary)
            rewriter_set(&w, v->current, v->is_exact ? v->closed : v->arbitrary);
    VEC_EACH (v, r->variables)
        if (v->arbitrary && count < VARIABLES_MAX)
            all[count++] = (irregular){term_wrap(v->first, v->bits, true), v->arbitrary,
                                       term_wrap(term_rewrite(&w, v->next), v->bits, true)};
    term *goes_on = term_rewrite(&w, r->goes_on);
    intmap_free(&w.done);

    prover p = {entry, time};
    terms kept = guesses(all, count, r->first_id);
    keep_true(&p, &kept, term_bool(true), all, count, true);
    while (!keep_true(&p, &kept, term_and(goes_on, all_of(kept)), all, count, false))
        continue;
    /* The first two iterations have exact values, and a witness there must not rest on opaque ones.
     */
    term *applies = term_and(path_since(entry, NULL), term_ge(r->k, term_const(2)));
    term *invariant = kept.count ? term_implies(applies, all_of(kept)) : NULL;
    for (size_t i = 0; i < count; i++) {
        all[i].now->symbol->invariant = invariant;
        all[i].now->symbol->assumes_no_overflow = p.assumes_no_overflow;
    }
    VEC_FREE(kept);
}
