/* One question for the solver: can an access be reached with a bad condition true? */
#ifndef WARPSAN_CHECK_QUERY_QUERY_H
#define WARPSAN_CHECK_QUERY_QUERY_H

#include "check/solve/bounds.h"
#include "check/solve/solver.h"
#include "check/state/obligation.h"

typedef enum {
    MODEST_INPUTS, /* an input with no tested upper limit is not negative and overflows nothing */
    MODEST_INPUTS_AND_FAILURES, /* the only scope in which a CUDA call may fail */
    ALL_INPUTS,
} input_scope;

typedef struct {
    terms facts;  /* what holds where the access is reached, but for unrelated error checks */
    terms tested; /* those facts that the user's host code tests */
    term *bad;
    terms shown; /* whose values a witness reports; simplified along with the facts */
    bounds known;
    input_scope scope;
    uint64_t time; /* of the access */
    bool is_impossible;
    bool assumes_no_overflow;
} query;

/* Takes over `shown`. */
query query_create(const obligation *o, term *bad, terms shown, input_scope scope);
query query_in_case(const query *q, term *condition); /* without what a witness needs */
void query_free(query *q);

/* The facts that share symbols with the bad condition, and that condition. The caller frees them.
 */
terms query_slice(const query *q);

/* The condition that nothing opaque has a say in whether the query holds. */
term *query_certainty(const query *q);

typedef struct {
    unsigned effort;
    unsigned rounds; /* of refining products */
    unsigned splits; /* choices whose cases may be gone through */
} proof_limits;

/* Whether the slice has a solution. */
answer query_refute(query *q, proof_limits limits);

/* The slice may have a solution although the facts outside it have none. */
bool query_is_unreachable(query *q, unsigned effort);

#endif
