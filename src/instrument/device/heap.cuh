/* Stands in for the device's malloc and free. Blocks keep their addresses, so that code which we do
 * not check can free them too. They get a gap at the end, and wait in quarantine when freed. */
#ifndef WARPSAN_INSTRUMENT_DEVICE_HEAP_CUH
#define WARPSAN_INSTRUMENT_DEVICE_HEAP_CUH

#include "instrument/device/objects.cuh"

enum { HEAP_GAP_BYTES = 1, HEAP_BLOCK_OVERHEAD_BYTES = 80 };

/* The word that holds size_bytes and state. */
ABI_FUNCTION atomic_word *size_and_state(heap_entry *entry)
{
    return (atomic_word *)&entry->base + 1;
}

ABI_FUNCTION void forget_block(heap_entry *entry)
{
    atomicExch(size_and_state(entry), 0);
    __threadfence();
    atomicExch((atomic_word *)&entry->base, 0);
}

/* A block that finds no entry goes unchecked. */
ABI_FUNCTION void record_block(device_heap *heap, uint64_t base, uint64_t size_bytes,
                               uint32_t place)
{
    unsigned level = 0;
    while (size_bytes >> heap_cell_shift(level))
        level++;
    atomicOr(&heap->levels, 1U << level);
    atomicMin((atomic_word *)&heap->lowest, base);
    atomicMax((atomic_word *)&heap->highest, base + size_bytes);
#pragma unroll 1
    for (uint32_t probe = 0; probe < HEAP_PROBES; probe++) {
        heap_entry *entry = heap_probe(heap, base >> heap_cell_shift(level), probe);
        if (atomicCAS((atomic_word *)&entry->base, 0, base))
            continue;
        entry->allocated = place_in_twin(place);
        entry->freed = 0;
        __threadfence();
        atomicExch(size_and_state(entry), pack_size(size_bytes, BLOCK_LIVE));
        return;
    }
}

ABI_FUNCTION void release_block(device_heap *heap, heap_entry *entry)
{
    if (!entry)
        return;
    void *block = (void *)fresh(entry->base);
    uint64_t size_bytes = ((volatile heap_entry *)entry)->size_bytes;
    atomicAdd((atomic_word *)&heap->quarantined_bytes, -(size_bytes + HEAP_BLOCK_OVERHEAD_BYTES));
    forget_block(entry);
    __threadfence();
    free(block);
}

ABI_FUNCTION heap_entry *exchange_quarantined(device_heap *heap, uint32_t slot, heap_entry *entry)
{
    atomic_word *word = (atomic_word *)&heap->quarantine[slot % HEAP_QUARANTINE_BLOCKS];
    return (heap_entry *)atomicExch(word, (atomic_word)entry);
}

/* Releases the oldest blocks until at most `limit_bytes` wait. */
static __device__ __noinline__ void shrink_quarantine(device_heap *heap, uint64_t limit_bytes)
{
#pragma unroll 1
    for (uint32_t i = 0; i < HEAP_QUARANTINE_BLOCKS && fresh(heap->quarantined_bytes) > limit_bytes;
         i++)
        release_block(heap,
                      exchange_quarantined(heap, atomicAdd(&heap->quarantine_out, 1), nullptr));
}

extern "C" __device__ void *__warpsan_malloc(uint64_t size_bytes, uint32_t place)
{
    device_heap *heap = __warpsan_link.state->heap;
    if (!size_bytes || size_bytes >> 48)
        return malloc(size_bytes);
    void *block = malloc(size_bytes + HEAP_GAP_BYTES);
    if (!block) {
        shrink_quarantine(heap, 0);
        block = malloc(size_bytes + HEAP_GAP_BYTES);
    }
    if (!block)
        return malloc(size_bytes);
    /* Unchecked code may have freed a block that we recorded here. */
    heap_entry *stale = find_heap_entry((uint64_t)block);
    if (stale && ((volatile heap_entry *)stale)->state == BLOCK_LIVE)
        forget_block(stale);
    record_block(heap, (uint64_t)block, size_bytes, place);
    return block;
}

ABI_FUNCTION void quarantine_block(device_heap *heap, heap_entry *entry, uint64_t size_bytes)
{
    atomicAdd((atomic_word *)&heap->quarantined_bytes, size_bytes + HEAP_BLOCK_OVERHEAD_BYTES);
    release_block(heap, exchange_quarantined(heap, atomicAdd(&heap->quarantine_in, 1), entry));
    shrink_quarantine(heap, heap->quarantine_limit_bytes);
}

extern "C" __device__ void __warpsan_free(void *pointer, uint32_t place, call_origin origin,
                                          const stack_frame *frame)
{
    int64_t address = (int64_t)pointer;
    heap_entry *entry = find_heap_entry(address);
    bounds object = entry ? bounds_of_block(entry) : find_object(address, frame);
    if (!entry && !object.lo && !is_on_chip(address) && !is_in_arena(address)) {
        free(pointer);
        return;
    }
    fault_kind kind = FAULT_INVALID_FREE;
    if (entry && address == min(object.lo, object.hi)) {
        uint64_t size_bytes = max(object.lo, object.hi) - address;
        atomic_word live = pack_size(size_bytes, BLOCK_LIVE);
        if (atomicCAS(size_and_state(entry), live, pack_size(size_bytes, BLOCK_FREED)) == live) {
            entry->freed = place_in_twin(place);
            quarantine_block(__warpsan_link.state->heap, entry, size_bytes);
            return;
        }
        kind = FAULT_DOUBLE_FREE;
    }
    report(kind, place, origin, address, 0, object.lo, object.hi, object.info);
    end_thread_if_stuck();
}

#endif
