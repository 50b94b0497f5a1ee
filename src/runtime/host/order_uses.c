/* Holds the uses of memory to the order of the streams.
 *
 * A stream-ordered buffer is used after its allocation and before its free. A pool's block is freed
 * on the host, at no place in any stream. So its uses are kept, and must come before the first use
 * of whichever block gets its memory. */
#include "runtime/host/order_clocks.h"
#include "runtime/memory/aliases.h"
#include "runtime/objects/events.h"
#include "runtime/objects/regions.h"

enum { MAX_USES = 4 };

typedef struct {
    moment when;
    ordered_use use;
    bool is_away; /* from its block's own stream */
} timed_use;

typedef struct ordering {
    moment allocated;         /* of a buffer */
    object freed;             /* a block, as it ended; the footprint is its place */
    timed_use uses[MAX_USES]; /* the latest on each of a few streams */
    unsigned use_count;
} ordering;

static footprint_index freed_blocks; /* of orderings */

/* "Nothing", or "only a flag in memory", does what `missing` says. */
typedef struct {
    finding_kind kind;
    race_mode mode; /* that asks for it */
    const char *details[2];
} race;

#define RACE(kind, mode, missing)                                                 \
    {                                                                             \
        kind, mode,                                                               \
        {                                                                         \
            "nothing orders " missing, "only a flag in memory may order " missing \
        }                                                                         \
    }

static const race early_use = RACE(KIND_USE_BEFORE_ALLOC, RACES_USE_BEFORE_ALLOC,
                                   "this stream after the stream that allocates the buffer");
static const race early_free = RACE(KIND_INVALID_FREE, RACES_USE_BEFORE_ALLOC,
                                    "this stream after the stream that allocates the buffer");
static const race late_use = RACE(KIND_USE_AFTER_FREE, RACES_USE_AFTER_FREE,
                                  "the stream that frees the buffer after this stream");
static const race late_block_use =
    RACE(KIND_USE_AFTER_FREE, RACES_USE_AFTER_FREE,
         "the next user of this memory after this stream, and the pool has handed it out again");
static const race early_reuse =
    RACE(KIND_USE_AFTER_FREE, RACES_USE_AFTER_FREE,
         "this stream after another stream's work on the freed block that had this memory");

/* Returns whether there was something to report. */
static bool check_order(const stream_record *s, moment earlier, const race *r, const object *o,
                        const ordered_use *use)
{
    race_mode wanted = settings()->stream_races;
    if (clocks_come_after(s, earlier) || (wanted != RACES_ALL && wanted != r->mode))
        return false;
    bool is_doubtful = clocks_may_come_after(s, earlier);
    findings_report_call((finding){.kind = r->kind,
                                   .doubtful = is_doubtful,
                                   .detail = r->details[is_doubtful],
                                   .access = use->access,
                                   .address = o->base,
                                   .object.argument = use->argument,
                                   .kernel = use->kernel,
                                   .source = use->source,
                                   .api = use->api},
                         o, use->stack);
    return true;
}

/* Returns whether it merely follows a use on the same stream. */
static bool remember_use(ordering *order, const stream_record *s, const ordered_use *use,
                         bool is_away)
{
    moment now = clocks_now(s);
    unsigned at = 0;
    while (at < order->use_count && !clocks_come_after(s, order->uses[at].when))
        at++;
    at = MIN(at, MAX_USES - 1);
    bool is_repeat = at < order->use_count && order->uses[at].when.stream == now.stream;
    order->use_count = MAX(order->use_count, at + 1);
    order->uses[at] = (timed_use){now, *use, is_away};
    return is_repeat;
}

/* ---- Stream-ordered buffers ---- */

ON(buffer_allocated, object *o, CUstream stream)
{
    if (!stream)
        return;
    clocks_start();
    const stream_record *s = order_holds_memory() ? clocks_advance(stream) : NULL;
    if (s)
        (o->order = heap_alloc(sizeof *o->order))->allocated = clocks_now(s);
}

void order_check_use(object *o, CUstream stream, const ordered_use *use)
{
    const stream_record *s = clocks_of_stream(stream);
    if (!s || !o->order)
        return;
    check_order(s, o->order->allocated, &early_use, o, use);
    remember_use(o->order, s, use, false);
}

