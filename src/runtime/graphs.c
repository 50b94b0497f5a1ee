/* Graphs. A graph keeps the program's own kernels and arguments. When an executable graph is
 * launched and anything has changed, its nodes are judged again, and twins are put in or taken out.
 * That needs the nodes of the graph that it was made from, so that graph is kept alive. */
#include "runtime/allocate.h"
#include "runtime/copies.h"
#include "runtime/launch.h"
#include "runtime/order.h"
#include "runtime/range_table.h"

typedef struct {
    CUgraphNode handle; /* NULL inside a child graph, where it cannot be changed */
    CUgraphNodeType type;
    bool is_disabled;
    host_access sides[COPY_SIDES]; /* of a copy or a memset */

    CUDA_KERNEL_NODE_PARAMS_v2 original; /* its arguments are copies of ours */
    bool is_cooperative;
    kernel *kernel;
    route route;
    bool needs_ranges;
    strbuf installed; /* the twin and its extra parameter, as last set */
} node;

typedef struct {
    CUgraph graph;
    unsigned exec_count;
    bool is_destroyed; /* by the program */
} kept_graph;

typedef struct {
    kept_graph *source;
    VEC(CUgraphNode) handles; /* of all the source's nodes, in order */
    VEC(node) nodes;
    VEC(memory_range) memory;
    uint64_t judged_objects, judged_modules;
    bool is_judged, has_faulty_copy;
} executable;

static intmap executables, kept_graphs;

static node *find_node(executable *e, CUgraphNode handle)
{
    VEC_EACH (n, e->nodes)
        if (n->handle == handle)
            return n;
    return NULL;
}

static void clear_node(node *n)
{
    free(n->original.kernelParams);
    n->original.kernelParams = NULL;
    strbuf_free(&n->installed);
}

static launch_request request_of(const CUDA_KERNEL_NODE_PARAMS_v2 *p)
{
    return (launch_request){p->func ? (void *)p->func : p->kern,
                            {p->gridDimX, p->gridDimY, p->gridDimZ},
                            {p->blockDimX, p->blockDimY, p->blockDimZ},
                            p->sharedMemBytes,
                            false,
                            p->kernelParams,
                            p->extra};
}

/* One block holds the list of pointers, and then the values. */
static void **copy_parameters(const ptx_function *entry, void *const *from)
{
    size_t count = entry->params.count, list_bytes = ALIGN_UP((count + 1) * sizeof(void *), 16);
    void **copy = heap_alloc(list_bytes + ptx_param_offset(entry, count));
    for (size_t i = 0; i < count; i++)
        copy[i] = memcpy((char *)copy + list_bytes + ptx_param_offset(entry, i), from[i],
                         ptx_symbol_size(entry->params.at[i]));
    return copy;
}

static void set_kernel(node *n, const CUDA_KERNEL_NODE_PARAMS_v2 *p)
{
    const context *c = context_current();
    launch_request request = request_of(p);
    const launchable *l = c ? modules_find_launchable(request.handle, c) : NULL;
    arena *mem = NULL;
    clear_node(n);
    n->original = *p;
    n->original.kernelParams = n->original.extra = NULL;
    if (l)
        kernel_prepare(l->kernel);
    void **parameters = l && l->kernel->entry ? launch_parameters(l->kernel, &request, &mem) : NULL;
    if (parameters)
        n->original.kernelParams = copy_parameters(l->kernel->entry, parameters);
    if (mem)
        arena_destroy(mem);
}

static void set_memset(node *n, const CUDA_MEMSET_NODE_PARAMS *p)
{
    n->sides[0] = side_of_rows(p->dst, p->pitch, p->width * p->elementSize, p->height);
}

static void read_graph(executable *e, CUgraph graph, bool is_child);

