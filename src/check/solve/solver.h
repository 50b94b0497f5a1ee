/* Satisfiability of terms. Z3 sees only linear arithmetic, on which it is fast and its limits are
 * deterministic: each product is a variable, tied to its factors by lemmas as needed. */
#ifndef WARPSAN_CHECK_SOLVE_SOLVER_H
#define WARPSAN_CHECK_SOLVE_SOLVER_H

#include "check/solve/lemma.h"

typedef struct solver solver;
typedef enum { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN } answer;

/* `known` must follow from what will be asserted, and outlive the solver. `effort` scales limits.
 */
solver *solver_create(bounds *known, unsigned effort);
void solver_destroy(solver *s);

void solver_assert(solver *s, term *condition);
void solver_add_lemmas(solver *s, lemmas all);
void solver_watch(solver *s, term *t); /* so that solutions give it a value */

/* Looks for a solution in which `wish` holds too, refining products at most `rounds` times. */
answer solver_solve(solver *s, term *wish, unsigned rounds);

/* In the last solution found. */
wide solver_value(solver *s, term *t);

#endif
