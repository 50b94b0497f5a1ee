/* Records allocations for `warpsan profile`; in any other run, does nothing. All need the lock. */
#ifndef WARPSAN_RUNTIME_RECORD_H
#define WARPSAN_RUNTIME_RECORD_H

#include "runtime/memory/objects.h"

void record_allocation(const object *o);
void record_release(const object *o);

/* Of the blocks that a program's own pool cuts from its allocations. */
void record_pool_block(uint64_t base, uint64_t size_bytes);
void record_pool_release(uint64_t base);

#endif
