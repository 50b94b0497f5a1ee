/* The allocations that were live when a launch was made, as GPUArmor's metadata would hold them. */
#ifndef WARPSAN_PROFILE_TRACER_LIVE_H
#define WARPSAN_PROFILE_TRACER_LIVE_H

#include "profile/trace.h"

typedef struct {
    uint64_t base, size_bytes;
    uint32_t loads[TRACE_STRUCTURE_COUNT]; /* to find its record */
} allocation;

typedef struct live_set live_set;

/* From this process's entries in the journal. Any thread may call these, for a set of its own. */
live_set *live_set_at(const char *folder, uint64_t time_ns);
void live_set_release(live_set *set);
size_t live_set_count(const live_set *set);

static inline bool allocation_holds(const allocation *a, uint64_t address)
{
    return address - a->base < a->size_bytes;
}

/* NULL, or the set's one record of that allocation. */
const allocation *live_set_find(live_set *set, uint64_t address);

#endif
