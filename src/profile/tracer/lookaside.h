/* A model of GPUArmor's metadata lookaside buffers during one launch: one in each multiprocessor,
 * empty at the start, that evicts the entry which was used least recently. */
#ifndef WARPSAN_PROFILE_TRACER_LOOKASIDE_H
#define WARPSAN_PROFILE_TRACER_LOOKASIDE_H

#include "base/map.h"
#include "profile/tracer/live.h"

typedef enum {
    LOOKUP_BY_ADDRESS,  /* LOADMETA: a miss searches the structure */
    LOOKUP_BY_LOCATION, /* MEMCHECK: a miss loads the one record */
} lookup_kind;

/* Zeroed is empty. */
typedef struct {
    VEC(const allocation *) recent[TRACE_MULTIPROCESSORS]; /* the latest first */
    intmap visitors; /* by allocation: the multiprocessors that have looked it up */
    miss_counts by_depth[TRACE_MAX_ENTRIES + 1]; /* the look-ups that need more than n entries,
                                                    but no more than n + 1; the last has the rest */
    uint64_t working_set;
} lookaside;

void lookaside_look_up(lookaside *l, unsigned multiprocessor, const allocation *a,
                       lookup_kind kind);

/* Gives the misses for each number of entries, and frees the model. */
void lookaside_finish(lookaside *l, miss_counts by_entries[TRACE_MAX_ENTRIES + 1]);

#endif
