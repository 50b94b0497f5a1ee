/* The graph nodes whose parameters differ from the driver's: kernels, copies and memsets. */
#include "cpu/cudart/runtime.h"

#include <string.h>

typedef struct cudaKernelNodeParams kernel_params;
typedef struct cudaMemcpy3DParms copy_params;

static cudaError_t kernel_to_driver(const kernel_params *p, CUDA_KERNEL_NODE_PARAMS *out)
{
    REQUIRE(p);
    *out = (CUDA_KERNEL_NODE_PARAMS){
        NULL,          p->gridDim.x,  p->gridDim.y,      p->gridDim.z,    p->blockDim.x,
        p->blockDim.y, p->blockDim.z, p->sharedMemBytes, p->kernelParams, p->extra,
    };
    return registry_function(p->func, &out->func);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const kernel_params *p)
{
    CUDA_KERNEL_NODE_PARAMS kernel;
    TRY(kernel_to_driver(p, &kernel));
    return runtime_result(cuGraphAddKernelNode_v2(node, graph, after, count, &kernel));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const kernel_params *p)
{
    CUDA_KERNEL_NODE_PARAMS kernel;
    TRY(kernel_to_driver(p, &kernel));
    return runtime_result(cuGraphKernelNodeSetParams_v2(node, &kernel));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const kernel_params *p)
{
    CUDA_KERNEL_NODE_PARAMS kernel;
    TRY(kernel_to_driver(p, &kernel));
    return runtime_result(cuGraphExecKernelNodeSetParams_v2(exec, node, &kernel));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, kernel_params *p)
{
    CUDA_KERNEL_NODE_PARAMS k;
    REQUIRE(p);
    TRY(DRIVER(cuGraphKernelNodeGetParams_v2(node, &k)));
    *p = (kernel_params){
        .func = (void *)registry_host_address(k.kern),
        .gridDim = {k.gridDimX, k.gridDimY, k.gridDimZ},
        .blockDim = {k.blockDimX, k.blockDimY, k.blockDimZ},
        .sharedMemBytes = k.sharedMemBytes,
        .kernelParams = k.kernelParams,
        .extra = k.extra,
    };
    return cudaSuccess;
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count,
                                   const struct cudaMemsetParams *p)
{
    CUcontext ctx;
    TRY(runtime_current_context(&ctx));
    const CUDA_MEMSET_NODE_PARAMS *fill = (const CUDA_MEMSET_NODE_PARAMS *)p;
    return runtime_result(cuGraphAddMemsetNode(node, graph, after, count, fill, ctx));
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const struct cudaMemsetParams *p)
{
    CUcontext ctx;
    TRY(runtime_current_context(&ctx));
    const CUDA_MEMSET_NODE_PARAMS *fill = (const CUDA_MEMSET_NODE_PARAMS *)p;
    return runtime_result(cuGraphExecMemsetNodeSetParams(exec, node, fill, ctx));
}

static cudaError_t copy_in_context(const copy_params *p, CUDA_MEMCPY_NODE_PARAMS *out)
{
    *out = (CUDA_MEMCPY_NODE_PARAMS){0};
    TRY(copy_to_driver(p, &out->copyParams));
    return runtime_current_context(&out->copyCtx);
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *after, size_t count, const copy_params *p)
{
    CUDA_MEMCPY_NODE_PARAMS c;
    TRY(copy_in_context(p, &c));
    return runtime_result(
        cuGraphAddMemcpyNode(node, graph, after, count, &c.copyParams, c.copyCtx));
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node, const copy_params *p)
{
    CUDA_MEMCPY_NODE_PARAMS c;
    TRY(copy_in_context(p, &c));
    return runtime_result(cuGraphMemcpyNodeSetParams(node, &c.copyParams));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                             const copy_params *p)
{
    CUDA_MEMCPY_NODE_PARAMS c;
    TRY(copy_in_context(p, &c));
    return runtime_result(cuGraphExecMemcpyNodeSetParams(exec, node, &c.copyParams, c.copyCtx));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, copy_params *p)
{
    CUDA_MEMCPY3D copy;
    REQUIRE(p);
    TRY(DRIVER(cuGraphMemcpyNodeGetParams(node, &copy)));
    *p = copy_from_driver(&copy);
    return cudaSuccess;
}

