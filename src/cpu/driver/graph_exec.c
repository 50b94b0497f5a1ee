/* Executable graphs: a private clone of a graph, which each launch clones again. */
#include "cpu/driver/graph.h"

#include "base/map.h"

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
    ENTER_HANDLE(exec, HANDLE_GRAPH_EXEC);
    ANSWER(flags, exec->flags);
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream stream)
{
    ENTER_HANDLE(exec, HANDLE_GRAPH_EXEC);
    return stream_get(stream, &stream);
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    ENTER_STREAM(stream);
    REQUIRE(exec && handle_is(exec, HANDLE_GRAPH_EXEC));
    work w = {CU_GRAPH_NODE_TYPE_GRAPH, .graph = graph_clone(exec->graph)};
    return stream_submit(stream, &w, SUBMIT_ASYNC);
}

static CUgraphNode find_in_children_too(CUgraph graph, CUgraphNode origin)
{
    CUgraphNode found = graph_find_clone(graph, origin);
    VEC_EACH (node, graph->nodes)
        if (!found && (*node)->work.type == CU_GRAPH_NODE_TYPE_GRAPH)
            found = find_in_children_too((*node)->work.graph, origin);
    return found;
}

CUresult graph_exec_find(CUgraphExec exec, CUgraphNode origin, CUgraphNode *out)
{
    REQUIRE_HANDLE(exec, HANDLE_GRAPH_EXEC);
    *out = find_in_children_too(exec->graph, origin);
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

typedef struct {
    CUgraphNode old, new;
} node_pair;

typedef VEC(node_pair) pair_list;

static size_t next_exit(CUgraph graph, size_t from)
{
    while (from < graph->nodes.count && graph->nodes.at[from]->dependents.count)
        from++;
    return from;
}

/* False if either is already another's partner. */
static bool add_pair(pair_list *pairs, intmap *partners, CUgraphNode old, CUgraphNode new)
{
    if (intmap_get(partners, address_of(old)) || intmap_get(partners, address_of(new)))
        return intmap_get(partners, address_of(old)) == new;
    intmap_put(partners, address_of(old), new);
    intmap_put(partners, address_of(new), old);
    VEC_PUSH(NULL, *pairs, (node_pair){old, new});
    return true;
}

static bool pair_exits(pair_list *pairs, intmap *partners, CUgraph old, CUgraph new)
{
    size_t count = old->nodes.count, a = next_exit(old, 0), b = next_exit(new, 0);
    if (new->nodes.count != count)
        return false;
    for (; a < count && b < count; a = next_exit(old, a + 1), b = next_exit(new, b + 1))
        add_pair(pairs, partners, old->nodes.at[a], new->nodes.at[b]);
    return a == b;
}

static CUgraphExecUpdateResult pair_neighbours(pair_list *pairs, intmap *partners, node_pair p)
{
    if (p.old->work.type != p.new->work.type)
        return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    bool match = p.old->dependencies.count == p.new->dependencies.count;
    for (size_t i = 0; match && i < p.old->dependencies.count; i++)
        match = add_pair(pairs, partners, p.old->dependencies.at[i], p.new->dependencies.at[i]);
    if (match && p.old->work.type == CU_GRAPH_NODE_TYPE_GRAPH)
        match = pair_exits(pairs, partners, p.old->work.graph, p.new->work.graph);
    return match ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
}

/* Exit nodes are paired in the order of their creation, and all others through the order of edges.
 */
CUgraphExecUpdateResultInfo graph_update(CUgraph old, CUgraph new)
{
    pair_list pairs = {0};
    intmap partners = {0};
    CUgraphExecUpdateResultInfo info = {CU_GRAPH_EXEC_UPDATE_SUCCESS};
    if (!pair_exits(&pairs, &partners, old, new))
        info.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t i = 0; !info.result && i < pairs.count; i++)
        if ((info.result = pair_neighbours(&pairs, &partners, pairs.at[i])))
            info.errorNode = pairs.at[i].new;
    VEC_EACH (p, pairs) {
        if (!info.result && p->old->work.type != CU_GRAPH_NODE_TYPE_GRAPH) {
            work_release(&p->old->work);
            p->old->work = work_clone(&p->new->work);
        }
    }
    VEC_FREE(pairs);
    intmap_free(&partners);
    return info;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    ENTER_HANDLE(exec, HANDLE_GRAPH_EXEC);
    REQUIRE_HANDLE(graph, HANDLE_GRAPH);
    REQUIRE(info);
    *info = graph_update(exec->graph, graph);
    return info->result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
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
    ENTER_DEVICE(device);
    return CUDA_SUCCESS;
}
