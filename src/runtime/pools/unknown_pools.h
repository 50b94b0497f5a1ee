/* Notices a buffer that the program seems to cut into blocks without telling us. All of it needs
 * the lock. */
#ifndef WARPSAN_RUNTIME_UNKNOWN_POOLS_H
#define WARPSAN_RUNTIME_UNKNOWN_POOLS_H

#include "runtime/objects/objects.h"

/* A kernel is given a pointer into a live buffer, past its base. */
void unknown_pools_watch(const object *buffer, uint64_t pointer, const char *kernel);

/* At exit: judges the buffers that were never freed. */
void unknown_pools_finish(void);

#endif
