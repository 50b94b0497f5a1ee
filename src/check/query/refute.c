/* Tries to prove that a query has no solution. */
#include "check/query/query.h"

/* The condition of a choice that stands in the way of a proof, or NULL. */
static term *case_to_split(terms slice)
{
    intmap seen = {0};
    terms parts = {0};
    VEC_EACH (fact, slice)
        term_collect(*fact, 0, &seen, &parts);
    term *condition = NULL;
    VEC_EACH (part, parts)
        for (size_t i = 0; !condition && (*part)->op == T_PRODUCT && i < (*part)->count; i++)
            condition = (*part)->arg[i]->op == T_ITE ? (*part)->arg[i]->arg[0] : NULL;
    intmap_free(&seen);
    VEC_FREE(parts);
    return condition;
}

answer query_refute(query *q, proof_limits limits)
{
    if (q->is_impossible)
        return ANSWER_NO;
    terms slice = query_slice(q);
    solver *s = solver_create(&q->known, limits.effort);
    VEC_EACH (fact, slice)
        solver_assert(s, *fact);
    lemmas chosen = lemmas_choose(slice, &q->known);
    solver_add_lemmas(s, chosen);
    answer found = solver_solve(s, term_bool(true), limits.rounds * limits.effort);
    solver_destroy(s);
    term *split = found == ANSWER_UNKNOWN && limits.splits ? case_to_split(slice) : NULL;
    for (int side = 0; split && side < 2 && (!side || found == ANSWER_NO); side++) {
        query half = query_in_case(q, side ? term_not(split) : split);
        found =
            query_refute(&half, (proof_limits){limits.effort, limits.rounds, limits.splits - 1});
        query_free(&half);
    }
    VEC_FREE(chosen);
    VEC_FREE(slice);
    return found;
}

bool query_is_unreachable(query *q, unsigned effort)
{
    solver *s = solver_create(&q->known, effort);
    VEC_EACH (fact, q->facts)
        solver_assert(s, *fact);
    bool never = solver_solve(s, q->bad, 0) == ANSWER_NO;
    solver_destroy(s);
    return never;
}
