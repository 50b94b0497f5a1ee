/* A fill goes into the stream of the guarded launch, just ahead of it. A scan goes into a stream of
 * ours, after the host has waited, so that the program never finds its own stream busy. */
#include "runtime/guarded/canaries.h"

#include "runtime/core/tool_choice.h"
#include "runtime/guarded/scans.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/carve.h"
#include "runtime/objects/events.h"

enum { LONGEST_CANARY_BYTES = 2048, MOST_PADDED_BYTES = 1 << 20 };

/* A scan costs a launch. Programs that wait or make stream-ordered buffers at a great rate get the
 * first so many, and then one in so many. Counts rather than times keep a run repeatable. */
enum { FREE_SCANS = 1024, SCAN_PERIOD = 64, FREE_POOL_CANARIES = 2048, POOL_CANARY_PERIOD = 64 };

LIST_HEAD(canary_list, canary);

typedef struct canary_set {
    struct canary_list all;
    struct canary_list unfilled; /* of buffers that any stream may use */
    struct canary_list wanted;   /* unfilled, and among the present launch's arguments */
    struct canary_list used;     /* by a launch since their last scan */
    uint64_t waits, pool_buffers;
    bool was_too_busy;        /* for the scanner to be loaded */
    uint64_t checked_through; /* the launch that the last scan of all followed */
} canary_set;

static void dequeue(canary *k)
{
    if (k->is_queued)
        LIST_REMOVE(k, in_queue);
    k->is_queued = false;
}

static void enqueue(struct canary_list *list, canary *k)
{
    dequeue(k);
    LIST_INSERT_HEAD(list, k, in_queue);
    k->is_queued = true;
}

static canary *create(context *c, object *o, uint64_t room_bytes)
{
    uint64_t most_bytes =
        MAX(LONGEST_CANARY_BYTES, MIN(settings()->padding_bytes, MOST_PADDED_BYTES));
    if (!room_bytes || !active_tools()->checks_on_host)
        return o->canary = &no_canary;
    canary *k = o->canary = heap_alloc(sizeof *k);
    *k = (canary){o->kind, o->base,      o->size_bytes,
                  o->end,  o->allocated, .length_bytes = (uint32_t)MIN(room_bytes, most_bytes)};
    LIST_INSERT_HEAD(&c->canaries->all, k, in_context);
    enqueue(&c->canaries->unfilled, k);
    return k;
}

/* These get a canary at once, since a kernel may load their addresses from memory. */
static bool is_plain_buffer(const object *o)
{
    return o->kind == OBJECT_DEVICE && (o->source == FROM_ARENA || o->source == FROM_DRIVER);
}

ON(buffer_allocated, object *o, CUstream stream)
{
    if (stream)
        o->stream_id = stream_id_of(stream);
    else if (o->context->canaries && is_plain_buffer(o))
        create(o->context, o, gap_bytes_after(o));
}

void canaries_start(context *c)
{
    if (c->canaries)
        return;
    c->canaries = heap_alloc(sizeof *c->canaries);
    object_list all = objects_all();
    VEC_EACH (o, all)
        if ((*o)->context == c && (*o)->state == STATE_LIVE && !(*o)->canary)
            on_buffer_allocated(*o, NULL);
    VEC_FREE(all);
    RAISE(reports_expected);
}

