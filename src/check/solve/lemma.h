/* Products of inequalities that let a linear solver prove a non-linear goal. */
#ifndef WARPSAN_CHECK_SOLVE_LEMMA_H
#define WARPSAN_CHECK_SOLVE_LEMMA_H

#include "check/solve/bounds.h"

/* Where `fact` is not negative, its product with `factor` has the sign of `factor`. True of any
 * two terms, so a poor choice costs time and never soundness. */
typedef struct {
    term *fact, *factor;
} lemma;

typedef VEC(lemma) lemmas;

/* `formula` starts with the condition to refute. The caller frees the result. */
lemmas lemmas_choose(terms formula, bounds *known);

#endif
