/* synccheck's device code. Threads tell each other where they are through shared memory, and meet
 * at no barrier but the program's own, after the first. No wait of ours is without an end.
 *
 * A thread counts the block's barriers that it has passed, from 1. What is written for one barrier
 * is read after it, and the next uses the other of two slots. */
#include "instrument/device/tool_report.cuh"
#include "instrument/sync/abi.h"

enum { LANES = 32, MAX_WARPS = 32, BARRIERS = 16, THREAD_BITS = 10 };

/* A poll takes a microsecond or more. */
enum { POLL_NS = 1000, POLLS_FOR_LANES = 20000, POLLS_FOR_HANG = 100000, POLLS_FOR_REPORT = 10000 };

struct block_state {
    uint64_t arrivals[2]; /* one thread's count, its place, and its number */
    uint64_t bypass;      /* likewise, of one that has gone round barriers; or 0 */

    /* Lanes, by warp. Those that were never launched count as gone. */
    uint32_t gone[MAX_WARPS], bypassing[MAX_WARPS], polling[MAX_WARPS];
    uint32_t at_barrier[2][MAX_WARPS]; /* unless the whole warp is */

    /* Warps, by the barrier's number. Only a barrier with a count has arrivals. */
    uint32_t waiting[BARRIERS], arrived[BARRIERS], places[BARRIERS];
    uint32_t openings, is_miscounted;
};

static_assert(sizeof(block_state) <= SYNC_STATE_BYTES);

extern "C" {
__shared__ uint64_t __warpsan_sync_state[SYNC_STATE_BYTES / sizeof(uint64_t)];
}

#define STATE (*(block_state *)__warpsan_sync_state)
#define SEEN (*(volatile block_state *)__warpsan_sync_state)
#define ENTRY extern "C" __device__

ABI_FUNCTION uint32_t own_thread(void)
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

ABI_FUNCTION uint32_t own_warp(void)
{
    return own_thread() / LANES;
}

ABI_FUNCTION uint32_t own_bit(void)
{
    uint32_t bit;
    asm("mov.u32 %0, %%lanemask_eq;" : "=r"(bit));
    return bit;
}

ABI_FUNCTION bool leads(uint32_t lanes)
{
    return (lanes & -lanes) == own_bit();
}

ABI_FUNCTION uint64_t mark_of(uint32_t count, uint32_t place)
{
    return (uint64_t)count << 32 | place << THREAD_BITS | own_thread();
}

ABI_FUNCTION void report(uint32_t place, call_origin origin, sync_details details,
                         uint32_t other_thread)
{
    device_report *r = tool_report(place, origin, details.misuse);
    if (!r)
        return;
    details.other_thread[0] = other_thread % blockDim.x;
    details.other_thread[1] = other_thread / blockDim.x % blockDim.y;
    details.other_thread[2] = other_thread / blockDim.x / blockDim.y;
    *(sync_details *)r->details = details;
    publish(r, FAULT_OF_TOOL);
}

/* ---- Starting and leaving ---- */

ENTRY void __warpsan_sync_start(void)
{
    uint32_t threads = blockDim.x * blockDim.y * blockDim.z, *words = (uint32_t *)&STATE;
#pragma unroll 1
    for (uint32_t i = own_thread(); i < sizeof(block_state) / sizeof *words; i += threads) {
        uint32_t warp = i - offsetof(block_state, gone) / sizeof *words;
        uint32_t launched = min(threads - min(threads, warp * LANES), (uint32_t)LANES);
        words[i] = warp < MAX_WARPS ? (uint32_t)(~0ULL << launched) : 0;
    }
    __syncthreads();
}

ENTRY void __warpsan_sync_bypass_barriers(uint32_t count)
{
    SEEN.bypass = mark_of(count, 0);
}

ABI_FUNCTION void add_active_lanes(uint32_t *lanes)
{
    uint32_t active = __activemask();
    if (leads(active))
        atomicOr(lanes, active);
}