static void read_node(executable *e, CUgraphNode handle, CUgraphNode known_as)
{
    node n = {known_as};
    union {
        CUDA_KERNEL_NODE_PARAMS_v2 kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS set;
        CUDA_MEM_ALLOC_NODE_PARAMS allocation;
        CUgraph child;
    } p = {0};
    CUkernelNodeAttrValue attribute = {0};
    DRIVER(cuGraphNodeGetType)(handle, &n.type);
    if (n.type == CU_GRAPH_NODE_TYPE_KERNEL) {
        if (DRIVER(cuGraphKernelNodeGetParams_v2)(handle, &p.kernel) == CUDA_SUCCESS)
            set_kernel(&n, &p.kernel);
        DRIVER(cuGraphKernelNodeGetAttribute)(handle, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &attribute);
        n.is_cooperative = attribute.cooperative;
    } else if (n.type == CU_GRAPH_NODE_TYPE_MEMCPY &&
               !DRIVER(cuGraphMemcpyNodeGetParams)(handle, &p.copy)) {
        sides_of_copy(&p.copy, n.sides);
    } else if (n.type == CU_GRAPH_NODE_TYPE_MEMSET &&
               !DRIVER(cuGraphMemsetNodeGetParams)(handle, &p.set)) {
        set_memset(&n, &p.set);
    } else if (n.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
               !DRIVER(cuGraphMemAllocNodeGetParams)(handle, &p.allocation)) {
        VEC_PUSH(NULL, e->memory, (memory_range){p.allocation.dptr, p.allocation.bytesize});
    } else if (n.type == CU_GRAPH_NODE_TYPE_GRAPH &&
               !DRIVER(cuGraphChildGraphNodeGetGraph)(handle, &p.child)) {
        read_graph(e, p.child, true);
    } else if (n.type == CU_GRAPH_NODE_TYPE_HOST || n.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
               n.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
        order_give_up();
    } else if (n.type > CU_GRAPH_NODE_TYPE_BATCH_MEM_OP) {
        channel_send_note(
            "kernels inside a graph's conditional nodes are neither checked nor counted");
    }
    VEC_PUSH(NULL, e->nodes, n);
}

/* An update pairs the new graph's nodes with the source's, in the order of their creation. */
static void read_graph(executable *e, CUgraph graph, bool is_child)
{
    size_t count = 0;
    DRIVER(cuGraphGetNodes)(graph, NULL, &count);
    CUgraphNode *handles = heap_alloc((count + 1) * sizeof *handles);
    if (count)
        DRIVER(cuGraphGetNodes)(graph, handles, &count);
    for (size_t i = 0; i < count; i++) {
        if (!is_child && i == e->handles.count)
            VEC_PUSH(NULL, e->handles, handles[i]);
        read_node(e, handles[i], is_child ? NULL : e->handles.at[i]);
    }
    free(handles);
}

