/* Hooks that make conditional nodes. */
#include "runtime/graphs/graph_shape.h"

#include "base/map.h"
#include "runtime/host/copies.h"

static intmap bodies; /* from a node */

body_list conditional_bodies(CUgraphNode handle)
{
    const body_list *known = intmap_get(&bodies, (uintptr_t)handle);
    return known ? *known : (body_list){0};
}

void conditional_forget(CUgraphNode handle)
{
    free(intmap_remove(&bodies, (uintptr_t)handle));
}

/* A node that went with its graph may have had the same handle. */
static CUresult after_add(CUresult result, const CUgraphNode *handle, const CUgraphNodeParams *p)
{
    if (result != CUDA_SUCCESS || p->type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return result;
    body_list *list = heap_alloc(sizeof *list);
    *list = (body_list){p->conditional.phGraph_out, p->conditional.size};
    LOCKED;
    conditional_forget(*handle);
    intmap_put(&bodies, (uintptr_t)*handle, list);
    return result;
}

HOOK(cuGraphAddNode, (CUgraphNode * out, CUgraph graph, const CUgraphNode *after, size_t count,
                      CUgraphNodeParams *p))
{
    peers_prepare_node(p);
    return after_add(DRIVER(cuGraphAddNode)(out, graph, after, count, p), out, p);
}

HOOK(cuGraphAddNode_v2, (CUgraphNode * out, CUgraph graph, const CUgraphNode *after,
                         const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *p))
{
    peers_prepare_node(p);
    return after_add(DRIVER(cuGraphAddNode_v2)(out, graph, after, edges, count, p), out, p);
}

HOOK(cuGraphAddNode_v3, (CUgraphNode * out, CUgraph graph, const CUgraphNode *after,
                         const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *p))
{
    peers_prepare_node(p);
    return after_add(DRIVER(cuGraphAddNode_v3)(out, graph, after, edges, count, p), out, p);
}
