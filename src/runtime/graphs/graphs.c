/* Follows executable graphs from their making, through the program's changes, to their end. */
#include "runtime/graphs/graphs.h"

static intmap executables, kept_graphs;

executable *executable_of(CUgraphExec exec)
{
    return intmap_get(&executables, (uintptr_t)exec);
}

static node *find_node(executable *e, CUgraphNode handle)
{
    VEC_EACH (n, e->nodes)
        if (node_handle(n) == handle)
            return n;
    return NULL;
}

static CUresult after_instantiate(CUresult result, const CUgraphExec *exec, CUgraph graph)
{
    if (result != CUDA_SUCCESS)
        return result;
    const host_stack *stack = stack_capture();
    shim_lock();
    executable *e = heap_alloc(sizeof *e);
    e->mem = arena_create();
    e->shape = shape_read(e->mem, graph);
    if (!(e->source = intmap_get(&kept_graphs, (uintptr_t)graph)))
        intmap_put(&kept_graphs, (uintptr_t)graph, e->source = heap_alloc(sizeof *e->source));
    e->source->graph = graph;
    e->source->exec_count++;
    e->watches_inputs = !graph_maker_checks_addresses(stack);
    cuuint64_t flags = 0;
    DRIVER(cuGraphExecGetFlags)(*exec, &flags);
    bool is_for_device = e->is_for_device = flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
    executable_read(e, NULL);
    executable_prepare(*exec, e, stack);
    intmap_put(&executables, (uintptr_t)*exec, e);
    shim_unlock();
    if (is_for_device)
        channel_send_note("the launches of a graph that a kernel makes are not judged or counted");
    return result;
}

HOOK(cuGraphInstantiateWithFlags, (CUgraphExec * exec, CUgraph graph, unsigned long long flags))
{
    return after_instantiate(DRIVER(cuGraphInstantiateWithFlags)(exec, graph, flags), exec, graph);
}

HOOK(cuGraphInstantiate,
     (CUgraphExec * exec, CUgraph graph, CUgraphNode *culprit, char *log, size_t log_bytes))
{
    return after_instantiate(DRIVER(cuGraphInstantiate)(exec, graph, culprit, log, log_bytes), exec,
                             graph);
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

static void forget_handles(CUgraphNode handle, bool is_destroyed)
{
    LOCKED;
    if (is_destroyed)
        conditional_forget(handle);
    for (size_t i = 0; i < executables.capacity; i++) {
        const executable *e = executables.slots[i].value;
        if (e)
            shape_forget(e->shape, handle, is_destroyed);
    }
}

HOOK(cuGraphDestroyNode, (CUgraphNode handle))
{
    forget_handles(handle, true);
    return DRIVER(cuGraphDestroyNode)(handle);
}

/* A node's new child graph takes the place of the old one. */
static CUresult set_in_source(CUresult (*real)(CUgraphNode, CUgraphNodeParams *),
                              CUgraphNode handle, CUgraphNodeParams *p)
{
    peers_prepare_node(p);
    CUresult result = real(handle, p);
    if (result == CUDA_SUCCESS && p->type == CU_GRAPH_NODE_TYPE_GRAPH)
        forget_handles(handle, false);
    return result;
}

HOOK(cuGraphNodeSetParams, (CUgraphNode handle, CUgraphNodeParams *p))
{
    return set_in_source(DRIVER(cuGraphNodeSetParams), handle, p);
}

HOOK(cuGraphNodeSetParams_v2, (CUgraphNode handle, CUgraphNodeParams *p))
{
    return set_in_source(DRIVER(cuGraphNodeSetParams_v2), handle, p);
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
    if (e)
        executable_destroy(e);
    return result;
}

/* ---- Changes by the program ---- */

static CUresult after_update(CUresult result, CUgraphExec exec, CUgraph graph)
{
    LOCKED;
    executable *e = result == CUDA_SUCCESS ? executable_of(exec) : NULL;
    if (e)
        executable_read(e, graph);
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
        if (!node_handle(n)) {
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
    if (n)
        graph_inputs_clear(&n->inputs);
    else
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
          n->sides[SIDE_TO] = side_of_memset(p))
NODE_HOOK(cuGraphNodeSetEnabled, (unsigned is_enabled), (is_enabled), n->is_disabled = !is_enabled)

NODE_HOOK(cuGraphExecChildGraphNodeSetParams, (CUgraph child), (child),
          executable_read_child(executable_of(exec), n, child))

/* The structures of each kind begin as the older ones do. */
static void set_any(CUgraphExec exec, node *n, const CUgraphNodeParams *p)
{
    if (p->type == CU_GRAPH_NODE_TYPE_KERNEL)
        node_set_kernel(n, (const CUDA_KERNEL_NODE_PARAMS_v2 *)&p->kernel);
    else if (p->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        sides_of_copy(&p->memcpy.copyParams, n->sides);
    else if (p->type == CU_GRAPH_NODE_TYPE_MEMSET)
        n->sides[SIDE_TO] = side_of_memset((const CUDA_MEMSET_NODE_PARAMS *)&p->memset);
    else if (p->type == CU_GRAPH_NODE_TYPE_GRAPH)
        executable_read_child(executable_of(exec), n, p->graph.graph);
}

NODE_HOOK(cuGraphExecNodeSetParams, (CUgraphNodeParams * p), (p), set_any(exec, n, p))
