/* One buffer's canary: the bytes after its end, and the launches that could have changed them. */
#ifndef WARPSAN_RUNTIME_CANARY_H
#define WARPSAN_RUNTIME_CANARY_H

#include "runtime/guarded/scanner.h"
#include "runtime/objects/objects.h"

#include <sys/queue.h>

enum { MAX_SUSPECTS = 4 };

/* The launches of one kernel from one place that were given the buffer. */
typedef struct {
    const char *kernel;
    const host_stack *stack; /* or NULL */
    unsigned argument;
    uint64_t launch, first_launch; /* their numbers among the context's unchecked launches */
} suspect;

typedef struct canary {
    /* Copied from the buffer, whose record may go before the last scan is read. */
    object_kind kind;
    uint64_t base, size_bytes, footprint_end;
    const host_stack *allocated;

    uint32_t length_bytes;
    uint64_t intact_after;    /* the launches up to this one are not suspected */
    uint64_t checked_through; /* the launch that the last scan of all canaries followed */
    struct scan *last_scan;   /* while any is unread */
    LIST_ENTRY(canary) in_context, in_queue;
    bool is_orphan;   /* the buffer has gone */
    bool was_overrun; /* by the buffer before it or a library call, which has been reported */

    /* Each launch reads these. */
    bool is_filled; /* or its fill is queued */
    bool is_closed; /* the buffer is being freed, and only its last scan may follow */
    bool is_queued;
    unsigned suspect_count;
    CUstream stream;                /* of the latest suspect */
    suspect suspects[MAX_SUSPECTS]; /* since it was intact, the latest first */
} canary;

/* Stands for the canary of a buffer that is to have none. */
extern canary no_canary;

static inline canary *canary_of(const object *o)
{
    return o && o->canary != &no_canary ? o->canary : NULL;
}

void canary_add_suspect(canary *k, const suspect *s);
/* A scan that followed that launch found no change. */
void canary_acquit(canary *k, uint64_t launch);

/* Says who wrote there, for a scan that was started after launch `latest`. Call it in order of
 * address: one overrun can cross several buffers. */
void canary_report(const context *c, canary *k, damage found, uint64_t latest);

#endif
