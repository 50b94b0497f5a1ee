/* What is done for a launch that runs unchecked. */
#ifndef WARPSAN_RUNTIME_GUARDED_H
#define WARPSAN_RUNTIME_GUARDED_H

#include "runtime/code/kernel.h"
#include "runtime/objects/objects.h"

/* A profile checks nothing, and has no use for canaries. */
static inline bool is_unchecked(route taken)
{
    return (taken == ROUTE_GUARDED || taken == ROUTE_PARTIAL || taken == ROUTE_SKIPPED) &&
           !settings()->profile;
}

/* Unwinding costs more than a launch, so only a context's first launches and each kernel's first
 * few take a backtrace. It needs the lock. */
bool guarded_wants_stack(const context *c, const kernel *k);

/* Remembers the launch, and with a request the buffers in its arguments. Returns its number. `k`
 * and `stack` may be NULL. It needs the lock, and canaries_fill must follow before that is given
 * up. */
uint64_t guarded_note_launch(context *c, kernel *k, route taken, const launch_request *request,
                             CUstream stream, const host_stack *stack);

#endif
