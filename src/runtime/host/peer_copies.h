/* The driver lets any context copy a plain buffer, but mapped memory only a device that was granted
 * access. Our buffers are mapped memory, so copies that cross devices need help. All of these take
 * the current context for the one that runs the work, and are called without the lock. */
#ifndef WARPSAN_RUNTIME_PEER_COPIES_H
#define WARPSAN_RUNTIME_PEER_COPIES_H

#include "runtime/host/copies.h"

/* Whether the copy must be made by copy_between_peers. */
bool copy_needs_peers(const host_access sides[COPY_SIDES], CUstream stream);

/* Without `is_async`, the stream is a default one. */
CUresult copy_between_peers(const CUDA_MEMCPY3D *copy, CUstream stream, bool is_async);

/* For work that has no form for peers: a memset, or a node of a graph. */
void peers_grant_access(const host_access sides[COPY_SIDES]);
void peers_prepare_node(const CUgraphNodeParams *p); /* of any type; or NULL */

#endif
