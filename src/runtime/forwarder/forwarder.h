/* Passes each driver call on, and tells the shim of those that fail. See forwarder_services.h. */
#ifndef WARPSAN_RUNTIME_FORWARDER_H
#define WARPSAN_RUNTIME_FORWARDER_H

#define __CUDA_API_VERSION_INTERNAL
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;
    void *own;
    void *next; /* the shim's hook, or the driver's function */
    _Atomic bool was_looked_up;
} forwarder_entry;

/* calls.c. A row without a name ends it. */
extern forwarder_entry forwarder_entries[];

/* Yields what forwarder_leave needs. */
uint64_t forwarder_enter(void);

CUresult forwarder_leave(const forwarder_entry *entry, uint64_t mark, CUresult result);

#endif
