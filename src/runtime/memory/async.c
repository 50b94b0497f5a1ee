/* Stream-ordered allocation. For the host an object dies when its free is queued. Kernels queued
 * before that may still look it up, so if there are any, the real free waits for them. */
#include "runtime/guarded/canaries.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/pool_usage.h"
#include "runtime/memory/range_table.h"
#include "runtime/uses/order.h"

#include <time.h>

#define MAX_WAITING_BYTES (256ULL << 20)

enum { POLL_NANOSECONDS = 100000, MAX_POLLS = 5000 };

typedef struct waiting_block {
    object *object;
    context *context;
    CUevent freed; /* NULL for a plain free during a capture */
    unsigned polls;
    struct waiting_block *next;
} waiting_block;

static waiting_block *first_waiting, **end_of_queue = &first_waiting;
static uint64_t waiting_bytes;

void dispose_block_later(object *o, context *c, CUstream stream)
{
    waiting_block *w = heap_alloc(sizeof *w);
    *w = (waiting_block){o, c};
    if (stream && DRIVER(cuEventCreate)(&w->freed, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS)
        DRIVER(cuEventRecord)(w->freed, stream);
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
    w->object->is_held = false;
    dispose_block(w->object);
    free(w);
}

/* An error counts as done: the context will run no more work. The stream may be waiting for what
 * the program has yet to do, perhaps in a thread that wants our lock, so a wait is bounded
 * unless an allocation would fail without it. */
static bool has_been_freed(waiting_block *w, bool needs_memory)
{
    if (!w->freed)
        return !any_stream_is_capturing() && (DRIVER(cuCtxSynchronize)(), true);
    if (needs_memory)
        return DRIVER(cuEventSynchronize)(w->freed), true;
    while (DRIVER(cuEventQuery)(w->freed) == CUDA_ERROR_NOT_READY) {
        if (waiting_bytes <= MAX_WAITING_BYTES || w->polls == MAX_POLLS)
            return false;
        w->polls++;
        nanosleep(&(struct timespec){0, POLL_NANOSECONDS}, NULL);
    }
    return true;
}

/* A canary's fill or scan may be queued in another stream than the free. */
static bool is_rid_of_scans(const waiting_block *w, bool needs_memory)
{
    if (needs_memory && canaries_hold(w->object, NULL) && !any_stream_is_capturing())
        DRIVER(cuCtxSynchronize)();
    return !canaries_hold(w->object, NULL);
}

void retire_async_frees(bool wait)
{
    for (bool goes_on = true; goes_on && first_waiting;) {
        waiting_block *w = first_waiting;
        context_visit visit = context_enter(w->context);
        goes_on = has_been_freed(w, wait) && is_rid_of_scans(w, wait);
        if (goes_on && w->freed)
            DRIVER(cuEventDestroy_v2)(w->freed);
        if (goes_on && w->object->source == FROM_POOL)
            DRIVER(cuMemFree_v2)(w->object->base);
        if (goes_on)
            dequeue(&first_waiting);
        context_leave(visit);
    }
}

void abandon_async_frees(const context *c)
{
    for (waiting_block **link = &first_waiting; *link;) {
        if ((*link)->context != c) {
            link = &(*link)->next;
            continue;
        }
        (*link)->object->context = NULL;
        dequeue(link);
    }
}

static CUresult allocate_async(CUdeviceptr *out, size_t size_bytes, const CUmemoryPool *pool,
                               CUstream stream)
{
    return pool ? DRIVER(cuMemAllocFromPoolAsync)(out, size_bytes, *pool, stream)
                : DRIVER(cuMemAllocAsync)(out, size_bytes, stream);
}

/* Memory that a graph owns is judged when the graph is launched. */
static CUresult allocate_in_stream(CUdeviceptr *out, size_t size_bytes, const CUmemoryPool *pool,
                                   CUstream stream)
{
    if (!out || !size_bytes || stream_is_capturing(stream))
        return allocate_async(out, size_bytes, pool, stream);
    const host_stack *stack = stack_capture();
    shim_lock();
    retire_async_frees(false);
    CUresult result = allocate_async(out, with_gap(size_bytes), pool, stream);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && first_waiting) {
        retire_async_frees(true);
        result = allocate_async(out, with_gap(size_bytes), pool, stream);
    }
    object model = {*out, size_bytes, .kind = OBJECT_DEVICE, .source = FROM_POOL,
                    .allocated = stack};
    object *o = result == CUDA_SUCCESS && (model.context = context_current())
                    ? record_driver_block(model, stream)
                    : NULL;
    if (o) {
        order_note_allocation(o, stream);
        pool_usage_note_allocation(o);
    }
    shim_unlock();
    return result == CUDA_ERROR_OUT_OF_MEMORY ? allocate_async(out, size_bytes, pool, stream)
                                              : result;
}

STREAM_HOOK(cuMemAllocAsync, _ptsz, (CUdeviceptr * out, size_t size_bytes, CUstream stream), out,
            size_bytes, stream)
{
    (void)real;
    return allocate_in_stream(out, size_bytes, NULL, explicit_stream(stream, per_thread));
}

STREAM_HOOK(cuMemAllocFromPoolAsync, _ptsz,
            (CUdeviceptr * out, size_t size_bytes, CUmemoryPool pool, CUstream stream), out,
            size_bytes, pool, stream)
{
    (void)real;
    return allocate_in_stream(out, size_bytes, &pool, explicit_stream(stream, per_thread));
}

static CUresult free_in_stream(object *o, context *c, CUstream stream, const host_stack *stack)
{
    bool is_immediate =
        o->source == FROM_POOL && o->born == range_table_uses() && !canaries_hold(o, stream);
    CUresult result = is_immediate ? DRIVER(cuMemFreeAsync)(o->base, stream) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        return result;
    objects_mark_freed(o, STATE_FREED, stack);
    pool_usage_note_free(o);
    order_check_free(o, stream);
    if (is_immediate)
        dispose_block(o);
    else
        dispose_block_later(o, c, stream);
    return CUDA_SUCCESS;
}

STREAM_HOOK(cuMemFreeAsync, _ptsz, (CUdeviceptr address, CUstream stream), address, stream)
{
    stream = explicit_stream(stream, per_thread);
    if (!address || stream_is_capturing(stream) || is_forked_child())
        return real(address, stream);
    const host_stack *stack = stack_capture();
    object *o;
    shim_lock();
    context *c = context_current();
    CUresult result = CUDA_ERROR_INVALID_VALUE;
    if ((o = objects_find(address)) && o->canary && o->base == address && o->state == STATE_LIVE) {
        canaries_close(o);
        canaries_scan_last(o, o->context == c ? stream : NULL);
    }
    if (judge_free("cuMemFreeAsync", address, false, stack, &o))
        result = o && c && o->kind != OBJECT_MANAGED ? free_in_stream(o, c, stream, stack)
                                                     : real(address, stream);
    shim_unlock();
    return result;
}

/* A destroyed pool's addresses go back to the system. */
HOOK(cuMemPoolDestroy, (CUmemoryPool pool))
{
    shim_lock();
    retire_async_frees(false);
    object_list all = objects_all();
    VEC_EACH (o, all)
        if ((*o)->source == FROM_POOL && (*o)->state == STATE_FREED && !(*o)->is_held)
            (*o)->state = STATE_RELEASED;
    VEC_FREE(all);
    pool_usage_forget(pool);
    shim_unlock();
    return DRIVER(cuMemPoolDestroy)(pool);
}
