/* Physical device memory, with a few pieces kept back for the next request of their size. All of it
 * needs the lock. */
#ifndef WARPSAN_RUNTIME_PHYSICAL_H
#define WARPSAN_RUNTIME_PHYSICAL_H

#include "runtime/core/driver.h"

typedef struct {
    CUmemGenericAllocationHandle handle;
    uint64_t size_bytes;
    CUdevice device;
    bool is_exportable;
    bool is_borrowed; /* from another process */
} physical;

/* 0 if the device has no virtual-memory calls. */
size_t physical_granule_bytes(CUdevice device);

CUresult physical_take(CUdevice device, uint64_t size_bytes, physical *out);
void physical_give_back(physical piece);

/* A descriptor of the memory, for another process to import. The caller closes it. */
CUresult physical_export(physical piece, int *fd);
CUresult physical_import(CUdevice device, int fd, uint64_t size_bytes, physical *out);

/* Goes back to keeping only a little. Returns whether that released any. */
bool physical_shrink(void);

/* Releases what was kept. */
void physical_trim(void);

#endif
