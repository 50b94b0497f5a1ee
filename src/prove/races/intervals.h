/* Which of a kernel's accesses two threads of a block can make with no block barrier between. */
#ifndef WARPSAN_PROVE_RACES_INTERVALS_H
#define WARPSAN_PROVE_RACES_INTERVALS_H

#include "analysis/program.h"

enum { MAX_PACED_LOOPS = 64 };

/* What reaches an instruction with no barrier on the way. A loop is paced if each of its iterations
 * passes a barrier, so that the threads of a block go round it together. */
typedef struct {
    uint64_t starts; /* a bit for the kernel's start, and for each barrier; some share one */
    uint64_t early;  /* by paced loop that holds it: the loop's header */
    uint64_t late;   /* likewise: a barrier of the same iteration */
} barrier_interval;

/* By site of the kernel, from its first. */
barrier_interval *intervals_find(arena *mem, const program *p, const routine *kernel);

#endif
