/* Hooks on the calls by which one stream waits for another. */
#include "runtime/host/copies.h"
#include "runtime/host/order.h"

static CUresult after_record(CUresult result, CUevent event, CUstream stream)
{
    bool is_captured = stream_is_capturing(stream);
    LOCKED;
    if (is_captured)
        order_forget_event(event);
    else if (result == CUDA_SUCCESS)
        order_note_record(event, stream);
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
        LOCKED;
        order_note_wait(stream, event);
    }
    return result;
}

/* An event that we have no record of stands for all work so far. */
NOTING_HOOK(cuCtxRecordEvent, (CUcontext c, CUevent e), (c, e), order_forget_event(e))
NOTING_HOOK(cuGreenCtxRecordEvent, (CUgreenCtx c, CUevent e), (c, e), order_forget_event(e))

/* All the context's later work follows the event, as if the host had waited for it. */
NOTING_HOOK(cuCtxWaitEvent, (CUcontext c, CUevent e), (c, e), order_note_event_done(e))
NOTING_HOOK(cuGreenCtxWaitEvent, (CUgreenCtx c, CUevent e), (c, e), order_note_event_done(e))

NOTING_HOOK(cuStreamCreate, (CUstream * s, unsigned flags), (s, flags), order_note_new_stream())
NOTING_HOOK(cuStreamCreateWithPriority, (CUstream * s, unsigned flags, int priority),
            (s, flags, priority), order_note_new_stream())

NOTING_HOOK(cuEventDestroy, (CUevent e), (e), order_forget_event(e))
NOTING_HOOK(cuEventDestroy_v2, (CUevent e), (e), order_forget_event(e))
NOTING_HOOK(cuStreamDestroy, (CUstream s), (s), order_forget_stream(s))
NOTING_HOOK(cuStreamDestroy_v2, (CUstream s), (s), order_forget_stream(s))

/* Work can also be ordered through memory, semaphores and the program's own callbacks. */
#define UNTRACKED_WORK(name, note, parameters, ...)   \
    STREAM_HOOK(name, _ptsz, parameters, __VA_ARGS__) \
    {                                                 \
        shim_lock();                                  \
        order_give_up();                              \
        note;                                         \
        shim_unlock();                                \
        return real(__VA_ARGS__);                     \
    }
#define UNTRACKED_ORDER(name, ...) UNTRACKED_WORK(name, (void)0, __VA_ARGS__)

UNTRACKED_ORDER(cuLaunchHostFunc, (CUstream s, CUhostFn function, void *data), s, function, data)
UNTRACKED_ORDER(cuStreamAddCallback,
                (CUstream s, CUstreamCallback function, void *data, unsigned flags), s, function,
                data, flags)
UNTRACKED_ORDER(cuLaunchHostFunc_v2, (CUstream s, CUhostFn function, void *data, unsigned mode), s,
                function, data, mode)

#define MEMORY_OPERATIONS(version)                                                                 \
    UNTRACKED_ORDER(cuStreamWaitValue32##version,                                                  \
                    (CUstream s, CUdeviceptr at, cuuint32_t value, unsigned flags), s, at, value,  \
                    flags)                                                                         \
    UNTRACKED_ORDER(cuStreamWaitValue64##version,                                                  \
                    (CUstream s, CUdeviceptr at, cuuint64_t value, unsigned flags), s, at, value,  \
                    flags)                                                                         \
    UNTRACKED_WORK(cuStreamBatchMemOp##version,                                                    \
                   writes_note_operations(ops, count, explicit_stream(s, per_thread)),             \
                   (CUstream s, unsigned count, CUstreamBatchMemOpParams *ops, unsigned flags), s, \
                   count, ops, flags)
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
