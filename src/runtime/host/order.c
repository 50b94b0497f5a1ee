/* Vector clocks. One counter numbers all work, and a clock holds, for each stream, the latest work
 * that is known to come first. Where the rules leave doubt, work counts as ordered. */
#include "runtime/host/order_clocks.h"

#include "base/map.h"
#include "runtime/core/tool_choice.h"
#include "runtime/objects/events.h"
#include "runtime/objects/regions.h"

enum { MAX_STREAMS = 256 };

typedef struct {
    uint64_t times[MAX_STREAMS];
} vector_clock;

struct stream_record {
    unsigned index;
    bool is_blocking; /* it takes turns with the legacy stream */
    vector_clock clock;
    uint64_t first_poll, last_poll; /* of work that may wait for a flag; or 0 */
    uint64_t flagged_through; /* a flag in the device's memory may tell that this work has ended */
};

static bool is_active, has_given_up;
static bool has_ordered_buffers;
static atomic_bool has_streams;
static uint64_t now, all_done;
static vector_clock seen_by_host;
static vector_clock signalled; /* what the host may have learnt of through a flag */
static intmap streams, events;
static stream_record *records[MAX_STREAMS];
static unsigned stream_count;

static void tell_if_given_up(void)
{
    static bool has_told;
    if (is_active && has_given_up && !has_told) {
        has_told = true;
        channel_send_note("the program orders its streams in ways that cannot be followed, so "
                          "the uses of memory are not held to that order");
    }
}

void order_give_up(void)
{
    has_given_up = true;
    tell_if_given_up();
}

bool order_holds_memory(void)
{
    return active_tools()->checks_on_host && settings()->stream_races != RACES_NONE;
}

static void start_if_needed(void)
{
    bool has_memory_to_follow = has_ordered_buffers || (has_streams && regions_exist());
    is_active |= active_tools()->follows_streams || (has_memory_to_follow && order_holds_memory());
    tell_if_given_up();
}

void clocks_start(void)
{
    has_ordered_buffers = true;
    start_if_needed();
}

bool order_has_streams(void)
{
    return has_streams;
}

void order_note_new_stream(void)
{
    has_streams = true;
    start_if_needed();
}

ON(object_made, const object *o)
{
    if (o->is_region && has_streams && !is_active)
        start_if_needed();
}

static void merge(vector_clock *into, const vector_clock *from)
{
    for (unsigned i = 0; i < stream_count; i++)
        into->times[i] = MAX(into->times[i], from->times[i]);
}

/* Each thread has its own per-thread stream, and the address of this variable stands for it. */
stream_record *clocks_of_stream(CUstream stream)
{
    static _Thread_local char own_stream;
    uint64_t key = stream == CU_STREAM_PER_THREAD ? (uintptr_t)&own_stream : (uintptr_t)stream;
    stream_record *s = intmap_get(&streams, key);
    if (!s && stream_count == MAX_STREAMS)
        order_give_up();
    if (!is_active || has_given_up || s)
        return has_given_up ? NULL : s;
    unsigned flags = 0;
    if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)
        DRIVER(cuStreamGetFlags)(stream, &flags);
    s = records[stream_count] = heap_alloc(sizeof *s);
    *s = (stream_record){stream_count++, !(flags & CU_STREAM_NON_BLOCKING)};
    intmap_put(&streams, key, s);
    return s;
}

stream_record *clocks_advance(CUstream stream)
{
    stream_record *s = clocks_of_stream(stream), *legacy = clocks_of_stream(CU_STREAM_LEGACY);
    if (!s || !legacy)
        return NULL;
    merge(&s->clock, &seen_by_host);
    if (s->is_blocking)
        merge(&s->clock, &legacy->clock);
    for (unsigned i = 0; s == legacy && i < stream_count; i++)
        if (records[i]->is_blocking)
            merge(&s->clock, &records[i]->clock);
    s->clock.times[s->index] = ++now;
    return s;
}

bool order_is_followed(void)
{
    return is_active && !has_given_up;
}

bool order_follows_blocks(void)
{
    return has_streams && order_is_followed() && order_holds_memory() && regions_exist();
}

/* Whatever the work writes shows that the work before it has ended. */
static stream_record *advance_by_work(CUstream stream)
{
    stream_record *s = is_active ? clocks_advance(stream) : NULL;
    if (s)
        s->flagged_through = now - 1;
    return s;
}

static void signal_through(const stream_record *s, uint64_t time)
{
    for (unsigned i = 0; i < stream_count; i++)
        signalled.times[i] = MAX(signalled.times[i], MIN(s->clock.times[i], time));
}

void order_note_work(CUstream stream)
{
    advance_by_work(stream);
}

void order_note_signal(CUstream stream)
{
    const stream_record *s = advance_by_work(stream);
    if (s)
        signal_through(s, now);
}

