/* Ranges of terms under a set of facts, found by propagation. Cheap, and often enough. */
#ifndef WARPSAN_CHECK_SOLVE_BOUNDS_H
#define WARPSAN_CHECK_SOLVE_BOUNDS_H

#include "check/terms/term.h"

typedef struct {
    arena *mem;
    intmap stated;  /* the range of an atom, or of a sum without its constant */
    intmap derived; /* remembered results */
    intmap truths;
    terms narrowed; /* the atoms in `stated` */
    bool contradictory;
} bounds;

void bounds_derive(bounds *b, terms facts); /* `b` is zeroed or was used before */
void bounds_free(bounds *b);
range bounds_of(bounds *b, term *t); /* of a condition: 0 is false and 1 is true */

#endif
