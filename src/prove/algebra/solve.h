/* Bounds a form, given facts that may hold disjunctions. */
#ifndef WARPSAN_PROVE_ALGEBRA_SOLVE_H
#define WARPSAN_PROVE_ALGEBRA_SOLVE_H

#include "prove/algebra/form.h"

typedef struct fact_list {
    const cond *fact;
    const struct fact_list *rest;
    bool is_contradiction; /* this fact or one of the rest is plainly false */
} fact_list;

const fact_list *facts_add(algebra *a, const fact_list *rest, const cond *fact);

/* Returns a true upper bound, and stops improving it once it is at most `goal`. */
wide solve_upper(algebra *a, const fact_list *facts, const form *x, wide goal);

/* Whether the facts contradict each other in a way that needs no cases. */
bool solve_refutes(algebra *a, const fact_list *facts);

/* The best range that the facts give without splitting cases. */
interval solve_range(algebra *a, const fact_list *facts, const form *x);

/* It tries less hard than solve_upper: it serves to keep forms simple, and may fail. */
bool solve_within(algebra *a, const fact_list *facts, const form *x, interval goal);

#endif
