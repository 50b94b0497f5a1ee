/* GPUArmor's encodings (its sections 4.2, 5.1 and 6.1). Compiled as C and as CUDA C++.
 *
 *     | 0 (18) | 1 | tag (7) | address (38) |
 *
 * Neither the driver nor the hardware ignores a tag, so a buffer is mapped at its tagged address.
 */
#ifndef WARPSAN_SCHEME_GPUARMOR_H
#define WARPSAN_SCHEME_GPUARMOR_H

#include "scheme/abi.h"

enum {
    GPUARMOR_TAG_SHIFT = 38,
    GPUARMOR_TAG_BITS = 7,
    GPUARMOR_NO_TAG = 0,
    GPUARMOR_FREED_TAG = 0x7F,
    GPUARMOR_LIVE_TAGS = 126,
    GPUARMOR_CELL_BYTES = SCHEME_BUFFER_ALIGNMENT, /* of the direct table */
};

/* The variant. */
typedef enum { GPUARMOR_TREE, GPUARMOR_LIST, GPUARMOR_TABLE } gpuarmor_structure;

typedef struct __attribute__((aligned(16))) {
    uint64_t tagged_base, size_bytes;
} gpuarmor_entry;

/* The links are the device addresses of other nodes, or 0. */
typedef struct {
    gpuarmor_entry entry;
    uint64_t links[2]; /* previous and next; or lower and higher */
} gpuarmor_node;

/* At GPUARMOR_METADATA. The nodes follow it, numbered from 1. */
typedef struct {
    uint64_t first; /* the head of the list, or the root of the tree */
    uint64_t cell_count;
    uint64_t unused[2];
} gpuarmor_header;

#define GPUARMOR_FIRST_ADDRESS (UINT64_C(1) << (GPUARMOR_TAG_SHIFT + GPUARMOR_TAG_BITS))
#define GPUARMOR_METADATA gpuarmor_tagged(0, GPUARMOR_FREED_TAG)
/* The direct table: for each cell of addresses, the 32-bit number of a node. */
#define GPUARMOR_CELLS (GPUARMOR_METADATA + (UINT64_C(1) << 37))

ABI_FUNCTION uint64_t gpuarmor_tagged(uint64_t address, unsigned tag)
{
    return GPUARMOR_FIRST_ADDRESS | (uint64_t)tag << GPUARMOR_TAG_SHIFT | address;
}

ABI_FUNCTION unsigned gpuarmor_tag(uint64_t pointer)
{
    uint32_t tag = (uint32_t)(pointer >> GPUARMOR_TAG_SHIFT) - (1U << GPUARMOR_TAG_BITS);
    return tag <= GPUARMOR_FREED_TAG ? tag : (unsigned)GPUARMOR_NO_TAG;
}

ABI_FUNCTION uint64_t gpuarmor_address(uint64_t pointer)
{
    return pointer & ((UINT64_C(1) << GPUARMOR_TAG_SHIFT) - 1);
}

ABI_FUNCTION uint64_t gpuarmor_node_address(uint32_t number)
{
    return number ? GPUARMOR_METADATA + number * sizeof(gpuarmor_node) : 0;
}

/* Whatever the tags. */
ABI_FUNCTION bool gpuarmor_covers(gpuarmor_entry entry, uint64_t pointer)
{
    return gpuarmor_address(pointer) - gpuarmor_address(entry.tagged_base) < entry.size_bytes;
}

/* MEMCHECK.G. Another tag makes the difference larger than any buffer. */
ABI_FUNCTION bool gpuarmor_allows(gpuarmor_entry entry, uint64_t pointer, uint32_t size_bytes)
{
    return span_fits((int64_t)(pointer - entry.tagged_base), size_bytes, entry.size_bytes);
}

#endif
