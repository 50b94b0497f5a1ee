/* Checks on the memory that copies and memsets name. Unless stated, these need the lock. */
#ifndef WARPSAN_RUNTIME_COPIES_H
#define WARPSAN_RUNTIME_COPIES_H

#include "runtime/objects/objects.h"

/* One side of a copy. It is all zero for an array, or for nothing. */
typedef struct {
    uint64_t address; /* as the program gave it: it names the object */
    uint64_t offset_bytes, size_bytes;
    access_kind access;
    bool is_held_to_regions; /* not in a graph, which outlasts them */
} host_access;

enum { SIDE_TO, SIDE_FROM, COPY_SIDES };

/* host_accesses.c. Every copy is a case of the three-dimensional one. */
uint64_t saturating_multiply_add(uint64_t a, uint64_t b, uint64_t c);
void sides_of_copy(const CUDA_MEMCPY3D *copy, host_access sides[COPY_SIDES]);
host_access side_of_memset(const CUDA_MEMSET_NODE_PARAMS *set);

/* The object of an access that is in order, or NULL; `kind` tells if it is at fault. */
bool host_access_is_faulty(host_access side, object **o, finding_kind *kind);
void host_access_report(const char *api, host_access side, const host_stack *stack);

/* copies.c */
CUDA_MEMCPY3D copy_of_bytes(CUdeviceptr to, CUdeviceptr from, size_t size_bytes);

/* Notes the work on its stream, and the flag that it may pass to the host. */
void copy_note_order(const host_access sides[COPY_SIDES], CUstream stream);

/* Reports what is at fault, and notes the work on its stream. Call these two without the lock. */
bool copy_is_allowed(const char *api, host_access sides[COPY_SIDES], CUstream stream);
/* Takes the driver's answer, and reports a null or wild pointer if that is what it refused. */
void copy_explain(CUresult result, const char *api, const host_access sides[COPY_SIDES]);

/* writes.c. Tells added tools what is about to be written; see objects/writes.h. The first two are
 * called without the lock, and leave out what is only being captured. */
void writes_note_copy(const CUDA_MEMCPY3D *copy, CUstream stream);
void writes_note_memset(const CUDA_MEMSET_NODE_PARAMS *set, CUstream stream);
void writes_note_range(host_access range, CUstream stream); /* all of it, with values */
void writes_note_operations(const CUstreamBatchMemOpParams *ops, unsigned count, CUstream stream);

/* peer_copies.c. The driver lets any context copy a plain buffer, but mapped memory only a device
 * that was granted access. Our buffers are mapped memory, so copies that cross devices need help.
 * These take the current context for the one that runs the work, and are called without the lock.
 */

/* Whether the copy must be made by copy_between_peers. */
bool copy_needs_peers(const host_access sides[COPY_SIDES], CUstream stream);

/* Without `is_async`, the stream is a default one. */
CUresult copy_between_peers(const CUDA_MEMCPY3D *copy, CUstream stream, bool is_async);

/* For work that has no form for peers: a memset, or a node of a graph. */
void peers_grant_access(const host_access sides[COPY_SIDES]);
void peers_prepare_node(const CUgraphNodeParams *p); /* of any type; or NULL */

#endif
