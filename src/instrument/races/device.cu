/* What racecheck's pass calls. `state` is the local address of the thread's race_thread. */
#include "instrument/races/cells.cuh"

#define DEVICE_ENTRY extern "C" __device__ void

ABI_FUNCTION race_thread &thread_at(uint64_t state)
{
    return *(race_thread *)__cvta_local_to_generic(state);
}

/* Lanes leave our code together if they came together, as programs that lean on it expect. */
struct convergence {
    uint32_t lanes = __activemask();
    __device__ ~convergence()
    {
        __syncwarp(lanes);
    }
};

ABI_FUNCTION uint32_t bits_for(uint64_t count)
{
    return 64 - __clzll((long long)count - 1);
}

ABI_FUNCTION void divide_stamp(race_thread &t, uint64_t threads)
{
    enum { MAX_TIME_BITS = 30, MAX_THREAD_BITS = 32 };
    uint32_t thread_bits = bits_for(threads);
    int left = STAMP_MANNER_SHIFT - t.traits.place_bits - (int)thread_bits;
    t.has_given_up = thread_bits > MAX_THREAD_BITS || left < 2;
    t.thread_bits = thread_bits;
    t.time_bits = min(max(left, 2), MAX_TIME_BITS);
    t.step_bits = t.traits.has_steps ? (t.time_bits + 1) / 2 : 1;
    if (t.traits.has_steps && t.traits.barrier_bits)
        t.step_bits = max(t.time_bits - t.traits.barrier_bits, (int)t.step_bits);
}

ABI_FUNCTION void give_up(race_thread &t, uint32_t place, call_origin origin, uint32_t reason)
{
    if (!t.has_given_up)
        tool_unchecked(place, origin, reason);
    t.has_given_up = true;
}

/* The launch's data and the traits are in place. A cluster's shape has a byte for each axis. */
DEVICE_ENTRY __warpsan_race_start(uint64_t state, uint32_t shape, uint32_t rank, uint32_t place,
                                  call_origin origin)
{
    race_thread &t = thread_at(state);
    uint32_t x = (uint8_t)shape, y = (uint8_t)(shape >> 8), z = shape >> 16, blocks = x * y * z;
    t.cluster_shape[0] = x, t.cluster_shape[1] = y, t.cluster_shape[2] = z;
    uint32_t cluster = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    if (blocks > 1)
        cluster =
            (blockIdx.z / z * (gridDim.y / y) + blockIdx.y / y) * (gridDim.x / x) + blockIdx.x / x;
    t.block_threads = (blockDim.x * blockDim.y * blockDim.z + LANES - 1) / LANES * LANES;
    t.cluster_threads = blocks * t.block_threads;
    t.cluster_first = cluster * t.cluster_threads;
    t.block_first = t.cluster_first + rank * t.block_threads;
    t.id = t.block_first + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    t.shared_slot = cluster % max(t.launch.shared_slots / blocks, 1U) * blocks;
    t.time = t.warp_time = t.lanes = t.lane_time = t.fenced[0] = t.fenced[1] = t.flags = 0;
    t.has_news = t.commits[QUEUE_COPIES] = t.commits[QUEUE_BULK] = 0;

    uint64_t threads = (uint64_t)gridDim.x * gridDim.y * gridDim.z * t.block_threads;
    bool is_wide = t.traits.reach > 1 + SCOPE_CLUSTER;
    t.first_warp = is_wide ? 0 : clock_entry(t.cluster_first);
    t.warp_count = min((is_wide ? threads : t.cluster_threads) / LANES, (uint64_t)CLOCK_WARPS);
    t.warp_count = t.traits.reach ? t.warp_count : 0;
    divide_stamp(t, threads);
    if (t.has_given_up && !t.id)
        tool_unchecked(place, origin, LACKS_TIME);
}

/* ---- Accesses ---- */

ABI_FUNCTION void locate_thread(const race_thread &t, uint32_t id, race_details *d)
{
    const uint32_t grid[] = {gridDim.x, gridDim.y, gridDim.z};
    const uint32_t block[] = {blockDim.x, blockDim.y, blockDim.z};
    uint32_t cluster = id / t.cluster_threads, rank = id % t.cluster_threads / t.block_threads;
    uint32_t thread = id % t.block_threads;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t size = t.cluster_shape[axis], count = grid[axis] / size;
        d->other_block[axis] = cluster % count * size + rank % size;
        d->other_thread[axis] = thread % block[axis];
        cluster /= count, rank /= size, thread /= block[axis];
    }
}

