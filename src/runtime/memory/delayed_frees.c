/* Freed blocks that queued work may still use. That work may be waiting for what the program has
 * yet to do, in this thread or in one that wants our lock. So a wait for it is bounded, and
 * unlocked. */
#include "runtime/memory/allocate.h"
#include "runtime/objects/events.h"

#include <unistd.h>

#define MAX_WAITING_BYTES (256ULL << 20)

enum { POLL_MICROSECONDS = 100, MAX_POLLS = 5000 };

typedef struct waiting_block {
    object *object;
    context *context;
    CUevent freed; /* NULL for a plain free, until the context can record one */
    unsigned polls;
    struct waiting_block *next;
} waiting_block;

static waiting_block *first_waiting, **end_of_queue = &first_waiting;
static uint64_t waiting_bytes;

void dispose_block_later(object *o, context *c, CUstream stream)
{
    waiting_block *w = heap_alloc(sizeof *w);
    *w = (waiting_block){.object = o, .context = context_hold(c)};
    if (stream && DRIVER(cuEventCreate)(&w->freed, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
        DRIVER(cuEventRecord)(w->freed, stream) != CUDA_SUCCESS) {
        DRIVER(cuEventDestroy_v2)(w->freed);
        w->freed = NULL;
    }
    o->is_held = true;
    waiting_bytes += o->size_bytes;
    *end_of_queue = w;
    end_of_queue = &w->next;
}

static void dequeue(waiting_block **link)
{
    waiting_block *w = *link;
    if (!(*link = w->next))
        end_of_queue = link;
    waiting_bytes -= w->object->size_bytes;
    dispose_block(w->object);
    context_release(&w->context);
    free(w);
}

/* An error counts as done: the context will run no more work. A canary's fill or scan may be queued
 * in another stream than the free. */
static bool is_unused(waiting_block *w)
{
    if (!w->freed)
        w->freed = context_record_event(w->context);
    bool has_ended =
        w->freed ? DRIVER(cuEventQuery)(w->freed) != CUDA_ERROR_NOT_READY : w->context->is_broken;
    return has_ended && !buffer_is_still_held(w->object, NULL);
}

static bool retire_if_unused(waiting_block **link)
{
    waiting_block *w = *link;
    VISITING(w->context);
    bool retires = is_unused(w);
    if (retires && w->freed)
        DRIVER(cuEventDestroy_v2)(w->freed);
    if (retires && w->object->source == FROM_POOL)
        DRIVER(cuMemFree_v2)(w->object->base);
    if (retires)
        dequeue(link);
    return retires;
}

void retire_async_frees(bool is_thorough)
{
    for (waiting_block **link = &first_waiting; *link;) {
        if (retire_if_unused(link))
            continue;
        if ((*link)->freed && !is_thorough)
            return;
        link = &(*link)->next;
    }
}

/* A block that has once used up our patience is not waited for again. */
static void wait_until_holding(uint64_t most_bytes)
{
    retire_async_frees(false);
    while (waiting_bytes > most_bytes && first_waiting->freed && first_waiting->polls < MAX_POLLS) {
        first_waiting->polls++;
        shim_unlock();
        assert_lock(false);
        usleep(POLL_MICROSECONDS);
        shim_lock();
        retire_async_frees(false);
    }
}

void limit_delayed_frees(void)
{
    wait_until_holding(MAX_WAITING_BYTES);
}

/* The stream comes to depend on the free, as it would if the pool itself reused the memory. Kernels
 * that still look the block up then find no object, and so are not checked against a dead one. */
static bool free_in_order(waiting_block **link, CUstream stream)
{
    waiting_block *w = *link;
    object *o = w->object;
    if (o->source != FROM_POOL || !w->freed || buffer_is_still_held(o, stream) ||
        DRIVER(cuStreamWaitEvent)(stream, w->freed, 0) || DRIVER(cuMemFreeAsync)(o->base, stream))
        return false;
    DRIVER(cuEventDestroy_v2)(w->freed);
    dequeue(link);
    return true;
}

bool hasten_delayed_frees(CUstream stream)
{
    bool had_any = first_waiting;
    wait_until_holding(0);
    for (waiting_block **link = &first_waiting; *link;)
        if (!retire_if_unused(link) && !free_in_order(link, stream))
            link = &(*link)->next;
    return had_any;
}

void abandon_async_frees(const context *c)
{
    for (waiting_block **link = &first_waiting; *link;) {
        if ((*link)->context != c) {
            link = &(*link)->next;
            continue;
        }
        if ((*link)->object->source == FROM_POOL) /* which outlives the context */
            DRIVER(cuMemFree_v2)((*link)->object->base);
        (*link)->object->context = NULL;
        dequeue(link);
    }
}
