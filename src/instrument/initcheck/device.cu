/* initcheck's device code. The pass copies the first functions into the kernel, where most of their
 * arguments are constants, and calls the others. */
#include "instrument/initcheck/bitmaps.cuh"
#include "instrument/initcheck/shadows.cuh"

#define EXPORTED extern "C" __device__

/* ---- Copied ---- */

EXPORTED uint32_t __warpsan_read_span(uint64_t base, uint64_t span_bytes, uint64_t words,
                                      uint64_t address, uint32_t size_bytes, uint32_t is_active,
                                      uint32_t how)
{
    uint32_t *word = word_in_span(address, base, is_active ? span_bytes : 0, words);
    return read_word(word, address, size_bytes, how);
}

EXPORTED void __warpsan_write_span(uint64_t base, uint64_t span_bytes, uint64_t words,
                                   uint64_t address, uint32_t size_bytes, uint32_t is_active,
                                   uint32_t mask, uint32_t is_strong)
{
    uint32_t *word = word_in_span(address, base, is_active ? span_bytes : 0, words);
    write_word(word, address, size_bytes, mask, is_strong);
}

ABI_FUNCTION uint32_t own_cell(uint32_t address, uint32_t size_bytes, uint32_t start)
{
    uint32_t cell_bytes = max(size_bytes / SHARED_BYTES_PER_SHADOW_BYTE, 1U);
    return (address + shared_distance(address, start)) & -cell_bytes;
}

EXPORTED uint32_t __warpsan_read_shared(uint32_t start, uint32_t address, uint32_t size_bytes,
                                        uint32_t is_active, uint32_t how)
{
    if (!is_active || !has_shared_shadow(address, start))
        return 0;
    return read_cells(__cvta_shared_to_generic(own_cell(address, size_bytes, start)), address,
                      size_bytes, how);
}

EXPORTED void __warpsan_write_shared(uint32_t start, uint32_t address, uint32_t size_bytes,
                                     uint32_t is_active, uint32_t mask, uint32_t is_strong)
{
    uint32_t cell = own_cell(address, size_bytes, start);
    if (is_active && has_shared_shadow(address, start))
        write_cells(__cvta_shared_to_generic(cell), (uint32_t *)__cvta_shared_to_generic(cell & ~3),
                    address, size_bytes, mask);
    if (is_strong)
        __threadfence_block();
}

EXPORTED uint32_t __warpsan_shared_start(uint64_t view)
{
    return shared_start_of(view);
}

/* All threads of a block begin here. `shadow` is where the host has left room. Returns the view. */
EXPORTED uint64_t __warpsan_begin(uint64_t table, uint32_t shadow, uint32_t size_bytes)
{
    uint32_t start = shadow & SHARED_OFFSET_MASK, needed = start / SHARED_BYTES_PER_SHADOW_BYTE;
    if (needed > size_bytes || !size_bytes)
        return make_view(table, 0);
    uint32_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (uint32_t at = 4 * thread; at < needed; at += 4 * blockDim.x * blockDim.y * blockDim.z)
        *(uint32_t *)__cvta_shared_to_generic(shadow + at) = 0x0f0f0f0f;
    __syncthreads();
    return make_view(table, start);
}

/* From the low eight bits of a mask to a bit for each of the value's. */
EXPORTED uint64_t __warpsan_spread_mask(uint32_t mask)
{
    uint32_t low = ((mask & 0xf) * 0x204081 & 0x01010101) * 0xff;
    uint32_t high = ((mask >> 4 & 0xf) * 0x204081 & 0x01010101) * 0xff;
    return (uint64_t)high << 32 | low;
}

/* The way back. A byte of which any bit is written counts as written, as for a bit field. */
EXPORTED uint32_t __warpsan_gather_mask(uint64_t bits)
{
    bits &= bits >> 4;
    bits &= bits >> 2;
    bits &= bits >> 1;
    return (bits & 0x0101010101010101) * 0x0102040810204080 >> 56;
}

/* Whether the unwritten bits can change the answer. The compiler tests the upper half of a pair by
 * comparing all of it. Signed numbers come with `sign`, their highest bit. */
