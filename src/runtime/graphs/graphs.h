/* Our copy of each executable graph. It keeps the program's own kernels and arguments. Changing an
 * executable graph takes the nodes of the graph that it was made from, so that graph is kept alive.
 * All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_GRAPHS_H
#define WARPSAN_RUNTIME_GRAPHS_H

#include "runtime/graphs/graph_shape.h"
#include "runtime/host/copies.h"
#include "runtime/launch/launch.h"
#include "runtime/pools/graph_inputs.h"

typedef struct {
    const shape_node *source; /* its place in the source graph; NULL if that is not known */
    const shape_node *inside; /* the nearest known node whose inner graph holds it; or NULL */
    CUgraphNodeType type;
    bool is_disabled;
    bool is_in_body;               /* of a conditional node, so it may never run */
    host_access sides[COPY_SIDES]; /* of a copy or a memset */
    bool watches_inputs;
    graph_inputs *inputs;

    CUDA_KERNEL_NODE_PARAMS_v2 original; /* its arguments are copies of ours */
    context *context; /* held; the kernel's own, whatever stream the graph runs in */
    bool is_cooperative, has_clusters;
    bool is_device_updatable;
    launch_state launch; /* as it was last decided; only added tools keep its memory */
    strbuf installed;    /* the twin and its extra parameter, as last set */
} node;

/* NULL if the node cannot be changed. */
static inline CUgraphNode node_handle(const node *n)
{
    return n->source ? n->source->handle : NULL;
}

typedef struct {
    CUgraph graph;
    unsigned exec_count;
    bool is_destroyed; /* by the program */
} kept_graph;

typedef struct {
    kept_graph *source;
    arena *mem;
    graph_shape shape; /* of the source, when it was instantiated */
    VEC(node) nodes;   /* those of inner graphs too */
    VEC(memory_range) memory;
    const kernel *borrower; /* see variables_lend; or NULL */
    objects_watch judged_objects;
    uint64_t judged_modules;
    bool watches_inputs;
    bool is_for_device; /* kernels may launch it */
    bool is_judged, has_faulty_copy;
} executable;

executable *executable_of(CUgraphExec exec); /* or NULL */

/* graph_nodes.c. From a graph that has updated it, or one of its child graphs; or with NULL, from
 * its source. */
void executable_read(executable *e, CUgraph update);
void executable_read_child(executable *e, const node *holder, CUgraph update);
void executable_destroy(executable *e);

void node_set_kernel(node *n, const CUDA_KERNEL_NODE_PARAMS_v2 *p);
void node_clear(node *n);
launch_request request_of_node(const CUDA_KERNEL_NODE_PARAMS_v2 *p);

/* graph_launch.c: for the nodes that the device may update before the graph's first launch. */
void executable_prepare(CUgraphExec exec, executable *e, const host_stack *stack);

#endif
