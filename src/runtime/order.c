/* Vector clocks. One counter numbers all work, and a clock holds, for each stream, the latest work
 * that is known to come first. Where the rules leave doubt, work counts as ordered. */
#include "runtime/order.h"

#include "base/map.h"
#include "runtime/findings.h"

enum { MAX_STREAMS = 256, MAX_USES = 4 };

typedef struct {
    uint64_t times[MAX_STREAMS];
} vector_clock;

typedef struct {
    unsigned index;
    bool is_blocking; /* it takes turns with the legacy stream */
    vector_clock clock;
} stream_record;

typedef struct {
    unsigned stream;
    uint64_t time;
} moment;

typedef struct ordering {
    moment allocated;
    struct {
        moment when;
        ordered_use use;
    } uses[MAX_USES]; /* the latest on each of a few streams */
    unsigned use_count;
} ordering;

static bool is_active, has_given_up;
static uint64_t now;
static vector_clock seen_by_host;
static intmap streams, events;
static stream_record *records[MAX_STREAMS];
static unsigned stream_count;

static void tell_if_given_up(void)
{
    static bool has_told;
    if (is_active && has_given_up && !has_told) {
        has_told = true;
        channel_send_note("the program orders its streams in ways that cannot be followed, so "
                          "the order of its stream-ordered allocations is not checked");
    }
}

void order_give_up(void)
{
    has_given_up = true;
    tell_if_given_up();
}

static void merge(vector_clock *into, const vector_clock *from)
{
    for (unsigned i = 0; i < stream_count; i++)
        into->times[i] = MAX(into->times[i], from->times[i]);
}

/* Each thread has its own per-thread stream, and the address of this variable stands for it. */
static stream_record *record_of(CUstream stream)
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

static stream_record *advance(CUstream stream)
{
    stream_record *s = record_of(stream), *legacy = record_of(CU_STREAM_LEGACY);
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

void order_note_work(CUstream stream)
{
    if (is_active)
        advance(stream);
}

static bool comes_after(const stream_record *s, moment earlier)
{
    return s->clock.times[earlier.stream] >= earlier.time;
}

void order_note_allocation(object *o, CUstream stream)
{
    is_active = true;
    tell_if_given_up();
    const stream_record *s = advance(stream);
    if (s)
        (o->order = heap_alloc(sizeof *o->order))->allocated = (moment){s->index, now};
}

void order_check_use(object *o, CUstream stream, const ordered_use *use)
{
    const stream_record *s = advance(stream);
    ordering *order = o->order;
    if (!s || !order)
        return;
    if (!comes_after(s, order->allocated))
        findings_report_use(
            KIND_USE_BEFORE_ALLOC, o, use,
            "nothing orders this stream after the stream that allocates the buffer");
    unsigned at = 0;
    while (at < order->use_count && !comes_after(s, order->uses[at].when))
        at++;
    at = MIN(at, MAX_USES - 1);
    order->use_count = MAX(order->use_count, at + 1);
    order->uses[at].when = (moment){s->index, now};
    order->uses[at].use = *use;
}

void order_check_free(object *o, CUstream stream)
{
    const stream_record *s = advance(stream);
    for (unsigned i = 0; s && o->order && i < o->order->use_count; i++)
        if (!comes_after(s, o->order->uses[i].when))
            findings_report_use(
                KIND_USE_AFTER_FREE, o, &o->order->uses[i].use,
                "nothing orders the stream that frees the buffer after this stream");
    order_forget(o);
}

void order_forget(object *o)
{
    free(o->order);
    o->order = NULL;
}

void order_note_record(CUevent event, CUstream stream)
{
    const stream_record *s = is_active ? advance(stream) : NULL;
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
    stream_record *s = is_active ? advance(stream) : NULL;
    if (s)
        merge_event(&s->clock, event);
}

void order_note_stream_done(CUstream stream)
{
    const stream_record *s = stream && is_active ? advance(stream) : NULL;
    if (s)
        merge(&seen_by_host, &s->clock);
    else
        merge_event(&seen_by_host, NULL);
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
