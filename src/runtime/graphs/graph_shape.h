/* The nodes and edges of a graph as they were at one time. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_GRAPH_SHAPE_H
#define WARPSAN_RUNTIME_GRAPH_SHAPE_H

#include "base/vec.h"
#include "runtime/core/driver.h"

typedef VEC(struct shape_node) graph_shape; /* in the order of creation */

typedef struct shape_node {
    CUgraphNode handle; /* NULL once the node is gone */
    CUgraphNodeType type;
    const struct shape_node *parent; /* whose inner graph it is in; or NULL */
    VEC(size_t) dependencies;        /* positions in its graph, in the order of the edges */
    bool has_dependents;
    VEC(graph_shape) inner; /* a child graph, or the bodies of a conditional node */
} shape_node;

graph_shape shape_read(arena *mem, CUgraph graph);

/* For each node of `update`, the node of `source` whose place it takes in an executable graph. NULL
 * if that cannot be told. */
const shape_node **shape_pair(arena *mem, graph_shape source, graph_shape update);

/* The graphs inside that node are gone; and with `is_destroyed`, so is the node. */
void shape_forget(graph_shape shape, CUgraphNode handle, bool is_destroyed);

/* conditionals.c. The driver names the bodies of a conditional node only when it makes the node. */
typedef struct {
    const CUgraph *at; /* the driver's own array, which lasts as long as the node */
    unsigned count;
} body_list;

/* Empty for a node that we did not see made. */
body_list conditional_bodies(CUgraphNode handle);

void conditional_forget(CUgraphNode handle);

#endif
