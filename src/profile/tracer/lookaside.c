/* A buffer of n entries holds the n allocations that were used last. So one list in order of use
 * answers for every size at once (Mattson's stack algorithm). */
#include "profile/tracer/lookaside.h"

typedef struct {
    uint8_t bits[(TRACE_MULTIPROCESSORS + 7) / 8];
} visitor_set;

/* Returns whether this multiprocessor has been here before. */
static bool note_visit(lookaside *l, unsigned multiprocessor, const allocation *a)
{
    visitor_set *set = intmap_get(&l->visitors, (uintptr_t)a);
    if (!set)
        intmap_put(&l->visitors, (uintptr_t)a, set = heap_alloc(sizeof *set));
    uint8_t *byte = &set->bits[multiprocessor / 8], bit = 1U << multiprocessor % 8;
    bool is_known = *byte & bit;
    *byte |= bit;
    return is_known;
}

/* Returns how many others were used since it last was; at most TRACE_MAX_WORKING_SET. */
static size_t move_to_front(lookaside *l, unsigned multiprocessor, const allocation *a)
{
    __typeof__(*l->recent) *recent = &l->recent[multiprocessor];
    const allocation *moving = a;
    for (size_t depth = 0; depth < recent->count; depth++) {
        const allocation *here = recent->at[depth];
        recent->at[depth] = moving;
        if (here == a) {
            l->working_set = MAX(l->working_set, depth + 1);
            return depth;
        }
        moving = here;
    }
    if (recent->count < TRACE_MAX_WORKING_SET)
        VEC_PUSH(NULL, *recent, moving);
    size_t needed = note_visit(l, multiprocessor, a) ? TRACE_MAX_WORKING_SET : 1;
    l->working_set = MAX(l->working_set, needed);
    return TRACE_MAX_WORKING_SET;
}

void lookaside_look_up(lookaside *l, unsigned multiprocessor, const allocation *a, lookup_kind kind)
{
    size_t depth = move_to_front(l, multiprocessor, a);
    miss_counts *counts = &l->by_depth[MIN(depth, TRACE_MAX_ENTRIES)];
    counts->misses++;
    for (int i = 0; i < TRACE_STRUCTURE_COUNT; i++)
        counts->loads[i] += kind == LOOKUP_BY_ADDRESS ? a->loads[i] : 1;
}

void lookaside_finish(lookaside *l, miss_counts by_entries[TRACE_MAX_ENTRIES + 1])
{
    miss_counts deeper = {0};
    for (int entries = TRACE_MAX_ENTRIES; entries >= 0; entries--) {
        miss_counts_add(&deeper, &l->by_depth[entries]);
        by_entries[entries] = deeper;
    }
    for (size_t i = 0; i < TRACE_MULTIPROCESSORS; i++)
        VEC_FREE(l->recent[i]);
    for (size_t i = 0; i < l->visitors.capacity; i++)
        free(l->visitors.slots[i].value);
    intmap_free(&l->visitors);
}
