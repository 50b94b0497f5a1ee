/* The record of every range of addresses that the driver has handed out or been told of. */
#ifndef WARPSAN_CPU_DRIVER_MEMORY_H
#define WARPSAN_CPU_DRIVER_MEMORY_H

#include "cpu/driver/context.h"
#include "cpu/driver/pages.h"

typedef enum {
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED, /* the program's own pages */
    MEMORY_MAPPED,     /* by cuMemMap */
} memory_kind;

typedef struct {
    CUdeviceptr base;
    size_t size_bytes;
    memory_kind kind;
    page_audience audience;
    uint64_t id;
    CUcontext ctx; /* whose end frees it; or NULL */
    CUdevice device;
    unsigned flags; /* as given when it was allocated or registered */
    bool is_variable;
    bool has_synchronous_copies;
    CUmemoryPool pool;

    /* A graph's allocation keeps its address while nodes hold it, and is live only between the
     * run of its node and its free. */
    unsigned holds;
    bool dormant;

    struct physical *physical;                  /* mapped memory only, like the next two */
    CUmemAccess_flags granted[MAX_DEVICES + 1]; /* to each device, and last to the host */
    CUmemAccess_flags access;                   /* the most of those, which kernels are held to */

    bool read_mostly; /* managed memory only; advice is kept for the allocation as a whole */
    CUdevice preferred_location, prefetch_location;
} allocation;

/* Records a range that the caller has made visible to kernels. It must overlap no other. */
allocation *allocation_record(memory_kind kind, CUdeviceptr base, size_t size_bytes, CUcontext ctx);
void allocation_forget(allocation *a);

/* Records new pages. NULL if there is no room. */
allocation *allocation_create(memory_kind kind, size_t size_bytes, CUcontext ctx);
allocation *allocation_create_for(page_audience audience, memory_kind kind, size_t size_bytes,
                                  CUcontext ctx);
void allocation_free(allocation *a);
void allocations_free_of(CUcontext ctx);
void allocation_drop_hold(allocation *a);

/* Any allocation that shares a byte with the range, or NULL. */
allocation *allocation_overlapping(CUdeviceptr base, size_t size_bytes);

static inline allocation *allocation_at(CUdeviceptr address)
{
    return allocation_overlapping(address, 1);
}

/* The live allocation that cuMemFree would free, or NULL. */
allocation *allocation_freeable(CUdeviceptr base);

/* Any device can copy or set a plain buffer, but mapped memory only if it was granted access. */
bool device_may_copy(CUdevice device, CUdeviceptr address);

/* The reservation that holds a mapping. */
void mapping_find_reservation(const allocation *a, CUdeviceptr *base, size_t *size_bytes);
CUmemAllocationHandleType mapping_handle_types(const allocation *a);

/* Whether the range lies within one allocation, or within adjacent mappings that allow the use. */
bool memory_is_usable(CUdeviceptr base, size_t size_bytes, bool for_writing);

/* Tells the pool that its memory was freed. */
void pool_refund(CUmemoryPool pool, size_t size_bytes);

#endif
