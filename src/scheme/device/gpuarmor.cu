/* GPUArmor's instructions as code. A root's metadata is the address of its entry, as LOADMETA
 * returns it; or for a variable, its size under the top bit. */
#include "scheme/device/scheme.cuh"
#include "scheme/gpuarmor.h"

#include <stddef.h>

#define VARIABLE_FLAG (UINT64_C(1) << 63)

ABI_FUNCTION uint64_t first_node(uint64_t pointer)
{
    if (variant() != GPUARMOR_TABLE)
        return load<uint64_t>(GPUARMOR_METADATA + offsetof(gpuarmor_header, first));
    uint64_t cell = gpuarmor_address(pointer) / GPUARMOR_CELL_BYTES;
    return cell < load<uint64_t>(GPUARMOR_METADATA + offsetof(gpuarmor_header, cell_count))
               ? gpuarmor_node_address(load<uint32_t>(GPUARMOR_CELLS + cell * sizeof(uint32_t)))
               : 0;
}

/* LOADMETA: 0, and no error yet, unless an entry covers the root and has its tag. */
SCHEME_FUNCTION uint64_t __scheme_describe(uint64_t root)
{
    uint64_t at = gpuarmor_tag(root) == GPUARMOR_NO_TAG ? 0 : first_node(root);
#pragma unroll 1
    while (at) {
        ulonglong2 words = load<ulonglong2>(at);
        gpuarmor_entry entry = {words.x, words.y};
        if (gpuarmor_covers(entry, root))
            return gpuarmor_allows(entry, root, 1) ? at : 0;
        if (variant() == GPUARMOR_TABLE)
            return 0;
        bool is_higher = gpuarmor_address(root) > gpuarmor_address(entry.tagged_base);
        unsigned link = variant() == GPUARMOR_LIST || is_higher;
        at = load<uint64_t>(at + offsetof(gpuarmor_node, links) + link * sizeof at);
    }
    return 0;
}

SCHEME_FUNCTION uint64_t __scheme_describe_variable(uint64_t size_bytes)
{
    return VARIABLE_FLAG | size_bytes;
}

/* MEMCHECK reads the entry each time, so that it never compares a stale tag. */
SCHEME_FUNCTION uint32_t __scheme_suspects(uint64_t root, uint64_t meta, uint64_t address,
                                           uint32_t size_bytes, uint32_t, uint32_t may_be_on_chip,
                                           const void *)
{
    if (may_be_on_chip && (meta & VARIABLE_FLAG))
        return !span_fits(address - root, size_bytes, (uint32_t)meta);
    gpuarmor_entry entry = {};
    asm("{ .reg .pred p; setp.gt.s64 p, %2, 0; @p ld.global.v2.u64 {%0, %1}, [%2]; }"
        : "+l"(entry.tagged_base), "+l"(entry.size_bytes)
        : "l"(meta));
    bool is_checked = (meta != 0) | (gpuarmor_tag(address) != GPUARMOR_NO_TAG);
    return is_checked & !gpuarmor_allows(entry, address, size_bytes);
}

SCHEME_FUNCTION void __scheme_alarm(uint64_t root, uint64_t meta, uint64_t address,
                                    uint32_t size_bytes, uint32_t place, call_origin origin,
                                    const void *)
{
    alarm_site at = {address, size_bytes, place, origin};
    conclude(at, meta & VARIABLE_FLAG
                     ? judge_in_slot(at, root, root + (uint32_t)meta, true)
                     : judge_in_buffers(at, root, gpuarmor_tag(address) != GPUARMOR_NO_TAG));
}
