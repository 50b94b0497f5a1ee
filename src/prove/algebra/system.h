/* A conjunction of linear inequalities over a few atoms, and what follows from it. */
#ifndef WARPSAN_PROVE_ALGEBRA_SYSTEM_H
#define WARPSAN_PROVE_ALGEBRA_SYSTEM_H

#include "prove/algebra/form.h"

enum { SYSTEM_MAX_ATOMS = 40, SYSTEM_MAX_ROWS = 80 };

/* The upper bound of anything in a system that has no solution. */
#define IMPOSSIBLE (-2 * CONSTANT_LIMIT)

typedef struct {
    atom_id atoms[SYSTEM_MAX_ATOMS];
    interval ranges[SYSTEM_MAX_ATOMS];
    unsigned atom_count;
    const form *rows[SYSTEM_MAX_ROWS]; /* each is at least 0, and has only these atoms */
    unsigned row_count;
} linear_system;

/* -1 for an atom that the system lacks. */
static inline int system_column(const linear_system *s, atom_id id)
{
    for (unsigned i = 0; i < s->atom_count; i++)
        if (s->atoms[i] == id)
            return (int)i;
    return -1;
}

interval system_range(const algebra *a, const linear_system *s, const form *x);

/* Narrows the ranges by the rows. False if there is no solution. */
bool system_propagate(algebra *a, linear_system *s);

/* An upper bound of x, whose atoms the system has, by Fourier-Motzkin elimination. It stops
 * improving the bound once that is at most `goal`. */
wide system_maximise(algebra *a, const linear_system *s, const form *x, wide goal);

#endif
