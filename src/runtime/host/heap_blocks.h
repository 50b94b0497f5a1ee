/* The record of the blocks that glibc's malloc has handed out. It takes no lock and allocates
 * nothing. It may lose a block, but never holds a wrong one. */
#ifndef WARPSAN_RUNTIME_HEAP_BLOCKS_H
#define WARPSAN_RUNTIME_HEAP_BLOCKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t base, size_bytes;
    uintptr_t caller; /* malloc's return address */
} heap_block;

/* Smaller blocks are not recorded. It rises while the program allocates too often. */
extern __attribute__((visibility("hidden"))) _Atomic size_t heap_floor_bytes;

static inline bool heap_size_is_recorded(size_t size_bytes)
{
    return size_bytes >= atomic_load_explicit(&heap_floor_bytes, memory_order_relaxed);
}

/* glibc keeps the size of a block's chunk, with three flags, in the word before the block. */
static inline size_t chunk_bytes_in(size_t header)
{
    return header & ~(size_t)7;
}

static inline size_t chunk_bytes_of(const void *block)
{
    return chunk_bytes_in(((const size_t *)block)[-1]);
}

void heap_block_record(const void *block, size_t size_bytes, const void *caller);
void heap_block_forget(const void *block); /* before glibc has it back */

/* The block that holds the address, or ends at it. */
bool heap_block_find(uint64_t address, heap_block *out);

/* Whether glibc's own header agrees. A library may reach glibc's free without passing ours. */
bool heap_block_is_confirmed(const heap_block *block);

#endif
