/* What a node does: adding one, and reading or changing its parameters, in a graph or in an
 * executable graph. The calls for each type of node are cases of the general ones. */
#include "cpu/driver/graph.h"
#include "cpu/driver/module.h"
#include "cpu/failure.h"

typedef CUgraphNodeParams node_params;

/* A node's attributes outlast a change of its parameters, so `old` supplies them; it may be NULL.
 */
static CUresult make_kernel(work *w, const CUDA_KERNEL_NODE_PARAMS_v3 *p, const work *old)
{
    CUcontext ctx;
    TRY(context_get(p->func ? NULL : p->ctx, &ctx));
    CUlaunchConfig config = {p->gridDimX,  p->gridDimY,  p->gridDimZ,      p->blockDimX,
                             p->blockDimY, p->blockDimZ, p->sharedMemBytes};
    CUfunction function = p->func ? p->func : (CUfunction)p->kern;
    TRY(work_make_kernel(w, &config, function, ctx, p->kernelParams, p->extra));
    if (old) {
        w->kernel.cooperative = old->kernel.cooperative;
        w->kernel.priority = old->kernel.priority;
        if (!w->kernel.cluster[0])
            memcpy(w->kernel.cluster, old->kernel.cluster, sizeof w->kernel.cluster);
    }
    return CUDA_SUCCESS;
}

static CUresult make_work(work *w, node_params *p, const work *old)
{
    CUcontext ctx;
    *w = (work){p->type};
    switch (p->type) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return make_kernel(w, &p->kernel, old);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        TRY(context_get(p->memcpy.copyCtx, &ctx));
        return work_make_copy(w, &p->memcpy.copyParams, ctx);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        TRY(context_get(p->memset.ctx, &ctx));
        return work_make_fill(w,
                              &(CUDA_MEMSET_NODE_PARAMS){p->memset.dst, p->memset.pitch,
                                                         p->memset.value, p->memset.elementSize,
                                                         p->memset.width, p->memset.height},
                              ctx);
    case CU_GRAPH_NODE_TYPE_HOST:
        REQUIRE(p->host.fn);
        w->host = (CUDA_HOST_NODE_PARAMS){p->host.fn, p->host.userData};
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        REQUIRE_HANDLE(p->graph.graph, HANDLE_GRAPH);
        w->graph = graph_clone(p->graph.graph);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        REQUIRE_HANDLE(p->eventRecord.event, HANDLE_EVENT);
        w->event = p->eventRecord.event;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        TRY(work_make_allocation(w, p->alloc.bytesize, p->alloc.poolProps.location.id));
        p->alloc.dptr = w->allocation->base;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return work_make_free(w, p->free.dptr, true);
    default:
        device_lacks("a conditional, semaphore or memory-operation graph node");
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                        node_params *params)
{
    ENTER_HANDLE(graph, HANDLE_GRAPH);
    REQUIRE(node && params && graph_holds(graph, after, count));
    work w;
    TRY(make_work(&w, params, NULL));
    ANSWER(node, graph_add(graph, &w, after, count));
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                           const CUgraphEdgeData *edges, size_t count, node_params *params)
{
    (void)edges;
    return cuGraphAddNode(node, graph, after, count, params);
}

