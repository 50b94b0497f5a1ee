/* The bodies of conditional nodes, which the driver names only when it makes such a node. All of it
 * needs the lock. */
#ifndef WARPSAN_RUNTIME_CONDITIONALS_H
#define WARPSAN_RUNTIME_CONDITIONALS_H

#include "runtime/core/driver.h"

typedef struct {
    const CUgraph *at; /* the driver's own array, which lasts as long as the node */
    unsigned count;
} body_list;

/* Empty for a node that we did not see made. */
body_list conditional_bodies(CUgraphNode handle);

void conditional_forget(CUgraphNode handle);

#endif
