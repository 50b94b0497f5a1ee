/* Our copy of each executable graph. It keeps the program's own kernels and arguments. Changing an
 * executable graph takes the nodes of the graph that it was made from, so that graph is kept alive.
 * All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_GRAPHS_H
#define WARPSAN_RUNTIME_GRAPHS_H

#include "runtime/launch/launch.h"
#include "runtime/uses/copies.h"

typedef struct {
    CUgraphNode handle; /* NULL if it cannot be changed, as inside a child graph */
    CUgraphNodeType type;
    bool is_disabled;
    bool is_in_body;               /* of a conditional node */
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
    uint64_t shape;           /* a hash of the source's edges */
    VEC(node) nodes;
    VEC(memory_range) memory;
    uint64_t judged_objects, judged_modules;
    bool is_judged, has_faulty_copy;
} executable;

executable *executable_of(CUgraphExec exec); /* or NULL */

/* From its source, or from a graph that has updated it. */
void executable_read(executable *e, CUgraph graph);
void executable_clear(executable *e);

void node_set_kernel(node *n, const CUDA_KERNEL_NODE_PARAMS_v2 *p);
void node_set_memset(node *n, const CUDA_MEMSET_NODE_PARAMS *p);
void node_clear(node *n);
launch_request request_of_node(const CUDA_KERNEL_NODE_PARAMS_v2 *p);

#endif
