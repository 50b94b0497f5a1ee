/* Blocks are kept by level: a chunk of 2^n bytes or more, but less than twice that, has level n,
 * and its cell is its address over 2^n. Chunks do not overlap, so no two of a level share a cell,
 * and the one that holds an address starts in that address's cell or one of the two before it. A
 * block of 2,400 bytes at 0x5f10 has level 11 and cell 11; its last byte lies in cell 13.
 *
 * Cells share slots, and the later block wins. */
#include "runtime/host/heap_blocks.h"

#include "base/clock.h"
#include "runtime/objects/pointers.h"

#include <time.h>

enum {
    LEVELS = 40,
    SLOTS = 8192,
    CELLS_SPANNED = 3,
    ARENA_BITS = 26, /* each thread's heap is aligned to this, and they should not share slots */
    ARENA_STRIDE_SLOTS = 1237,
    /* Recording a block takes up to 50 ns, which is 0.5% of a program that keeps to this pace. */
    LEAST_NS_PER_BLOCK = 10000,
    BLOCKS_PER_PACE_CHECK = 1 << 16,
    FIRST_FLOOR_BYTES = 64,
};

typedef struct {
    _Atomic uint64_t base; /* 0 while the slot is empty or being written */
    _Atomic uint64_t end;
    _Atomic uintptr_t caller;
} slot;

_Atomic size_t heap_floor_bytes;
static slot slots[LEVELS][SLOTS];
static _Atomic uint64_t used_levels; /* a bit for each */

static unsigned level_of(size_t chunk_bytes)
{
    return MIN(63 - __builtin_clzll(chunk_bytes | 1), LEVELS - 1);
}

static slot *slot_of(unsigned level, uint64_t cell)
{
    uint64_t heap = cell << level >> ARENA_BITS;
    return &slots[level][(cell + heap * 2 * ARENA_STRIDE_SLOTS) % SLOTS];
}

static slot *slot_of_block(const void *block)
{
    unsigned level = level_of(chunk_bytes_of(block));
    return slot_of(level, (uintptr_t)block >> level);
}

/* The floor never falls, since `free` leaves the records of blocks below it as they are. */
static void keep_pace(void)
{
    static _Atomic uint64_t blocks, checked_ns;
    if (++blocks % BLOCKS_PER_PACE_CHECK)
        return;
    uint64_t now = clock_now_ns(), took_ns = now - atomic_exchange(&checked_ns, now);
    size_t floor = heap_floor_bytes;
    if (took_ns < (uint64_t)BLOCKS_PER_PACE_CHECK * LEAST_NS_PER_BLOCK)
        atomic_compare_exchange_strong(&heap_floor_bytes, &floor,
                                       MAX(2 * floor, FIRST_FLOOR_BYTES));
}

void heap_block_record(const void *block, size_t size_bytes, const void *caller)
{
    uint64_t level_bit = 1ULL << level_of(chunk_bytes_of(block));
    if (!(used_levels & level_bit))
        used_levels |= level_bit;
    slot *s = slot_of_block(block);
    atomic_store_explicit(&s->base, 0, memory_order_relaxed);
    atomic_store_explicit(&s->end, (uintptr_t)block + size_bytes, memory_order_release);
    atomic_store_explicit(&s->caller, (uintptr_t)caller, memory_order_release);
    atomic_store_explicit(&s->base, (uintptr_t)block, memory_order_release);
    keep_pace();
}

void heap_block_forget(const void *block)
{
    slot *s = slot_of_block(block);
    if (s->base == (uintptr_t)block)
        atomic_store_explicit(&s->base, 0, memory_order_release);
}

/* Two threads that write one slot at once may leave one's base with the other's end. Their blocks
 * lie far apart, so the size is then too large for the level. */
static bool read_slot(const slot *s, unsigned level, heap_block *out)
{
    uint64_t base = s->base;
    *out = (heap_block){.base = base, .size_bytes = s->end - base, .caller = s->caller};
    return base && s->base == base && out->size_bytes < 2ULL << level;
}

bool heap_block_find(uint64_t address, heap_block *out)
{
    for (uint64_t levels = used_levels; levels; levels &= levels - 1) {
        unsigned level = __builtin_ctzll(levels);
        for (uint64_t back = 0; back < CELLS_SPANNED; back++)
            if (read_slot(slot_of(level, (address >> level) - back), level, out) &&
                address - out->base <= out->size_bytes && heap_size_is_recorded(out->size_bytes))
                return true;
    }
    return false;
}

bool heap_block_is_confirmed(const heap_block *block)
{
    enum { IS_MAPPED = 2, MOST_SLACK_BYTES = 64 }; /* a mapped chunk has whole pages */
    uint64_t header_address = block->base - sizeof(size_t);
    if (!is_host_memory(header_address))
        return false;
    size_t header = *(const size_t *)host_pointer(header_address);
    size_t chunk_bytes = chunk_bytes_in(header);
    return chunk_bytes > block->size_bytes &&
           ((header & IS_MAPPED) || chunk_bytes - block->size_bytes <= MOST_SLACK_BYTES);
}
