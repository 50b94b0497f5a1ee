/* The outcome for each access of the program, and the witness of each fault. */
#ifndef WARPSAN_CHECK_VERDICT_VERDICT_H
#define WARPSAN_CHECK_VERDICT_VERDICT_H

#include "check/query/query.h"
#include "check/solve/solver.h"
#include "report/diagnose/witness.h"

typedef struct {
    finding_kind kind;
    const obligation *access;
    const window *window; /* what it leaves, if not the whole object */
    witness witness;
    const site *freed;
    const char *failed_call; /* that has to fail first, or NULL */
    term *inputs_are;        /* that all inputs are as in the witness */
    words texts;             /* inputs that are no integers, as in `argv[1] = "fast"` */
    bool is_note;            /* it needs an extreme value of an input that has no tested limit */
} fault;

/* In rising order: an access has the highest outcome of all the ways in which it is reached. */
typedef enum { SAFE, SAFE_UNLESS_OVERFLOW, UNKNOWN, FAULTY } access_outcome;

typedef struct {
    const site *site;
    access_outcome outcome;
    const char *reason; /* if unknown */
    unsigned limits_hit;
} access_verdict;

typedef struct {
    VEC(access_verdict *) accesses;
    VEC(fault *) faults; /* errors and notes, in program order */
} verdicts;

typedef struct {
    unsigned effort;
    bool overflow_is_error;
} decide_options;

/* decide.c */
verdicts decide_all(arena *mem, const trace *t, decide_options options);

/* witness.c */
/* What a witness must give values to. */
terms witness_terms(const obligation *o, term *offset, term *limit);
/* Looks for a small solution that relies on nothing opaque, and describes it in `out`. */
answer witness_find(arena *mem, const trace *t, query *q, unsigned effort, fault *out);

#endif
