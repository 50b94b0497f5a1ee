/* Finds the object at an address: in the host's table, in the device heap or in a stack frame. */
#ifndef WARPSAN_INSTRUMENT_DEVICE_OBJECTS_CUH
#define WARPSAN_INSTRUMENT_DEVICE_OBJECTS_CUH

#include "instrument/device/report.cuh"

/* Machine code is given each routine whole, and so that of a patch makes no calls. */
#ifdef FOR_MACHINE_CODE
#define COLD_FUNCTION ABI_FUNCTION
#else
#define COLD_FUNCTION static __device__ __noinline__
#endif

enum { HEAP_PROBES = 32, NEAR_HEAP_PROBES = 8, HEAP_FIRST_SHIFT = 8, HEAP_LEVEL_SHIFT = 2 };

ABI_FUNCTION bool is_in_arena(int64_t address)
{
    return arena_holds(__warpsan_link.arena, address);
}

/* Dead objects hold addresses too. */
ABI_FUNCTION bool holds(int64_t lo, int64_t hi, int64_t address)
{
    return min(lo, hi) <= address && address < max(lo, hi);
}

/* What is in the cache may be out of date, and so serves only where a miss is tried again. */
enum reading { FRESH, CACHED };

template <reading How, class T> ABI_FUNCTION T read_as(const T &variable)
{
    return How == FRESH ? fresh(variable) : *in_global(&variable);
}

template <reading How> ABI_FUNCTION range_entry read_pair(const void *at)
{
    if (How == CACHED)
        return *in_global((const range_entry *)at);
    range_entry pair;
    asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];" : "=l"(pair.lo), "=l"(pair.hi) : "l"(at));
    return pair;
}

template <reading How = FRESH> ABI_FUNCTION bounds find_range(int64_t address)
{
    const device_state *state = __warpsan_link.state;
    uint32_t levels = is_in_arena(address)
                          ? 1U << ((address - __warpsan_link.arena) >> ARENA_CLASS_BITS)
                          : read_as<How>(state->range_levels);
    uint64_t table = read_as<How>(state->ranges);
    uint32_t length_bits = table & RANGE_SIZE_MASK;
    const range_entry *entries = (const range_entry *)(table - length_bits);
#pragma unroll 1
    for (; levels; levels &= levels - 1) {
#pragma unroll 1
        for (uint32_t i = range_first_entry(address, __ffs(levels) - 1, length_bits);; i++) {
            range_entry entry = read_pair<How>(&entries[i & ((1U << length_bits) - 1)]);
            if (!entry.lo)
                break;
            if (holds(entry.lo, entry.hi, address))
                return {entry.lo, entry.hi, 0};
        }
    }
    return {};
}

/* The pool's block that held the address when the launch was queued. */
COLD_FUNCTION bounds find_region(int64_t address, call_origin origin)
{
    if (origin < ORIGIN_FIRST_TABLE)
        return {};
    const region_table *table =
        in_global(in_global(__warpsan_link.state)->region_tables[origin >> ORIGIN_TABLE_SHIFT]);
    const range_entry *first = table->entries;
    uint32_t count = table->count;
#pragma unroll 1
    for (; count > 1; count -= count / 2) {
        range_entry middle = first[count / 2];
        first += min(middle.lo, middle.hi) <= address ? count / 2 : 0;
    }
    range_entry found = *first;
    return count && holds(found.lo, found.hi, address) ? bounds{found.lo, found.hi} : bounds{};
}

/* A heap block has one entry, under the cell where it starts, at the level whose cells hold it. */
ABI_FUNCTION unsigned heap_cell_shift(unsigned level)
{
    return HEAP_FIRST_SHIFT + HEAP_LEVEL_SHIFT * level;
}

/* An entry's second word. */
ABI_FUNCTION atomic_word pack_size(uint64_t size_bytes, heap_state state)
{
    return size_bytes | (uint64_t)state << 56;
}

ABI_FUNCTION heap_entry *heap_probe(const device_heap *heap, uint64_t cell, uint32_t probe)
{
    uint32_t first = scatter(cell) >> (32 - heap->length_bits);
    return &heap->entries[(first + probe) & ((1U << heap->length_bits) - 1)];
}

