/* Marks each 2 MiB of the address space in which a CUDA buffer has lain. `free` and the handler of
 * SIGSEGV ask here first, so that the program's own addresses never cost them the lock. */
#ifndef WARPSAN_RUNTIME_GRANULE_MARKS_H
#define WARPSAN_RUNTIME_GRANULE_MARKS_H

#include "runtime/objects/address_space.h"
#include "runtime/objects/objects.h"

enum { MARK_WORD_BITS = 64, MARK_WORDS = (1ULL << 47) / GRANULE_BYTES / MARK_WORD_BITS };

/* Only the pages that hold a mark take memory. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t granule_marks[MARK_WORDS];

static inline _Atomic uint64_t *mark_word_of(uint64_t address)
{
    return &granule_marks[address / GRANULE_BYTES / MARK_WORD_BITS % MARK_WORDS];
}

static inline uint64_t mark_bit_of(uint64_t address)
{
    return 1ULL << address / GRANULE_BYTES % MARK_WORD_BITS;
}

/* It needs no lock, unlike the next. */
static inline bool granule_is_marked(uint64_t address)
{
    return atomic_load_explicit(mark_word_of(address), memory_order_relaxed) & mark_bit_of(address);
}

/* Once the driver has a buffer back, the system may hand its addresses out again. */
static inline bool is_surely_cuda_memory(const object *o)
{
    return o->kind != OBJECT_REGISTERED &&
           (o->state == STATE_LIVE || o->is_held || object_is_in_arena(o));
}

/* The address has turned out to be the program's own. The mark stays while CUDA has memory there.
 */
void granule_unmark(uint64_t address);

#endif
