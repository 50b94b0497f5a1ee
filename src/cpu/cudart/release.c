/* The calls that differ between CUDA 12 and 13; compiled once for each, with CUDART_MAJOR set.
 *
 * CUDA 13 gave the plain name to what 12 called _v2 or _v3. The header declares only the signatures
 * of 13, so each function here has a C name of its own and is exported under a label. */
#include "cpu/cudart/runtime.h"

#define EXPORT_AS(symbol, name, parameters)             \
    EXPORT cudaError_t name parameters __asm__(symbol); \
    cudaError_t name parameters

#define EXPORT_PER_THREAD(symbol, name, parameters, arguments)         \
    EXPORT cudaError_t name##_ptsz parameters __asm__(symbol "_ptsz"); \
    PER_THREAD_FORM(name##_ptsz, name, parameters, arguments)

#define UNPARENTHESISE(...) __VA_ARGS__

#if CUDART_MAJOR == 12
#define NEWEST(symbol, suffix_in_12) #symbol #suffix_in_12
#define RELEASE_VERSION 12090
#else
#define NEWEST(symbol, suffix_in_12) #symbol
#define RELEASE_VERSION CUDART_VERSION
#endif

cudaError_t cudaRuntimeGetVersion(int *version)
{
    REQUIRE(version);
    *version = RELEASE_VERSION;
    return cudaSuccess;
}

/* clang-format off */
EXPORT_AS(NEWEST(cudaGetDeviceProperties, _v2), get_properties, (void *out, int device))
{
    return properties_fill(out, device, CUDART_MAJOR);
}

EXPORT_AS(NEWEST(cudaMemAdvise, _v2), advise,
          (const void *pointer, size_t size, CUmem_advise advice, CUmemLocation location))
{
    return DRIVER(cuMemAdvise_v2(address_of(pointer), size, advice, location));
}

#define PARAMETERS \
    (const void *pointer, size_t size, CUmemLocation location, unsigned flags, CUstream stream)
EXPORT_AS(NEWEST(cudaMemPrefetchAsync, _v2), prefetch, PARAMETERS)
{
    return DRIVER(PTSZ(cuMemPrefetchAsync_v2)(address_of(pointer), size, location, flags, stream));
}
EXPORT_PER_THREAD(NEWEST(cudaMemPrefetchAsync, _v2), prefetch, PARAMETERS,
                  (pointer, size, location, flags, stream))
#undef PARAMETERS

#define PARAMETERS                                                                 \
    (CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id, CUgraph *graph, \
     const CUgraphNode **after, const CUgraphEdgeData **edges, size_t *count)
EXPORT_AS(NEWEST(cudaStreamGetCaptureInfo, _v3), get_capture, PARAMETERS)
{
    return DRIVER(PTSZ(cuStreamGetCaptureInfo_v3)(stream, state, id, graph, after, edges, count));
}
EXPORT_PER_THREAD(NEWEST(cudaStreamGetCaptureInfo, _v3), get_capture, PARAMETERS,
                  (stream, state, id, graph, after, edges, count))
#undef PARAMETERS

#define PARAMETERS \
    (CUstream stream, CUgraphNode *after, const CUgraphEdgeData *edges, size_t count, unsigned flags)
EXPORT_AS(NEWEST(cudaStreamUpdateCaptureDependencies, _v2), update_capture, PARAMETERS)
{
    return DRIVER(PTSZ(cuStreamUpdateCaptureDependencies_v2)(stream, after, edges, count, flags));
}
EXPORT_PER_THREAD(NEWEST(cudaStreamUpdateCaptureDependencies, _v2), update_capture, PARAMETERS,
                  (stream, after, edges, count, flags))
#undef PARAMETERS

EXPORT_AS(NEWEST(cudaGraphAddNode, _v2), add_node,
          (CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
           const cudaGraphEdgeData *edges, size_t count, struct cudaGraphNodeParams *params))
{
    return graph_add_node(node, graph, after, edges, count, params);
}

/* The calls that gained an array of edge data before their count. */
#define WITH_EDGES(name, parameters, arguments, count_type)                          \
    EXPORT_AS(NEWEST(cudaGraph##name, _v2), with_edges_##name,                       \
              (UNPARENTHESISE parameters, CUgraphEdgeData *edges, count_type count)) \
    {                                                                                \
        return DRIVER(cuGraph##name##_v2(UNPARENTHESISE arguments, edges, count));   \
    }
#define EDGE_CALLS(X)                                                                              \
    X(AddDependencies, (CUgraph g, CUgraphNode *from, CUgraphNode *to), (g, from, to), size_t)     \
    X(RemoveDependencies, (CUgraph g, CUgraphNode *from, CUgraphNode *to), (g, from, to), size_t)  \
    X(GetEdges, (CUgraph g, CUgraphNode *from, CUgraphNode *to), (g, from, to), size_t *)          \
    X(NodeGetDependencies, (CUgraphNode node, CUgraphNode *nodes), (node, nodes), size_t *)        \
    X(NodeGetDependentNodes, (CUgraphNode node, CUgraphNode *nodes), (node, nodes), size_t *)
EDGE_CALLS(WITH_EDGES)

#if CUDART_MAJOR == 12

#define WITHOUT_EDGES(name, parameters, arguments, count_type)         \
    EXPORT_AS("cudaGraph" #name, without_edges_##name,                 \
              (UNPARENTHESISE parameters, count_type count))           \
    {                                                                  \
        return DRIVER(cuGraph##name(UNPARENTHESISE arguments, count)); \
    }
EDGE_CALLS(WITHOUT_EDGES)

EXPORT_AS("cudaGraphAddNode", add_node_v1,
          (CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
           struct cudaGraphNodeParams *params))
{
    return graph_add_node(node, graph, after, NULL, count, params);
}

EXPORT_AS("cudaMemAdvise", advise_v1,
          (const void *pointer, size_t size, CUmem_advise advice, int device))
{
    return DRIVER(cuMemAdvise(address_of(pointer), size, advice, device));
}

#define PARAMETERS (const void *pointer, size_t size, int device, CUstream stream)
EXPORT_AS("cudaMemPrefetchAsync", prefetch_v1, PARAMETERS)
{
    return DRIVER(PTSZ(cuMemPrefetchAsync)(address_of(pointer), size, device, stream));
}
EXPORT_PER_THREAD("cudaMemPrefetchAsync", prefetch_v1, PARAMETERS, (pointer, size, device, stream))
#undef PARAMETERS

#define PARAMETERS                                                                 \
    (CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id, CUgraph *graph, \
     const CUgraphNode **after, size_t *count)
EXPORT_AS("cudaStreamGetCaptureInfo_v2", get_capture_v2, PARAMETERS)
{
    return get_capture(stream, state, id, graph, after, NULL, count);
}
EXPORT_PER_THREAD("cudaStreamGetCaptureInfo_v2", get_capture_v2, PARAMETERS,
                  (stream, state, id, graph, after, count))
#undef PARAMETERS

#define PARAMETERS (CUstream stream, CUgraphNode *after, size_t count, unsigned flags)
EXPORT_AS("cudaStreamUpdateCaptureDependencies", update_capture_v1, PARAMETERS)
{
    return update_capture(stream, after, NULL, count, flags);
}
EXPORT_PER_THREAD("cudaStreamUpdateCaptureDependencies", update_capture_v1, PARAMETERS,
                  (stream, after, count, flags))
#undef PARAMETERS

/* Names that CUDA 13 dropped. */
#define RENAMED(symbol, parameters, call)               \
    EXPORT_AS(#symbol, renamed_##symbol, parameters)    \
    {                                                   \
        return call;                                    \
    }
RENAMED(cudaEventElapsedTime_v2, (float *ms, CUevent start, CUevent end),
        cudaEventElapsedTime(ms, start, end))
RENAMED(cudaThreadSynchronize, (void), cudaDeviceSynchronize())
RENAMED(cudaThreadExit, (void), cudaDeviceReset())
RENAMED(cudaThreadSetLimit, (enum cudaLimit limit, size_t value), cudaDeviceSetLimit(limit, value))
RENAMED(cudaThreadGetLimit, (size_t *value, enum cudaLimit limit), cudaDeviceGetLimit(value, limit))
RENAMED(cudaThreadSetCacheConfig, (enum cudaFuncCache config), cudaDeviceSetCacheConfig(config))
RENAMED(cudaThreadGetCacheConfig, (enum cudaFuncCache *config), cudaDeviceGetCacheConfig(config))

#endif
/* clang-format on */
