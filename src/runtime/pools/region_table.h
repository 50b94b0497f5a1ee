/* The regions on the device, for the pointers that kernels load. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_REGION_TABLE_H
#define WARPSAN_RUNTIME_REGION_TABLE_H

#include "runtime/core/context.h"

/* Queues the regions as they are now, for the launch that comes next in the stream. Returns the
 * number of its table; or 0 if there can be none. */
unsigned region_table_send(context *c, CUstream stream);

#endif
