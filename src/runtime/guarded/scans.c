/* A scan is one launch of the scanner. Nothing waits for it here: it has ended when all of its
 * results are in, and until then its canaries' memory must stay where it is. */
#include "runtime/guarded/scans.h"

#include "base/clock.h"

#include <time.h>

typedef struct scan {
    struct scan *next; /* of its order, or of the spare ones */
    unsigned slot, count, read_count;
    bool is_submitted, has_failed;
    unsigned long long stream_id;
    uint64_t follows, latest_launch;
    stretch stretches[SCANNER_STRETCHES];
    canary *canaries[SCANNER_STRETCHES];
    bool fills[SCANNER_STRETCHES];
    damage results[SCANNER_STRETCHES];
} scan;

typedef struct scan_queue {
    VEC(scan *) running; /* the oldest first */
    scan *spare;
    unsigned made;
} scan_queue;

static scan *start_scan(scan_order *order)
{
    context *c = order->context;
    scan_queue *q = c->scans ? c->scans : (c->scans = heap_alloc(sizeof *q));
    if (!q->spare && q->made == SCANNER_SLOTS)
        return NULL;
    scan *s = q->spare;
    if (s)
        q->spare = s->next;
    else
        (s = heap_alloc(sizeof *s))->slot = q->made++;
    s->count = s->read_count = 0;
    s->is_submitted = s->has_failed = false;
    s->stream_id = order->stream_id;
    s->follows = order->follows;
    s->latest_launch = c->unchecked_launches;
    s->next = order->scans;
    VEC_PUSH(NULL, q->running, s);
    return order->scans = s;
}

static CUstream stream_of(const scan_order *order)
{
    return order->stream ? order->stream : scanner_stream(order->context->scanner);
}

unsigned long long stream_id_of(CUstream stream)
{
    unsigned long long id = 0;
    return DRIVER(cuStreamGetId)(stream, &id) == CUDA_SUCCESS ? id + 1 : 0;
}

bool scan_is_in(const scan *s, unsigned long long stream_id)
{
    return s->is_submitted && s->stream_id == stream_id;
}

static bool is_ready(scan_order *order)
{
    if (order->context->is_broken || !scanner_of(order->context))
        return false;
    if (!order->stream_id)
        order->stream_id = stream_id_of(stream_of(order));
    return order->stream_id;
}

scan_answer scans_add(scan_order *order, canary *k)
{
    if (!is_ready(order))
        return SCAN_FULL;
    if (k->last_scan && !scan_is_in(k->last_scan, order->stream_id))
        return SCAN_BUSY;
    scan *s = order->scans;
    if ((!s || s->count == SCANNER_STRETCHES) && !(s = start_scan(order)))
        return SCAN_FULL;
    s->stretches[s->count] = (stretch){k->base + k->size_bytes, k->length_bytes};
    s->fills[s->count] = !k->is_filled;
    s->canaries[s->count++] = k;
    if (!k->is_filled)
        k->intact_after = order->context->unchecked_launches - 1; /* a fill precedes its launch */
    k->is_filled = true;
    k->last_scan = s;
    return SCAN_ADDED;
}

static void launch(scan_order *order, scan *s)
{
    scanner *kernels = order->context->scanner;
    scanner_clear(kernels, s->slot, s->count);
    if (order->stream)
        shim_unlock();
    CUresult result = scanner_launch(kernels, stream_of(order), s->slot, s->stretches, s->count);
    if (order->stream)
        shim_lock();
    for (unsigned i = 0; result != CUDA_SUCCESS && i < s->count; i++)
        s->canaries[i]->is_filled &= !s->fills[i];
    s->has_failed = result != CUDA_SUCCESS;
    s->is_submitted = true;
}

void scans_submit(scan_order *order)
{
    if (!order->scans)
        return;
    VISITING(order->context);
    while (order->scans) {
        scan *s = order->scans;
        order->scans = s->next;
        launch(order, s);
    }
}