EXPORTED uint32_t __warpsan_is_undecided(uint64_t x, uint64_t x_bits, uint64_t y, uint64_t y_bits,
                                         uint64_t sign, uint32_t question)
{
    uint64_t least_x = (x ^ sign) & ~x_bits, most_x = least_x | x_bits;
    uint64_t least_y = (y ^ sign) & ~y_bits, most_y = least_y | y_bits;
    if (question == ASKS_EQUALITY)
        return !((x ^ y) & ~(x_bits | y_bits));
    if (question == ASKS_BELOW)
        return (least_x < most_y) != (most_x < least_y);
    return (least_x > most_y) != (most_x > least_y);
}

/* ---- Called ---- */

EXPORTED uint32_t __warpsan_read_any(uint64_t view, uint64_t address, uint32_t size_bytes,
                                     uint32_t is_active, uint32_t how)
{
    return is_active ? read_any(view, address, size_bytes, how) : 0;
}

EXPORTED void __warpsan_write_any(uint64_t view, uint64_t address, uint32_t size_bytes,
                                  uint32_t is_active, uint32_t mask, uint32_t is_strong)
{
    if (is_active)
        write_any(view, address, size_bytes, mask, is_strong);
}

/* Without the load's size. */
EXPORTED uint64_t __warpsan_source_of(uint64_t view, uint64_t address)
{
    if (is_in_cluster(address))
        return (uint64_t)HOME_SHARED << SOURCE_HOME_SHIFT |
               (shared_address_of(address) & SHARED_OFFSET_MASK);
    const shadow_span *span = find_span(table_of(view), address);
    return span ? span->source + (address - span->base)
                : (uint64_t)HOME_HEAP << SOURCE_HOME_SHIFT | address;
}

/* Rows that are written whole: with what lies at `from`, or if that is 0, with values. */
EXPORTED void __warpsan_write_rows(uint64_t view, uint64_t to, uint64_t from, uint32_t size_bytes,
                                   uint32_t rows, uint64_t pitch_bytes)
{
    uint32_t spoilers = (uint32_t)to | size_bytes | (uint32_t)pitch_bytes | 16;
    uint32_t step_bytes = spoilers & -spoilers;
#pragma unroll 1
    for (; rows; rows--, to += pitch_bytes) {
#pragma unroll 1
        for (uint32_t at = 0; at < size_bytes; at += step_bytes) {
            uint32_t mask = from ? read_any(view, from + at, step_bytes, READ_FRESH) : 0;
            write_any(view, to + at, step_bytes, mask, false);
        }
    }
    __threadfence();
}

/* A block that malloc has given, which is aligned to 16 bytes; or NULL. */
EXPORTED void __warpsan_note_block(uint64_t view, uint64_t block, uint64_t size_bytes)
{
#pragma unroll 1
    for (uint64_t at = 0; block && table_of(view) && at < size_bytes; at += 16) {
        uint32_t count = min(size_bytes - at, (uint64_t)16);
        write_word(word_in_heap(table_of(view), block + at), block + at, count, whole_mask(count),
                   false);
    }
}

/* `place` is that of the use, unless the value has had an earlier one. */
EXPORTED void __warpsan_report_use(uint64_t source, uint32_t places, uint32_t place,
                                   call_origin origin)
{
    device_report *r = tool_report(places >> PLACE_BITS ? places >> PLACE_BITS : place, origin, 0);
    if (!r)
        return;
    bool is_heap = source >> SOURCE_HOME_SHIFT == HOME_HEAP;
    const heap_entry *entry =
        is_heap ? find_heap_entry(source_field(source, 0, SOURCE_SIZE_SHIFT)) : nullptr;
    if (entry) {
        r->object = bounds_of_block(entry);
        r->allocated = fresh(entry->allocated);
    }
    r->details[DETAIL_SOURCE] = source;
    r->details[DETAIL_LOAD_PLACE] = place_in_twin(places & PLACE_MASK);
    publish(r, FAULT_OF_TOOL);
}
