/* What a program says of its own memory pools, through warpsan.h or NVTX. */
#ifndef WARPSAN_RUNTIME_POOLS_H
#define WARPSAN_RUNTIME_POOLS_H

#include "../../include/warpsan.h"

/* `api` names the call in a report. Takes the lock. */
void pools_handle(const char *api, int event, const void *pointer, size_t size_bytes);

#endif
