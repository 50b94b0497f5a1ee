/* Reads the shape of a graph from the driver, and pairs two shapes as an update does. */
#include "runtime/graphs/graph_shape.h"

#include "base/map.h"

/* The plain query refuses an edge that carries data, such as a programmatic one. */
static void read_dependencies(arena *mem, graph_shape shape, const intmap *nodes, shape_node *n)
{
    size_t count = 0;
    DRIVER(cuGraphNodeGetDependencies)(n->handle, NULL, &count);
    CUgraphNode *before = ARENA_ARRAY(mem, CUgraphNode, count + 1);
    if (count && DRIVER(cuGraphNodeGetDependencies)(n->handle, before, &count) != CUDA_SUCCESS)
        DRIVER(cuGraphNodeGetDependencies_v2)
    (n->handle, before, ARENA_ARRAY(mem, CUgraphEdgeData, count), &count);
    for (shape_node *earlier; (earlier = intmap_get(nodes, (uintptr_t)*before)); before++) {
        earlier->has_dependents = true;
        VEC_PUSH(mem, n->dependencies, earlier - shape.at);
    }
}

static void add_inner(arena *mem, shape_node *n, CUgraph graph)
{
    graph_shape inner = shape_read(mem, graph);
    VEC_EACH (member, inner)
        member->parent = n;
    VEC_PUSH(mem, n->inner, inner);
}

static void read_inner(arena *mem, shape_node *n)
{
    CUgraph child;
    if (n->type == CU_GRAPH_NODE_TYPE_GRAPH &&
        !DRIVER(cuGraphChildGraphNodeGetGraph)(n->handle, &child))
        add_inner(mem, n, child);
    if (n->type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return;
    body_list bodies = conditional_bodies(n->handle);
    for (unsigned i = 0; i < bodies.count; i++)
        add_inner(mem, n, bodies.at[i]);
}

graph_shape shape_read(arena *mem, CUgraph graph)
{
    size_t count = 0;
    DRIVER(cuGraphGetNodes)(graph, NULL, &count);
    CUgraphNode *handles = ARENA_ARRAY(mem, CUgraphNode, count + 1);
    if (count)
        DRIVER(cuGraphGetNodes)(graph, handles, &count);
    graph_shape shape = {.at = ARENA_ARRAY(mem, shape_node, count + 1), .count = count};
    intmap nodes = {0};
    for (size_t i = 0; i < count; i++) {
        shape.at[i].handle = handles[i];
        intmap_put(&nodes, (uintptr_t)handles[i], &shape.at[i]);
    }
    VEC_EACH (n, shape) {
        DRIVER(cuGraphNodeGetType)(n->handle, &n->type);
        read_dependencies(mem, shape, &nodes, n);
        read_inner(mem, n);
    }
    intmap_free(&nodes);
    return shape;
}

typedef struct {
    size_t in_source, in_update;
} node_pair;

static size_t next_exit(graph_shape shape, size_t from)
{
    while (from < shape.count && shape.at[from].has_dependents)
        from++;
    return from;
}

static bool are_alike(const shape_node *a, const shape_node *b)
{
    return a->type == b->type && a->dependencies.count == b->dependencies.count &&
           a->inner.count == b->inner.count;
}

/* The driver pairs the nodes without dependents in their order, and from there on each node's
 * dependencies in the order of its edges. The order of the other nodes does not matter. */
const shape_node **shape_pair(arena *mem, graph_shape source, graph_shape update)
{
    const shape_node **partners = ARENA_ARRAY(mem, const shape_node *, update.count + 1);
    VEC(node_pair) pending = {0};
    size_t paired_count = 0;
    for (size_t s = next_exit(source, 0), u = next_exit(update, 0);
         s < source.count && u < update.count;
         s = next_exit(source, s + 1), u = next_exit(update, u + 1))
        VEC_PUSH(mem, pending, (node_pair){s, u});
    while (pending.count) {
        node_pair pair = VEC_POP(pending);
        const shape_node *old = &source.at[pair.in_source], *fresh = &update.at[pair.in_update];
        if (partners[pair.in_update] == old)
            continue;
        if (partners[pair.in_update] || !are_alike(old, fresh))
            return NULL;
        partners[pair.in_update] = old;
        paired_count++;
        for (size_t i = 0; i < old->dependencies.count; i++)
            VEC_PUSH(mem, pending, (node_pair){old->dependencies.at[i], fresh->dependencies.at[i]});
    }
    return paired_count == source.count && paired_count == update.count ? partners : NULL;
}

static void forget_within(shape_node *n)
{
    VEC_EACH (inner, n->inner) {
        VEC_EACH (member, *inner) {
            member->handle = NULL;
            forget_within(member);
        }
    }
}

void shape_forget(graph_shape shape, CUgraphNode handle, bool is_destroyed)
{
    VEC_EACH (n, shape) {
        VEC_EACH (inner, n->inner)
            shape_forget(*inner, handle, is_destroyed);
        if (n->handle != handle)
            continue;
        forget_within(n);
        if (is_destroyed)
            n->handle = NULL;
    }
}
