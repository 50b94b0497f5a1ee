/* Stream capture. */
#include "cpu/driver/capture.h"

#include "cpu/driver/graph.h"

typedef struct capture {
    uint64_t id;
    CUgraph graph;
    bool owns_graph;
    size_t earlier_nodes; /* that the graph had at the start */
    CUstreamCaptureMode mode;
    pthread_t thread;
    CUstream origin;
    VEC(CUstream) streams;
    bool invalidated;
} capture;

static VEC(capture *) captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static CUresult invalidate(capture *c, CUresult why)
{
    c->invalidated = true;
    return why;
}

/* The capture that using the legacy stream would make wait for work outside it, or NULL. */
static capture *capture_blocking(CUstream stream)
{
    VEC_EACH (c, captures)
        VEC_EACH (member, (*c)->streams)
            if (stream == stream->ctx->legacy_stream && streams_synchronise(stream, *member))
                return *c;
    return NULL;
}

CUresult capture_check_use(CUstream stream, bool waits)
{
    capture *c = stream->capture;
    if (!c) {
        c = capture_blocking(stream);
        return c ? invalidate(c, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
    }
    if (waits)
        return invalidate(c, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return c->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult capture_check_context_wait(CUcontext ctx)
{
    CUresult result = CUDA_SUCCESS;
    VEC_EACH (c, captures)
        if ((*c)->origin->ctx == ctx)
            result = invalidate(*c, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

static bool forbids_unsafe_calls(const capture *c)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || c->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return pthread_equal(c->thread, pthread_self()) ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && c->mode == thread_mode);
}

CUresult capture_check_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;
    VEC_EACH (c, captures)
        if (forbids_unsafe_calls(*c))
            result = invalidate(*c, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

static void frontier_extend(node_list *frontier, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!VEC_HOLDS(*frontier, nodes[i]))
            VEC_PUSH(NULL, *frontier, nodes[i]);
}

/* The program may destroy nodes of a graph that is being captured. */
static void frontier_prune(node_list *frontier, CUgraph graph)
{
    for (size_t i = frontier->count; i--;)
        if (!graph_holds(graph, &frontier->at[i], 1))
            VEC_DROP(*frontier, frontier->at[i]);
}

void capture_add(CUstream stream, work *w)
{
    node_list *frontier = &stream->frontier;
    frontier_prune(frontier, stream->capture->graph);
    CUgraphNode node = graph_add(stream->capture->graph, w, frontier->at, frontier->count);
    frontier->count = 0;
    VEC_PUSH(NULL, *frontier, node);
}

CUresult capture_record_event(CUstream stream, CUevent event)
{
    TRY(capture_check_use(stream, false));
    event->capture_id = stream->capture->id;
    event->frontier.count = 0;
    frontier_extend(&event->frontier, stream->frontier.at, stream->frontier.count);
    return CUDA_SUCCESS;
}

static void join(capture *c, CUstream stream)
{
    stream->capture = c;
    VEC_PUSH(NULL, c->streams, stream);
}

static capture *capture_with_id(uint64_t id)
{
    VEC_EACH (c, captures)
        if ((*c)->id == id)
            return *c;
    return NULL;
}

CUresult capture_wait_event(CUstream stream, CUevent event)
{
    TRY(capture_check_use(stream, false));
    if (!event->capture_id)
        return event->recorded.stream
                   ? invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                   : CUDA_SUCCESS;
    capture *c = capture_with_id(event->capture_id);
    REQUIRE(c);
    if (stream == stream->ctx->legacy_stream)
        return invalidate(c, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != c)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    if (!stream->capture)
        join(c, stream);
    frontier_extend(&stream->frontier, event->frontier.at, event->frontier.count);
    return CUDA_SUCCESS;
}

static void leave(CUstream stream)
{
    VEC_DROP(stream->capture->streams, stream);
    VEC_FREE(stream->frontier);
    stream->capture = NULL;
}

static void capture_end(capture *c, bool keep_graph)
{
    while (c->streams.count)
        leave(VEC_LAST(c->streams));
    c->graph->is_capturing = false;
    if (c->owns_graph && !keep_graph)
        graph_destroy(c->graph);
    VEC_DROP(captures, c);
    VEC_FREE(c->streams);
    free(c);
}

void capture_abandon(CUstream stream)
{
    if (stream->capture && stream->capture->origin == stream)
        capture_end(stream->capture, false);
    else if (stream->capture)
        leave(stream);
}

/* Into a new graph if `graph` is NULL. */
static CUresult capture_begin(CUstream stream, CUgraph graph, CUstreamCaptureMode mode)
{
    REQUIRE((unsigned)mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    REQUIRE_OR(stream != stream->ctx->legacy_stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE_OR(!stream->capture && !(graph && graph->is_capturing), CUDA_ERROR_ILLEGAL_STATE);
    capture *c = heap_alloc(sizeof *c);
    *c = (capture){
        .id = driver_new_id(),
        .graph = graph ? graph : graph_create(),
        .owns_graph = !graph,
        .earlier_nodes = graph ? graph->nodes.count : 0,
        .mode = mode,
        .thread = pthread_self(),
        .origin = stream,
    };
    c->graph->is_capturing = true;
    join(c, stream);
    VEC_PUSH(NULL, captures, c);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER_STREAM(stream);
    return capture_begin(stream, NULL, mode);
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                     const CUgraphEdgeData *edges, size_t count,
                                     CUstreamCaptureMode mode)
{
    ENTER();
    (void)edges;
    TRY(stream_get(stream, &stream));
    REQUIRE_HANDLE(graph, HANDLE_GRAPH);
    REQUIRE(graph_holds(graph, after, count));
    TRY(capture_begin(stream, graph, mode));
    frontier_extend(&stream->frontier, after, count);
    return CUDA_SUCCESS;
}

/* Whether every captured node leads to the frontier of the stream where the capture began. */
static bool is_joined(const capture *c)
{
    for (size_t i = c->earlier_nodes; i < c->graph->nodes.count; i++) {
        CUgraphNode node = c->graph->nodes.at[i];
        if (!node->dependents.count && !VEC_HOLDS(c->origin->frontier, node))
            return false;
    }
    return true;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ENTER_STREAM(stream);
    capture *c = stream->capture;
    REQUIRE_OR(c, CUDA_ERROR_ILLEGAL_STATE);
    if (c->origin != stream)
        return invalidate(c, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    if (c->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !pthread_equal(c->thread, pthread_self()))
        return invalidate(c, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    CUresult result = c->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                      : is_joined(c) ? CUDA_SUCCESS
                                     : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    OFFER(graph, result ? NULL : c->graph);
    capture_end(c, graph && !result);
    return result;
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **after,
                                   const CUgraphEdgeData **edges, size_t *count)
{
    ENTER_STREAM(stream);
    REQUIRE_OR(!capture_blocking(stream), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    const capture *c = stream->capture;
    if (!c)
        ANSWER(state, CU_STREAM_CAPTURE_STATUS_NONE);
    OFFER(id, c->id);
    OFFER(graph, c->graph);
    OFFER(after, stream->frontier.at);
    OFFER(edges, graph_plain_edges(c->graph, stream->frontier.count));
    OFFER(count, stream->frontier.count);
    ANSWER(state,
           c->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **after, size_t *count)
{
    return cuStreamGetCaptureInfo_v3(stream, state, id, graph, after, NULL, count);
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id)
{
    return cuStreamGetCaptureInfo_v2(stream, state, id, NULL, NULL, NULL);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *state)
{
    return cuStreamGetCaptureInfo(stream, state, NULL);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *after, size_t count,
                                           unsigned flags)
{
    ENTER_STREAM(stream);
    REQUIRE_OR(stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    REQUIRE(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    REQUIRE(graph_holds(stream->capture->graph, after, count));
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        stream->frontier.count = 0;
    frontier_extend(&stream->frontier, after, count);
    return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies_v2(CUstream stream, CUgraphNode *after,
                                              const CUgraphEdgeData *edges, size_t count,
                                              unsigned flags)
{
    (void)edges;
    return cuStreamUpdateCaptureDependencies(stream, after, count, flags);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    REQUIRE(mode && (unsigned)*mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    ANSWER(mode, previous);
}