static CUresult check_node(CUgraphNode node, CUgraphNodeType type)
{
    REQUIRE_HANDLE(node, HANDLE_NODE);
    REQUIRE(node->work.type == type);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetParams(CUgraphNode node, node_params *params)
{
    ENTER();
    REQUIRE(params);
    TRY(check_node(node, params->type));
    work w;
    TRY(make_work(&w, params, &node->work));
    work_release(&node->work);
    node->work = w;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, node_params *params)
{
    ENTER();
    TRY(graph_exec_find(exec, node, &node));
    if (!params || params->type != CU_GRAPH_NODE_TYPE_GRAPH)
        return cuGraphNodeSetParams(node, params);
    TRY(check_node(node, CU_GRAPH_NODE_TYPE_GRAPH));
    REQUIRE_HANDLE(params->graph.graph, HANDLE_GRAPH);
    REQUIRE(!graph_update(node->work.graph, params->graph.graph).result);
    return CUDA_SUCCESS;
}

/* ---- The parameters of each type in their general form. A missing argument becomes zeros. ---- */

static node_params of_kernel(const CUDA_KERNEL_NODE_PARAMS *p)
{
    _Static_assert(sizeof *p == sizeof(CUDA_KERNEL_NODE_PARAMS_v3), "one layout, two names");
    node_params params = {CU_GRAPH_NODE_TYPE_KERNEL};
    if (p)
        memcpy(&params.kernel, p, sizeof *p);
    return params;
}

static node_params of_copy(const CUDA_MEMCPY3D *p, CUcontext ctx)
{
    node_params params = {CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyCtx = ctx};
    if (p)
        params.memcpy.copyParams = *p;
    return params;
}

static node_params of_fill(const CUDA_MEMSET_NODE_PARAMS *p, CUcontext ctx)
{
    node_params params = {CU_GRAPH_NODE_TYPE_MEMSET, .memset.ctx = ctx};
    if (p)
        memcpy(&params.memset, p, sizeof *p);
    return params;
}

static node_params of_host(const CUDA_HOST_NODE_PARAMS *p)
{
    return (node_params){CU_GRAPH_NODE_TYPE_HOST,
                         .host = {p ? p->fn : NULL, p ? p->userData : NULL}};
}

static node_params of_child(CUgraph graph)
{
    return (node_params){CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = graph};
}

static node_params of_record(CUevent event)
{
    return (node_params){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord.event = event};
}

static node_params of_wait(CUevent event)
{
    return (node_params){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = event};
}

/* Each defines one call: its name, its general parameters, and its trailing arguments. */
#define ADDER(name, general, ...)                                                           \
    CUresult name(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, \
                  __VA_ARGS__)                                                              \
    {                                                                                       \
        node_params params = general;                                                       \
        return cuGraphAddNode(node, graph, after, count, &params);                          \
    }
#define SETTER(name, general, ...)                  \
    CUresult name(CUgraphNode node, __VA_ARGS__)    \
    {                                               \
        node_params params = general;               \
        return cuGraphNodeSetParams(node, &params); \
    }
#define EXEC_SETTER(name, general, ...)                            \
    CUresult name(CUgraphExec exec, CUgraphNode node, __VA_ARGS__) \
    {                                                              \
        node_params params = general;                              \
        return cuGraphExecNodeSetParams(exec, node, &params);      \
    }
#define GETTER(name, type, field, ...)                    \
    CUresult name(CUgraphNode node, __VA_ARGS__)          \
    {                                                     \
        ENTER();                                          \
        TRY(check_node(node, CU_GRAPH_NODE_TYPE_##type)); \
        ANSWER(out, node->work.field);                    \
    }

/* clang-format off */
ADDER(cuGraphAddKernelNode_v2, of_kernel(p), const CUDA_KERNEL_NODE_PARAMS *p)
ADDER(cuGraphAddMemcpyNode, of_copy(p, ctx), const CUDA_MEMCPY3D *p, CUcontext ctx)
ADDER(cuGraphAddMemsetNode, of_fill(p, ctx), const CUDA_MEMSET_NODE_PARAMS *p, CUcontext ctx)
ADDER(cuGraphAddHostNode, of_host(p), const CUDA_HOST_NODE_PARAMS *p)
ADDER(cuGraphAddChildGraphNode, of_child(child), CUgraph child)
ADDER(cuGraphAddEventRecordNode, of_record(event), CUevent event)
ADDER(cuGraphAddEventWaitNode, of_wait(event), CUevent event)

SETTER(cuGraphKernelNodeSetParams_v2, of_kernel(p), const CUDA_KERNEL_NODE_PARAMS *p)
SETTER(cuGraphMemcpyNodeSetParams, of_copy(p, NULL), const CUDA_MEMCPY3D *p)
SETTER(cuGraphMemsetNodeSetParams, of_fill(p, NULL), const CUDA_MEMSET_NODE_PARAMS *p)
SETTER(cuGraphHostNodeSetParams, of_host(p), const CUDA_HOST_NODE_PARAMS *p)
SETTER(cuGraphEventRecordNodeSetEvent, of_record(event), CUevent event)
SETTER(cuGraphEventWaitNodeSetEvent, of_wait(event), CUevent event)

EXEC_SETTER(cuGraphExecKernelNodeSetParams_v2, of_kernel(p), const CUDA_KERNEL_NODE_PARAMS *p)
EXEC_SETTER(cuGraphExecMemcpyNodeSetParams, of_copy(p, ctx), const CUDA_MEMCPY3D *p, CUcontext ctx)
EXEC_SETTER(cuGraphExecMemsetNodeSetParams, of_fill(p, ctx), const CUDA_MEMSET_NODE_PARAMS *p,
            CUcontext ctx)
EXEC_SETTER(cuGraphExecHostNodeSetParams, of_host(p), const CUDA_HOST_NODE_PARAMS *p)
EXEC_SETTER(cuGraphExecChildGraphNodeSetParams, of_child(child), CUgraph child)
EXEC_SETTER(cuGraphExecEventRecordNodeSetEvent, of_record(event), CUevent event)
EXEC_SETTER(cuGraphExecEventWaitNodeSetEvent, of_wait(event), CUevent event)

GETTER(cuGraphMemcpyNodeGetParams, MEMCPY, copy, CUDA_MEMCPY3D *out)
GETTER(cuGraphMemsetNodeGetParams, MEMSET, fill, CUDA_MEMSET_NODE_PARAMS *out)
GETTER(cuGraphHostNodeGetParams, HOST, host, CUDA_HOST_NODE_PARAMS *out)
GETTER(cuGraphChildGraphNodeGetGraph, GRAPH, graph, CUgraph *out)
GETTER(cuGraphEventRecordNodeGetEvent, EVENT_RECORD, event, CUevent *out)
GETTER(cuGraphEventWaitNodeGetEvent, WAIT_EVENT, event, CUevent *out)
GETTER(cuGraphMemFreeNodeGetParams, MEM_FREE, freed, CUdeviceptr *out)
/* clang-format on */

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                             size_t count)
{
    return cuGraphAddNode(node, graph, after, count, &(node_params){CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                               size_t count, CUdeviceptr address)
{
    node_params params = {CU_GRAPH_NODE_TYPE_MEM_FREE, .free.dptr = address};
    return cuGraphAddNode(node, graph, after, count, &params);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *p)
{
    REQUIRE(p);
    node_params params = {CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                          .alloc = {.poolProps = p->poolProps, .bytesize = p->bytesize}};
    TRY(cuGraphAddNode(node, graph, after, count, &params));
    p->dptr = params.alloc.dptr;
    return CUDA_SUCCESS;
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *out)
{
    ENTER();
    TRY(check_node(node, CU_GRAPH_NODE_TYPE_MEM_ALLOC));
    const allocation *a = node->work.allocation;
    CUDA_MEM_ALLOC_NODE_PARAMS params = {
        .poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .poolProps.location = {CU_MEM_LOCATION_TYPE_DEVICE, a->device},
        .bytesize = a->size_bytes,
        .dptr = a->base,
    };
    ANSWER(out, params);
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *out)
{
    ENTER();
    TRY(check_node(node, CU_GRAPH_NODE_TYPE_KERNEL));
    const kernel_work *k = &node->work.kernel;
    REQUIRE_OR(function_exists(k->function, k->function_id), CUDA_ERROR_INVALID_HANDLE);
    CUkernel kernel = k->function->kernel;
    CUDA_KERNEL_NODE_PARAMS params = {
        k->function,
        k->grid[0],
        k->grid[1],
        k->grid[2],
        k->block[0],
        k->block[1],
        k->block[2],
        k->dynamic_shared_bytes,
        .kernelParams = k->arguments,
        .kern = kernel->library->is_private ? NULL : kernel,
        .ctx = k->function->module->ctx,
    };
    ANSWER(out, params);
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue *value)
{
    ENTER();
    TRY(check_node(node, CU_GRAPH_NODE_TYPE_KERNEL));
    REQUIRE(value);
    const kernel_work *k = &node->work.kernel;
    memset(value, 0, sizeof *value);
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        value->cooperative = k->cooperative;
    else if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
        value->priority = k->priority;
    else if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
        value->deviceUpdatableKernelNode.deviceUpdatable = node->is_device_updatable;
    else if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        memcpy(&value->clusterDim, k->cluster, sizeof k->cluster);
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue *value)
{
    ENTER();
    TRY(check_node(node, CU_GRAPH_NODE_TYPE_KERNEL));
    REQUIRE(value);
    if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
        node->is_device_updatable = value->deviceUpdatableKernelNode.deviceUpdatable;
    return kernel_set_attribute(&node->work.kernel, id, value);
}

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode to, CUgraphNode from)
{
    static const CUkernelNodeAttrID kept[] = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                              CU_LAUNCH_ATTRIBUTE_PRIORITY,
                                              CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        CUkernelNodeAttrValue value;
        TRY(cuGraphKernelNodeGetAttribute(from, kept[i], &value));
        TRY(cuGraphKernelNodeSetAttribute(to, kept[i], &value));
    }
    return CUDA_SUCCESS;
}