COLD_FUNCTION heap_entry *find_heap_entry(uint64_t address)
{
    const device_heap *heap = __warpsan_link.state->heap;
    if (!heap || address < fresh(heap->lowest) || address > fresh(heap->highest))
        return nullptr;
#pragma unroll 1
    for (uint32_t levels = fresh(heap->levels); levels; levels &= levels - 1) {
        uint64_t cell = address >> heap_cell_shift(__ffs(levels) - 1);
#pragma unroll 1
        for (uint32_t probe = 0; probe < 2 * HEAP_PROBES; probe++) {
            volatile heap_entry *entry = heap_probe(heap, cell - probe % 2, probe / 2);
            uint64_t base = entry->base;
            if (base && base <= address && address - base <= entry->size_bytes && entry->state)
                return (heap_entry *)entry;
        }
    }
    return nullptr;
}

ABI_FUNCTION bounds bounds_of_block(const volatile heap_entry *entry)
{
    int64_t lo = entry->base, hi = lo + entry->size_bytes;
    uint32_t info = HOME_HEAP << BOUNDS_HOME_SHIFT;
    return entry->state == BLOCK_LIVE ? bounds{lo, hi, info} : bounds{hi, lo, info};
}

/* A live block that starts in the address's cell, unless its entry was pushed far along. */
ABI_FUNCTION bounds find_near_block(const device_heap *heap, int64_t address)
{
#pragma unroll 1
    for (uint32_t levels = heap->levels; levels; levels &= levels - 1) {
        uint64_t cell = (uint64_t)address >> heap_cell_shift(__ffs(levels) - 1);
#pragma unroll 1
        for (uint32_t probe = 0; probe < NEAR_HEAP_PROBES; probe++) {
            range_entry words = read_pair<CACHED>(heap_probe(heap, cell, probe));
            uint64_t size_bytes = words.hi - pack_size(0, BLOCK_LIVE);
            if (!words.lo)
                break;
            if (size_bytes < pack_size(0, BLOCK_LIVE) &&
                (uint64_t)(address - words.lo) < size_bytes)
                return {words.lo, words.lo + (int64_t)size_bytes, HOME_HEAP << BOUNDS_HOME_SHIFT};
        }
    }
    return {};
}

/* Finds most objects in global memory. */
ABI_FUNCTION bounds find_in_cache(int64_t address)
{
    const device_heap *heap = in_global(__warpsan_link.state)->heap;
    if (heap && in_global(heap)->lowest <= (uint64_t)address &&
        (uint64_t)address <= in_global(heap)->highest)
        return find_near_block(in_global(heap), address);
    return find_range<CACHED>(address);
}

ABI_FUNCTION const bounds *objects_of(const stack_frame *frame)
{
    return (const bounds *)(frame + 1);
}

/* The frame that lists an object at the address, and that object; or NULL. */
ABI_FUNCTION const stack_frame *find_in_frames(const stack_frame *frame, int64_t address,
                                               bounds *found)
{
#pragma unroll 1
    for (; frame; frame = frame->caller) {
#pragma unroll 1
        for (const bounds *b = objects_of(frame); b < objects_of(frame) + frame->count; b++) {
            if (b->lo <= address && address < b->hi) {
                *found = {b->lo, b->hi, b->info & ~(BOUNDS_FIRM | BOUNDS_NAMED)};
                return frame;
            }
        }
    }
    return nullptr;
}

ABI_FUNCTION bool lists_whole_stack(const stack_frame *frame)
{
    bool is_complete = frame;
#pragma unroll 1
    for (; frame; frame = frame->caller)
        is_complete &= !frame->is_incomplete;
    return is_complete;
}

ABI_FUNCTION bounds dead_stack_object(int64_t address)
{
    return {address + 1, address, HOME_STACK << BOUNDS_HOME_SHIFT};
}

ABI_FUNCTION bool is_on_chip(int64_t address)
{
    const void *pointer = (const void *)address;
    return __isShared(pointer) || __isLocal(pointer) || __isGridConstant(pointer);
}

