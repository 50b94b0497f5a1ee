/* Tells a loop that waits for another thread from one that works.
 *
 * Lanes that leave a loop wait for the rest, and a warp keeps its core for a whole turn. Both must
 * give way when a loop spins, or a lock's holder would never run. A loop is taken to spin when one
 * pass after another sees the same values at the same addresses, through the accesses that threads
 * communicate by. One that polls many places has no two passes alike, so now and then any pass with
 * such accesses is taken to spin. A wrong guess costs only speed and convergence. */
#ifndef WARPSAN_CPU_EXEC_SPIN_H
#define WARPSAN_CPU_EXEC_SPIN_H

#include "cpu/exec/machine.h"

enum {
    SPIN_REPEATS = 4,             /* equal passes before other warps get a turn */
    SPIN_SURVEY = 32,             /* or passes that differ */
    SPIN_FULL_PATIENCE = 4096,    /* and, at first, before the warp's other lanes go ahead */
    SPIN_DIVERGED_LIMIT = 1 << 20 /* passes of any kind before they do */
};

typedef enum { SPIN_NO, SPIN_YIELD_WARP, SPIN_YIELD_PATH } spin_verdict;

/* For volatile and ordered loads, atomics and fences. */
static inline void spin_observe(warp *w, uint64_t address, uint64_t value)
{
    w->spin.digest = (w->spin.digest * 0x9e3779b97f4a7c15U + (address ^ value * 0x10001)) | 1;
}

/* For instructions that say outright that the thread is waiting. */
static inline void spin_ask_to_yield(warp *w)
{
    w->spin.asked = true;
}

/* Call at each backward branch. A worker whose patience runs out has less of it the next time. */
static inline spin_verdict spin_judge(warp *w)
{
    spin_watch *s = &w->spin;
    s->diverged_loops = w->path_count ? s->diverged_loops + 1 : 0;
    if (s->asked || s->diverged_loops > SPIN_DIVERGED_LIMIT) {
        *s = (spin_watch){0};
        return SPIN_YIELD_PATH;
    }
    if (!s->digest)
        return SPIN_NO;
    unsigned repeats = s->digest == s->last_digest ? s->repeats + 1 : 0;
    bool tried_lock = s->tried_lock;
    *s = (spin_watch){0, s->digest, repeats, s->diverged_loops};
    if (repeats && tried_lock)
        return SPIN_YIELD_PATH;
    if (w->path_count && repeats >= w->worker->patience) {
        w->worker->patience = MAX(w->worker->patience / 2, SPIN_REPEATS);
        return SPIN_YIELD_PATH;
    }
    bool is_due = ++w->watchful_passes % SPIN_SURVEY == 0;
    return is_due || (repeats && repeats % SPIN_REPEATS == 0) ? SPIN_YIELD_WARP : SPIN_NO;
}

#endif