ENTRY void __warpsan_sync_bypass_lanes(void)
{
    add_active_lanes(&STATE.bypassing[own_warp()]);
}

ENTRY void __warpsan_sync_exit(void)
{
    add_active_lanes(&STATE.gone[own_warp()]);
}

/* ---- Barriers of the whole block ---- */

/* Returns whether only a part of the warp has come together. */
ENTRY uint32_t __warpsan_sync_reach(uint32_t count, uint32_t place)
{
    uint32_t active = __activemask();
    SEEN.arrivals[count & 1] = mark_of(count, place);
    if (active != UINT32_MAX)
        atomicOr(&STATE.at_barrier[count & 1][own_warp()], own_bit());
    return active != UINT32_MAX;
}

ABI_FUNCTION uint32_t place_of(uint64_t mark)
{
    return (uint32_t)mark >> THREAD_BITS;
}

ABI_FUNCTION bool is_elsewhere(uint64_t other, uint32_t count, uint32_t place)
{
    return other >> 32 == count && place_of(other) != place &&
           !(place_of(other) & place & PLACE_IS_UNALIGNED);
}

ABI_FUNCTION bool has_gone_round(uint64_t other, uint32_t count)
{
    return other && (uint32_t)(other >> 32) + 1 == count;
}

/* Returns whether there is something to report. */
ENTRY uint32_t __warpsan_sync_pass(uint32_t count, uint32_t place, uint32_t was_apart)
{
    if (was_apart)
        atomicAnd(&STATE.at_barrier[count & 1][own_warp()], ~own_bit());
    return is_elsewhere(SEEN.arrivals[count & 1], count, place) |
           has_gone_round(SEEN.bypass, count);
}

ENTRY void __warpsan_sync_report_barrier(uint32_t count, uint32_t place, call_origin origin)
{
    uint64_t other = SEEN.arrivals[count & 1], bypass = SEEN.bypass;
    uint32_t own_place = place & ~PLACE_IS_UNALIGNED;
    if (is_elsewhere(other, count, place))
        report(own_place, origin, {MISUSE_PLACES, place_of(other) & ~PLACE_IS_UNALIGNED},
               other % (1 << THREAD_BITS));
    else if (has_gone_round(bypass, count))
        report(own_place, origin, {MISUSE_BYPASS}, bypass % (1 << THREAD_BITS));
}

/* ---- Several barriers at once ---- */

/* A barrier opens once every warp that is left waits there, whatever its count. That leaves our
 * own count of its arrivals wrong. */
ABI_FUNCTION bool all_wait_apart(void)
{
    uint32_t left = 0, barriers = 0, waiting = 0, arrived = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < MAX_WARPS; i++)
        left += SEEN.gone[i] != UINT32_MAX;
#pragma unroll 1
    for (uint32_t i = 0; i < BARRIERS; i++) {
        uint32_t here = SEEN.waiting[i];
        waiting += here;
        barriers += here != 0;
        arrived += here ? SEEN.arrived[i] : 0;
    }
    if (waiting == left && barriers == 1 && arrived)
        SEEN.is_miscounted = true;
    return waiting == left && barriers > 1 && !SEEN.is_miscounted;
}

/* Warps that a barrier has let go still seem to wait for a moment. */
ABI_FUNCTION void end_if_hung(uint32_t openings, call_origin origin)
{
#pragma unroll 1
    for (uint32_t polls = 0; polls < POLLS_FOR_HANG; polls++) {
        if (!all_wait_apart() || SEEN.openings != openings)
            return;
        __nanosleep(POLL_NS);
    }
    uint32_t marks[2] = {};
#pragma unroll 1
    for (uint32_t i = 0; i < BARRIERS; i++) {
        if (SEEN.waiting[i]) {
            marks[1] = marks[0];
            marks[0] = SEEN.places[i];
        }
    }
    report(place_of(marks[0]), origin, {MISUSE_HANG, place_of(marks[1])},
           marks[1] % (1 << THREAD_BITS));
#pragma unroll 1
    for (uint32_t polls = 0; polls < POLLS_FOR_REPORT; polls++)
        __nanosleep(POLL_NS); /* another block may be the one that is writing it */
    __trap();
}

