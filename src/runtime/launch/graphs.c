/* Follows executable graphs from their making, through the program's changes, to their end. */
#include "runtime/launch/graphs.h"

#include "runtime/launch/conditionals.h"

static intmap executables, kept_graphs;

executable *executable_of(CUgraphExec exec)
{
    return intmap_get(&executables, (uintptr_t)exec);
}

static node *find_node(executable *e, CUgraphNode handle)
{
    VEC_EACH (n, e->nodes)
        if (n->handle == handle)
            return n;
    return NULL;
}

static CUresult after_instantiate(CUresult result, const CUgraphExec *exec, CUgraph graph)
{
    if (result != CUDA_SUCCESS)
        return result;
    shim_lock();
    executable *e = heap_alloc(sizeof *e);
    if (!(e->source = intmap_get(&kept_graphs, (uintptr_t)graph)))
        intmap_put(&kept_graphs, (uintptr_t)graph, e->source = heap_alloc(sizeof *e->source));
    e->source->graph = graph;
    e->source->exec_count++;
    executable_read(e, graph);
    intmap_put(&executables, (uintptr_t)*exec, e);
    shim_unlock();
    return result;
}

HOOK(cuGraphInstantiateWithFlags, (CUgraphExec * exec, CUgraph graph, unsigned long long flags))
{
    return after_instantiate(DRIVER(cuGraphInstantiateWithFlags)(exec, graph, flags), exec, graph);
}

HOOK(cuGraphInstantiate_v2,
     (CUgraphExec * exec, CUgraph graph, CUgraphNode *culprit, char *log, size_t log_bytes))
{
    return after_instantiate(DRIVER(cuGraphInstantiate_v2)(exec, graph, culprit, log, log_bytes),
                             exec, graph);
}

STREAM_HOOK(cuGraphInstantiateWithParams, _ptsz,
            (CUgraphExec * exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *how), exec, graph,
            how)
{
    return after_instantiate(real(exec, graph, how), exec, graph);
}

HOOK(cuGraphDestroy, (CUgraph graph))
{
    shim_lock();
    kept_graph *kept = intmap_get(&kept_graphs, (uintptr_t)graph);
    if (kept)
        kept->is_destroyed = true;
    shim_unlock();
    return kept ? CUDA_SUCCESS : DRIVER(cuGraphDestroy)(graph);
}

static void forget_body_handles(executable *e)
{
    VEC_EACH (n, e->nodes)
        n->handle = n->is_in_body ? NULL : n->handle;
}

HOOK(cuGraphDestroyNode, (CUgraphNode handle))
{
    shim_lock();
    bool has_bodies = conditional_forget(handle);
    for (size_t i = 0; i < executables.capacity; i++) {
        executable *e = executables.slots[i].value;
        node *n = e ? find_node(e, handle) : NULL;
        for (size_t at = 0; n && at < e->handles.count; at++)
            e->handles.at[at] = e->handles.at[at] == handle ? NULL : e->handles.at[at];
        if (n)
            n->handle = NULL;
        if (n && has_bodies)
            forget_body_handles(e);
    }
    shim_unlock();
    return DRIVER(cuGraphDestroyNode)(handle);
}

HOOK(cuGraphExecDestroy, (CUgraphExec exec))
{
    shim_lock();
    executable *e = intmap_remove(&executables, (uintptr_t)exec);
    kept_graph *unused = e && !--e->source->exec_count
                             ? intmap_remove(&kept_graphs, (uintptr_t)e->source->graph)
                             : NULL;
    shim_unlock();
    CUresult result = DRIVER(cuGraphExecDestroy)(exec);
    if (unused && unused->is_destroyed)
        DRIVER(cuGraphDestroy)(unused->graph);
    free(unused);
    if (e) {
        executable_clear(e);
        VEC_FREE(e->nodes);
        VEC_FREE(e->memory);
        VEC_FREE(e->handles);
        free(e);
    }
    return result;
}

/* ---- Changes by the program ---- */

static CUresult after_update(CUresult result, CUgraphExec exec, CUgraph graph)
{
    shim_lock();
    executable *e = result == CUDA_SUCCESS ? executable_of(exec) : NULL;
    if (e)
        executable_read(e, graph);
    shim_unlock();
    return result;
}

