/* Events. */
#include "cpu/driver/capture.h"
#include "cpu/driver/queue.h"

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER_CONTEXT(ctx);
    REQUIRE(event && flags < 2 * CU_EVENT_INTERPROCESS);
    *event = handle_new(sizeof **event, HANDLE_EVENT);
    (*event)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event)
{
    ENTER_HANDLE(event, HANDLE_EVENT);
    VEC_FREE(event->frontier);
    handle_free(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    ENTER_STREAM(stream);
    REQUIRE_HANDLE(event, HANDLE_EVENT);
    REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL);
    if (stream->capture && !flags)
        return capture_record_event(stream, event);
    work w = {CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event};
    return stream_submit(stream, &w, SUBMIT_ASYNC);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    return cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_DEFAULT);
}

CUresult cuCtxRecordEvent(CUcontext ctx, CUevent event)
{
    ENTER();
    TRY(context_get(ctx, &ctx));
    REQUIRE_HANDLE(event, HANDLE_EVENT);
    TRY(capture_check_context_wait(ctx));
    return queue_record_context(ctx, event);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    ENTER_STREAM(stream);
    REQUIRE_HANDLE(event, HANDLE_EVENT);
    REQUIRE(flags <= CU_EVENT_WAIT_EXTERNAL);
    if (!flags && (event->capture_id || stream->capture))
        return capture_wait_event(stream, event);
    work w = {CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = event};
    return stream_submit(stream, &w, SUBMIT_ASYNC);
}

static CUresult check_observable(CUevent event)
{
    REQUIRE_HANDLE(event, HANDLE_EVENT);
    REQUIRE_OR(!event->capture_id, CUDA_ERROR_CAPTURED_EVENT);
    return CUDA_SUCCESS;
}

static CUresult current_fault(void)
{
    CUcontext ctx = context_current();
    return ctx && ctx->active ? ctx->fault : CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    ENTER();
    TRY(check_observable(event));
    TRY(capture_check_unsafe_call());
    TRY(current_fault());
    return fence_has_passed(event->recorded) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER();
    TRY(check_observable(event));
    TRY(capture_check_unsafe_call());
    queue_wait_fence(event->recorded);
    return current_fault();
}

static CUresult check_timed(CUevent event)
{
    TRY(check_observable(event));
    REQUIRE_OR(event->recorded.stream && !(event->flags & CU_EVENT_DISABLE_TIMING),
               CUDA_ERROR_INVALID_HANDLE);
    return fence_has_passed(event->recorded) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent start, CUevent end)
{
    ENTER();
    TRY(current_fault());
    TRY(check_timed(start));
    TRY(check_timed(end));
    ANSWER(milliseconds, (float)((double)(int64_t)(end->time_ns - start->time_ns) / 1e6));
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    return cuEventElapsedTime_v2(milliseconds, start, end);
}