ON(object_forgotten, object *o)
{
    free(o->order);
    o->order = NULL;
}

/* A free that is not ordered after a use is seldom ordered after the allocation. */
ON(free_queued, object *o, CUstream stream)
{
    const stream_record *s = clocks_advance(stream);
    const ordering *order = s ? o->order : NULL;
    bool is_reported = false;
    for (unsigned i = 0; order && i < order->use_count; i++)
        is_reported |= check_order(s, order->uses[i].when, &late_use, o, &order->uses[i].use);
    if (order && !is_reported) {
        object unfreed = *o;
        unfreed.freed = NULL;
        check_order(
            s, order->allocated, &early_free, &unfreed,
            &(ordered_use){.api = "cuMemFreeAsync", .access = ACCESS_FREE, .stack = o->freed});
    }
    on_object_forgotten(o);
}

/* ---- Blocks of pools ---- */

/* Blocks share memory if they do so under the pool's own addresses. */
static memory_range place_of(const object *o)
{
    return (memory_range){alias_origin(o->base), o->size_bytes};
}

static object *block_at(uint64_t address)
{
    region *r = order_follows_blocks() ? region_at(address) : NULL;
    bool is_used = r && r->object.state == STATE_LIVE && object_holds(&r->object, address, 1);
    return is_used && !graphs_own_memory_at(address) ? &r->object : NULL;
}

bool order_block_wants_stack(uint64_t address, CUstream stream)
{
    const object *o = block_at(address);
    if (!o)
        return false;
    if (o->stream_id)
        return o->stream_id != (uintptr_t)stream;
    /* Its first use makes the stream its own, and may be the first on another than before. */
    memory_range place = place_of(o);
    const ordering *before =
        footprints_find(&freed_blocks, place.base, place.base + place.size_bytes);
    return before && before->freed.stream_id != (uintptr_t)stream;
}

/* The report is of the use that left its block's own stream, since that one has a stack. */
static void check_reuse(ordering *before, const stream_record *s, const ordered_use *use)
{
    for (unsigned i = 0; i < before->use_count; i++) {
        timed_use *old = &before->uses[i];
        bool names_old = old->is_away || !use->stack;
        if (check_order(s, old->when, names_old ? &late_block_use : &early_reuse, &before->freed,
                        names_old ? &old->use : use))
            old->when.time = 0;
    }
}

void order_check_block_use(uint64_t address, CUstream stream, const ordered_use *use)
{
    object *o = block_at(address);
    const stream_record *s = o ? clocks_of_stream(stream) : NULL;
    if (!s)
        return;
    o->order = o->order ? o->order : heap_alloc(sizeof *o->order);
    o->stream_id = o->stream_id ? o->stream_id : (uintptr_t)stream;
    if (remember_use(o->order, s, use, o->stream_id != (uintptr_t)stream))
        return;
    memory_range place = place_of(o);
    uint64_t from = place.base, end = from + place.size_bytes;
    for (ordering *before; (before = footprints_find(&freed_blocks, from, end));) {
        check_reuse(before, s, use);
        from = before->freed.end;
    }
}

static void forget_freed_blocks(uint64_t start, uint64_t end)
{
    for (ordering *old; (old = footprints_find(&freed_blocks, start, end));) {
        footprints_remove(&freed_blocks, old->freed.start);
        free(old);
    }
}

/* A block that was never used leaves the uses of the blocks before it in force. */
ON(region_ended, object *o)
{
    ordering *order = o->order;
    o->order = NULL;
    if (!order || o->state == STATE_LIVE || !o->size_bytes) {
        free(order);
        return;
    }
    order->freed = *o;
    memory_range place = place_of(o);
    order->freed.start = place.base;
    order->freed.end = place.base + place.size_bytes;
    forget_freed_blocks(order->freed.start, order->freed.end);
    footprints_add(&freed_blocks, order->freed.start, order->freed.end, order);
}

ON(object_freed, const object *o)
{
    if (!o->is_region)
        forget_freed_blocks(o->base, o->base + o->size_bytes);
}