/* The address may be a stale word in padding, so the driver must agree that a kernel can use it. */
static bool is_reachable(const context *c, const object *o)
{
    CUdeviceptr address = 0;
    int device = -1;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    DRIVER(cuPointerGetAttributes)(COUNT_OF(asked), asked, (void *[]){&address, &device}, o->base);
    if (o->kind == OBJECT_MANAGED)
        return device_attribute(c->device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    return address == o->base && (o->kind == OBJECT_PINNED || device == c->device);
}

static bool takes_pool_buffer(canary_set *set)
{
    if (++set->pool_buffers <= FREE_POOL_CANARIES || settings()->blocking_launches)
        return true;
    if (set->pool_buffers == FREE_POOL_CANARIES + 1)
        channel_send_note(
            "guarded kernels were given many stream-ordered buffers, so one in %d has "
            "a canary from now on; --force-blocking-launches gives each one",
            POOL_CANARY_PERIOD);
    return set->pool_buffers % POOL_CANARY_PERIOD == 0;
}

/* In another stream, a stream-ordered buffer may still be its previous owner's. */
static void create_on_use(context *c, object *o, CUstream stream)
{
    bool is_pooled = o->source == FROM_POOL;
    if (is_pooled && (!o->stream_id || o->stream_id != stream_id_of(stream)))
        return;
    bool is_wanted = is_pooled ? takes_pool_buffer(c->canaries) : o->source == FROM_DRIVER;
    create(c, o, is_wanted && is_reachable(c, o) ? gap_bytes_after(o) : 0);
}

canary *canaries_find(context *c, object *o, CUstream stream)
{
    if (o->context != c || !c->canaries)
        return NULL;
    if (!o->canary)
        create_on_use(c, o, stream);
    return canary_of(o);
}

void canaries_note_use(context *c, canary *k, CUstream stream, const suspect *by)
{
    if (k->is_closed)
        return;
    canary_add_suspect(k, by);
    k->stream = stream;
    if (!k->is_filled)
        enqueue(&c->canaries->wanted, k);
    else if (!k->is_queued)
        enqueue(&c->canaries->used, k);
}

/* Loading a module waits for the device, whose work may be waiting for this very launch. */
static bool can_load_scanner(context *c)
{
    enum { FIRST_PATIENCE_MS = 1000 };
    unsigned patience_ms = c->canaries->was_too_busy ? 0 : FIRST_PATIENCE_MS;
    shim_unlock();
    bool is_busy = context_stays_busy(c, patience_ms);
    shim_lock();
    if (is_busy && patience_ms)
        channel_send_note("buffers have no canaries until a guarded launch finds the device idle");
    if (c->has_ended)
        return false;
    c->canaries->was_too_busy |= is_busy;
    return !is_busy;
}

void canaries_fill(context *c, CUstream stream)
{
    canary_set *set = c->canaries;
    if (!set || (LIST_EMPTY(&set->wanted) && LIST_EMPTY(&set->unfilled)))
        return;
    if (!c->scanner && !can_load_scanner(c))
        return;
    scans_collect(c);
    scan_order order = {c, stream};
    for (canary *k; (k = LIST_FIRST(&set->wanted));) {
        dequeue(k);
        if (scans_add(&order, k) == SCAN_ADDED)
            enqueue(&set->used, k);
    }
    for (canary *k; (k = LIST_FIRST(&set->unfilled)) && scans_add(&order, k) != SCAN_FULL;)
        dequeue(k);
    scans_submit(&order);
}

/* A write before a buffer's start lands in the canary of the one before it. */
static scan_answer add_with_neighbour(scan_order *order, canary *k)
{
    const object *o = carve_neighbour_at(k->base, k->base - 1);
    canary *before = canary_of(o);
    if (before && before != k && before->is_filled && !before->is_closed && !before->is_queued &&
        o->source == FROM_ARENA && o->context == order->context && !order->stream)
        scans_add(order, before);
    return k->is_filled ? scans_add(order, k) : SCAN_ADDED;
}

static bool is_scan_due(canary_set *set)
{
    return ++set->waits <= FREE_SCANS || set->waits % SCAN_PERIOD == 0;
}

/* Most work in other streams is ordered before an event or the legacy stream, but not all. So those
 * waits start a scan, but one that acquits nobody. Even the others may miss a kernel in a second
 * stream or thread, so a clean result never spares a buffer its last scan. */
void canaries_after_wait(context *c, CUstream stream, bool is_idle)
{
    canary_set *set = c->canaries;
    scans_collect(c);
    if (!set || LIST_EMPTY(&set->used) || settings()->blocking_launches || !is_scan_due(set))
        return;
    scan_order certain = {c, NULL, c->unchecked_launches}, uncertain = {c};
    for (canary *k = LIST_FIRST(&set->used), *next; k; k = next) {
        next = LIST_NEXT(k, in_queue);
        bool has_ended = is_idle || k->stream == stream;
        if ((has_ended || !stream || stream == CU_STREAM_LEGACY) &&
            add_with_neighbour(has_ended ? &certain : &uncertain, k) == SCAN_ADDED)
            dequeue(k);
    }
    scans_submit(&certain);
    scans_submit(&uncertain);
    /* A program that now sees a wrong result may abort before we could look again. */
    scans_await_briefly(certain.stream_id ? &certain : &uncertain);
}

/* Gives the lock up meanwhile. */
static void wait_for_scans(context *c)
{
    CUstream stream = scanner_stream(c->scanner);
    VISITING(c);
    shim_unlock();
    assert_lock(false);
    CUresult result = DRIVER(cuStreamSynchronize)(stream);
    shim_lock();
    if (result == CUDA_SUCCESS)
        scans_collect(c);
    else
        scans_abandon(c);
}

/* Returns whether there was room for them all. */
static bool scan_stale(context *c, uint64_t follows)
{
    scan_order order = {c, NULL, follows};
    scan_answer answer = SCAN_ADDED;
    for (canary *k = LIST_FIRST(&c->canaries->all); k && answer != SCAN_FULL;
         k = LIST_NEXT(k, in_context))
        if (k->is_filled && !k->is_closed && k->checked_through < follows &&
            (answer = scans_add(&order, k)) == SCAN_ADDED)
            k->checked_through = follows;
    bool has_started = order.scans;
    scans_submit(&order);
    if (c->scans && !c->is_broken)
        wait_for_scans(c);
    return answer != SCAN_FULL || !has_started;
}

void canaries_check_all(context *c, uint64_t follows)
{
    enum { MOST_ROUNDS = 1024 };
    LOCKED;
    scans_collect(c);
    if (c->canaries && c->canaries->checked_through < follows) {
        for (int round = 0; round < MOST_ROUNDS && c->canaries && !scan_stale(c, follows); round++)
            continue;
        if (c->canaries) /* the context may have ended during a wait */
            c->canaries->checked_through = MAX(c->canaries->checked_through, follows);
    }
}

bool canaries_are_unread(const context *c)
{
    return c->canaries && !c->is_broken && c->canaries->checked_through < c->unchecked_launches;
}

ON(free_begun, object *o)
{
    canary *k = canary_of(o);
    if (!k) {
        o->canary = &no_canary;
        return;
    }
    dequeue(k);
    k->is_closed = true;
}

/* Without a stream, the last scan is in the scanner's own. */
ON(free_due, object *o, CUstream stream, bool may_wait)
{
    canary *k = canary_of(o);
    context *c = o->context;
    if (!k || !c)
        return;
    scans_collect(c);
    scan_order order = {c, stream};
    add_with_neighbour(&order, k);
    scans_submit(&order);
    if (may_wait && buffer_is_still_held(o, NULL))
        wait_for_scans(c);
}

ON(buffer_still_held, const object *o, CUstream stream, bool *is_held)
{
    const canary *k = canary_of(o);
    if (!k || !k->last_scan || !o->context)
        return;
    if (o->context->is_broken)
        scans_abandon(o->context);
    scans_collect(o->context);
    *is_held |= k->last_scan && !(stream && scan_is_in(k->last_scan, stream_id_of(stream)));
}

ON(buffer_released, object *o)
{
    canary *k = canary_of(o);
    o->canary = NULL;
    if (!k)
        return;
    dequeue(k);
    LIST_REMOVE(k, in_context);
    k->is_orphan = true;
    if (!k->last_scan)
        free(k);
}

void canaries_end_with(context *c)
{
    scans_destroy(c);
    scanner_destroy(c);
    if (!c->canaries)
        return;
    object_list all = objects_all();
    VEC_EACH (o, all)
        if ((*o)->context == c)
            on_buffer_released(*o);
    VEC_FREE(all);
    free(c->canaries);
    c->canaries = NULL;
}
