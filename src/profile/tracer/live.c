/* Replays the journal up to a launch, which keeps that version of the allocations. */
#include "profile/tracer/live.h"

#include "base/map.h"
#include "profile/journal.h"
#include "profile/tracer/versions.h"

#include <pthread.h>
#include <unistd.h>

/* An allocation's age is the position of its entry. */
typedef struct {
    version *age_by_base, *size_by_age;
} allocations;

struct live_set {
    allocations all;
    intmap found; /* by age */
    arena *mem;
};

static struct {
    pthread_mutex_t lock;
    journal entries;
    size_t position;  /* of the first entry that is not replayed */
    uint64_t time_ns; /* of the last one of ours that is */
    allocations live;
} replay = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void release_all(allocations *all)
{
    version_release(all->age_by_base);
    version_release(all->size_by_age);
    *all = (allocations){0};
}

static void forget(allocations *live, uint64_t base)
{
    version_entry known = version_at_most(live->age_by_base, base);
    if (known.rank && known.key == base) {
        version_remove(&live->age_by_base, base);
        version_remove(&live->size_by_age, known.value);
    }
}

static void apply(const journal_entry *e)
{
    replay.time_ns = e->time_ns;
    if (e->event == JOURNAL_START)
        release_all(&replay.live);
    if (e->event == JOURNAL_RELEASE || e->event == JOURNAL_ALLOCATE)
        forget(&replay.live, e->base);
    if (e->event == JOURNAL_ALLOCATE) {
        version_put(&replay.live.age_by_base, e->base, replay.position);
        version_put(&replay.live.size_by_age, replay.position, e->size_bytes);
    }
}

static void replay_until(uint64_t time_ns)
{
    if (time_ns < replay.time_ns) { /* a later launch, in another stream, has run first */
        release_all(&replay.live);
        replay.position = replay.time_ns = 0;
    }
    for (uint32_t me = getpid(); replay.position < replay.entries.count; replay.position++) {
        const journal_entry *e = &replay.entries.at[replay.position];
        if (e->process != me || e->level != LEVEL_ALLOCATIONS)
            continue;
        if (e->time_ns > time_ns)
            return;
        apply(e);
    }
}

live_set *live_set_at(const char *folder, uint64_t time_ns)
{
    live_set *set = heap_alloc(sizeof *set);
    set->mem = arena_create();
    pthread_mutex_lock(&replay.lock);
    journal_read(folder, &replay.entries);
    replay_until(time_ns);
    set->all =
        (allocations){version_keep(replay.live.age_by_base), version_keep(replay.live.size_by_age)};
    pthread_mutex_unlock(&replay.lock);
    return set;
}

void live_set_release(live_set *set)
{
    pthread_mutex_lock(&replay.lock);
    release_all(&set->all);
    pthread_mutex_unlock(&replay.lock);
    intmap_free(&set->found);
    arena_destroy(set->mem);
    free(set);
}

size_t live_set_count(const live_set *set)
{
    return version_count(set->all.age_by_base);
}

/* A perfectly balanced tree has the middle record at its root. */
static uint32_t depth_in_tree(size_t index, size_t count)
{
    size_t middle = count / 2;
    if (index == middle)
        return 1;
    return 1 + (index < middle ? depth_in_tree(index, middle)
                               : depth_in_tree(index - middle - 1, count - middle - 1));
}

/* The list holds the oldest allocation first. */
const allocation *live_set_find(live_set *set, uint64_t address)
{
    version_entry by_base = version_at_most(set->all.age_by_base, address);
    if (!by_base.rank)
        return NULL;
    allocation *a = intmap_get(&set->found, by_base.value);
    if (!a) {
        version_entry by_age = version_at_most(set->all.size_by_age, by_base.value);
        a = ARENA_NEW(set->mem, allocation);
        *a = (allocation){by_base.key, by_age.value, {[TRACE_STRUCTURE_TABLE] = 1}};
        a->loads[TRACE_STRUCTURE_LIST] = by_age.rank;
        a->loads[TRACE_STRUCTURE_TREE] = depth_in_tree(by_base.rank - 1, live_set_count(set));
        intmap_put(&set->found, by_base.value, a);
    }
    return allocation_holds(a, address) ? a : NULL;
}
