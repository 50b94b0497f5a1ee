/* What happens before what (PTX ISA, "Memory Consistency Model"). Block and warp barriers are
 * followed exactly, by times alone. All else passes vector clocks through sync_objects.
 *
 * Wherever this is not exact it errs towards order, which hides a race and never makes one up: a
 * clock has one entry for a warp, warps share entries, and addresses share objects. */
#ifndef WARPSAN_INSTRUMENT_RACES_CLOCKS_CUH
#define WARPSAN_INSTRUMENT_RACES_CLOCKS_CUH

#include "instrument/device/tool_report.cuh"
#include "instrument/races/abi.h"

enum { LANES = 32 };
enum { NEWS_FOR_WARP = 1, NEWS_FOR_BLOCK = 2, NEWS_FOR_ALL = 3 };

/* Flags, which spread with any order. The low bits are a Bloom filter of the addresses whose strong
 * writes have been observed. */
enum : uint32_t {
    OBSERVED_BITS = 16,
    OBSERVED_ALL = (1 << OBSERVED_BITS) - 1,
    FENCED_FOR_BLOCK = 1 << OBSERVED_BITS,
    FENCED_FOR_ALL = FENCED_FOR_BLOCK << 1,
    HAS_CLOCK = FENCED_FOR_ALL << 1,
    IN_ODD_PHASE = HAS_CLOCK << 1, /* of the cluster's barrier; it does not spread */
};

ABI_FUNCTION uint32_t observed_bit(uint64_t address)
{
    return 1U << (scatter(address / sizeof(uint64_t)) >> 16) % OBSERVED_BITS;
}

ABI_FUNCTION uint32_t step_mask(const race_thread &t)
{
    return (1U << t.step_bits) - 1;
}

/* Times stop at their ends, where no access is stamped. */
ABI_FUNCTION bool is_out_of_time(const race_thread &t)
{
    return (t.time & step_mask(t)) == step_mask(t) || t.time >> t.time_bits;
}

ABI_FUNCTION uint32_t take_step(race_thread &t)
{
    return t.time += !is_out_of_time(t);
}

ABI_FUNCTION uint32_t clock_entry(uint32_t thread)
{
    return thread / LANES % CLOCK_WARPS;
}

ABI_FUNCTION race_distance distance_to(const race_thread &t, uint32_t thread)
{
    if (thread - t.block_first >= t.block_threads)
        return thread - t.cluster_first < t.cluster_threads ? APART_BLOCKS : APART_CLUSTERS;
    if ((thread ^ t.id) >= LANES)
        return APART_WARPS;
    return thread == t.id ? APART_NOT : APART_LANES;
}

ABI_FUNCTION bool clock_covers(const race_thread &t, uint32_t thread, uint32_t time)
{
    return (t.flags & HAS_CLOCK) && time < t.clock[clock_entry(thread)];
}

ABI_FUNCTION bool barriers_cover(const race_thread &t, uint32_t thread, uint32_t time)
{
    race_distance distance = distance_to(t, thread);
    if (distance == APART_LANES &&
        (time < t.warp_time || (time < t.lane_time && (t.lanes >> thread % LANES & 1))))
        return true;
    return distance == APART_NOT || (distance <= APART_WARPS && time < (t.time & ~step_mask(t)));
}

ABI_FUNCTION void start_clock(race_thread &t)
{
    if (t.flags & HAS_CLOCK)
        return;
    t.flags |= HAS_CLOCK;
#pragma unroll 1
    for (uint32_t &time : t.clock)
        time = 0;
}

/* With `is_for_block`, what only the thread's own block can acquire at that address. */
ABI_FUNCTION sync_object *object_at(const race_thread &t, uint64_t address, bool is_for_block)
{
    uint64_t owner = is_for_block ? t.block_first + 1 : 0;
    if (address & RACE_SHARED)
        owner = t.cluster_first;
    uint64_t key = (address * 0x9E3779B97F4A7C15 ^ owner) * 0xD6E8FEB86659FD93;
    return in_global(t.launch.objects) + (key >> (64 - SYNC_OBJECT_BITS));
}

