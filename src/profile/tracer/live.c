/* Replays the journal up to a launch. Launches between the same two entries share one set. */
#include "profile/tracer/live.h"

#include "base/map.h"
#include "profile/journal.h"

#include <pthread.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    journal entries;
    size_t position;  /* of the first entry that is not replayed */
    uint64_t time_ns; /* of the last one of ours that is */
    intmap live;      /* by base: the position of its entry, from 1 */
    live_set *latest; /* NULL if `live` has changed since */
} replay = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void drop_user(live_set *set)
{
    if (set && !--set->users)
        free(set);
}

static void note_change(void)
{
    drop_user(replay.latest);
    replay.latest = NULL;
}

static void apply(const journal_entry *e)
{
    note_change();
    replay.time_ns = e->time_ns;
    if (e->event == JOURNAL_START)
        intmap_free(&replay.live);
    else if (e->event == JOURNAL_RELEASE)
        intmap_remove(&replay.live, e->base);
    else if (e->event == JOURNAL_ALLOCATE)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        intmap_put(&replay.live, e->base, (void *)(replay.position + 1));
}

static void replay_until(uint64_t time_ns)
{
    if (time_ns < replay.time_ns) { /* a later launch, in another stream, has run first */
        note_change();
        intmap_free(&replay.live);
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

static int compare_numbers(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static int compare_bases(const void *a, const void *b)
{
    return compare_numbers(&((const allocation *)a)->base, &((const allocation *)b)->base);
}

/* A perfectly balanced tree has the middle record at its root. */
static void set_depths(allocation *first, size_t count, uint32_t depth)
{
    if (!count)
        return;
    size_t middle = count / 2;
    first[middle].loads[TRACE_STRUCTURE_TREE] = depth;
    set_depths(first, middle, depth + 1);
    set_depths(first + middle + 1, count - middle - 1, depth + 1);
}

/* The list holds the oldest allocation first. */
static live_set *collect(void)
{
    size_t count = 0;
    uint64_t *positions = heap_alloc((replay.live.count + 1) * sizeof *positions);
    for (size_t i = 0; i < replay.live.capacity; i++)
        if (replay.live.slots[i].value)
            positions[count++] = (uintptr_t)replay.live.slots[i].value - 1;
    qsort(positions, count, sizeof *positions, compare_numbers);

    live_set *set = heap_alloc(sizeof *set + count * sizeof *set->at);
    set->users = 1;
    set->count = count;
    for (size_t i = 0; i < count; i++) {
        const journal_entry *e = &replay.entries.at[positions[i]];
        set->at[i] = (allocation){
            e->base, e->size_bytes, {[TRACE_STRUCTURE_LIST] = i + 1, [TRACE_STRUCTURE_TABLE] = 1}};
    }
    free(positions);
    qsort(set->at, count, sizeof *set->at, compare_bases);
    set_depths(set->at, count, 1);
    return set;
}

live_set *live_set_at(const char *folder, uint64_t time_ns)
{
    pthread_mutex_lock(&replay.lock);
    journal_read(folder, &replay.entries);
    replay_until(time_ns);
    live_set *set = replay.latest = replay.latest ? replay.latest : collect();
    set->users++;
    pthread_mutex_unlock(&replay.lock);
    return set;
}

void live_set_release(live_set *set)
{
    pthread_mutex_lock(&replay.lock);
    drop_user(set);
    pthread_mutex_unlock(&replay.lock);
}

const allocation *live_set_find(const live_set *set, uint64_t address)
{
    for (size_t low = 0, high = set->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (allocation_holds(&set->at[middle], address))
            return &set->at[middle];
        if (address < set->at[middle].base)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}
