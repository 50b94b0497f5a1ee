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
    const char *failed_call;   /* that has to fail first, or NULL */
    term *inputs_are;          /* that all inputs are as in the witness */
    words texts;               /* inputs that are no integers, as in `argv[1] = "fast"` */
    const char *missing_check; /* without which an operator's caller can cause it; or NULL */
    bool is_note;              /* for that reason, or since it needs an extreme value of an input */
} fault;

/* In rising order: an access has the highest outcome of all the ways in which it is reached. */
typedef enum { SAFE, SAFE_UNLESS_OVERFLOW, LACKS_CHECK, UNKNOWN, FAULTY } access_outcome;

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
typedef struct decider decider;

decider *decider_create(arena *mem, decide_options options, verdicts *out);
void decide_trace(void *context, const trace *t); /* adds to the verdicts of a decider */

/* missing_check.c: "that relates out.size(0) to x.size(0)"; NULL if the operator is to blame */
const char *missing_check_of(arena *mem, const query *q, const object *accessed, term *offset,
                             term *limit);
/* In a run with unexpected ranks: "that x.dim() is 2". */
const char *missing_rank_check(arena *mem, const trace *t, const obligation *o, term *bad);

/* shapes.c: adds the tensors that `decisive` describes, and the one that is accessed */
void shapes_describe(arena *mem, const trace *t, solver *s, terms symbols, terms decisive,
                     fault *f);

/* witness.c */
/* What a witness must give values to. */
enum { AT_OFFSET, AT_SIZE, AT_LIMIT, AT_FREED, AT_LAUNCH };
terms witness_terms(const obligation *o, term *offset, term *limit);
/* Looks for a small solution that relies on nothing opaque, and describes it in `out`. With
 * `is_shown` false, it only says whether there is one. */
answer witness_find(arena *mem, const trace *t, query *q, unsigned effort, bool is_shown,
                    fault *out);

#endif
