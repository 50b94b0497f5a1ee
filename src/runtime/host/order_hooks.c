/* Hooks on the calls by which work waits for other work. When the host has waited, reports may be
 * ready, and freed memory may be idle. */
#include "runtime/objects/findings.h"
#include "runtime/memory/allocate.h"
#include "runtime/host/order.h"

static CUresult after_stream_wait(CUresult result, CUstream stream)
{
    if (result == CUDA_ERROR_NOT_READY)
        return result;
    IN_CONTEXT_OF(stream);
    return findings_after_wait(result, stream);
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
    result = findings_after_context_wait(result);
    shim_lock();
    context *c = result == CUDA_SUCCESS ? context_current() : NULL;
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

static CUresult after_record(CUresult result, CUevent event, CUstream stream)
{
    bool is_captured = stream_is_capturing(stream);
    shim_lock();
    if (is_captured)
        order_forget_event(event);
    else if (result == CUDA_SUCCESS)
        order_note_record(event, stream);
    shim_unlock();
    return result;
}

STREAM_HOOK(cuEventRecord, _ptsz, (CUevent event, CUstream stream), event, stream)
{
    return after_record(real(event, stream), event, explicit_stream(stream, per_thread));
}

STREAM_HOOK(cuEventRecordWithFlags, _ptsz, (CUevent event, CUstream stream, unsigned flags), event,
            stream, flags)
{
    return after_record(real(event, stream, flags), event, explicit_stream(stream, per_thread));
}

STREAM_HOOK(cuStreamWaitEvent, _ptsz, (CUstream stream, CUevent event, unsigned flags), stream,
            event, flags)
{
    CUresult result = real(stream, event, flags);
    stream = explicit_stream(stream, per_thread);
    if (result == CUDA_SUCCESS && !stream_is_capturing(stream)) {
        shim_lock();
        order_note_wait(stream, event);
        shim_unlock();
    }
    return result;
}

HOOK(cuCtxRecordEvent, (CUcontext handle, CUevent event))
{
    shim_lock();
    order_forget_event(event);
    shim_unlock();
    return DRIVER(cuCtxRecordEvent)(handle, event);
}

/* All the context's later work follows the event, as if the host had waited for it. */
HOOK(cuCtxWaitEvent, (CUcontext handle, CUevent event))
{
    shim_lock();
    order_note_event_done(event);
    shim_unlock();
    return DRIVER(cuCtxWaitEvent)(handle, event);
}

#define DESTROY_HOOK(name, type, forget) \
    HOOK(name, (type handle))            \
    {                                    \
        shim_lock();                     \
        forget(handle);                  \
        shim_unlock();                   \
        return DRIVER(name)(handle);     \
    }

DESTROY_HOOK(cuEventDestroy, CUevent, order_forget_event)
DESTROY_HOOK(cuEventDestroy_v2, CUevent, order_forget_event)
DESTROY_HOOK(cuStreamDestroy, CUstream, order_forget_stream)
DESTROY_HOOK(cuStreamDestroy_v2, CUstream, order_forget_stream)

/* Work can also be ordered through memory, semaphores and the program's own callbacks. */
#define UNTRACKED_ORDER(name, parameters, ...)        \
    STREAM_HOOK(name, _ptsz, parameters, __VA_ARGS__) \
    {                                                 \
        shim_lock();                                  \
        order_give_up();                              \
        shim_unlock();                                \
        return real(__VA_ARGS__);                     \
    }

UNTRACKED_ORDER(cuLaunchHostFunc, (CUstream s, CUhostFn function, void *data), s, function, data)
UNTRACKED_ORDER(cuStreamAddCallback,
                (CUstream s, CUstreamCallback function, void *data, unsigned flags), s, function,
                data, flags)
UNTRACKED_ORDER(cuLaunchHostFunc_v2, (CUstream s, CUhostFn function, void *data, unsigned mode), s,
                function, data, mode)

#define MEMORY_OPERATIONS(version)                                                                \
    UNTRACKED_ORDER(cuStreamWaitValue32##version,                                                 \
                    (CUstream s, CUdeviceptr at, cuuint32_t value, unsigned flags), s, at, value, \
                    flags)                                                                        \
    UNTRACKED_ORDER(cuStreamWaitValue64##version,                                                 \
                    (CUstream s, CUdeviceptr at, cuuint64_t value, unsigned flags), s, at, value, \
                    flags)                                                                        \
    UNTRACKED_ORDER(cuStreamBatchMemOp##version,                                                  \
                    (CUstream s, unsigned count, CUstreamBatchMemOpParams *ops, unsigned flags),  \
                    s, count, ops, flags)
MEMORY_OPERATIONS()
MEMORY_OPERATIONS(_v2)

UNTRACKED_ORDER(cuSignalExternalSemaphoresAsync,
                (const CUexternalSemaphore *all, const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *how,
                 unsigned count, CUstream s),
                all, how, count, s)
UNTRACKED_ORDER(cuWaitExternalSemaphoresAsync,
                (const CUexternalSemaphore *all, const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *how,
                 unsigned count, CUstream s),
                all, how, count, s)
