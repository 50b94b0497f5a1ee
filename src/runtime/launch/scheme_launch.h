/* What a launch needs under a paper's scheme, where no proof is tried. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_SCHEME_LAUNCH_H
#define WARPSAN_RUNTIME_SCHEME_LAUNCH_H

#include "runtime/launch/launch.h"
#include "runtime/memory/scheme_memory.h"

/* NULL, after a note, if the scheme cannot run in the context. */
launch_plan *scheme_plan_launch(context *c, kernel *k);

/* Before a twin of the program is loaded. */
void scheme_prepare_context(context *c, const program *p);

/* Fills in what the twin is told of its arguments, and returns whether it checks all their
 * accesses.
 */
bool scheme_pass_arguments(kernel *k, const twin *t, const twin_entry *entry,
                           void *const *parameters, bounds *passed);

#endif
