/* What a run's allocations add up to: their sizes, their number and bytes over time, and what each
 * scheme would add. All processes and devices count together. */
#ifndef WARPSAN_PROFILE_WORKLOAD_H
#define WARPSAN_PROFILE_WORKLOAD_H

#include "channel/finding.h"
#include "profile/journal.h"

enum { SIZE_CLASSES = 64, KIND_SLOTS = OBJECT_MAPPED + 1 };

typedef struct {
    uint64_t count, bytes;
} tally;

typedef struct {
    double seconds; /* since the program started */
    tally live;
} moment;

typedef VEC(moment) timeline;

typedef struct {
    const char *scheme, *options; /* as --scheme and --scheme-option take them */
    uint64_t added_bytes;         /* its peak, less the peak without it */
} scheme_cost;

/* Of allocations, or of pool blocks. */
typedef struct {
    tally total;
    tally peak; /* each at its own time */
    uint64_t smallest_bytes, median_bytes, largest_bytes;
    tally classes[SIZE_CLASSES]; /* class n holds the sizes above 2^(n-1), up to 2^n */
    tally kinds[KIND_SLOTS];     /* by object_kind */
    timeline moments;            /* after each change; if those are many, the extremes of them */
    VEC(scheme_cost) costs;
} workload;

/* A process's allocations end with its last entry. */
workload workload_measure(arena *mem, const journal *entries, journal_level level,
                          uint64_t start_ns);

#endif
