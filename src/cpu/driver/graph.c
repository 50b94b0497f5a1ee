/* The shape of a graph: its nodes and edges. */
#include "cpu/driver/graph.h"

CUgraph graph_create(void)
{
    return handle_new(sizeof(struct CUgraph_st), HANDLE_GRAPH);
}

static void edge_add(CUgraphNode from, CUgraphNode to)
{
    VEC_PUSH(NULL, from->dependents, to);
    VEC_PUSH(NULL, to->dependencies, from);
}

static void edge_remove(CUgraphNode from, CUgraphNode to)
{
    VEC_DROP(from->dependents, to);
    VEC_DROP(to->dependencies, from);
}

CUgraphNode graph_add(CUgraph graph, work *w, const CUgraphNode *after, size_t count)
{
    CUgraphNode node = handle_new(sizeof *node, HANDLE_NODE);
    *node = (struct CUgraphNode_st){.graph = graph, .index = graph->nodes.count, .work = *w};
    VEC_PUSH(NULL, graph->nodes, node);
    for (size_t i = 0; i < count; i++)
        edge_add(after[i], node);
    return node;
}

CUgraph graph_clone(CUgraph graph)
{
    CUgraph clone = graph_create();
    VEC_EACH (node, graph->nodes) {
        work w = work_clone(&(*node)->work);
        CUgraphNode copy = graph_add(clone, &w, NULL, 0);
        copy->origin = *node;
        copy->disabled = (*node)->disabled;
    }
    VEC_EACH (copy, clone->nodes)
        VEC_EACH (before, (*copy)->origin->dependencies)
            edge_add(clone->nodes.at[(*before)->index], *copy);
    return clone;
}

static void node_free(CUgraphNode node)
{
    work_release(&node->work);
    VEC_FREE(node->dependencies);
    VEC_FREE(node->dependents);
    handle_free(node);
}

void graph_destroy(CUgraph graph)
{
    VEC_EACH (node, graph->nodes)
        node_free(*node);
    VEC_FREE(graph->nodes);
    VEC_FREE(graph->plain_edges);
    handle_free(graph);
}

bool graph_holds(CUgraph graph, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!nodes || !handle_is(nodes[i], HANDLE_NODE) || nodes[i]->graph != graph)
            return false;
    return true;
}

CUgraphNode graph_find_clone(CUgraph graph, CUgraphNode origin)
{
    VEC_EACH (node, graph->nodes)
        if ((*node)->origin == origin)
            return *node;
    return NULL;
}

const CUgraphEdgeData *graph_plain_edges(CUgraph graph, size_t count)
{
    while (graph->plain_edges.count < count)
        VEC_PUSH(NULL, graph->plain_edges, (CUgraphEdgeData){0});
    return graph->plain_edges.at;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    ENTER();
    REQUIRE(!flags);
    ANSWER(graph, graph_create());
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER();
    REQUIRE(graph && handle_is(graph, HANDLE_GRAPH));
    REQUIRE_OR(!graph->is_capturing, CUDA_ERROR_ILLEGAL_STATE);
    graph_destroy(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    ENTER_HANDLE(graph, HANDLE_GRAPH);
    ANSWER(clone, graph_clone(graph));
}

CUresult cuGraphNodeFindInClone(CUgraphNode *node, CUgraphNode origin, CUgraph clone)
{
    ENTER_HANDLE(clone, HANDLE_GRAPH);
    REQUIRE(origin && graph_find_clone(clone, origin));
    ANSWER(node, graph_find_clone(clone, origin));
}

CUresult cuGraphDestroyNode(CUgraphNode node)
{
    ENTER_HANDLE(node, HANDLE_NODE);
    while (node->dependencies.count)
        edge_remove(VEC_LAST(node->dependencies), node);
    while (node->dependents.count)
        edge_remove(node, VEC_LAST(node->dependents));
    node_list *nodes = &node->graph->nodes;
    VEC_DROP(*nodes, node);
    for (size_t i = node->index; i < nodes->count; i++)
        nodes->at[i]->index = i;
    node_free(node);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    ENTER_HANDLE(node, HANDLE_NODE);
    ANSWER(type, node->work.type);
}

/* Without an array, counts. With one, fills it and pads it with NULL. */
static CUresult answer_nodes(const node_list *list, CUgraphNode *nodes, CUgraphEdgeData *edges,
                             size_t *count)
{
    REQUIRE(count);
    if (!nodes)
        ANSWER(count, list->count);
    for (size_t i = 0; i < *count; i++)
        nodes[i] = i < list->count ? list->at[i] : NULL;
    if (edges)
        memset(edges, 0, *count * sizeof *edges);
    ANSWER(count, MIN(*count, list->count));
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    ENTER_HANDLE(graph, HANDLE_GRAPH);
    return answer_nodes(&graph->nodes, nodes, NULL, count);
}

CUresult cuGraphGetRootNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    ENTER_HANDLE(graph, HANDLE_GRAPH);
    node_list roots = {0};
    VEC_EACH (node, graph->nodes)
        if (!(*node)->dependencies.count)
            VEC_PUSH(NULL, roots, *node);
    CUresult result = answer_nodes(&roots, nodes, NULL, count);
    VEC_FREE(roots);
    return result;
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                            CUgraphEdgeData *edges, size_t *count)
{
    ENTER_HANDLE(graph, HANDLE_GRAPH);
    REQUIRE(count && !from == !to);
    node_list sources = {0}, targets = {0};
    VEC_EACH (node, graph->nodes) {
        VEC_EACH (before, (*node)->dependencies) {
            VEC_PUSH(NULL, sources, *before);
            VEC_PUSH(NULL, targets, *node);
        }
    }
    size_t room = *count;
    answer_nodes(&sources, from, edges, &room);
    answer_nodes(&targets, to, NULL, count);
    VEC_FREE(sources);
    VEC_FREE(targets);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count)
{
    return cuGraphGetEdges_v2(graph, from, to, NULL, count);
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                       size_t *count)
{
    ENTER_HANDLE(node, HANDLE_NODE);
    return answer_nodes(&node->dependencies, nodes, edges, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    return cuGraphNodeGetDependencies_v2(node, nodes, NULL, count);
}

CUresult cuGraphNodeGetDependentNodes_v2(CUgraphNode node, CUgraphNode *nodes,
                                         CUgraphEdgeData *edges, size_t *count)
{
    ENTER_HANDLE(node, HANDLE_NODE);
    return answer_nodes(&node->dependents, nodes, edges, count);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    return cuGraphNodeGetDependentNodes_v2(node, nodes, NULL, count);
}

static CUresult change_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                             size_t count, bool add)
{
    ENTER_HANDLE(graph, HANDLE_GRAPH);
    REQUIRE(graph_holds(graph, from, count) && graph_holds(graph, to, count));
    for (size_t i = 0; i < count; i++) {
        REQUIRE(from[i] != to[i] && VEC_HOLDS(to[i]->dependencies, from[i]) != add);
        (add ? edge_add : edge_remove)(from[i], to[i]);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                size_t count)
{
    return change_edges(graph, from, to, count, true);
}

CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edges, size_t count)
{
    (void)edges;
    return change_edges(graph, from, to, count, true);
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   size_t count)
{
    return change_edges(graph, from, to, count, false);
}

CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                      const CUgraphEdgeData *edges, size_t count)
{
    (void)edges;
    return change_edges(graph, from, to, count, false);
}
