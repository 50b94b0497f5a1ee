/* Replays the journal, and keeps running totals. */
#include "profile/workload.h"

#include "base/map.h"
#include "scheme/abi.h"
#include "scheme/footprint.h"

#include <assert.h>

enum { TIMELINE_GROUPS = 250, KEPT_OF_GROUP = 4 };

static const scheme_cost priced[] = {
    {"default", ""},     {"cusafe", ""},    {"lmi", ""},
    {"lmi", "liveness"}, {"gpuarmor", ""},  {"gpuarmor-hwonly", ""},
    {"gasan-128", ""},   {"gasan-256", ""}, {"gasan-128", "shadow=8"},
};

typedef struct {
    scheme_config config; /* without a name for the default engine */
    uint64_t live_bytes, peak_bytes;
} account;

typedef struct {
    uint64_t start_ns;
    workload out;
    intmap processes; /* each has an intmap of its live entries, by base */
    tally live;
    account accounts[COUNT_OF(priced)];
    VEC(uint64_t) sizes;
    timeline moments;
} replay;

/* ---- Running totals ---- */

static uint64_t bytes_under(const account *a, const journal_entry *e)
{
    if (a->config.name)
        return e->size_bytes + scheme_added_bytes(&a->config, e->size_bytes);
    uint64_t aligned_bytes = ALIGN_UP(e->size_bytes, SCHEME_BUFFER_ALIGNMENT);
    return e->size_bytes + (MAX(e->footprint_bytes, aligned_bytes) - aligned_bytes);
}

static void count_in(tally *t, uint64_t size_bytes)
{
    t->count++;
    t->bytes += size_bytes;
}

static unsigned class_of(uint64_t size_bytes)
{
    return size_bytes <= 1 ? 0 : MIN(64 - __builtin_clzll(size_bytes - 1), SIZE_CLASSES - 1);
}

static void allocate(replay *r, const journal_entry *e)
{
    count_in(&r->live, e->size_bytes);
    count_in(&r->out.total, e->size_bytes);
    count_in(&r->out.classes[class_of(e->size_bytes)], e->size_bytes);
    count_in(&r->out.kinds[e->kind < KIND_SLOTS ? e->kind : OBJECT_NONE], e->size_bytes);
    r->out.peak.count = MAX(r->out.peak.count, r->live.count);
    r->out.peak.bytes = MAX(r->out.peak.bytes, r->live.bytes);
    for (account *a = r->accounts; a < r->accounts + COUNT_OF(priced); a++) {
        a->live_bytes += bytes_under(a, e);
        a->peak_bytes = MAX(a->peak_bytes, a->live_bytes);
    }
    VEC_PUSH(NULL, r->sizes, e->size_bytes);
}

static void release(replay *r, const journal_entry *allocation)
{
    if (!allocation)
        return;
    r->live.count--;
    r->live.bytes -= allocation->size_bytes;
    for (account *a = r->accounts; a < r->accounts + COUNT_OF(priced); a++)
        a->live_bytes -= bytes_under(a, allocation);
}

/* Two processes' entries may lie in the journal in another order than their times. */
static void note_moment(replay *r, uint64_t time_ns)
{
    moment last = r->moments.count ? VEC_LAST(r->moments) : (moment){0};
    double seconds = (double)(MAX(time_ns, r->start_ns) - r->start_ns) / 1e9;
    if (r->live.count != last.live.count || r->live.bytes != last.live.bytes)
        VEC_PUSH(NULL, r->moments, (moment){MAX(seconds, last.seconds), r->live});
}

/* ---- Processes ---- */

static void apply(replay *r, journal_entry *e)
{
    intmap *live = intmap_get(&r->processes, e->process);
    if (!live)
        intmap_put(&r->processes, e->process, live = heap_alloc(sizeof *live));
    release(r, intmap_remove(live, e->base));
    if (e->event == JOURNAL_ALLOCATE) {
        intmap_put(live, e->base, e);
        allocate(r, e);
    }
    note_moment(r, e->time_ns);
}