static void clear_nodes(executable *e)
{
    VEC_EACH (n, e->nodes)
        clear_node(n);
    e->nodes.count = e->memory.count = 0;
    e->is_judged = false;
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
    read_graph(e, graph, false);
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

HOOK(cuGraphDestroyNode, (CUgraphNode handle))
{
    shim_lock();
    for (size_t i = 0; i < executables.capacity; i++) {
        executable *e = executables.slots[i].value;
        node *n = e ? find_node(e, handle) : NULL;
        for (size_t at = 0; n && at < e->handles.count; at++)
            e->handles.at[at] = e->handles.at[at] == handle ? NULL : e->handles.at[at];
        if (n)
            n->handle = NULL;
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
        clear_nodes(e);
        VEC_FREE(e->nodes);
        VEC_FREE(e->memory);
        VEC_FREE(e->handles);
        free(e);
    }
    return result;
}

/* ---- Changes by the program ---- */

HOOK(cuGraphExecUpdate_v2, (CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info))
{
    CUresult result = DRIVER(cuGraphExecUpdate_v2)(exec, graph, info);
    shim_lock();
    executable *e = result == CUDA_SUCCESS ? intmap_get(&executables, (uintptr_t)exec) : NULL;
    if (e) {
        clear_nodes(e);
        read_graph(e, graph, false);
    }
    shim_unlock();
    return result;
}

/* Takes the lock, which the caller releases. */
static node *changed_node(CUresult result, CUgraphExec exec, CUgraphNode handle)
{
    shim_lock();
    executable *e = result == CUDA_SUCCESS ? intmap_get(&executables, (uintptr_t)exec) : NULL;
    if (e)
        e->is_judged = false;
    return e ? find_node(e, handle) : NULL;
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

NODE_HOOK(cuGraphExecKernelNodeSetParams_v2, (const CUDA_KERNEL_NODE_PARAMS_v2 *p), (p),
          set_kernel(n, p))
NODE_HOOK(cuGraphExecMemcpyNodeSetParams, (const CUDA_MEMCPY3D *p, CUcontext c), (p, c),
          sides_of_copy(p, n->sides))
NODE_HOOK(cuGraphExecMemsetNodeSetParams, (const CUDA_MEMSET_NODE_PARAMS *p, CUcontext c), (p, c),
          set_memset(n, p))
NODE_HOOK(cuGraphNodeSetEnabled, (unsigned is_enabled), (is_enabled), n->is_disabled = !is_enabled)

/* We no longer know what the child's nodes do. */
static void forget_children(CUgraphExec exec)
{
    executable *e = intmap_get(&executables, (uintptr_t)exec);
    VEC_EACH (n, e->nodes) {
        if (!n->handle) {
            clear_node(n);
            memset(n->sides, 0, sizeof n->sides);
        }
    }
}

NODE_HOOK(cuGraphExecChildGraphNodeSetParams, (CUgraph child), (child), forget_children(exec))

#if CUDA_VERSION >= 12020
/* The structures of each kind begin as the older ones do. */
static void set_any(CUgraphExec exec, node *n, const CUgraphNodeParams *p)
{
    if (p->type == CU_GRAPH_NODE_TYPE_KERNEL)
        set_kernel(n, (const CUDA_KERNEL_NODE_PARAMS_v2 *)&p->kernel);
    else if (p->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        sides_of_copy(&p->memcpy.copyParams, n->sides);
    else if (p->type == CU_GRAPH_NODE_TYPE_MEMSET)
        set_memset(n, (const CUDA_MEMSET_NODE_PARAMS *)&p->memset);
    else if (p->type == CU_GRAPH_NODE_TYPE_GRAPH)
        forget_children(exec);
}

NODE_HOOK(cuGraphExecNodeSetParams, (CUgraphNodeParams * p), (p), set_any(exec, n, p))
#endif

/* ---- Launches ---- */

static bool install(CUgraphExec exec, node *n, const launch_decision *decision)
{
    CUDA_KERNEL_NODE_PARAMS_v2 p = n->original;
    strbuf wanted = {0};
    if (decision->twin) {
        p.func = decision->twin;
        p.kern = NULL;
        p.kernelParams = decision->parameters;
        strbuf_add(&wanted, (str){(const char *)&p.func, sizeof p.func});
        strbuf_add(&wanted, (str){p.kernelParams[decision->kernel->entry->params.count],
                                  decision->extra_bytes});
    }
    bool is_set =
        str_equal((str){wanted.at, wanted.length}, (str){n->installed.at, n->installed.length}) ||
        (n->handle &&
         DRIVER(cuGraphExecKernelNodeSetParams_v2)(exec, n->handle, &p) == CUDA_SUCCESS);
    strbuf_free(is_set ? &n->installed : &wanted);
    n->installed = is_set ? wanted : n->installed;
    return is_set;
}

static void judge_kernel(context *c, CUgraphExec exec, const executable *e, node *n,
                         const host_stack *stack)
{
    launch_request request = request_of(&n->original);
    request.is_cooperative = n->is_cooperative;
    request.graph_memory = e->memory.at;
    request.graph_memory_count = e->memory.count;
    launch_decision decision;
    launch_decide(c, &request, &decision);
    if (decision.twin)
        launch_set_origin(&decision, stack);
    if (!install(exec, n, &decision) && decision.twin) {
        channel_send_note("the kernel %s runs unchecked in a graph whose node cannot be changed",
                          decision.kernel->name);
        decision.route = ROUTE_GUARDED;
    }
    n->kernel = decision.kernel;
    n->route = decision.route;
    n->needs_ranges = decision.needs_ranges;
    launch_decision_free(&decision);
}

static bool is_current(const executable *e)
{
    return e->is_judged && e->judged_objects == objects_generation() &&
           e->judged_modules == modules_generation();
}

static void judge_nodes(context *c, CUgraphExec exec, executable *e, const host_stack *stack)
{
    e->has_faulty_copy = false;
    VEC_EACH (n, e->nodes) {
        object *o;
        finding_kind kind;
        if (n->type == CU_GRAPH_NODE_TYPE_KERNEL && !n->is_disabled)
            judge_kernel(c, exec, e, n, stack);
        for (int i = 0; i < COPY_SIDES && !n->is_disabled; i++) {
            e->has_faulty_copy |= host_access_is_faulty(n->sides[i], &o, &kind);
            host_access_report("cuGraphLaunch", n->sides[i], stack);
        }
    }
    e->is_judged = !e->has_faulty_copy;
    e->judged_objects = objects_generation();
    e->judged_modules = modules_generation();
}

static bool runs_kernel(const node *n)
{
    return n->type == CU_GRAPH_NODE_TYPE_KERNEL && !n->is_disabled;
}

/* A copy that is at fault cannot be dropped alone, so the whole launch is refused. */
STREAM_HOOK(cuGraphLaunch, _ptsz, (CUgraphExec exec, CUstream stream), exec, stream)
{
    const host_stack *stack = stack_capture();
    shim_lock();
    context *c = context_current();
    executable *e = c ? intmap_get(&executables, (uintptr_t)exec) : NULL;
    bool needs_ranges = false;
    if (e && !is_current(e))
        judge_nodes(c, exec, e, stack);
    bool is_refused = e && e->has_faulty_copy;
    for (size_t i = 0; e && !is_refused && i < e->nodes.count; i++) {
        const node *n = &e->nodes.at[i];
        if (runs_kernel(n))
            launch_count(c, n->kernel, n->route);
        needs_ranges |= runs_kernel(n) && n->needs_ranges;
    }
    if (needs_ranges)
        range_table_send(c);
    order_note_work(explicit_stream(stream, per_thread));
    shim_unlock();
    return is_refused ? CUDA_ERROR_INVALID_VALUE : real(exec, stream);
}
