/* GASan's check. It knows no roots: its metadata is the ShadowMask. */
#include "scheme/device/scheme.cuh"
#include "scheme/gasan.h"

SCHEME_FUNCTION uint64_t __scheme_load_state(void)
{
    return load<uint64_t>(GASAN_METADATA);
}

/* Other memory has no shadow, and is let through. An aligned access that is wider than a block
 * starts in its buffer if its last block does. */
SCHEME_FUNCTION uint32_t __scheme_suspects(uint64_t, uint64_t shadow_mask, uint64_t address,
                                           uint32_t size_bytes, uint32_t, uint32_t, const void *)
{
    uint32_t skipped = size_bytes - min(size_bytes, 1U << variant());
    address += skipped;
    size_bytes -= skipped;
    uint8_t shadow = load<uint8_t>(GASAN_SHADOW + (address >> variant() & shadow_mask));
    bool is_in_pool = address >> GASAN_REGION_BITS == GASAN_POOL >> GASAN_REGION_BITS;
    return is_in_pool & !gasan_allows(variant(), shadow, address, size_bytes);
}

SCHEME_FUNCTION void __scheme_alarm(uint64_t, uint64_t, uint64_t address, uint32_t size_bytes,
                                    uint32_t place, call_origin origin, const void *)
{
    alarm_site at = {address, size_bytes, place, origin};
    conclude(at, judge_in_buffers(at, address, true));
}
