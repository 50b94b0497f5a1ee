/* Checks on data that lies on the device: arrays of pointers, and sparse indices. A kernel of ours
 * goes ahead of the call in its stream, or into its graph, and answers in the host's memory, which
 * outlasts a fault. A call whose probe cannot be launched is incomplete. */
#ifndef WARPSAN_RUNTIME_PROBES_H
#define WARPSAN_RUNTIME_PROBES_H

#include "runtime/libraries/call.h"

/* Call these two without the lock. `each` is the range of a member, whatever its address. */
void probe_pointers(library_call *call, uint64_t array, uint64_t count,
                    const described_range *each);
void probe_indices(library_call *call, const operand *indices, int64_t lowest, int64_t highest);

/* These need it. */
void probes_collect(context *c);
bool is_probe_kernel(const context *c, const void *handle);

#endif
