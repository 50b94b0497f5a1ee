/* Sends reports to the host: the first of each kind at each place whole, and the rest as a count.
 */
#ifndef WARPSAN_INSTRUMENT_DEVICE_REPORT_CUH
#define WARPSAN_INSTRUMENT_DEVICE_REPORT_CUH

#include "instrument/device/abi.h"

#ifdef WARPSAN_ADDED_TOOL /* the memory tool's code, which every twin has, defines it */
extern "C" __constant__ twin_link __warpsan_link;
#else
extern "C" {
__constant__ twin_link __warpsan_link;
}
#endif

typedef unsigned long long atomic_word;

/* Reads past the cache, to see what the host or another thread wrote while the kernel ran. */
template <class T> ABI_FUNCTION T fresh(const T &variable)
{
    return *(const volatile T *)&variable;
}

ABI_FUNCTION uint32_t scatter(uint64_t key)
{
    return ((uint32_t)key ^ (uint32_t)(key >> 32) * 0x85EBCA6BU) * RANGE_HASH_FACTOR;
}

ABI_FUNCTION code_place place_in_twin(uint32_t place)
{
    return (uint64_t)__warpsan_link.twin << 32 | place;
}

/* Addresses in the global space need no test of their space at run time. */
template <class T> ABI_FUNCTION T *in_global(T *pointer)
{
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

ABI_FUNCTION uint32_t grid_id(void)
{
    uint32_t grid;
    asm("mov.u32 %0, %%gridid;" : "=r"(grid));
    return grid;
}

/* True for just one of a launch's unchecked accesses. */
ABI_FUNCTION bool makes_launch_partial(device_state *state)
{
    uint32_t mark = grid_id() + 1, *last = &state->partial_launches[mark % PARTIAL_LAUNCH_SLOTS];
    return fresh(*last) != mark && atomicExch(last, mark) != mark;
}

/* MAX_REPORTS if there is none left. Each variant has a slot of its own. */
ABI_FUNCTION uint32_t claim_slot(fault_kind kind, uint32_t place, call_origin origin, bool &is_new,
                                 uint32_t variant = 0)
{
    device_state *state = in_global(__warpsan_link.state);
    atomic_word key = (place_in_twin(place) << 4 | kind) +
                      (origin & __warpsan_link.telling_origin) * 0x9E3779B97F4A7C15 +
                      variant * 0xC2B2AE3D27D4EB4F;
    uint32_t slot = scatter(key) >> (32 - REPORT_SLOT_BITS);
#pragma unroll 1
    for (uint32_t probe = 0; probe < REPORT_PROBES; probe++, slot = (slot + 1) % MAX_REPORTS) {
        atomic_word owner = fresh(state->report_keys[slot]);
        if (!owner)
            owner = atomicCAS((atomic_word *)&state->report_keys[slot], 0, key);
        is_new = !owner;
        if (!owner || owner == key)
            return slot;
    }
    in_global(state->mail)->lost_reports = 1;
    return MAX_REPORTS;
}

/* Returns the report to fill in, or NULL if it is a repeat. */
ABI_FUNCTION device_report *claim_report(fault_kind kind, uint32_t place, call_origin origin,
                                         uint32_t variant = 0)
{
    device_state *state = in_global(__warpsan_link.state);
    bool is_new;
    uint32_t slot = claim_slot(kind, place, origin, is_new, variant);
    if (kind < FAULT_UNKNOWN_MEMORY || makes_launch_partial(state))
        atomicAdd((atomic_word *)&state->report_counts[slot], 1);
    return is_new ? &state->mail->reports[slot] : nullptr;
}

ABI_FUNCTION void describe(device_report *r, uint32_t place, call_origin origin, uint64_t address,
                           uint64_t size_bytes, bounds object)
{
    r->thread[0] = threadIdx.x, r->thread[1] = threadIdx.y, r->thread[2] = threadIdx.z;
    r->block[0] = blockIdx.x, r->block[1] = blockIdx.y, r->block[2] = blockIdx.z;
    r->place = place_in_twin(place);
    r->origin = origin;
    r->address = address;
    r->size_bytes = size_bytes;
    r->object.lo = object.lo, r->object.hi = object.hi, r->object.info = object.info;
}

/* If the host sees the news before the report, it finds the report at its next wait. */
ABI_FUNCTION void publish(device_report *r, fault_kind kind)
{
    asm volatile("fence.acq_rel.sys;" ::: "memory");
    r->kind = kind;
    in_global(in_global(__warpsan_link.state)->mail)->has_news = 1;
}

/* A dropped access can leave a loop with no way out. Faults are counted for each resident warp,
 * under a number that stands for its block. */
ABI_FUNCTION void end_thread_if_stuck(void)
{
    uint32_t multiprocessor, warp, grid = grid_id();
    asm volatile("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
    asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
    device_state *state = in_global(__warpsan_link.state);
    uint32_t *streak = &state->streaks[(multiprocessor * 64 + warp) % STREAK_SLOTS];
    uint32_t owner = (grid * 4093 + blockIdx.x + blockIdx.y * 61 + blockIdx.z * 509) << STREAK_BITS;
    uint32_t faults = atomicAdd(streak, 1) ^ owner;
    if (faults >> STREAK_BITS) {
        *streak = owner;
    } else if (faults >= STREAK_LIMIT) {
        in_global(state->mail)->ended_threads = 1;
        asm volatile("exit;");
    }
}

#endif
