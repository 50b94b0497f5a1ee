/* Reads and writes the shadows of a buffer, of shared memory and of the heap. A mask has a bit for
 * each byte of an access, which is set if that byte is unwritten. */
#ifndef WARPSAN_INSTRUMENT_INITCHECK_SHADOWS_CUH
#define WARPSAN_INSTRUMENT_INITCHECK_SHADOWS_CUH

#include "instrument/device/tool_report.cuh"

#include "instrument/device/objects.cuh"
#include "instrument/initcheck/abi.h"

ABI_FUNCTION uint32_t whole_mask(uint32_t size_bytes)
{
    return __funnelshift_lc(~0U, 0, size_bytes);
}

/* ---- Global memory. `word` is NULL where there is no shadow ---- */

ABI_FUNCTION uint32_t *word_in_span(uint64_t address, uint64_t base, uint64_t size_bytes,
                                    uint64_t words)
{
    uint64_t index = address / SHADOW_WORD_BITS - base / SHADOW_WORD_BITS;
    return address - base < size_bytes ? (uint32_t *)words + index : nullptr;
}

ABI_FUNCTION uint32_t read_word(const uint32_t *word, uint64_t address, uint32_t size_bytes,
                                uint32_t how)
{
    uint32_t bits = 0;
    if (how == READ_ORDERED)
        __threadfence();
    if (word)
        bits = how == READ_CACHED ? __ldca(word) : fresh(*in_global(word));
    return bits >> address % SHADOW_WORD_BITS & whole_mask(size_bytes);
}

/* It comes before the store. Whoever sees a strong store must see its shadow too. */
ABI_FUNCTION void write_word(uint32_t *word, uint64_t address, uint32_t size_bytes, uint32_t mask,
                             bool is_strong)
{
    uint32_t shift = address % SHADOW_WORD_BITS;
    uint32_t changed = word ? read_word(word, address, size_bytes, READ_FRESH) ^ mask : 0;
    if (changed & ~mask)
        atomicAnd(in_global(word), ~((changed & ~mask) << shift));
    if (changed & mask)
        atomicOr(in_global(word), mask << shift);
    if (changed && is_strong)
        __threadfence();
}

/* ---- Shared memory. Its shadow lies at `start`, and covers all below that ---- */

ABI_FUNCTION bool has_shared_shadow(uint32_t address, uint32_t start)
{
    return (address & SHARED_OFFSET_MASK) < start;
}

/* How far above an address its shadow lies, in the same block of the cluster. */
ABI_FUNCTION uint32_t shared_distance(uint32_t address, uint32_t start)
{
    uint32_t offset = address & SHARED_OFFSET_MASK;
    return start + offset / SHARED_BYTES_PER_SHADOW_BYTE - offset;
}

template <class T> ABI_FUNCTION uint32_t load_cells(const void *cell, uint32_t how)
{
    return how == READ_CACHED ? *(const T *)cell : fresh(*(const T *)cell);
}

/* With READ_CACHED, it tells only whether the mask is 0. */
ABI_FUNCTION uint32_t read_cells(const void *cell, uint32_t address, uint32_t size_bytes,
                                 uint32_t how)
{
    if (how == READ_ORDERED)
        __threadfence();
    if (size_bytes < 4)
        return load_cells<uint8_t>(cell, how) >> address % 4 & whole_mask(size_bytes);
    uint32_t cells = size_bytes == 4   ? load_cells<uint8_t>(cell, how)
                     : size_bytes == 8 ? load_cells<uint16_t>(cell, how)
                                       : load_cells<uint32_t>(cell, how);
    return how == READ_CACHED ? cells : __byte_perm(cells | cells >> 4, 0, 0x4420);
}

