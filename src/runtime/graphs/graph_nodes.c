/* Reads a graph's nodes from the driver. */
#include "runtime/graphs/graphs.h"

#include "runtime/host/order.h"

void node_clear(node *n)
{
    free(n->original.kernelParams);
    n->original.kernelParams = NULL;
    launch_free_parameters(&n->launch);
    strbuf_free(&n->installed);
    graph_inputs_clear(&n->inputs);
}

static void node_destroy(node *n)
{
    node_clear(n);
    context_release(&n->context);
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

static void watch_arguments(node *n, const char *values, size_t size_bytes)
{
    uint64_t word;
    for (size_t at = 0; at + sizeof word <= size_bytes; at += sizeof word) {
        memcpy(&word, values + at, sizeof word);
        graph_inputs_add(&n->inputs, word);
    }
}

void node_set_kernel(node *n, const CUDA_KERNEL_NODE_PARAMS_v2 *p)
{
    const context *c = n->context;
    IN_CONTEXT(c ? c->handle : NULL);
    launch_request request = request_of_node(p);
    const launchable *l = c ? modules_find_launchable(request.handle, c) : NULL;
    node_clear(n);
    n->original = *p;
    n->original.kernelParams = n->original.extra = NULL;
    if (!l)
        return;
    kernel_prepare(l->kernel);
    const parameter_layout *layout = kernel_parameters(l->kernel, request.handle, c);
    void **parameters = n->original.kernelParams = parameters_copy(NULL, layout, &request);
    if (n->watches_inputs && regions_exist() && parameters && layout->places.count)
        watch_arguments(n, parameters[0], layout->size_bytes);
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
    n->has_clusters = kernel_attribute(handle, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    n->is_device_updatable =
        kernel_attribute(handle, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE);
    bool is_read = DRIVER(cuGraphKernelNodeGetParams_v2)(handle, &p) == CUDA_SUCCESS;
    n->context = context_hold(context_of_handle(p.ctx));
    if (is_read)
        node_set_kernel(n, &p);
}

static void read_allocation(executable *e, CUgraphNode handle)
{
    CUDA_MEM_ALLOC_NODE_PARAMS p = {0};
    if (DRIVER(cuGraphMemAllocNodeGetParams)(handle, &p) != CUDA_SUCCESS)
        return;
    objects_forget_dead(p.dptr, p.dptr + p.bytesize);
    VEC_PUSH(NULL, e->memory, (memory_range){p.dptr, p.bytesize});
}

/* It becomes a kernel of which nothing is known, and so counts as guarded. */
static void read_unknown(node *n)
{
    channel_send_note("a graph has a node of type %u, whose work runs unchecked", n->type);
    n->type = CU_GRAPH_NODE_TYPE_KERNEL;
}

static void read_work(executable *e, node *n, const shape_node *from)
{
    CUDA_MEMCPY3D copy = {0};
    CUDA_MEMSET_NODE_PARAMS set = {0};
    switch (n->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        read_kernel(n, from->handle);
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        DRIVER(cuGraphMemcpyNodeGetParams)(from->handle, &copy);
        sides_of_copy(&copy, n->sides);
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        DRIVER(cuGraphMemsetNodeGetParams)(from->handle, &set);
        n->sides[SIDE_TO] = side_of_memset(&set);
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        read_allocation(e, from->handle);
        break;
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        order_give_up();
        break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        if (!from->inner.count)
            read_unknown(n);
        break;
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        break;
    default:
        read_unknown(n);
    }
}

/* `source` is the graph whose nodes stand for those of `from`; or NULL. `holder` may be blank. */
static void read_graph(executable *e, arena *mem, graph_shape from, const graph_shape *source,
                       const node *holder)
{
    const shape_node **partners = source ? shape_pair(mem, *source, from) : NULL;
    for (size_t i = 0; i < from.count; i++) {
        node n = {.source = partners ? partners[i] : NULL,
                  .inside = holder->source ? holder->source : holder->inside,
                  .type = from.at[i].type,
                  .watches_inputs = e->watches_inputs,
                  .is_in_body =
                      holder->is_in_body || holder->type == CU_GRAPH_NODE_TYPE_CONDITIONAL};
        read_work(e, &n, &from.at[i]);
        for (int side = 0; n.watches_inputs && side < COPY_SIDES; side++)
            graph_inputs_add(&n.inputs, n.sides[side].address);
        for (size_t k = 0; k < from.at[i].inner.count; k++)
            read_graph(e, mem, from.at[i].inner.at[k], n.source ? &n.source->inner.at[k] : NULL,
                       &n);
        VEC_PUSH(NULL, e->nodes, n);
    }
}

/* Every node is within NULL. */
static bool is_within(const node *n, const shape_node *holder)
{
    const shape_node *outer = n->inside;
    while (outer && outer != holder)
        outer = outer->parent;
    return outer == holder;
}

/* An update leaves nodes disabled. */
static void replace_nodes(executable *e, node holder, const graph_shape *source, CUgraph graph)
{
    intmap disabled = {0};
    size_t kept = 0;
    VEC_EACH (n, e->nodes) {
        if (n->is_disabled && n->source)
            intmap_put(&disabled, (uintptr_t)n->source, e);
        if (is_within(n, holder.source))
            node_destroy(n);
        else
            e->nodes.at[kept++] = *n;
    }
    e->nodes.count = kept;
    arena *mem = arena_create();
    read_graph(e, mem, graph ? shape_read(mem, graph) : *source, source, &holder);
    VEC_EACH (n, e->nodes)
        n->is_disabled = n->source && intmap_get(&disabled, (uintptr_t)n->source);
    e->is_judged = false;
    arena_destroy(mem);
    intmap_free(&disabled);
}

void executable_read(executable *e, CUgraph update)
{
    e->memory.count = 0;
    replace_nodes(e, (node){0}, &e->shape, update);
}

void executable_read_child(executable *e, const node *holder, CUgraph update)
{
    replace_nodes(e, *holder, holder->source->inner.at, update);
}

void executable_destroy(executable *e)
{
    VEC_EACH (n, e->nodes)
        node_destroy(n);
    VEC_FREE(e->nodes);
    VEC_FREE(e->memory);
    arena_destroy(e->mem);
    free(e);
}
