/* What launches need to know of the calls of NVIDIA's libraries, which are checked at their doors:
 * see table.h for what is known of them, and entry/gates.h for how they come to us. */
#ifndef WARPSAN_RUNTIME_LIBRARIES_H
#define WARPSAN_RUNTIME_LIBRARIES_H

#include "runtime/code/kernel.h"
#include "runtime/core/stacks.h"

/* This thread is about to launch a kernel. Reports the faults of the call that it is in, and yields
 * whether all of that call's operands were checked. Call it without the lock. */
bool library_call_covers_launch(void);

/* Notes, for `--list-kernels`, which call of a library launches the kernel, and by preference
 * one that leaves it guarded. It needs the lock, and
 * may give it up. */
void library_name_call(kernel *k, route taken);

/* Such a launch is being captured. Call it without the lock. */
void library_note_capture(const launch_request *request);

/* Whether a graph's node was captured so. Reports its operands that have been freed since. It needs
 * the lock. */
bool library_call_covers_node(context *c, const launch_request *request, const host_stack *stack);

#endif
