/* Keeps our gaps and delayed frees out of what a stream-ordered pool says is in use. These need the
 * lock, and ignore buffers of other sources. */
#ifndef WARPSAN_RUNTIME_POOL_USAGE_H
#define WARPSAN_RUNTIME_POOL_USAGE_H

#include "runtime/memory/objects.h"

void pool_usage_note_allocation(object *o);
void pool_usage_note_free(const object *o);
void pool_usage_forget(CUmemoryPool pool);

#endif
