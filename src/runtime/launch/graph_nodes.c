/* Reads a graph's nodes from the driver. */
#include "runtime/launch/graphs.h"

#include "runtime/code/parameter_layout.h"
#include "runtime/launch/conditionals.h"
#include "runtime/uses/order.h"

void node_clear(node *n)
{
    free(n->original.kernelParams);
    n->original.kernelParams = NULL;
    strbuf_free(&n->installed);
}

launch_request request_of_node(const CUDA_KERNEL_NODE_PARAMS_v2 *p)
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

void node_set_kernel(node *n, const CUDA_KERNEL_NODE_PARAMS_v2 *p)
{
    const context *c = context_current();
    launch_request request = request_of_node(p);
    const launchable *l = c ? modules_find_launchable(request.handle, c) : NULL;
    arena *mem = NULL;
    node_clear(n);
    n->original = *p;
    n->original.kernelParams = n->original.extra = NULL;
    if (l)
        kernel_prepare(l->kernel);
    void **parameters = l && l->kernel->entry ? launch_parameters(l->kernel, &request, &mem) : NULL;
    if (parameters)
        n->original.kernelParams = copy_parameters(l->kernel->entry, parameters);
    else if (l && !l->kernel->entry)
        n->original.kernelParams =
            parameters_copy(parameter_layout_of(l->kernel, request.handle, c), &request);
    if (mem)
        arena_destroy(mem);
}

void node_set_memset(node *n, const CUDA_MEMSET_NODE_PARAMS *p)
{
    n->sides[0] = side_of_rows(p->dst, p->pitch, p->width * p->elementSize, p->height);
}

typedef VEC(CUgraphNode) handle_list;

static handle_list list_nodes(CUgraph graph)
{
    handle_list all = {0};
    DRIVER(cuGraphGetNodes)(graph, NULL, &all.count);
    all.at = heap_alloc((all.count + 1) * sizeof *all.at);
    if (all.count)
        DRIVER(cuGraphGetNodes)(graph, all.at, &all.count);
    return all;
}

static int kernel_attribute(CUgraphNode handle, CUkernelNodeAttrID which)
{
    CUkernelNodeAttrValue value = {0};
    DRIVER(cuGraphKernelNodeGetAttribute)(handle, which, &value);
    return value.cooperative; /* each of the flags is the union's first int */
}

