/* Holds the end of a copy that lies in plain host memory to its block. */
#ifndef WARPSAN_RUNTIME_HOST_ENDS_H
#define WARPSAN_RUNTIME_HOST_ENDS_H

#include "runtime/host/copies.h"

/* Reports a side that is at fault. Call it without the lock. */
void host_end_check(const char *api, host_access side);

#endif
