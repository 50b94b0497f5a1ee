/* GASan's encodings (its sections 3.1 to 3.3). Compiled as C and as CUDA C++.
 *
 * The variant is the shadow's scale: a shadow byte stands for a block of 2^scale bytes. */
#ifndef WARPSAN_SCHEME_GASAN_H
#define WARPSAN_SCHEME_GASAN_H

#include "scheme/abi.h"

enum { GASAN_8 = 3, GASAN_128 = 7, GASAN_256 = 8, GASAN_REGION_BITS = 41 };

/* The pool starts in the middle of its region, so that far underruns are checked too. */
#define GASAN_FIRST_ADDRESS (UINT64_C(8) << GASAN_REGION_BITS)
#define GASAN_POOL_BYTES (UINT64_C(1) << (GASAN_REGION_BITS - 1))
#define GASAN_POOL (GASAN_FIRST_ADDRESS + GASAN_POOL_BYTES)
#define GASAN_METADATA (GASAN_POOL + GASAN_POOL_BYTES) /* holds the ShadowMask */
#define GASAN_SHADOW (GASAN_METADATA + SCHEME_BUFFER_ALIGNMENT)

/* The shadow byte of a block whose first bytes are accessible. GASan-256 has none for one byte. */
ABI_FUNCTION uint8_t gasan_encode(unsigned scale, unsigned accessible_bytes)
{
    return (uint8_t)(scale == GASAN_256 && accessible_bytes > 1 ? accessible_bytes - 1
                                                                : accessible_bytes);
}

/* The paper's Figures 5 and 6. */
ABI_FUNCTION bool gasan_allows(unsigned scale, uint32_t shadow, uint64_t address,
                               uint32_t size_bytes)
{
    uint32_t last = ((uint32_t)address & ((1U << scale) - 1)) + size_bytes - 1;
    return scale == GASAN_256 ? (shadow != 0) & (shadow >= last) : shadow > last;
}

/* ShadowSize = NextPow2(s / 2^ShadowScale) */
ABI_FUNCTION uint64_t gasan_shadow_bytes(unsigned scale, uint64_t pool_bytes)
{
    return UINT64_C(1) << log2_rounded_up((pool_bytes + (1U << scale) - 1) >> scale);
}

/* max(L s, B), on each side. */
ABI_FUNCTION uint64_t gasan_red_zone_bytes(uint64_t size_bytes, unsigned percent,
                                           uint64_t least_bytes)
{
    uint64_t scaled = (size_bytes * percent + 99) / 100;
    return scaled > least_bytes ? scaled : least_bytes;
}

#endif
