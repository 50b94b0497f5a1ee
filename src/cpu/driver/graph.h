/* Graphs. Every edge is a full dependency, which satisfies the weaker kinds too. */
#ifndef WARPSAN_CPU_DRIVER_GRAPH_H
#define WARPSAN_CPU_DRIVER_GRAPH_H

#include "cpu/driver/stream.h"

struct CUgraphNode_st {
    CUgraph graph;
    size_t index;       /* in graph->nodes */
    CUgraphNode origin; /* the node that it was cloned from, which may be gone; or NULL */
    work work;
    bool disabled;
    bool is_device_updatable; /* only recorded, since no kernel here can update a node */
    node_list dependencies, dependents;
};

struct CUgraph_st {
    node_list nodes; /* in the order of their creation */
    bool is_capturing;
    VEC(CUgraphEdgeData) plain_edges;
};

CUgraph graph_create(void);
CUgraph graph_clone(CUgraph graph);
void graph_destroy(CUgraph graph);

/* Takes the work over. */
CUgraphNode graph_add(CUgraph graph, work *w, const CUgraphNode *after, size_t count);

/* Whether all of the handles are nodes of the graph. */
bool graph_holds(CUgraph graph, const CUgraphNode *nodes, size_t count);

/* The clone of `origin` in the graph, or NULL. */
CUgraphNode graph_find_clone(CUgraph graph, CUgraphNode origin);

/* An array that describes `count` edges, which the graph owns. */
const CUgraphEdgeData *graph_plain_edges(CUgraph graph, size_t count);

/* Runs the nodes one at a time, each after those that it depends on. */
CUresult graph_run(CUgraph graph, CUcontext ctx);

/* Gives the nodes of an executable graph the work of their partners, if all have one. */
CUgraphExecUpdateResultInfo graph_update(CUgraph old, CUgraph new);

/* The node of an executable graph that stands for `origin`. */
CUresult graph_exec_find(CUgraphExec exec, CUgraphNode origin, CUgraphNode *out);

#endif
