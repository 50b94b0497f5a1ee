/* LMI's encodings (its sections V and VII, and Algorithm 1). Compiled as C and as CUDA C++.
 *
 *     heap, stack, shared  | extent (5) |             unmodifiable | modifiable |
 *     cudaMalloc           | 0 (18)     | extent (5) | unmodifiable | modifiable |
 *
 * The driver takes no address with the top bits set, so a buffer's extent is a part of the address
 * at which it is mapped. */
#ifndef WARPSAN_SCHEME_LMI_H
#define WARPSAN_SCHEME_LMI_H

#include "scheme/abi.h"

enum {
    LMI_LEAST_BITS = 8, /* the paper's K is 256 */
    LMI_EXTENT_SHIFT = 59,
    LMI_MAPPED_EXTENT_SHIFT = 41,

    LMI_INVALID = 0,
    LMI_LAST_EXTENT = 31,
    LMI_ENDED = 31, /* in the top bits, where no object is that large: its function has returned */
    LMI_FOREIGN = 64 - LMI_LEAST_BITS, /* never in a pointer: all addresses lie in its slot */

    LMI_MEMBER_BITS = 17,
    LMI_MEMBER_PROBES = 32,
};

/* The variant. */
enum { LMI_LIVENESS = 1, LMI_PAGE_INVALIDATION = 2 };

#define LMI_FIRST_ADDRESS (UINT64_C(1) << LMI_MAPPED_EXTENT_SHIFT)
#define LMI_METADATA ((uint64_t)(LMI_LAST_EXTENT + 1) << LMI_MAPPED_EXTENT_SHIFT)

/* Two membership tables of slots: the host keeps one for buffers, the device one for its heap. */
#define LMI_BUFFER_MEMBERS LMI_METADATA
#define LMI_HEAP_MEMBERS (LMI_METADATA + (sizeof(uint64_t) << LMI_MEMBER_BITS))

/* E = ceil(max(log2 K, log2 S)) - log2 K + 1 */
ABI_FUNCTION unsigned lmi_extent_of_size(uint64_t size_bytes)
{
    unsigned bits = log2_rounded_up(size_bytes);
    return bits > LMI_LEAST_BITS ? bits - LMI_LEAST_BITS + 1 : 1;
}

ABI_FUNCTION unsigned lmi_modifiable_bits(unsigned extent)
{
    return extent + LMI_LEAST_BITS - 1;
}

ABI_FUNCTION uint64_t lmi_slot_bytes(uint64_t size_bytes)
{
    return UINT64_C(1) << lmi_modifiable_bits(lmi_extent_of_size(size_bytes));
}

ABI_FUNCTION uint64_t lmi_address(uint64_t pointer)
{
    return pointer & ((UINT64_C(1) << LMI_EXTENT_SHIFT) - 1);
}

ABI_FUNCTION uint64_t lmi_tagged(uint64_t address, unsigned extent)
{
    return (uint64_t)extent << LMI_EXTENT_SHIFT | address;
}

ABI_FUNCTION unsigned lmi_extent(uint64_t pointer)
{
    unsigned top = pointer >> LMI_EXTENT_SHIFT;
    uint32_t mapped = (uint32_t)(pointer >> LMI_MAPPED_EXTENT_SHIFT);
    unsigned untagged = mapped - 1 < LMI_LAST_EXTENT ? mapped : (unsigned)LMI_FOREIGN;
    bool is_invalid = (top == LMI_ENDED) | (pointer < SCHEME_NULL_PAGE_BYTES);
    return is_invalid ? (unsigned)LMI_INVALID : top ? top : untagged;
}

/* The mask generator's output. An invalid pointer has no bit that may change. */
ABI_FUNCTION uint64_t lmi_modifiable(unsigned extent)
{
    return extent == LMI_INVALID ? 0 : (UINT64_C(1) << lmi_modifiable_bits(extent)) - 1;
}

/* The overflow-checking unit: whether it clears the extent of an instruction's result. */
ABI_FUNCTION bool lmi_overflows(uint64_t input, uint64_t output, uint64_t modifiable)
{
    return (input ^ output) & ~modifiable;
}

/* With page invalidation, a buffer that has its pages to itself is unmapped instead. */
ABI_FUNCTION bool lmi_registers_buffer(unsigned variant, uint64_t slot_bytes)
{
    bool has_own_pages = slot_bytes > SCHEME_GRANULE_BYTES / 2;
    return (variant & LMI_LIVENESS) && !((variant & LMI_PAGE_INVALIDATION) && has_own_pages);
}

ABI_FUNCTION uint32_t lmi_member_index(uint64_t slot, unsigned probe)
{
    uint32_t first = (uint32_t)(slot * UINT64_C(0x9E3779B97F4A7C15) >> (64 - LMI_MEMBER_BITS));
    return (first + probe) % (1U << LMI_MEMBER_BITS);
}

#endif