void order_note_host_poll(void)
{
    for (unsigned i = 0; i < stream_count; i++)
        signal_through(records[i], records[i]->flagged_through);
}

/* A kernel that we know nothing of may do all three. But a framework runs a closed library's on
 * every stream, and orders its pool by events, so that would only cast doubt on every finding. */
static flag_use flag_use_of(const kernel *k)
{
    if (k && k->verdicts)
        return k->flags;
    return has_ordered_buffers ? (flag_use){true, true, true} : (flag_use){0};
}

/* Even a plain store there tells the host that the work before the launch has ended. */
static bool launch_writes_watched_memory(const kernel *k, const launch_request *request)
{
    arena *mem = NULL;
    void **parameters = k && k->slots ? launch_parameters(&k->layout, request, &mem) : NULL;
    bool writes = false;
    for (size_t i = 0; parameters && !writes && i < k->prover->slots.count; i++) {
        const slot_use *slot = &k->slots[i];
        uint64_t pointer;
        if (!k->prover->slots.at[i].may_point || slot->access == ACCESS_NONE ||
            slot->access == ACCESS_READ)
            continue;
        memcpy(&pointer, slot_place(k, parameters, i), sizeof pointer);
        const object *o = objects_find(pointer);
        writes = o && host_can_watch(o);
    }
    if (mem)
        arena_destroy(mem);
    return writes;
}

void order_note_launch(CUstream stream, const kernel *k, const launch_request *request)
{
    if (stream != CU_STREAM_LEGACY && !has_streams)
        order_note_new_stream();
    else if (!is_active && active_tools()->follows_streams)
        start_if_needed();
    /* A graph's launch has been noted as a whole, which does for blocks. */
    stream_record *s =
        request->is_in_graph && !has_ordered_buffers ? NULL : advance_by_work(stream);
    if (!s)
        return;
    flag_use use = flag_use_of(k);
    if (use.may_poll) {
        s->first_poll = s->first_poll ? s->first_poll : now;
        s->last_poll = now;
    }
    if (use.may_signal)
        s->flagged_through = now;
    if (use.may_signal_host)
        signal_through(s, now);
    else if (launch_writes_watched_memory(k, request))
        signal_through(s, now - 1);
}

moment clocks_now(const stream_record *s)
{
    return (moment){s->index, s->clock.times[s->index], all_done};
}

bool clocks_come_after(const stream_record *s, moment earlier)
{
    return s->clock.times[earlier.stream] >= earlier.time;
}

/* A poll that had ended before the moment was queued cannot have waited for it. */
bool clocks_may_come_after(const stream_record *s, moment earlier)
{
    for (unsigned i = 0; i < stream_count; i++) {
        uint64_t poll = records[i]->first_poll;
        if (poll && poll <= s->clock.times[i] && records[i]->last_poll > earlier.all_done)
            return true;
    }
    return signalled.times[earlier.stream] >= earlier.time;
}

void order_note_record(CUevent event, CUstream stream)
{
    const stream_record *s = is_active ? clocks_advance(stream) : NULL;
    vector_clock *clock = intmap_get(&events, (uintptr_t)event);
    if (s && !clock)
        intmap_put(&events, (uintptr_t)event, clock = heap_alloc(sizeof *clock));
    if (s)
        memcpy(clock->times, s->clock.times, stream_count * sizeof *clock->times);
}

/* An event that we never saw recorded, in a graph for instance, may stand for any work so far. */
static void merge_event(vector_clock *into, CUevent event)
{
    const vector_clock *clock = intmap_get(&events, (uintptr_t)event);
    for (unsigned i = 0; i < stream_count; i++)
        into->times[i] = MAX(into->times[i], clock ? clock->times[i] : now);
}

void order_note_wait(CUstream stream, CUevent event)
{
    stream_record *s = is_active ? clocks_advance(stream) : NULL;
    if (s)
        merge_event(&s->clock, event);
}

void order_note_stream_done(CUstream stream)
{
    const stream_record *s = stream && is_active ? clocks_advance(stream) : NULL;
    if (s)
        merge(&seen_by_host, &s->clock);
    else
        merge_event(&seen_by_host, NULL);
    all_done = s ? all_done : now;
}

void order_note_event_done(CUevent event)
{
    merge_event(&seen_by_host, event);
}

void order_forget_event(CUevent event)
{
    free(intmap_remove(&events, (uintptr_t)event));
}

/* A new stream may get the handle. It takes over the record, and so seems to follow the old one. */
void order_forget_stream(CUstream stream)
{
    stream_record *s = intmap_get(&streams, (uintptr_t)stream);
    if (s)
        s->is_blocking = true;
}

ON(understanding_lost, void)
{
    order_give_up();
}