ABI_FUNCTION uint64_t own_object(const race_thread &t, uint32_t offset)
{
    uint32_t rank = (t.block_first - t.cluster_first) / t.block_threads;
    return RACE_SHARED | rank << RACE_RANK_SHIFT | offset;
}

/* A later launch that runs at the same time may have written over the word. */
ABI_FUNCTION uint32_t read_word(const race_thread &t, const uint64_t &word)
{
    uint64_t seen = fresh(word);
    if (seen >> 32 > t.launch.generation)
        return ~IN_ODD_PHASE;
    return seen >> 32 == t.launch.generation ? (uint32_t)seen : 0;
}

ABI_FUNCTION void raise_flags(const race_thread &t, sync_object *o, uint32_t flags)
{
    uint64_t none = (uint64_t)t.launch.generation << 32;
    if (!(flags & ~read_word(t, o->flags)))
        return;
    atomicMax((atomic_word *)&o->flags, none);
    atomicOr((atomic_word *)&o->flags, flags);
}

/* Passes on what the thread has acquired, and what it and its block did before `time`. */
ABI_FUNCTION void give(const race_thread &t, sync_object *o, uint32_t time, uint32_t flags)
{
    if (!t.launch.page_count)
        return;
    bool has_clock = t.flags & HAS_CLOCK;
    uint32_t block_time = time & ~step_mask(t);
#pragma unroll 1
    for (uint32_t i = 0; (time || has_clock) && i < t.warp_count; i++) {
        uint32_t entry = (t.first_warp + i) % CLOCK_WARPS, known = has_clock ? t.clock[entry] : 0;
        if ((entry - t.block_first / LANES) % CLOCK_WARPS < t.block_threads / LANES)
            known = max(known, entry == clock_entry(t.id) ? time : block_time);
        if (known)
            atomicMax((atomic_word *)&o->times[entry], (uint64_t)t.launch.generation << 32 | known);
    }
    raise_flags(t, o, (flags & ~IN_ODD_PHASE) | (time ? HAS_CLOCK : 0));
    __threadfence();
}

/* Returns the object's flags. */
ABI_FUNCTION uint32_t take(race_thread &t, const sync_object *o)
{
    uint32_t flags = t.launch.page_count ? read_word(t, o->flags) : 0;
    if (!(flags & HAS_CLOCK) || !t.warp_count)
        return flags & ~HAS_CLOCK;
    start_clock(t);
#pragma unroll 4
    for (uint32_t i = 0; i < t.warp_count; i++) {
        uint32_t entry = (t.first_warp + i) % CLOCK_WARPS;
        t.clock[entry] = max(t.clock[entry], read_word(t, o->times[entry]));
    }
    return flags;
}

/* Programs fence in the threads that wrote, meet at a barrier, and then set a flag in another. So a
 * fence that is heard of at a barrier counts as one after it. */
ABI_FUNCTION void take_at_barrier(race_thread &t, const sync_object *o)
{
    t.flags |= take(t, o);
    if (t.flags & FENCED_FOR_BLOCK)
        t.fenced[0] = t.time;
    if (t.flags & FENCED_FOR_ALL)
        t.fenced[1] = t.time;
}

/* After the lanes have met, they go on from the latest of their times. */
ABI_FUNCTION void join_lanes(race_thread &t, uint32_t mask)
{
    uint32_t present = __ballot_sync(mask, true), time = t.time, lanes = t.lanes | mask;
    uint32_t first = __ffs((int)present) - 1;
    bool agrees = time == __shfl_sync(mask, time, first);
    agrees &= lanes == __shfl_sync(mask, lanes, first);
#pragma unroll 1
    for (uint32_t left = __all_sync(mask, agrees) ? 0 : present; left; left &= left - 1) {
        time = max(time, __shfl_sync(mask, time, __ffs((int)left) - 1));
        lanes |= __shfl_sync(mask, lanes, __ffs((int)left) - 1);
    }
    t.time = time;
    take_step(t);
    if (mask == UINT32_MAX)
        t.warp_time = t.time, t.lanes = 0;
    else
        t.lane_time = t.time, t.lanes = lanes;
}

#endif