/* A pointer that is stored or passed while it is outside its object, as a shifted one may be, is
 * later taken for one of the object where it lies. From then on, no verdict on such pointers is
 * certain: those of the same twin, or for the heap, any. */
ABI_FUNCTION atomic_word stray_bit(uint64_t address)
{
    return 1ULL << (is_on_chip(address) ? __warpsan_link.twin % 63 : 63);
}

ABI_FUNCTION atomic_word *strays(void)
{
    return (atomic_word *)&in_global(__warpsan_link.state)->stray_pointers;
}

ABI_FUNCTION void note_stray(uint64_t root_address)
{
    if (!(fresh(*strays()) & stray_bit(root_address)))
        atomicOr(strays(), stray_bit(root_address));
}

ABI_FUNCTION bool may_be_stray(uint64_t root_address)
{
    return fresh(*strays()) & stray_bit(root_address);
}

#if defined FOR_MACHINE_CODE && __CUDA_ARCH__ >= 900
#define __warpsan_is_shared(address) __isClusterShared((const void *)(address))
#elif defined FOR_MACHINE_CODE
#define __warpsan_is_shared(address) __isShared((const void *)(address))
#else
/* The instrumenter widens this test to the whole cluster, where the target has such. */
extern "C" __device__ __noinline__ uint32_t __warpsan_is_shared(int64_t address)
{
    return __isShared((const void *)address);
}
#endif

/* The blocks of a cluster have windows 2^24 bytes apart. */
ABI_FUNCTION bool is_in_cluster(int64_t address)
{
    uint64_t distance = (uint64_t)address - (uint64_t)__cvta_shared_to_generic(0);
    return distance + (1 << 28) < 1 << 29 && __warpsan_is_shared(address);
}

/* Every block has the same variables at the same offsets. */
ABI_FUNCTION bounds find_in_other_block(const stack_frame *frame, int64_t address)
{
#pragma unroll 1
    for (; frame; frame = frame->caller) {
#pragma unroll 1
        for (const bounds *b = objects_of(frame); b < objects_of(frame) + frame->count; b++) {
            int64_t lo = address - ((address - b->lo) & SHARED_OFFSET_MASK),
                    hi = lo + b->hi - b->lo;
            if (bounds_home(b->info) == HOME_SHARED && address < hi)
                return {lo, hi, b->info & ~(BOUNDS_FIRM | BOUNDS_NAMED)};
        }
    }
    return {};
}

/* All of a block's shared memory, for an address in its window that no frame lists. */
ABI_FUNCTION bounds shared_window(int64_t address)
{
    uint32_t size_bytes;
    asm("mov.u32 %0, %%total_smem_size;" : "=r"(size_bytes));
    int64_t lo = address - (__cvta_generic_to_shared((const void *)address) & SHARED_OFFSET_MASK);
    return {lo, lo + size_bytes + RESERVED_SHARED_BYTES, HOME_SHARED << BOUNDS_HOME_SHIFT};
}

/* A heap block also holds the address just past its end. */
COLD_FUNCTION bounds find_object(int64_t address, const stack_frame *frame)
{
    bounds found = {};
    if (is_on_chip(address)) {
        if (!find_in_frames(frame, address, &found) && __isLocal((const void *)address) &&
            lists_whole_stack(frame))
            return dead_stack_object(address);
        return found;
    }
    if (is_in_cluster(address))
        return find_in_other_block(frame, address);
    const heap_entry *entry = is_in_arena(address) ? nullptr : find_heap_entry(address);
    return entry ? bounds_of_block(entry) : find_range(address);
}

COLD_FUNCTION void report(fault_kind kind, uint32_t place, call_origin origin, uint64_t address,
                          uint32_t size_bytes, int64_t lo, int64_t hi, uint32_t info)
{
    device_report *r = claim_report(kind, place, origin);
    if (r) {
        describe(r, place, origin, address, size_bytes, {lo, hi, info});
        const heap_entry *entry =
            bounds_home(info) == HOME_HEAP ? find_heap_entry(min(lo, hi)) : nullptr;
        r->allocated = entry ? fresh(entry->allocated) : 0;
        r->freed = entry ? fresh(entry->freed) : 0;
        publish(r, kind);
    }
}

#endif
