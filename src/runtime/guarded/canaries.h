/* When canaries are filled and scanned. A context has none until its first guarded launch. Unless
 * stated, these need the lock. Those that take a stream of the program's may give it up meanwhile.
 */
#ifndef WARPSAN_RUNTIME_CANARIES_H
#define WARPSAN_RUNTIME_CANARIES_H

#include "runtime/guarded/canary.h"

/* At a guarded launch, in this order. */
void canaries_start(context *c);
canary *canaries_find(context *c, object *o, CUstream stream); /* may make it; or NULL */
void canaries_note_use(context *c, canary *k, CUstream stream, const suspect *by);
void canaries_fill(context *c, CUstream stream);

/* Scans the buffers that guarded kernels were given, but waits for that only a moment. `stream` is
 * the one that the host has waited for; or NULL. `is_idle` if it waited for all of them. */
void canaries_after_wait(context *c, CUstream stream, bool is_idle);

/* Scans them all, and waits. Call it without the lock, once the launches up to `follows` have
 * ended. */
void canaries_check_all(context *c, uint64_t follows);
bool canaries_are_unread(const context *c);

void canaries_end_with(context *c);

#endif
