/* Gathers a profile from what the run's processes wrote. */
#include "profile/profile.h"

#include "base/clock.h"

void profile_gather(arena *mem, const char *folder, profile *p)
{
    p->seconds = (double)(clock_now_ns() - p->start_ns) / 1e9;
    journal entries = {0};
    journal_read(folder, &entries);
    for (int level = 0; level < LEVEL_COUNT; level++)
        p->levels[level] = workload_measure(mem, &entries, level, p->start_ns);
    VEC_FREE(entries);
    p->kernels = trace_load(mem, folder);
    VEC_EACH (k, p->kernels)
        trace_counts_add(&p->total, &k->counts);
}
