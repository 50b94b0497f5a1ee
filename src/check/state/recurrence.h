/* Closed forms for the variables that a loop carries, and for the number of its iterations. */
#ifndef WARPSAN_CHECK_STATE_RECURRENCE_H
#define WARPSAN_CHECK_STATE_RECURRENCE_H

#include "check/state/memory.h"

enum { DOUBLINGS_MAX = 12 };

/* A phi of the loop's header, a scalar in memory, or whether an object has been freed. */
typedef struct {
    enum { CARRIED_PHI, CARRIED_CELL, CARRIED_FREED } kind;
    object *object;
    term *offset;
    unsigned bits;   /* 0 for floating point and the like */
    term *first;     /* its value on entry */
    term *current;   /* a placeholder for its value at the start of an iteration */
    term *moved;     /* if it is a pointer, a placeholder for its distance from the first value */
    term *next;      /* its value at the end of that iteration */
    term *closed;    /* its value at the start of iteration k */
    term *arbitrary; /* the opaque integer that stands for it, if nothing else is known */
    bool is_constant, is_exact, is_geometric;
} carried;

typedef struct {
    VEC(carried) variables;
    term *goes_on;     /* the condition of a further iteration, over the placeholders */
    uint32_t first_id; /* symbols from this one on belong to one iteration */
    bool on_host;
    bool reads_options; /* it walks the command line, which may hold anything in any order */

    /* The solution. */
    term *k;
    term *reached;        /* holds if iteration k starts */
    term *count;          /* the last value of k, unless that is negative; or NULL */
    term *second_reached; /* the exact condition for k = 1 */
    bool is_fixed;        /* it doubles or halves a constant, at most DOUBLINGS_MAX times */
    bool is_counted;      /* `goes_on` depends on nothing but k */
    bool is_selfish;      /* a variable with no closed form depends on no data */
} recurrence;

void recurrence_solve(recurrence *r);

/* iteration.c */
/* Narrows down `reached` and `count`, given the conjuncts of `goes_on` in terms of k. */
void iteration_constrain(recurrence *r, terms conditions);
/* An upper bound on k that a condition gives. */
wide iteration_bound(term *condition, term *k);

#endif
