/* Stream-ordered allocation. For the host an object dies when its free is queued. Kernels queued
 * before that may still look it up, so if there are any, the real free is delayed. */
#include "runtime/memory/allocate.h"
#include "runtime/objects/events.h"
#include "runtime/objects/physical.h"
#include "runtime/objects/range_table.h"

static CUresult allocate_async(CUdeviceptr *out, size_t size_bytes, const CUmemoryPool *pool,
                               CUstream stream)
{
    return pool ? DRIVER(cuMemAllocFromPoolAsync)(out, size_bytes, *pool, stream)
                : DRIVER(cuMemAllocAsync)(out, size_bytes, stream);
}

/* Our gap and our delayed frees must not make it fail. */
static CUresult allocate_with_room(CUdeviceptr *out, size_t size_bytes, size_t *footprint_bytes,
                                   const CUmemoryPool *pool, CUstream stream)
{
    CUresult result = allocate_async(out, *footprint_bytes, pool, stream);
    if (result != CUDA_ERROR_OUT_OF_MEMORY)
        return result;
    shim_lock();
    bool has_more_room = hasten_delayed_frees(stream);
    has_more_room |= physical_shrink();
    shim_unlock();
    if (has_more_room)
        result = allocate_async(out, *footprint_bytes, pool, stream);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && *footprint_bytes > size_bytes)
        result = allocate_async(out, *footprint_bytes = size_bytes, pool, stream);
    return result;
}

/* Memory that a graph owns is judged when the graph is launched. */
static CUresult allocate_in_stream(CUdeviceptr *out, size_t size_bytes, const CUmemoryPool *pool,
                                   CUstream stream)
{
    if (!out || !size_bytes || stream_is_capturing(stream))
        return allocate_async(out, size_bytes, pool, stream);
    IN_CONTEXT_OF(stream);
    object model = {.size_bytes = size_bytes,
                    .kind = OBJECT_DEVICE,
                    .source = FROM_POOL,
                    .allocated = stack_capture()};
    shim_lock();
    limit_delayed_frees();
    HELD context *c = model.context = context_hold(context_current());
    size_t footprint_bytes = c && pool_takes_gaps(pool, c) ? with_gap(size_bytes) : size_bytes;
    shim_unlock();
    CUresult result = allocate_with_room(out, size_bytes, &footprint_bytes, pool, stream);
    if (result != CUDA_SUCCESS || !c)
        return result;
    model.base = *out;
    shim_lock();
    object *o = record_driver_block(model, footprint_bytes, stream);
    if (o)
        pool_usage_note_allocation(o);
    shim_unlock();
    return result;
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
        o->source == FROM_POOL && o->born == range_table_uses() && !buffer_is_still_held(o, stream);
    CUresult result = is_immediate ? DRIVER(cuMemFreeAsync)(o->base, stream) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        return result;
    objects_mark_freed(o, STATE_FREED, stack);
    pool_usage_note_free(o);
    RAISE(free_queued, o, stream);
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
    IN_CONTEXT_OF(stream);
    const host_stack *stack = stack_capture();
    shim_lock();
    HELD context *c = context_hold(context_current());
    object *o = objects_find(address);
    if (o && o->canary && o->base == address && o->state == STATE_LIVE) {
        RAISE(free_begun, o);
        RAISE(free_due, o, o->context == c ? stream : NULL, false);
    }
    bool is_valid = judge_free("cuMemFreeAsync", address, false, stack, &o);
    bool is_ours = is_valid && o && c && o->kind != OBJECT_MANAGED;
    CUresult result = is_ours ? free_in_stream(o, c, stream, stack) : CUDA_ERROR_INVALID_VALUE;
    shim_unlock();
    return is_valid && !is_ours ? real(address, stream) : result;
}

NOTING_HOOK(cuMemPoolTrimTo, (CUmemoryPool pool, size_t kept_bytes), (pool, kept_bytes),
            retire_async_frees(true))

/* A destroyed pool's addresses go back to the system. */
HOOK(cuMemPoolDestroy, (CUmemoryPool pool))
{
    shim_lock();
    retire_async_frees(true);
    object_list all = objects_all();
    VEC_EACH (o, all)
        if ((*o)->source == FROM_POOL && (*o)->state == STATE_FREED && !(*o)->is_held)
            (*o)->state = STATE_RELEASED;
    VEC_FREE(all);
    pool_usage_forget(pool);
    shim_unlock();
    return DRIVER(cuMemPoolDestroy)(pool);
}
