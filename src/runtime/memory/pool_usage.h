/* Keeps our gaps and delayed frees out of a stream-ordered pool's figures and limits. These need
 * the lock, and ignore buffers of other sources. */
#ifndef WARPSAN_RUNTIME_POOL_USAGE_H
#define WARPSAN_RUNTIME_POOL_USAGE_H

#include "runtime/objects/objects.h"

/* Not one with a maximum size, which the program may fill. NULL is the device's current pool. */
bool pool_takes_gaps(const CUmemoryPool *pool, const context *c);

void pool_usage_note_allocation(object *o);
void pool_usage_note_free(const object *o);     /* by the program */
void pool_usage_note_disposal(const object *o); /* the driver has it back */
void pool_usage_forget(CUmemoryPool pool);

#endif
