/* Executable graphs: a private clone of a graph, which each launch clones again. */
#include "cpu/driver/graph.h"

struct CUgraphExec_st {
    CUgraph graph;
    cuuint64_t flags;
};

/* The nodes in an order in which they can run. Those on a cycle are left out. */
static node_list graph_order(CUgraph graph)
{
    node_list order = {0};
    size_t *met = heap_alloc((graph->nodes.count + 1) * sizeof *met);
    VEC_EACH (node, graph->nodes)
        if (!(*node)->dependencies.count)
            VEC_PUSH(NULL, order, *node);
    for (size_t i = 0; i < order.count; i++) {
        CUgraphNode done = order.at[i];
        VEC_EACH (next, done->dependents)
            if (++met[(*next)->index] == (*next)->dependencies.count)
                VEC_PUSH(NULL, order, *next);
    }
    free(met);
    return order;
}

CUresult graph_run(CUgraph graph, CUcontext ctx)
{
    node_list order = graph_order(graph);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < order.count && !result; i++)
        if (!order.at[i]->disabled)
            result = work_run(&order.at[i]->work, ctx);
    VEC_FREE(order);
    return result;
}

static bool is_acyclic(CUgraph graph)
{
    node_list order = graph_order(graph);
    bool complete = order.count == graph->nodes.count;
    VEC_FREE(order);
    return complete;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
    ENTER_CONTEXT(ctx);
    REQUIRE(exec && graph && handle_is(graph, HANDLE_GRAPH) && is_acyclic(graph));
    *exec = handle_new(sizeof **exec, HANDLE_GRAPH_EXEC);
    **exec = (struct CUgraphExec_st){graph_clone(graph), flags};
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    REQUIRE(params);
    CUresult result = cuGraphInstantiateWithFlags(exec, graph, params->flags);
    params->hErrNode_out = NULL;
    params->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

CUresult cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *error_node, char *log,
                               size_t log_bytes)
{
    OFFER(error_node, NULL);
    if (log_bytes)
        OFFER(log, '\0');
    return cuGraphInstantiateWithFlags(exec, graph, 0);
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
    ENTER();
    REQUIRE(exec && handle_is(exec, HANDLE_GRAPH_EXEC));
    graph_destroy(exec->graph);
    handle_free(exec);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecGetFlags(CUgraphExec exec, cuuint64_t *flags)
{
    ENTER();
    REQUIRE_HANDLE(exec, HANDLE_GRAPH_EXEC);
    ANSWER(flags, exec->flags);
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream stream)
{
    ENTER();
    REQUIRE_HANDLE(exec, HANDLE_GRAPH_EXEC);
    return stream_get(stream, &stream);
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    ENTER();
    TRY(stream_get(stream, &stream));
    REQUIRE(exec && handle_is(exec, HANDLE_GRAPH_EXEC));
    work w = {CU_GRAPH_NODE_TYPE_GRAPH, .graph = graph_clone(exec->graph)};
    return stream_submit(stream, &w, SUBMIT_ASYNC);
}

CUresult graph_exec_find(CUgraphExec exec, CUgraphNode origin, CUgraphNode *out)
{
    REQUIRE_HANDLE(exec, HANDLE_GRAPH_EXEC);
    *out = graph_find_clone(exec->graph, origin);
    REQUIRE(*out);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    ENTER();
    TRY(graph_exec_find(exec, node, &node));
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned *enabled)
{
    ENTER();
    TRY(graph_exec_find(exec, node, &node));
    ANSWER(enabled, !node->disabled);
}

static bool have_same_dependencies(CUgraphNode a, CUgraphNode b)
{
    if (a->dependencies.count != b->dependencies.count)
        return false;
    for (size_t i = 0; i < a->dependencies.count; i++)
        if (a->dependencies.at[i]->index != b->dependencies.at[i]->index)
            return false;
    return true;
}

/* Nodes are paired in the order of their creation. */
static CUgraphExecUpdateResultInfo compare_shapes(CUgraph old, CUgraph new)
{
    if (old->nodes.count != new->nodes.count)
        return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    for (size_t i = 0; i < new->nodes.count; i++) {
        CUgraphNode a = old->nodes.at[i], b = new->nodes.at[i];
        if (!have_same_dependencies(a, b))
            return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, b};
        if (a->work.type != b->work.type)
            return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, b};
    }
    return (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_SUCCESS};
}

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    ENTER();
    REQUIRE_HANDLE(exec, HANDLE_GRAPH_EXEC);
    REQUIRE_HANDLE(graph, HANDLE_GRAPH);
    REQUIRE(info);
    *info = compare_shapes(exec->graph, graph);
    REQUIRE_OR(!info->result, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    VEC_EACH (node, exec->graph->nodes) {
        work_release(&(*node)->work);
        (*node)->work = work_clone(&graph->nodes.at[(*node)->index]->work);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *error_node,
                           CUgraphExecUpdateResult *outcome)
{
    CUgraphExecUpdateResultInfo info = {CU_GRAPH_EXEC_UPDATE_ERROR};
    CUresult result = cuGraphExecUpdate_v2(exec, graph, &info);
    OFFER(error_node, info.errorNode);
    OFFER(outcome, info.result);
    return result;
}

/* No memory is kept for graphs beyond what their nodes hold. */
CUresult cuDeviceGraphMemTrim(CUdevice device)
{
    ENTER();
    REQUIRE_DEVICE(device);
    return CUDA_SUCCESS;
}
