/* Passes each driver call on, and tells the shim of those that fail. See services.h. */
#ifndef WARPSAN_RUNTIME_GATE_GATE_H
#define WARPSAN_RUNTIME_GATE_GATE_H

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
} gate_entry;

/* calls.c. A row without a name ends it. */
extern gate_entry gate_entries[];

/* Yields what gate_leave needs. */
uint64_t gate_enter(void);

CUresult gate_leave(const gate_entry *entry, uint64_t mark, CUresult result);

#endif
