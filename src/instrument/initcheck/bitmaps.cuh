/* The kernels with which the host works on shadows. Each takes any grid. */
#ifndef WARPSAN_INSTRUMENT_INITCHECK_BITMAPS_CUH
#define WARPSAN_INSTRUMENT_INITCHECK_BITMAPS_CUH

#include "instrument/initcheck/abi.h"

ABI_FUNCTION uint64_t first_in_grid(void)
{
    return (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

ABI_FUNCTION uint64_t row_start(bit_box box, uint64_t row, uint64_t height)
{
    return box.first + row % height * box.pitch + row / height * box.plane_pitch;
}

/* `count` bits from `first` on, which lie in at most two words. */
ABI_FUNCTION uint32_t bits_at(const uint32_t *words, uint64_t first, uint32_t count)
{
    const uint32_t *word = words + first / SHADOW_WORD_BITS;
    uint32_t shift = first % SHADOW_WORD_BITS;
    return __funnelshift_r(word[0], shift + count > SHADOW_WORD_BITS ? word[1] : 0, shift);
}

/* Gives the bits of `to` the values of those of `from`. */
extern "C" __global__ void warpsan_copy_bits(bit_box to, bit_box from, box_extent extent)
{
    uint64_t row_words = extent.width / SHADOW_WORD_BITS + 2;
    for (uint64_t i = first_in_grid(); i < row_words * extent.height * extent.depth;
         i += (uint64_t)gridDim.x * blockDim.x) {
        uint64_t row = i / row_words, start = row_start(to, row, extent.height);
        uint64_t index = start / SHADOW_WORD_BITS + i % row_words;
        uint64_t first = max(start, index * SHADOW_WORD_BITS);
        uint64_t end = min(start + extent.width, (index + 1) * SHADOW_WORD_BITS);
        if (first >= end)
            continue;
        uint32_t count = end - first, bits = from.first, *word = (uint32_t *)to.words + index;
        if (from.words)
            bits = bits_at((const uint32_t *)from.words,
                           row_start(from, row, extent.height) + first - start, count);
        if (count == SHADOW_WORD_BITS) {
            *word = bits;
            continue;
        }
        uint32_t mask = ((1U << count) - 1) << first % SHADOW_WORD_BITS;
        bits <<= first % SHADOW_WORD_BITS;
        atomicAnd(word, bits | ~mask);
        atomicOr(word, bits & mask);
    }
}

/* Sets `found` if any bit is set. It lies in the host's memory, so a block writes it only once. */
extern "C" __global__ void warpsan_find_bits(const uint32_t *words, uint64_t count, uint32_t *found)
{
    uint32_t bits = 0;
    for (uint64_t i = first_in_grid(); i < count; i += (uint64_t)gridDim.x * blockDim.x)
        bits |= words[i];
    if (__syncthreads_or(bits) && !threadIdx.x)
        *found = 1;
}

#endif