static void read_kernel(node *n, CUgraphNode handle)
{
    CUDA_KERNEL_NODE_PARAMS_v2 p = {0};
    n->is_cooperative = kernel_attribute(handle, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
#if CUDA_VERSION >= 12040
    if (kernel_attribute(handle, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)) {
        channel_send_note("graph nodes that the device may update run unchecked");
        return;
    }
#endif
    if (DRIVER(cuGraphKernelNodeGetParams_v2)(handle, &p) == CUDA_SUCCESS)
        node_set_kernel(n, &p);
}

static void read_node(executable *e, CUgraphNode handle, CUgraphNode known_as);

static void read_child(executable *e, CUgraph graph)
{
    handle_list all = list_nodes(graph);
    VEC_EACH (handle, all)
        read_node(e, *handle, NULL);
    VEC_FREE(all);
}

/* A body may never run, so its copies are not judged. */
static void read_bodies(executable *e, body_list bodies, bool can_change)
{
    size_t first = e->nodes.count;
    for (unsigned i = 0; i < bodies.count; i++) {
        handle_list all = list_nodes(bodies.at[i]);
        VEC_EACH (handle, all)
            read_node(e, *handle, can_change ? *handle : NULL);
        VEC_FREE(all);
    }
    for (node *n = e->nodes.at + first; n < e->nodes.at + e->nodes.count; n++) {
        n->is_in_body = true;
        memset(n->sides, 0, sizeof n->sides);
    }
}

static void read_node(executable *e, CUgraphNode handle, CUgraphNode known_as)
{
    node n = {known_as};
    union {
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS set;
        CUDA_MEM_ALLOC_NODE_PARAMS allocation;
        CUgraph child;
    } p = {0};
    DRIVER(cuGraphNodeGetType)(handle, &n.type);
    if (n.type == CU_GRAPH_NODE_TYPE_KERNEL) {
        read_kernel(&n, handle);
    } else if (n.type == CU_GRAPH_NODE_TYPE_MEMCPY &&
               !DRIVER(cuGraphMemcpyNodeGetParams)(handle, &p.copy)) {
        sides_of_copy(&p.copy, n.sides);
    } else if (n.type == CU_GRAPH_NODE_TYPE_MEMSET &&
               !DRIVER(cuGraphMemsetNodeGetParams)(handle, &p.set)) {
        node_set_memset(&n, &p.set);
    } else if (n.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
               !DRIVER(cuGraphMemAllocNodeGetParams)(handle, &p.allocation)) {
        objects_forget_dead(p.allocation.dptr, p.allocation.dptr + p.allocation.bytesize);
        VEC_PUSH(NULL, e->memory, (memory_range){p.allocation.dptr, p.allocation.bytesize});
    } else if (n.type == CU_GRAPH_NODE_TYPE_GRAPH &&
               !DRIVER(cuGraphChildGraphNodeGetGraph)(handle, &p.child)) {
        read_child(e, p.child);
    } else if (n.type == CU_GRAPH_NODE_TYPE_HOST || n.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
               n.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
        order_give_up();
    } else if (n.type > CU_GRAPH_NODE_TYPE_BATCH_MEM_OP && conditional_bodies(handle).count) {
        read_bodies(e, conditional_bodies(handle), known_as == handle);
    } else if (n.type > CU_GRAPH_NODE_TYPE_BATCH_MEM_OP) {
        n.type = CU_GRAPH_NODE_TYPE_KERNEL; /* one that is not known, and so counts as guarded */
        channel_send_note("a graph has a node of an unknown kind, whose work runs unchecked");
    }
    VEC_PUSH(NULL, e->nodes, n);
}

void executable_clear(executable *e)
{
    VEC_EACH (n, e->nodes)
        node_clear(n);
    e->nodes.count = e->memory.count = 0;
    e->is_judged = false;
}

/* A hash of what each node depends on, by positions in the list. */
static uint64_t hash_shape(handle_list all)
{
    intmap positions = {0};
    VEC(uint64_t) words = {0};
    CUgraphNode *before = heap_alloc((all.count + 1) * sizeof *before);
    VEC_EACH (handle, all)
        intmap_put(&positions, (uintptr_t)*handle, handle);
    VEC_EACH (handle, all) {
        size_t count = 0;
        DRIVER(cuGraphNodeGetDependencies)(*handle, NULL, &count);
        if (count > all.count ||
            (count && DRIVER(cuGraphNodeGetDependencies)(*handle, before, &count)))
            count = 0;
        VEC_PUSH(NULL, words, count);
        for (size_t i = 0; i < count; i++)
            VEC_PUSH(NULL, words,
                     (CUgraphNode *)intmap_get(&positions, (uintptr_t)before[i]) - all.at);
    }
    uint64_t hash = hash_bytes(words.at, words.count * sizeof *words.at);
    VEC_FREE(words);
    free(before);
    intmap_free(&positions);
    return hash;
}

/* An update pairs nodes by their edges. That is their order of creation only if the two graphs were
 * built in the same order; otherwise we cannot tell which node is which, and change none. */
void executable_read(executable *e, CUgraph graph)
{
    handle_list all = list_nodes(graph);
    uint64_t shape = hash_shape(all);
    if (!e->handles.count) {
        e->shape = shape;
        VEC_EACH (handle, all)
            VEC_PUSH(NULL, e->handles, *handle);
    }
    intmap disabled = {0}; /* an update leaves them so */
    VEC_EACH (n, e->nodes)
        if (n->is_disabled && n->handle)
            intmap_put(&disabled, (uintptr_t)n->handle, n->handle);
    executable_clear(e);
    for (size_t i = 0; i < all.count; i++)
        read_node(e, all.at[i],
                  shape == e->shape && i < e->handles.count ? e->handles.at[i] : NULL);
    VEC_EACH (n, e->nodes)
        n->is_disabled = n->handle && intmap_get(&disabled, (uintptr_t)n->handle);
    intmap_free(&disabled);
    VEC_FREE(all);
}
