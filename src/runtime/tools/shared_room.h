/* Whether a launch leaves room for a twin that takes more shared memory. It needs the lock. */
#ifndef WARPSAN_RUNTIME_TOOLS_SHARED_ROOM_H
#define WARPSAN_RUNTIME_TOOLS_SHARED_ROOM_H

#include "runtime/code/tool.h"

typedef struct {
    uint32_t added_static_bytes;
    uint32_t dynamic_bytes; /* in all */
} shared_demand;

bool shared_room_is_left(const tool_launch *launch, shared_demand twins);

#endif
