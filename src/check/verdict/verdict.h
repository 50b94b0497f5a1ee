/* The outcome for each access of the program, and the witness of each fault. */
#ifndef WARPSAN_CHECK_VERDICT_VERDICT_H
#define WARPSAN_CHECK_VERDICT_VERDICT_H

#include "check/query/query.h"
#include "check/solve/solver.h"

typedef struct {
    const char *name;   /* the user's variable, or NULL */
    const char *source; /* "argv[1]", "-n", "fscanf" */
    wide value;
} witness_input;

typedef struct {
    finding_kind kind;
    const obligation *access;
    const window *window;     /* what it leaves, if not the whole object */
    wide offset, size, limit; /* bytes: where in the object or window, how many, and its size */
    wide thread[3], block[3], grid_size[3], block_size[3];
    const site *freed;
    const char *failed_call; /* that has to fail first, or NULL */
    VEC(witness_input) inputs;
    term *inputs_are;     /* that all inputs are as in the witness */
    words texts;          /* inputs that are no integers, as in `argv[1] = "fast"` */
    words arguments;      /* a command line, without the program's name */
    bool is_command_line; /* the arguments are the whole witness */
    bool overflows;       /* an integer wraps on the way */
    bool is_note;         /* it needs an extreme value of an input that has no tested limit */
    enum { CONFIRM_NOT_TRIED, CONFIRM_YES, CONFIRM_NO } confirmed;
} fault;

/* In rising order: an access has the highest outcome of all the ways in which it is reached. */
typedef enum { SAFE, SAFE_UNLESS_OVERFLOW, UNKNOWN, FAULTY } outcome;

typedef struct {
    const site *site;
    outcome outcome;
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
