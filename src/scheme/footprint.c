/* Applies each paper's formulas to one buffer. */
#include "scheme/footprint.h"

#include "base/memory.h"
#include "scheme/cusafe.h"
#include "scheme/gasan.h"
#include "scheme/gpuarmor.h"
#include "scheme/lmi.h"

static uint64_t aligned(uint64_t size_bytes)
{
    return ALIGN_UP(size_bytes, SCHEME_BUFFER_ALIGNMENT);
}

/* Padding is left unmapped only where it fills whole granules. */
static uint64_t added_by_cusafe(uint64_t size_bytes)
{
    uint64_t slot_bytes = cusafe_slot_bytes(size_bytes, CUSAFE_HEADER_BYTES);
    return slot_bytes > SCHEME_GRANULE_BYTES ? CUSAFE_HEADER_BYTES
                                             : slot_bytes - aligned(size_bytes);
}

static uint64_t added_by_gasan(const scheme_config *config, uint64_t size_bytes)
{
    uint64_t zone_bytes =
        gasan_red_zone_bytes(size_bytes, config->red_zone_percent, config->least_red_zone_bytes);
    uint64_t pool_bytes = aligned(size_bytes + zone_bytes);
    return pool_bytes - aligned(size_bytes) + (pool_bytes >> config->variant);
}

uint64_t scheme_added_bytes(const scheme_config *config, uint64_t size_bytes)
{
    switch (config->paper) {
    case PAPER_CUSAFE:
        return added_by_cusafe(size_bytes);
    case PAPER_LMI:
        return lmi_slot_bytes(size_bytes) - aligned(size_bytes) +
               sizeof(uint64_t) * lmi_registers_buffer(config->variant, lmi_slot_bytes(size_bytes));
    case PAPER_GPUARMOR:
        return sizeof(gpuarmor_node) + (config->variant == GPUARMOR_TABLE) * sizeof(uint32_t) *
                                           (aligned(size_bytes) / GPUARMOR_CELL_BYTES);
    default:
        return added_by_gasan(config, size_bytes);
    }
}