/* `word` is the one that holds the cell. */
ABI_FUNCTION void write_cells(void *cell, uint32_t *word, uint32_t address, uint32_t size_bytes,
                              uint32_t mask)
{
    uint32_t pairs = (mask & 0xff) | (mask & 0xff00) << 8,
             cells = (pairs | pairs << 4) & 0x0f0f0f0f;
    uint32_t shift = address / 4 % 4 * 8 + address % 4;
    if (size_bytes < 4) {
        atomicAnd(word, ~((whole_mask(size_bytes) & ~mask) << shift));
        if (mask)
            atomicOr(word, mask << shift);
    } else if (size_bytes == 4) {
        *(volatile uint8_t *)cell = cells;
    } else if (size_bytes == 8) {
        *(volatile uint16_t *)cell = cells;
    } else {
        *(volatile uint32_t *)cell = cells;
    }
}

/* ---- Any generic address. A `view` holds the table, and below that the shared shadow's start ----
 */

enum { VIEW_START_BITS = 16 };

ABI_FUNCTION uint64_t make_view(uint64_t table, uint32_t start)
{
    return table / TABLE_ALIGNMENT << VIEW_START_BITS | start / SHARED_SHADOW_ALIGNMENT;
}

ABI_FUNCTION const shadow_table *table_of(uint64_t view)
{
    return (const shadow_table *)((view >> VIEW_START_BITS) * TABLE_ALIGNMENT);
}

ABI_FUNCTION uint32_t shared_start_of(uint64_t view)
{
    return view % (1 << VIEW_START_BITS) * SHARED_SHADOW_ALIGNMENT;
}

ABI_FUNCTION const shadow_span *find_span(const shadow_table *table, uint64_t address)
{
    const shadow_span *first = (const shadow_span *)(in_global(table) + 1);
    uint32_t count = table->count;
#pragma unroll 1
    for (; count > 1; count -= count / 2)
        first += first[count / 2].base <= address ? count / 2 : 0;
    return count && address - first->base < first->size_bytes ? first : nullptr;
}

ABI_FUNCTION uint32_t *word_in_heap(const shadow_table *table, uint64_t address)
{
    const device_heap *heap = table->heap_words ? __warpsan_link.state->heap : nullptr;
    if (!heap)
        return nullptr;
    uint64_t lowest = fresh(heap->lowest), highest = fresh(heap->highest);
    if (address < lowest || address >= highest || highest - lowest > table->heap_bytes)
        return nullptr;
    return (uint32_t *)table->heap_words + (address & (table->heap_bytes - 1)) / SHADOW_WORD_BITS;
}

ABI_FUNCTION uint32_t *find_word(uint64_t view, uint64_t address)
{
    const shadow_table *table = table_of(view);
    if (!table)
        return nullptr;
    const shadow_span *span = find_span(table, address);
    return span ? word_in_span(address, span->base, span->size_bytes, span->words)
                : word_in_heap(table, address);
}

/* The windows of a cluster's blocks are aligned as their addresses in the shared space are. */
ABI_FUNCTION uint32_t shared_address_of(uint64_t address)
{
    return (uint32_t)(address - (uint64_t)__cvta_shared_to_generic(0));
}

/* NULL if it has none. */
ABI_FUNCTION uint8_t *find_cell(uint64_t view, uint64_t address)
{
    uint32_t shared = shared_address_of(address), start = shared_start_of(view);
    return has_shared_shadow(shared, start) ? (uint8_t *)address + shared_distance(shared, start)
                                            : nullptr;
}

ABI_FUNCTION uint32_t read_any(uint64_t view, uint64_t address, uint32_t size_bytes, uint32_t how)
{
    if (!is_in_cluster(address))
        return read_word(find_word(view, address), address, size_bytes, how);
    const uint8_t *cell = find_cell(view, address);
    return cell && !(address & (size_bytes - 1)) ? read_cells(cell, address, size_bytes, how) : 0;
}

ABI_FUNCTION void write_any(uint64_t view, uint64_t address, uint32_t size_bytes, uint32_t mask,
                            bool is_strong)
{
    if (!is_in_cluster(address)) {
        write_word(find_word(view, address), address, size_bytes, mask, is_strong);
        return;
    }
    uint8_t *cell = find_cell(view, address);
    if (cell && !(address & (size_bytes - 1)))
        write_cells(cell, (uint32_t *)((uint64_t)cell & ~3), address, size_bytes, mask);
    if (is_strong)
        __threadfence();
}

#endif
