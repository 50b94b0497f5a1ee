/* What we need of the CUDA 13 releases that came after the toolkit that we are built with. */
#ifndef WARPSAN_RUNTIME_NEWER_DRIVER_H
#define WARPSAN_RUNTIME_NEWER_DRIVER_H

#include <cuda.h>

#define NEWER_STREAM_FUNCTION(name, parameters) \
    CUresult name parameters;                   \
    CUresult name##_ptsz parameters

#if CUDA_VERSION < 13010
typedef struct CUstreamCigCaptureParams_st CUstreamCigCaptureParams;
NEWER_STREAM_FUNCTION(cuStreamBeginCaptureToCig, (CUstream, CUstreamCigCaptureParams *));
#endif

#if CUDA_VERSION < 13020
NEWER_STREAM_FUNCTION(cuLaunchHostFunc_v2, (CUstream, CUhostFn, void *, unsigned));
NEWER_STREAM_FUNCTION(cuMemcpyWithAttributesAsync,
                      (CUdeviceptr, CUdeviceptr, size_t, CUmemcpyAttributes *, CUstream));
NEWER_STREAM_FUNCTION(cuMemcpy3DWithAttributesAsync,
                      (CUDA_MEMCPY3D_BATCH_OP *, unsigned long long, CUstream));
#endif

#if CUDA_VERSION < 13030
typedef void (*CUgraphRecaptureCallback)(void); /* it is only passed on */
NEWER_STREAM_FUNCTION(cuStreamBeginRecaptureToGraph,
                      (CUstream, CUstreamCaptureMode, CUgraph, CUgraphRecaptureCallback, void *));
#endif

#if CUDA_VERSION < 13040
CUresult cuGraphAddNode_v3(CUgraphNode *, CUgraph, const CUgraphNode *, const CUgraphEdgeData *,
                           size_t, CUgraphNodeParams *);
CUresult cuGraphNodeSetParams_v2(CUgraphNode, CUgraphNodeParams *);
#endif

#if CUDA_VERSION < 13050
typedef struct CUDA_FABRIC_COPY_BATCH_OP_st CUDA_FABRIC_COPY_BATCH_OP;
NEWER_STREAM_FUNCTION(cuFabricCpyBatchAsync,
                      (size_t, CUDA_FABRIC_COPY_BATCH_OP *, unsigned long long, CUstream));
#endif

/* Values of enumerations, whose names cuda.h may or may not have. */
enum {
    FUNCTION_ATTRIBUTE_SHARED_MEMORY_MODE = 17,
    LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE = 17,
    LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE = 18,
};

#endif
