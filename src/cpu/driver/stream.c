/* Creating, naming, querying and waiting for streams, and host functions in them. */
#include "cpu/driver/stream.h"

#include "cpu/driver/capture.h"
#include "cpu/driver/queue.h"

_Thread_local bool null_stream_is_per_thread;

static VEC(CUstream) destroyed;

static CUstream stream_reuse(void)
{
    VEC_EACH (slot, destroyed) {
        CUstream stream = *slot;
        if (!stream->first) {
            *slot = VEC_POP(destroyed);
            return stream;
        }
    }
    return heap_alloc(sizeof(struct CUstream_st));
}

CUstream stream_create(CUcontext ctx, unsigned flags)
{
    CUstream stream = stream_reuse();
    *stream = (struct CUstream_st){
        .ctx = ctx,
        .id = driver_new_id(),
        .flags = flags,
        .submitted = stream->submitted,
        .finished = stream->finished,
    };
    handle_add(stream, HANDLE_STREAM);
    VEC_PUSH(NULL, ctx->streams, stream);
    return stream;
}

void stream_destroy(CUstream stream)
{
    capture_abandon(stream);
    handle_remove(stream);
    VEC_DROP(stream->ctx->streams, stream);
    VEC_PUSH(NULL, destroyed, stream);
}

static CUstream per_thread_stream(CUcontext ctx)
{
    VEC_EACH (stream, ctx->streams)
        if ((*stream)->is_per_thread && pthread_equal((*stream)->owner, pthread_self()))
            return *stream;
    CUstream stream = stream_create(ctx, CU_STREAM_DEFAULT);
    stream->is_per_thread = true;
    stream->owner = pthread_self();
    return stream;
}

CUresult stream_get(CUstream handle, CUstream *out)
{
    if (!handle)
        handle = null_stream_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
        CUcontext ctx;
        TRY(context_get(NULL, &ctx));
        *out = handle == CU_STREAM_LEGACY ? ctx->legacy_stream : per_thread_stream(ctx);
        return CUDA_SUCCESS;
    }
    REQUIRE_HANDLE(handle, HANDLE_STREAM);
    *out = handle;
    return handle->ctx->fault;
}

bool streams_synchronise(CUstream a, CUstream b)
{
    CUstream legacy = a->ctx->legacy_stream;
    return a != b && a->ctx == b->ctx && (a == legacy || b == legacy) &&
           !((a->flags | b->flags) & CU_STREAM_NON_BLOCKING);
}

CUresult stream_submit(CUstream stream, work *w, submit_mode mode)
{
    CUresult result = capture_check_use(stream, mode == SUBMIT_BLOCKING);
    if (result) {
        work_release(w);
        return result;
    }
    if (!stream->capture)
        return queue_submit(stream, w, mode != SUBMIT_ASYNC);
    capture_add(stream, w);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    ENTER_CONTEXT(ctx);
    REQUIRE(stream && flags <= CU_STREAM_NON_BLOCKING);
    *stream = stream_create(ctx, flags);
    (*stream)->priority = MAX(HIGHEST_STREAM_PRIORITY, MIN(priority, 0));
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    ENTER_HANDLE(stream, HANDLE_STREAM);
    TRY(stream->ctx->fault);
    stream_destroy(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER_STREAM(stream);
    TRY(capture_check_use(stream, true));
    TRY(capture_check_unsafe_call());
    return queue_wait_stream(stream);
}

CUresult cuStreamQuery(CUstream stream)
{
    ENTER_STREAM(stream);
    TRY(capture_check_use(stream, true));
    TRY(capture_check_unsafe_call());
    return queue_is_idle(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamGetPriority(CUstream stream, int *priority)
{
    ENTER_STREAM(stream);
    ANSWER(priority, stream->priority);
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    ENTER_STREAM(stream);
    ANSWER(flags, stream->flags);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    ENTER_STREAM(stream);
    ANSWER(id, stream->id);
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice *device)
{
    ENTER_STREAM(stream);
    ANSWER(device, stream->ctx->device);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *ctx)
{
    ENTER_STREAM(stream);
    ANSWER(ctx, stream->ctx);
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *ctx, CUgreenCtx *green)
{
    OFFER(green, NULL);
    return cuStreamGetCtx(stream, ctx);
}

/* Stream attributes tune caches and scheduling. Only the priority is kept. */
CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue *value)
{
    ENTER_STREAM(stream);
    REQUIRE(value);
    if (id == CU_STREAM_ATTRIBUTE_PRIORITY)
        stream->priority = value->priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID id, CUstreamAttrValue *value)
{
    ENTER_STREAM(stream);
    REQUIRE(value);
    memset(value, 0, sizeof *value);
    if (id == CU_STREAM_ATTRIBUTE_PRIORITY)
        value->priority = stream->priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamCopyAttributes(CUstream to, CUstream from)
{
    CUstreamAttrValue value;
    TRY(cuStreamGetAttribute(from, CU_STREAM_ATTRIBUTE_PRIORITY, &value));
    return cuStreamSetAttribute(to, CU_STREAM_ATTRIBUTE_PRIORITY, &value);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    ENTER_STREAM(stream);
    REQUIRE(function);
    work w = {CU_GRAPH_NODE_TYPE_HOST, .host = {function, data}};
    return stream_submit(stream, &w, SUBMIT_ASYNC);
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback function, void *data, unsigned flags)
{
    ENTER();
    CUstream stream;
    TRY(stream_get(handle, &stream));
    REQUIRE(function && !flags);
    TRY(capture_check_use(stream, true));
    return queue_submit_callback(stream, (stream_callback){function, handle, data});
}
