/* initcheck. A launch that can reach no blank, and reads no shared memory that may be unwritten, is
 * proved. Any other gets a twin that watches the sites which can. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_INITCHECK_INITCHECK_H
#define WARPSAN_RUNTIME_INITCHECK_INITCHECK_H

#include "runtime/tools/initcheck/plans.h"
#include "runtime/tools/initcheck/trials.h"

typedef struct {
    uint64_t pointers[MAX_SPANS]; /* by the habits' pointer_offsets */
    const watch_list *list;
    pointer_set filled; /* the blanks that it is known to write whole, or that count as written */
    bool is_unwatched;  /* none of its writes reach a shadow */
    uint64_t births;    /* of blanks, when it was planned */

    trial_key shared_key, filling_keys[MAX_SPANS];
    question alarm; /* if it is the trial of the first */
} initcheck_launch;

/* exposure.c. Sets the launch's state. */
launch_plan *initcheck_plan(tool_launch *launch);

/* explain.c */
bool initcheck_explain(const tool_report *report, finding *f);

#endif