static bool has_ended(const context *c, scan *s)
{
    while (s->is_submitted && !s->has_failed && s->read_count < s->count &&
           scanner_read(c->scanner, s->slot, s->read_count, &s->results[s->read_count]))
        s->read_count++;
    return s->is_submitted && (s->has_failed || s->read_count == s->count);
}

typedef struct {
    canary *canary;
    damage damage;
    uint64_t latest_launch;
} casualty;

static int compare_casualties(const void *a, const void *b)
{
    uint64_t x = ((const casualty *)a)->canary->base, y = ((const casualty *)b)->canary->base;
    return (x > y) - (x < y);
}

static void report_damage(context *c, const scan *ended)
{
    VEC(casualty) all = {0};
    for (const scan *s = ended; s; s = s->next)
        for (unsigned i = 0; i < s->read_count; i++)
            if (!s->fills[i] && s->results[i].end)
                VEC_PUSH(NULL, all, (casualty){s->canaries[i], s->results[i], s->latest_launch});
    if (all.count)
        qsort(all.at, all.count, sizeof *all.at, compare_casualties);
    VEC_EACH (one, all)
        canary_report(c, one->canary, one->damage, one->latest_launch);
    c->has_device_error |= all.count > 0;
    VEC_FREE(all);
}

static void retire(scan_queue *q, scan *s)
{
    for (unsigned i = 0; i < s->count; i++) {
        canary *k = s->canaries[i];
        if (i < s->read_count && !s->fills[i]) {
            k->was_overrun &= !s->results[i].end;
            canary_acquit(k, s->follows);
        }
        if (k->last_scan != s)
            continue;
        k->last_scan = NULL;
        if (k->is_orphan)
            free(k);
    }
    s->next = q->spare;
    q->spare = s;
}

/* A canary must outlast the earlier scans that name it, so a stream's scans end in order. */
static bool is_behind_another(const scan_queue *q, size_t unfinished_count, const scan *s)
{
    for (size_t i = 0; i < unfinished_count; i++)
        if (q->running.at[i]->stream_id == s->stream_id)
            return true;
    return false;
}

void scans_collect(context *c)
{
    scan_queue *q = c->scans;
    if (!q || !q->running.count)
        return;
    scan *ended = NULL, **last = &ended;
    size_t kept = 0;
    VEC_EACH (s, q->running) {
        if (!has_ended(c, *s) || is_behind_another(q, kept, *s)) {
            q->running.at[kept++] = *s;
        } else {
            *last = *s;
            *(last = &(*s)->next) = NULL;
        }
    }
    q->running.count = kept;
    report_damage(c, ended);
    for (scan *s = ended, *next; s; s = next) {
        next = s->next;
        retire(q, s);
    }
}

static bool is_stream_scanning(const scan_order *order)
{
    VEC_EACH (s, order->context->scans->running)
        if ((*s)->stream_id == order->stream_id && !has_ended(order->context, *s))
            return true;
    return false;
}

/* Other streams may keep the device full, even until the host goes on. */
void scans_await_briefly(const scan_order *order)
{
    enum { PATIENCE_NANOSECONDS = 100000 };
    if (!order->stream_id || !order->context->scans)
        return;
    uint64_t deadline = clock_now_ns() + PATIENCE_NANOSECONDS;
    while (is_stream_scanning(order) && clock_now_ns() < deadline)
        continue;
    scans_collect(order->context);
}

void scans_abandon(context *c)
{
    if (!c->scans)
        return;
    VEC_EACH (s, c->scans->running)
        (*s)->has_failed |= (*s)->is_submitted && !has_ended(c, *s);
    scans_collect(c);
}

void scans_destroy(context *c)
{
    scans_abandon(c);
    if (!c->scans)
        return;
    for (scan *s = c->scans->spare, *next; s; s = next) {
        next = s->next;
        free(s);
    }
    VEC_FREE(c->scans->running);
    free(c->scans);
    c->scans = NULL;
}
