/* Address spaces, and the translation of a warp's addresses to host memory.
 *
 * Global, const and kernel parameter addresses are host addresses. Shared and local addresses are
 * offsets into windows, whose generic addresses lie just above all that a process can map. */
#ifndef WARPSAN_CPU_EXEC_ACCESS_H
#define WARPSAN_CPU_EXEC_ACCESS_H

#include "cpu/exec/machine.h"

#define SHARED_WINDOW (UINT64_C(1) << 47)
#define LOCAL_WINDOW (SHARED_WINDOW + (UINT64_C(1) << 32))

enum {
    WINDOW_BYTES = 1 << 24,
    /* The block's own shared memory comes first, and then that of each rank in its cluster. */
    CLUSTER_WINDOW_BYTES = WINDOW_BYTES * (1 + CLUSTER_MAX_BLOCKS),
    SHARED_RESERVED_BYTES = 1024, /* below the first variable, as from sm_80 on */
    SHARED_UNIT_BYTES = 128,
    STACK_HEADROOM_BYTES = 256, /* above the kernel's frame */
    STACK_TOP = WINDOW_BYTES - STACK_HEADROOM_BYTES,
};

typedef enum { ACCESS_READ = 1, ACCESS_WRITE = 2, ACCESS_UPDATE = 3 } access_kind;

typedef struct {
    ptx_space space;
    uint32_t size_bytes, align_bytes;
    access_kind kind;
} access_form;

static inline void *host_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

typedef uint16_t __attribute__((may_alias)) any16;
typedef uint32_t __attribute__((may_alias)) any32;
typedef uint64_t __attribute__((may_alias)) any64;

static inline uint64_t load_word(size_t size_bytes, const void *from)
{
    if (size_bytes >= 4)
        return size_bytes == 4 ? *(const any32 *)from : *(const any64 *)from;
    return size_bytes == 2 ? *(const any16 *)from : *(const uint8_t *)from;
}

static inline void store_word(size_t size_bytes, void *to, uint64_t value)
{
    if (size_bytes == 4)
        *(any32 *)to = (uint32_t)value;
    else if (size_bytes == 8)
        *(any64 *)to = value;
    else if (size_bytes == 2)
        *(any16 *)to = (uint16_t)value;
    else
        *(uint8_t *)to = (uint8_t)value;
}

/* Sixteen aligned bytes, which x86-64 processors with AVX move atomically. */
typedef uint64_t quad __attribute__((vector_size(16), may_alias));

static inline quad quad_load(const void *from)
{
    return *(const volatile quad *)from;
}

static inline void quad_store(void *to, quad value)
{
    *(volatile quad *)to = value;
}

/* What cvta adds to an address in the space. */
static inline uint64_t space_window(ptx_space space)
{
    if (space == SPACE_SHARED || space == SPACE_CLUSTER)
        return SHARED_WINDOW;
    return space == SPACE_LOCAL ? LOCAL_WINDOW : 0;
}

/* Where a generic address lies: SPACE_SHARED, SPACE_CLUSTER, SPACE_LOCAL or SPACE_GLOBAL. */
static inline ptx_space space_of(uint64_t address)
{
    if (address - SHARED_WINDOW < CLUSTER_WINDOW_BYTES)
        return address - SHARED_WINDOW < WINDOW_BYTES ? SPACE_SHARED : SPACE_CLUSTER;
    return address - LOCAL_WINDOW < WINDOW_BYTES ? SPACE_LOCAL : SPACE_GLOBAL;
}

/* Both fail the launch unless the access is valid. The second translates base + offset in each of
 * the lanes; the other lanes get addresses that are safe to read. */
void *access_lane(warp *w, const uop *u, unsigned lane, uint64_t address, access_form form);
void access_lanes(warp *w, const uop *u, lane_mask lanes, const uint64_t *base, int64_t offset,
                  access_form form, uint64_t host[WARP_LANES]);

/* Host addresses that rise by `step` from lane to lane, within each half of the warp. That is how
 * most accesses go, also in blocks that are 16 threads wide. */
enum { HALF_LANES = WARP_LANES / 2 };

/* Unrolled first, so short a loop would not be vectorised. */
#define FOR_HALF_LANES(lane) \
    _Pragma("GCC unroll 2") for (uint64_t(lane) = 0; (lane) < HALF_LANES; (lane)++)

typedef struct {
    uint8_t *starts[2];
    uint64_t step;
} progression;

/* For a whole warp. False, with nothing done, unless the access is of that kind and valid. */
bool access_progression(warp *w, const uint64_t *base, int64_t offset, access_form form,
                        progression *out);

#endif