static void end_process(replay *r, const journal_entry *last)
{
    intmap *live = intmap_remove(&r->processes, last->process);
    if (!live)
        return;
    for (size_t i = 0; i < live->capacity; i++)
        release(r, live->slots[i].value);
    intmap_free(live);
    free(live);
    note_moment(r, last->time_ns);
}

/* By position: whether the entry is the last of its process. */
static bool *find_last_entries(const journal *entries)
{
    bool *is_last = heap_alloc(entries->count + 1);
    intmap has_later = {0};
    for (size_t i = entries->count; i--;) {
        journal_entry *e = &entries->at[i];
        is_last[i] = !intmap_remove(&has_later, e->process);
        if (e->event != JOURNAL_START)
            intmap_put(&has_later, e->process, e);
    }
    intmap_free(&has_later);
    return is_last;
}

/* ---- Summaries ---- */

static int compare_sizes(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static void find_quantiles(replay *r)
{
    if (!r->sizes.count)
        return;
    qsort(r->sizes.at, r->sizes.count, sizeof *r->sizes.at, compare_sizes);
    r->out.smallest_bytes = r->sizes.at[0];
    r->out.median_bytes = r->sizes.at[(r->sizes.count - 1) / 2];
    r->out.largest_bytes = VEC_LAST(r->sizes);
}

static void keep_extremes(arena *mem, const moment *first, const moment *end, timeline *out)
{
    const moment *most = first, *fullest = first, *emptiest = first;
    for (const moment *m = first; m < end; m++) {
        most = m->live.count > most->live.count ? m : most;
        fullest = m->live.bytes > fullest->live.bytes ? m : fullest;
        emptiest = m->live.bytes < emptiest->live.bytes ? m : emptiest;
    }
    for (const moment *m = first; m < end; m++)
        if (end - first <= KEPT_OF_GROUP || m == most || m == fullest || m == emptiest ||
            m == end - 1)
            VEC_PUSH(mem, *out, *m);
}

static timeline thin_out(arena *mem, const timeline *all)
{
    timeline kept = {0};
    size_t group = (all->count + TIMELINE_GROUPS - 1) / TIMELINE_GROUPS;
    for (size_t first = 0; first < all->count; first += group)
        keep_extremes(mem, all->at + first, all->at + MIN(first + group, all->count), &kept);
    return kept;
}

static void open_accounts(replay *r)
{
    for (size_t i = 1; i < COUNT_OF(priced); i++) {
        status st = scheme_configure(priced[i].scheme, priced[i].options, &r->accounts[i].config,
                                     &(diag){""});
        assert(st == ST_OK);
    }
}

static void close_accounts(arena *mem, replay *r)
{
    for (size_t i = 0; i < COUNT_OF(priced); i++) {
        scheme_cost cost = priced[i];
        cost.added_bytes = r->accounts[i].peak_bytes - r->out.peak.bytes;
        VEC_PUSH(mem, r->out.costs, cost);
    }
}

workload workload_measure(arena *mem, const journal *entries, journal_level level,
                          uint64_t start_ns)
{
    replay r = {start_ns};
    open_accounts(&r);
    bool *is_last = find_last_entries(entries);
    for (size_t i = 0; i < entries->count; i++) {
        journal_entry *e = &entries->at[i];
        if (e->level == level && (e->event == JOURNAL_ALLOCATE || e->event == JOURNAL_RELEASE))
            apply(&r, e);
        if (is_last[i])
            end_process(&r, e);
    }
    find_quantiles(&r);
    r.out.moments = thin_out(mem, &r.moments);
    if (level == LEVEL_ALLOCATIONS) /* no paper's scheme sees into a pool */
        close_accounts(mem, &r);
    free(is_last);
    intmap_free(&r.processes);
    VEC_FREE(r.sizes);
    VEC_FREE(r.moments);
    return r.out;
}