ABI_FUNCTION bounds bounds_of_variable(uint64_t variable)
{
    int64_t start = variable % (1 << VARIABLE_SIZE_SHIFT);
    int64_t size_bytes = variable % (1ULL << VARIABLE_NUMBER_SHIFT) >> VARIABLE_SIZE_SHIFT;
    uint32_t tag = variable >> VARIABLE_NUMBER_SHIFT << BOUNDS_TAG_SHIFT;
    return {start, start + size_bytes, BOUNDS_NAMED | HOME_SHARED << BOUNDS_HOME_SHIFT | tag};
}

ABI_FUNCTION void report_race(const race_thread &t, const access &a, conflict other, uint32_t place,
                              call_origin origin, uint32_t size_bytes, uint64_t variable)
{
    device_report *r = tool_report(place, origin, place_of(t, other.stamp));
    if (!r)
        return;
    static_assert(sizeof(race_details) <= sizeof r->details, "");
    race_details *d = (race_details *)r->details;
    d->other_place = place_of(t, other.stamp);
    d->manner = manner_of(a.stamp) | (a.writes ? MANNER_WRITES : 0);
    d->other_manner = manner_of(other.stamp) | (other.is_write ? MANNER_WRITES : 0);
    d->distance = distance_to(t, thread_of(t, other.stamp));
    d->is_shared = (a.address & RACE_SHARED) != 0;
    locate_thread(t, thread_of(t, other.stamp), d);
    r->address = d->is_shared ? a.address & SHARED_OFFSET_MASK : a.address;
    r->size_bytes = size_bytes;
    r->object = variable ? bounds_of_variable(variable) : bounds{};
    publish(r, FAULT_OF_TOOL);
}

/* Values that differ by little, or in one bit, never have the same hash. */
ABI_FUNCTION uint32_t hash_value(uint64_t low, uint64_t high, uint32_t offset, uint32_t size_bytes)
{
    enum { HASHES = (1 << MANNER_BITS) - MANNER_FIRST_HASH };
    static_assert(HASHES == 251, "a prime");
    uint64_t value = (offset < sizeof low ? low : high) >> offset % sizeof low * 8;
    if (size_bytes < sizeof low)
        value %= 1ULL << 8 * size_bytes;
    else if (size_bytes > sizeof low)
        value += high % HASHES * 37;
    return MANNER_FIRST_HASH + value % HASHES;
}

/* With MANNER_FIRST_HASH, `low` and `high` are what is written. */
DEVICE_ENTRY __warpsan_race_access(uint64_t state, uint64_t address, uint64_t low, uint64_t high,
                                   uint64_t variable, call_origin origin, uint32_t size_bytes,
                                   uint32_t manner, uint32_t place, uint32_t stamped_place)
{
    convergence together;
    race_thread &t = thread_at(state);
    if (is_out_of_time(t))
        give_up(t, place, origin, LACKS_TIME);
    uint32_t shift = t.traits.granule_shifts[(address & RACE_SHARED) != 0], granule = 1U << shift;
#pragma unroll 1
    for (uint32_t offset = 0; offset + granule <= size_bytes && !t.has_given_up;
         offset += granule) {
        uint32_t own = (uint8_t)manner;
        if (own == MANNER_FIRST_HASH)
            own = hash_value(low, high, offset, granule);
        access a = {address + offset, make_stamp(t, own, stamped_place), manner >= MANNER_WRITES};
        race_cell *cell = find_cell(t, a.address, shift);
        if (!cell) {
            give_up(t, place, origin, LACKS_SHADOW);
            break;
        }
        conflict other = visit_cell(t, a, cell);
        if (other.stamp)
            report_race(t, {address, a.stamp, a.writes}, other, place, origin, size_bytes,
                        variable);
    }
}

/* ---- Barriers ---- */

/* The first is called only where threads may have something to tell. */
DEVICE_ENTRY __warpsan_race_reach_block(uint64_t state)
{
    convergence together;
    race_thread &t = thread_at(state);
    if (t.has_news & NEWS_FOR_BLOCK)
        give(t, object_at(t, own_object(t, OBJECT_OF_BLOCK), false), 0, t.flags);
    t.has_news = 0;
}

DEVICE_ENTRY __warpsan_race_pass_block(uint64_t state, uint32_t may_have_news)
{
    race_thread &t = thread_at(state);
    if (!(t.time >> t.time_bits))
        t.time = (t.time | step_mask(t)) + 1;
    t.lanes = 0;
    if (may_have_news)
        take_at_barrier(t, object_at(t, own_object(t, OBJECT_OF_BLOCK), false));
}