static copy_params linear_copy(void *to, const void *from, size_t size_bytes,
                               enum cudaMemcpyKind kind)
{
    return (copy_params){
        .srcPtr = {(void *)from, size_bytes, size_bytes, 1},
        .dstPtr = {to, size_bytes, size_bytes, 1},
        .extent = {size_bytes, 1, 1},
        .kind = kind,
    };
}

/* Defines the three short forms of a call that takes a copy after the given parameters. */
#define UNPARENTHESISE(...) __VA_ARGS__
#define LINEAR_FORMS(name, parameters, arguments)                                                  \
    cudaError_t name##1D(UNPARENTHESISE parameters, void *to, const void *from, size_t size_bytes, \
                         enum cudaMemcpyKind kind)                                                 \
    {                                                                                              \
        copy_params p = linear_copy(to, from, size_bytes, kind);                                   \
        return name(UNPARENTHESISE arguments, &p);                                                 \
    }                                                                                              \
    cudaError_t name##ToSymbol(UNPARENTHESISE parameters, const void *symbol, const void *from,    \
                               size_t size_bytes, size_t offset_bytes, enum cudaMemcpyKind kind)   \
    {                                                                                              \
        void *to;                                                                                  \
        TRY(copy_find_symbol(symbol, offset_bytes, size_bytes, kind, true, &to));                  \
        return name##1D(UNPARENTHESISE arguments, to, from, size_bytes, kind);                     \
    }                                                                                              \
    cudaError_t name##FromSymbol(UNPARENTHESISE parameters, void *to, const void *symbol,          \
                                 size_t size_bytes, size_t offset_bytes, enum cudaMemcpyKind kind) \
    {                                                                                              \
        void *from;                                                                                \
        TRY(copy_find_symbol(symbol, offset_bytes, size_bytes, kind, false, &from));               \
        return name##1D(UNPARENTHESISE arguments, to, from, size_bytes, kind);                     \
    }

/* clang-format off */
LINEAR_FORMS(cudaGraphAddMemcpyNode,
             (cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count),
             (node, graph, after, count))
LINEAR_FORMS(cudaGraphMemcpyNodeSetParams, (cudaGraphNode_t node), (node))
LINEAR_FORMS(cudaGraphExecMemcpyNodeSetParams, (cudaGraphExec_t exec, cudaGraphNode_t node),
             (exec, node))
/* clang-format on */

static cudaError_t node_to_driver(const struct cudaGraphNodeParams *p, CUgraphNodeParams *out)
{
    _Static_assert(sizeof *p == sizeof *out, "the other types of node share a layout");
    REQUIRE(p);
    memcpy(out, p, sizeof *out);
    switch (p->type) {
    case cudaGraphNodeTypeKernel:
        return kernel_to_driver((const kernel_params *)&p->kernel,
                                (CUDA_KERNEL_NODE_PARAMS *)&out->kernel);
    case cudaGraphNodeTypeMemcpy:
        return copy_in_context(&p->memcpy.copyParams, &out->memcpy);
    case cudaGraphNodeTypeMemset:
        return runtime_current_context(&out->memset.ctx);
    default:
        return runtime_enter();
    }
}

cudaError_t graph_add_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                           const cudaGraphEdgeData *edges, size_t count,
                           struct cudaGraphNodeParams *p)
{
    CUgraphNodeParams params;
    TRY(node_to_driver(p, &params));
    TRY(runtime_result(
        cuGraphAddNode_v2(node, graph, after, (const CUgraphEdgeData *)edges, count, &params)));
    if (p->type == cudaGraphNodeTypeMemAlloc)
        p->alloc.dptr = pointer_at(params.alloc.dptr);
    return cudaSuccess;
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *p)
{
    CUgraphNodeParams params;
    TRY(node_to_driver(p, &params));
    return runtime_result(cuGraphNodeSetParams(node, &params));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *p)
{
    CUgraphNodeParams params;
    TRY(node_to_driver(p, &params));
    return runtime_result(cuGraphExecNodeSetParams(exec, node, &params));
}
