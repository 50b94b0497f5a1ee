/* What a launch certainly touches. A proof bounds an access from above, which is no ground for a
 * report: two launches may take the even and the odd elements of one range. So the bounds only
 * suggest a byte, and a witness is a thread that is shown to reach it. */
#ifndef WARPSAN_PROVE_RACES_WITNESS_H
#define WARPSAN_PROVE_RACES_WITNESS_H

#include "prove/prove.h"

/* Offsets from a site's root. */
typedef struct {
    int64_t start, end;
} byte_span;

typedef struct {
    uint32_t thread[3], block[3];
} witness;

/* Sites of the kernel itself, each of a fixed size and with a fixed root in global memory. */
typedef VEC(const site *) site_choice;

/* Both functions take the work that they do from this; see `proof`. */
typedef struct {
    const prover *prover;
    const proof_launch *launch;
    int64_t *credit;
} witness_request;

/* Fills in a span for each site; an empty one where the address depends on data. */
void witness_find_spans(witness_request request, const site_choice *sites, byte_span *out);

/* Whether some thread makes the access on that byte, whatever the memory holds. */
bool witness_find(witness_request request, const site *at, int64_t offset_bytes, witness *out);

#endif