/* `threads` is 0 for the whole block. Returns whether this lane has counted its warp as waiting. */
ENTRY uint32_t __warpsan_sync_arrive(uint32_t number, uint32_t threads, uint32_t waits,
                                     uint32_t place, call_origin origin)
{
    uint32_t active = __activemask(), openings = SEEN.openings, warps = threads / LANES;
    if (!leads(active))
        return false;
    number %= BARRIERS;
    if ((active | SEEN.gone[own_warp()]) != UINT32_MAX)
        SEEN.is_miscounted = true;
    bool opens = warps && atomicAdd(&STATE.arrived[number], 1) % warps == warps - 1;
    if (opens) {
        atomicSub(&STATE.arrived[number], warps);
        atomicAdd(&STATE.openings, 1);
    }
    if (opens || !waits)
        return false;
    SEEN.places[number] = (uint32_t)mark_of(0, place);
    atomicAdd(&STATE.waiting[number], 1);
    end_if_hung(openings, origin);
    return true;
}

ENTRY void __warpsan_sync_depart(uint32_t number, uint32_t was_counted)
{
    if (was_counted)
        atomicSub(&STATE.waiting[number % BARRIERS], 1);
}

ENTRY void __warpsan_sync_leave_others(call_origin origin)
{
    if (leads(__activemask()))
        end_if_hung(SEEN.openings, origin);
}

/* ---- Warps ---- */

ENTRY uint32_t __warpsan_sync_is_incomplete(uint32_t mask)
{
    return (mask & ~__activemask()) || !(mask & own_bit());
}

struct gathering {
    uint32_t mask; /* with which the instruction will end */
    uint32_t gone;
};

/* Waits until each lane of the mask has come to some such wait, or never will. `count` is that of
 * the last barrier. */
ENTRY gathering __warpsan_sync_await(uint32_t mask, uint32_t count, uint32_t place,
                                     call_origin origin)
{
    uint32_t warp = own_warp(), others = mask & ~__activemask(), waiting = 0;
    if (!(mask & own_bit())) {
        report(place, origin, {MISUSE_OWN_LANE, .mask = mask}, 0);
        return {own_bit()};
    }
    atomicOr(&STATE.polling[warp], own_bit());
#pragma unroll 1
    for (uint32_t polls = 0; polls < POLLS_FOR_LANES; polls++) {
        waiting = others & SEEN.at_barrier[~count & 1][warp];
        if (!(others & ~(waiting | SEEN.polling[warp] | SEEN.gone[warp] | SEEN.bypassing[warp])))
            break;
        __nanosleep(POLL_NS);
    }
    uint32_t passing = others & SEEN.bypassing[warp];
    if (waiting) {
        uint32_t other_place = place_of(SEEN.arrivals[~count & 1]) & ~PLACE_IS_UNALIGNED;
        report(place, origin, {MISUSE_LANES_WAIT, other_place, {}, mask, waiting},
               warp * LANES + __ffs(waiting) - 1);
    } else if (passing) {
        report(place, origin, {MISUSE_LANES_PASS, .mask = mask, .lanes = passing}, 0);
    }
    return {mask & ~(waiting | passing), SEEN.gone[warp]};
}

ENTRY void __warpsan_sync_part(void)
{
    atomicAnd(&STATE.polling[own_warp()], ~own_bit());
}

ENTRY void __warpsan_sync_report_poison(uint32_t poison, uint32_t place, call_origin origin)
{
    report(poison >> POISON_LANE_BITS, origin,
           {MISUSE_ABSENT_READ, place, .lanes = 1U << poison % LANES}, own_thread());
}
