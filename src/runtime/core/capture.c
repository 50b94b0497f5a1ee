/* Counts the captures in progress, so that ordinary calls need not ask the driver about them. */
#include "runtime/core/context.h"

static atomic_int captures;

bool any_stream_is_capturing(void)
{
    return captures > 0;
}

bool stream_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    if (any_stream_is_capturing() && stream != CU_STREAM_LEGACY)
        DRIVER(cuStreamIsCapturing)(stream, &state);
    return state != CU_STREAM_CAPTURE_STATUS_NONE;
}

static CUresult count_capture(CUresult result)
{
    captures += result == CUDA_SUCCESS;
    return result;
}

STREAM_HOOK(cuStreamBeginCapture_v2, _ptsz, (CUstream stream, CUstreamCaptureMode mode), stream,
            mode)
{
    return count_capture(real(stream, mode));
}

STREAM_HOOK(cuStreamBeginCapture, _ptsz, (CUstream stream), stream)
{
    return count_capture(real(stream));
}

STREAM_HOOK(cuStreamBeginRecaptureToGraph, _ptsz,
            (CUstream stream, CUstreamCaptureMode mode, CUgraph graph,
             CUgraphRecaptureCallback on_mismatch, void *data),
            stream, mode, graph, on_mismatch, data)
{
    return count_capture(real(stream, mode, graph, on_mismatch, data));
}

STREAM_HOOK(cuStreamBeginCaptureToGraph, _ptsz,
            (CUstream stream, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges,
             size_t count, CUstreamCaptureMode mode),
            stream, graph, after, edges, count, mode)
{
    return count_capture(real(stream, graph, after, edges, count, mode));
}

STREAM_HOOK(cuStreamEndCapture, _ptsz, (CUstream stream, CUgraph *graph), stream, graph)
{
    stream = explicit_stream(stream, per_thread);
    bool was_capturing = stream_is_capturing(stream);
    CUresult result = real(stream, graph);
    captures -= was_capturing && !stream_is_capturing(stream);
    return result;
}