DEVICE_ENTRY __warpsan_race_pass_warp(uint64_t state, uint32_t mask)
{
    race_thread &t = thread_at(state);
    if (!(mask >> t.id % LANES & 1))
        return;
    join_lanes(t, mask);
    if (!__any_sync(mask, t.has_news & NEWS_FOR_WARP))
        return;
    uint32_t warp = (t.id - t.block_first) / LANES;
    sync_object *o = object_at(t, own_object(t, OBJECT_OF_WARP + 8 * warp), false);
    if (t.has_news & NEWS_FOR_WARP)
        give(t, o, 0, t.flags);
    __syncwarp(mask);
    take_at_barrier(t, o);
    __syncwarp(mask);
    t.has_news = mask == UINT32_MAX ? NEWS_FOR_BLOCK : NEWS_FOR_ALL;
}

/* For an mbarrier, a barrier of part of a block, or the device's heap. */
DEVICE_ENTRY __warpsan_race_arrive(uint64_t state, uint64_t address)
{
    convergence together;
    race_thread &t = thread_at(state);
    give(t, object_at(t, address, false), take_step(t), t.flags);
}

DEVICE_ENTRY __warpsan_race_depart(uint64_t state, uint64_t address)
{
    convergence together;
    race_thread &t = thread_at(state);
    __threadfence();
    take_step(t);
    take_at_barrier(t, object_at(t, address, false));
    t.has_news = NEWS_FOR_ALL;
}

/* Two objects keep a thread that has run ahead to the next phase from being heard in this one. */
ABI_FUNCTION uint64_t cluster_object(const race_thread &t)
{
    return RACE_SHARED | (OBJECT_OF_CLUSTER + (t.flags & IN_ODD_PHASE ? 8 : 0));
}

DEVICE_ENTRY __warpsan_race_reach_cluster(uint64_t state)
{
    __warpsan_race_arrive(state, cluster_object(thread_at(state)));
}

DEVICE_ENTRY __warpsan_race_pass_cluster(uint64_t state)
{
    __warpsan_race_depart(state, cluster_object(thread_at(state)));
    thread_at(state).flags ^= IN_ODD_PHASE;
}

/* ---- Fences, and strong accesses ---- */

DEVICE_ENTRY __warpsan_race_fence(uint64_t state, uint32_t scope)
{
    race_thread &t = thread_at(state);
    t.fenced[0] = take_step(t);
    t.flags |= FENCED_FOR_BLOCK;
    if (scope > SCOPE_BLOCK) {
        t.fenced[1] = t.time;
        t.flags |= FENCED_FOR_ALL;
    }
    t.has_news = NEWS_FOR_ALL;
}

/* Before a strong write, which passes on what came before a fence, or before itself. */
DEVICE_ENTRY __warpsan_race_signal(uint64_t state, uint64_t address, uint32_t scope,
                                   uint32_t is_release)
{
    convergence together;
    race_thread &t = thread_at(state);
    uint32_t for_block = is_release ? take_step(t) : t.fenced[0];
    uint32_t for_all = is_release ? for_block : t.fenced[1];
    for_all = scope > SCOPE_BLOCK ? for_all : 0;
#pragma unroll 1
    for (uint32_t is_for_block = 0; is_for_block < 2; is_for_block++)
        if (is_for_block ? for_block > for_all : for_all)
            give(t, object_at(t, address, is_for_block), is_for_block ? for_block : for_all,
                 t.flags & OBSERVED_ALL);
}

/* After a strong read whose value is used. */
DEVICE_ENTRY __warpsan_race_observe(uint64_t state, uint64_t address, uint32_t acquires)
{
    convergence together;
    race_thread &t = thread_at(state);
    uint32_t flags = observed_bit(address);
    if (acquires)
        __threadfence();
#pragma unroll 1
    for (uint32_t is_for_block = 0; acquires && is_for_block < 2; is_for_block++)
        flags |= take(t, object_at(t, address, is_for_block)) & (HAS_CLOCK | OBSERVED_ALL);
    if ((flags & HAS_CLOCK) || (flags & ~t.flags))
        t.has_news = NEWS_FOR_ALL;
    t.flags |= flags;
}

/* ---- Groups of asynchronous copies ---- */

DEVICE_ENTRY __warpsan_race_commit(uint64_t state, uint32_t queue)
{
    race_thread &t = thread_at(state);
    uint32_t *times = t.commit_times[queue];
#pragma unroll 1
    for (uint32_t i = t.commits[queue] = min(t.commits[queue] + 1, QUEUE_GROUPS); --i;)
        times[i] = times[i - 1];
    times[0] = take_step(t);
}

/* All but the latest `pending` groups are complete. */
DEVICE_ENTRY __warpsan_race_wait(uint64_t state, uint32_t queue, uint32_t pending)
{
    race_thread &t = thread_at(state);
    pending = min(pending, QUEUE_GROUPS - 1);
    if (pending >= t.commits[queue])
        return;
    start_clock(t);
    uint32_t &own = t.clock[clock_entry(t.id)];
    own = max(own, t.commit_times[queue][pending]);
    t.has_news = NEWS_FOR_ALL;
}
