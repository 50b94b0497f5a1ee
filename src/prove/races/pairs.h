/* Two arbitrary threads, each at an access. The first has the evaluator's own atoms, and the second
 * a copy of every atom that may differ between them. */
#ifndef WARPSAN_PROVE_RACES_PAIRS_H
#define WARPSAN_PROVE_RACES_PAIRS_H

#include "prove/evaluator.h"
#include "prove/races/intervals.h"

typedef struct {
    const form *address;
    unsigned address_bits; /* it is known modulo this width */
    uint32_t width_bytes;
    const fact_list *facts; /* or NULL, to do without */
    barrier_interval interval;
} thread_access;

typedef struct {
    evaluator *e;
    bool is_in_same_block;
    atom_id atom_count; /* of the first thread */
    const form **atoms; /* the second's, by the first's; NULL until needed */
    intmap conds;       /* likewise */
} second_thread;

/* Once all that will be asked about has been evaluated. */
second_thread second_thread_create(evaluator *e, bool is_in_same_block);
void second_thread_free(second_thread *t);

/* Whether the accesses are shown to overlap only if they are one thread's, or a barrier parts them.
 */
bool pair_is_apart(second_thread *t, const thread_access *first, const thread_access *second);

#endif
