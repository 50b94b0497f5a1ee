/* CUSAFE's encodings (its sections 4.2 and 4.3). Compiled as C and as CUDA C++.
 *
 *     global   | 0 (17)                                 | class (6) | random | offset |
 *     on chip  | depth (5) | generation (5) | class (6) | 1 |           address (47)  |
 *
 * A slot of 2^(class + 3) bytes is aligned to its size, and starts with its object's exact size. */
#ifndef WARPSAN_SCHEME_CUSAFE_H
#define WARPSAN_SCHEME_CUSAFE_H

#include "scheme/abi.h"

enum {
    CUSAFE_CLASS_SHIFT = 41,
    CUSAFE_ON_CHIP_SHIFT = 47,
    CUSAFE_ON_CHIP_CLASS_SHIFT = 48,
    CUSAFE_GENERATION_SHIFT = 54,
    CUSAFE_DEPTH_SHIFT = 59,
    CUSAFE_EPOCHS = 32, /* of depths, and of generations at each */

    /* The size takes 8 bytes. The rest keeps the object as aligned as programs expect. */
    CUSAFE_HEADER_BYTES = SCHEME_BUFFER_ALIGNMENT,
    CUSAFE_ON_CHIP_HEADER_BYTES = 16,

    CUSAFE_FIRST_CLASS = 6, /* of buffers */
    CUSAFE_LAST_CLASS = 35,
};

#define CUSAFE_FIRST_ADDRESS ((uint64_t)CUSAFE_FIRST_CLASS << CUSAFE_CLASS_SHIFT)
#define CUSAFE_METADATA ((uint64_t)(CUSAFE_LAST_CLASS + 1) << CUSAFE_CLASS_SHIFT)

/* A thread's stack epoch. */
typedef struct {
    uint64_t depth;
    uint8_t generations[CUSAFE_EPOCHS];
} cusafe_epochs;

ABI_FUNCTION unsigned cusafe_class_of_slot(uint64_t slot_bytes)
{
    return slot_bytes <= 16 ? 1 : log2_rounded_up(slot_bytes) - 3;
}

ABI_FUNCTION unsigned cusafe_slot_bits(unsigned size_class)
{
    return size_class + 3;
}

/* The end pointer stays inside the slot. */
ABI_FUNCTION uint64_t cusafe_slot_bytes(uint64_t size_bytes, unsigned header_bytes)
{
    return UINT64_C(1) << cusafe_slot_bits(cusafe_class_of_slot(header_bytes + size_bytes + 1));
}

ABI_FUNCTION uint64_t cusafe_on_chip_tag(unsigned size_class, unsigned depth, unsigned generation)
{
    return (uint64_t)depth << CUSAFE_DEPTH_SHIFT |
           (uint64_t)(generation % CUSAFE_EPOCHS) << CUSAFE_GENERATION_SHIFT |
           (uint64_t)size_class << CUSAFE_ON_CHIP_CLASS_SHIFT | UINT64_C(1) << CUSAFE_ON_CHIP_SHIFT;
}

ABI_FUNCTION bool cusafe_is_on_chip(uint64_t pointer)
{
    return pointer >> CUSAFE_ON_CHIP_SHIFT & 1;
}

/* 0 for a pointer to memory that the scheme did not lay out. */
ABI_FUNCTION unsigned cusafe_class(uint64_t pointer)
{
    uint32_t global = (uint32_t)(pointer >> CUSAFE_CLASS_SHIFT);
    return cusafe_is_on_chip(pointer) ? (unsigned)(pointer >> CUSAFE_ON_CHIP_CLASS_SHIFT) & 63
           : global - CUSAFE_FIRST_CLASS <= CUSAFE_LAST_CLASS - CUSAFE_FIRST_CLASS ? global
                                                                                   : 0;
}

ABI_FUNCTION uint64_t cusafe_slot_of(uint64_t address, unsigned size_class)
{
    return address & ~UINT64_C(0) << cusafe_slot_bits(size_class);
}

/* Whether arithmetic has changed more than a pointer's offset. */
ABI_FUNCTION bool cusafe_poisons(uint64_t before, uint64_t after, unsigned size_class)
{
    return cusafe_slot_of(before ^ after, size_class);
}

/* Depth 0 is the kernel's, and that of shared memory. It lasts as long as the thread. */
ABI_FUNCTION bool cusafe_epoch_lasts(uint64_t pointer, const cusafe_epochs *now)
{
    unsigned depth = pointer >> CUSAFE_DEPTH_SHIFT;
    unsigned generation = (pointer >> CUSAFE_GENERATION_SHIFT) % CUSAFE_EPOCHS;
    return !depth ||
           (now && depth <= now->depth && now->generations[depth] % CUSAFE_EPOCHS == generation);
}

#endif
