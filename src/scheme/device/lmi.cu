/* LMI's two hardware units as code, and its heap. A root's metadata is the mask of its extent. */
#define SCHEME_HAS_HEAP
#include "scheme/device/scheme.cuh"
#include "scheme/lmi.h"

SCHEME_FUNCTION uint64_t __scheme_untag(uint64_t pointer)
{
    return lmi_address(pointer);
}

#include "scheme/device/printf.cuh"

SCHEME_FUNCTION uint64_t __scheme_describe(uint64_t root)
{
    return lmi_modifiable(lmi_extent(root));
}

/* The overflow-checking unit. */
SCHEME_FUNCTION uint32_t __scheme_poisons(uint64_t root, uint64_t modifiable, uint64_t result)
{
    return lmi_overflows(root, result, modifiable);
}

ABI_FUNCTION bool is_heap_pointer(uint64_t pointer)
{
    return pointer >> LMI_EXTENT_SHIFT && !is_on_chip(lmi_address(pointer));
}

/* The entry of a membership table that holds `wanted`, among those that the slot may take. */
ABI_FUNCTION atomic_word *find_member(uint64_t table, uint64_t slot, uint64_t wanted)
{
#pragma unroll 1
    for (unsigned probe = 0; probe < LMI_MEMBER_PROBES; probe++) {
        atomic_word *entry = (atomic_word *)table + lmi_member_index(slot, probe);
        if ((table == LMI_HEAP_MEMBERS ? __ldcv(entry) : __ldca(entry)) == wanted)
            return entry;
    }
    return nullptr;
}

ABI_FUNCTION bool is_untracked_or_live(uint64_t root, uint64_t modifiable)
{
    if (!(variant() & LMI_LIVENESS) || modifiable == lmi_modifiable(LMI_FOREIGN))
        return true;
    uint64_t slot = lmi_address(root) & ~modifiable;
    if (root >> LMI_EXTENT_SHIFT)
        return !is_heap_pointer(root) || find_member(LMI_HEAP_MEMBERS, slot, slot);
    return !lmi_registers_buffer(variant(), modifiable + 1) ||
           find_member(LMI_BUFFER_MEMBERS, slot, slot);
}

/* The extent checker, after the unit has seen the instruction's own offset too. */
SCHEME_FUNCTION uint32_t __scheme_suspects(uint64_t root, uint64_t modifiable, uint64_t address,
                                           uint32_t, uint32_t is_poisoned, uint32_t, const void *)
{
    return !(uint32_t)modifiable | (is_poisoned != 0) |
           lmi_overflows(lmi_address(root), address, modifiable) |
           !is_untracked_or_live(root, modifiable);
}

ABI_FUNCTION verdict judge(alarm_site at, uint64_t root, uint64_t modifiable)
{
    unsigned extent = root >> LMI_EXTENT_SHIFT;
    if (!extent || (is_heap_pointer(root) && lies_in(find_range(at.address), at)))
        return judge_in_buffers(at, root, lmi_extent(at.address) != LMI_FOREIGN);
    if (modifiable && may_be_stray(lmi_address(root)))
        return {FAULT_FALSE_ALARM, {0, 0, SCHEME_ALARM_UNSURE}};
    uint64_t last_offset = lmi_modifiable(extent == LMI_ENDED ? 1 : extent);
    int64_t slot = lmi_address(root) & ~last_offset;
    return judge_in_slot(at, slot, slot + last_offset + 1,
                         modifiable && is_untracked_or_live(root, modifiable));
}

SCHEME_FUNCTION void __scheme_alarm(uint64_t root, uint64_t modifiable, uint64_t address,
                                    uint32_t size_bytes, uint32_t place, call_origin origin,
                                    const void *)
{
    alarm_site at = {address, size_bytes, place, origin};
    conclude(at, judge(at, root, modifiable));
}

SCHEME_FUNCTION void __scheme_escapes(uint64_t root, uint64_t value, uint32_t is_pointer)
{
    unsigned extent = root >> LMI_EXTENT_SHIFT;
    if (extent && lmi_overflows(root, value, lmi_modifiable(extent)) &&
        (is_pointer || is_on_chip(lmi_address(root))))
        note_stray(lmi_address(root));
}

SCHEME_FUNCTION uint64_t __scheme_slot_bytes(uint64_t size_bytes)
{
    return lmi_slot_bytes(size_bytes);
}

SCHEME_FUNCTION uint64_t __scheme_fill_slot(uint64_t slot, uint64_t slot_bytes, uint64_t,
                                            const void *)
{
    return slot & (slot_bytes - 1) ? slot : lmi_tagged(slot, lmi_extent_of_size(slot_bytes));
}

SCHEME_FUNCTION uint64_t __scheme_returned(uint64_t value, uint64_t slots, uint64_t slots_bytes)
{
    bool is_own = value >> LMI_EXTENT_SHIFT && lmi_address(value) - slots < slots_bytes;
    return is_own ? lmi_tagged(lmi_address(value), LMI_ENDED) : value;
}

/* The device's malloc aligns to 16 bytes, so a slot is cut from a block of twice its size. */
struct heap_header {
    void *block;
    atomic_word live_slot;
};

ABI_FUNCTION bool register_block(uint64_t slot)
{
    if (!(variant() & LMI_LIVENESS))
        return true;
#pragma unroll 1
    for (atomic_word *entry; (entry = find_member(LMI_HEAP_MEMBERS, slot, 0));)
        if (!atomicCAS(entry, 0, slot))
            return true;
    return false;
}

/* Without room for that, the block has no extent, and goes unchecked. */
SCHEME_FUNCTION void *__warpsan_malloc(uint64_t size_bytes)
{
    uint64_t slot_bytes = lmi_slot_bytes(size_bytes);
    unsigned extent = lmi_extent_of_size(size_bytes);
    void *block = size_bytes && extent < LMI_ENDED ? malloc(2 * slot_bytes) : nullptr;
    uint64_t slot = ((uint64_t)block + slot_bytes) & -slot_bytes;
    if (!block || !register_block(slot)) {
        free(block);
        return malloc(size_bytes);
    }
    ((heap_header *)slot)[-1] = {block, slot};
    return (void *)lmi_tagged(slot, extent);
}

/* The paper leaves bad frees to CUDA's own checks, which here would see only the outer block. */
SCHEME_FUNCTION void __warpsan_free(uint64_t pointer, uint32_t place, call_origin origin)
{
    unsigned extent = pointer >> LMI_EXTENT_SHIFT;
    uint64_t address = lmi_address(pointer), slot = address & ~lmi_modifiable(extent);
    alarm_site at = {address, 0, place, origin};
    if (!extent && (!pointer || lmi_extent(pointer) == LMI_FOREIGN))
        return free((void *)pointer);
    if (!is_heap_pointer(pointer) || slot != address)
        return conclude(at, {FAULT_INVALID_FREE});
    heap_header *header = (heap_header *)slot - 1;
    if (atomicCAS(&header->live_slot, slot, 0) != slot)
        return conclude(at, {FAULT_DOUBLE_FREE});
    atomic_word *member =
        variant() & LMI_LIVENESS ? find_member(LMI_HEAP_MEMBERS, slot, slot) : nullptr;
    if (member)
        atomicExch(member, 0);
    free(header->block);
}