HOOK(cuGraphExecUpdate_v2, (CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info))
{
    return after_update(DRIVER(cuGraphExecUpdate_v2)(exec, graph, info), exec, graph);
}

HOOK(cuGraphExecUpdate,
     (CUgraphExec exec, CUgraph graph, CUgraphNode *culprit, CUgraphExecUpdateResult *why))
{
    return after_update(DRIVER(cuGraphExecUpdate)(exec, graph, culprit, why), exec, graph);
}

/* One of the nodes that we have no handle for has changed, and we cannot tell which. */
static void forget_nameless(CUgraphExec exec)
{
    executable *e = executable_of(exec);
    VEC_EACH (n, e->nodes) {
        if (!n->handle) {
            node_clear(n);
            memset(n->sides, 0, sizeof n->sides);
        }
    }
}

/* Takes the lock, which the caller releases. */
static node *changed_node(CUresult result, CUgraphExec exec, CUgraphNode handle)
{
    shim_lock();
    executable *e = result == CUDA_SUCCESS ? executable_of(exec) : NULL;
    if (!e)
        return NULL;
    e->is_judged = false;
    node *n = find_node(e, handle);
    if (!n)
        forget_nameless(exec);
    return n;
}

/* name, the parameters after the node, their names, what it does to the node `n` */
#define NODE_HOOK(name, parameters, arguments, change)                    \
    HOOK(name, (CUgraphExec exec, CUgraphNode handle, UNWRAP parameters)) \
    {                                                                     \
        CUresult result = DRIVER(name)(exec, handle, UNWRAP arguments);   \
        node *n = changed_node(result, exec, handle);                     \
        if (n)                                                            \
            (change);                                                     \
        shim_unlock();                                                    \
        return result;                                                    \
    }

static void set_old_kernel(node *n, const CUDA_KERNEL_NODE_PARAMS_v1 *old)
{
    CUDA_KERNEL_NODE_PARAMS_v2 p = {0};
    node_set_kernel(n, memcpy(&p, old, sizeof *old));
}

NODE_HOOK(cuGraphExecKernelNodeSetParams, (const CUDA_KERNEL_NODE_PARAMS_v1 *p), (p),
          set_old_kernel(n, p))
NODE_HOOK(cuGraphExecKernelNodeSetParams_v2, (const CUDA_KERNEL_NODE_PARAMS_v2 *p), (p),
          node_set_kernel(n, p))
NODE_HOOK(cuGraphExecMemcpyNodeSetParams, (const CUDA_MEMCPY3D *p, CUcontext c), (p, c),
          sides_of_copy(p, n->sides))
NODE_HOOK(cuGraphExecMemsetNodeSetParams, (const CUDA_MEMSET_NODE_PARAMS *p, CUcontext c), (p, c),
          node_set_memset(n, p))
NODE_HOOK(cuGraphNodeSetEnabled, (unsigned is_enabled), (is_enabled), n->is_disabled = !is_enabled)

NODE_HOOK(cuGraphExecChildGraphNodeSetParams, (CUgraph child), (child), forget_nameless(exec))

#if CUDA_VERSION >= 12020
/* The structures of each kind begin as the older ones do. */
static void set_any(CUgraphExec exec, node *n, const CUgraphNodeParams *p)
{
    if (p->type == CU_GRAPH_NODE_TYPE_KERNEL)
        node_set_kernel(n, (const CUDA_KERNEL_NODE_PARAMS_v2 *)&p->kernel);
    else if (p->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        sides_of_copy(&p->memcpy.copyParams, n->sides);
    else if (p->type == CU_GRAPH_NODE_TYPE_MEMSET)
        node_set_memset(n, (const CUDA_MEMSET_NODE_PARAMS *)&p->memset);
    else if (p->type == CU_GRAPH_NODE_TYPE_GRAPH)
        forget_nameless(exec);
}

NODE_HOOK(cuGraphExecNodeSetParams, (CUgraphNodeParams * p), (p), set_any(exec, n, p))
#endif
