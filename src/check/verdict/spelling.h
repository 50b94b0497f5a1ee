/* Makes a solution's texts real. A query sees a text through independent views: its letters, its
 * length, the integer and the real number that it starts with. Here each text is spelt out, and the
 * solver is asked again with the views that this spelling really has. */
#ifndef WARPSAN_CHECK_VERDICT_SPELLING_H
#define WARPSAN_CHECK_VERDICT_SPELLING_H

#include "check/solve/solver.h"
#include "check/state/obligation.h"

typedef struct {
    wide index; /* see command_line */
    const char *text;
} spelt_text;

typedef struct {
    arena *mem;
    const command_line *line;
    solver *s;
    terms symbols; /* of the whole query */
    term **wish;   /* what is wanted of the solution; it grows with what is settled here */
    term *settled; /* the part of it that must hold; or NULL */
    VEC(spelt_text) spelt;
    VEC(term *) done;
} spelling;

/* Settles the next real number or text among the symbols, if `found_more` says that there is one.
 * Fails if no spelling that it tries keeps the solution. */
bool spelling_settle(spelling *sp, terms decisive, bool *found_more);

/* "1" for a text that does not matter, which is most often a count of repetitions. */
const char *spelling_of(const spelling *sp, wide index);
const char *spelling_of_real(arena *mem, wide rank);

#endif
