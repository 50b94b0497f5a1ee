/* When the host has waited, reports may be ready, and freed memory may be idle. */
#include "runtime/collect/collect.h"
#include "runtime/core/events.h"
#include "runtime/guarded/canaries.h"
#include "runtime/guarded/recent.h"
#include "runtime/host/order.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/textures.h"

static CUresult after_wait(CUresult result, CUstream stream, bool is_idle)
{
    LOCKED;
    context *c = context_current();
    if (c)
        result = collect_after_wait(c, result);
    if (result == CUDA_SUCCESS && (stream || is_idle))
        order_note_stream_done(stream);
    if (c && result == CUDA_SUCCESS && (stream || is_idle))
        recent_note_done(c, stream);
    if (c && result == CUDA_SUCCESS && is_idle)
        textures_note_idle(c);
    if (c && result == CUDA_SUCCESS) {
        canaries_after_wait(c, stream, is_idle);
        result = destroy_if_asked(c, result);
    }
    if (c)
        retire_async_frees(false);
    return result;
}

ON(host_waited, CUresult *result, CUstream stream)
{
    *result = after_wait(*result, stream, false);
}

ON(context_drained, context *c, CUresult *result)
{
    *result = collect_after_wait(c, *result);
    if (*result == CUDA_SUCCESS) {
        recent_note_done(c, NULL);
        canaries_after_wait(c, NULL, true);
    }
    order_note_stream_done(NULL);
}

static CUresult after_stream_wait(CUresult result, CUstream stream)
{
    if (result == CUDA_ERROR_NOT_READY)
        return result;
    IN_CONTEXT_OF(stream);
    return after_wait(result, stream, false);
}

static CUresult after_event_wait(CUresult result, CUevent event)
{
    shim_lock();
    if (result == CUDA_SUCCESS)
        order_note_event_done(event);
    shim_unlock();
    return after_stream_wait(result, NULL);
}

static CUresult after_context_wait(CUresult result)
{
    result = after_wait(result, NULL, true);
    shim_lock();
    HELD context *c = result == CUDA_SUCCESS ? context_hold(context_current()) : NULL;
    shim_unlock();
    if (c)
        return_blocks_to_driver(c);
    return result;
}

HOOK(cuCtxSynchronize, (void))
{
    return after_context_wait(DRIVER(cuCtxSynchronize)());
}

HOOK(cuCtxSynchronize_v2, (CUcontext handle))
{
    CUresult result = DRIVER(cuCtxSynchronize_v2)(handle);
    IN_CONTEXT(result == CUDA_ERROR_INVALID_CONTEXT ? NULL : handle);
    return after_context_wait(result);
}

STREAM_HOOK(cuStreamSynchronize, _ptsz, (CUstream stream), stream)
{
    return after_stream_wait(real(stream), explicit_stream(stream, per_thread));
}

STREAM_HOOK(cuStreamQuery, _ptsz, (CUstream stream), stream)
{
    return after_stream_wait(real(stream), explicit_stream(stream, per_thread));
}

HOOK(cuEventSynchronize, (CUevent event))
{
    return after_event_wait(DRIVER(cuEventSynchronize)(event), event);
}

HOOK(cuEventQuery, (CUevent event))
{
    return after_event_wait(DRIVER(cuEventQuery)(event), event);
}
