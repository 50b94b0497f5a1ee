/* CUSAFE's checks. A root's metadata is its size class. */
#include "scheme/cusafe.h"
#include "scheme/device/scheme.cuh"

/* On a device whose windows lie above bit 47, that bit is a part of the address. */
ABI_FUNCTION uint64_t untagged(uint64_t pointer)
{
    uint64_t flag = UINT64_C(1) << CUSAFE_ON_CHIP_SHIFT;
    return pointer & ((flag - 1) | ((uint64_t)__cvta_local_to_generic(0) & flag));
}

SCHEME_FUNCTION uint64_t __scheme_untag(uint64_t pointer)
{
    return untagged(pointer);
}

#include "scheme/device/printf.cuh"

SCHEME_FUNCTION uint64_t __scheme_describe(uint64_t root)
{
    return cusafe_class(root);
}

SCHEME_FUNCTION uint32_t __scheme_poisons(uint64_t root, uint32_t size_class, uint64_t result)
{
    return cusafe_poisons(root, result, size_class);
}

/* All threads that use a buffer read the same word, which the hardware broadcasts. */
ABI_FUNCTION uint64_t buffer_size_if(bool is_readable, uint64_t slot)
{
    uint64_t size_bytes = 0;
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u64 %0, [%1]; }"
        : "+l"(size_bytes)
        : "l"(slot), "r"((uint32_t)is_readable));
    return size_bytes;
}

SCHEME_FUNCTION uint32_t __scheme_suspects(uint64_t root, uint32_t size_class, uint64_t address,
                                           uint32_t size_bytes, uint32_t is_poisoned,
                                           uint32_t may_be_on_chip, const cusafe_epochs *thread)
{
    uint64_t slot = cusafe_slot_of(address, size_class);
    if (may_be_on_chip && cusafe_is_on_chip(root))
        return size_class && (is_poisoned || cusafe_poisons(untagged(root), address, size_class) ||
                              !cusafe_epoch_lasts(root, thread) ||
                              !span_fits(address - slot - CUSAFE_ON_CHIP_HEADER_BYTES, size_bytes,
                                         *(const uint64_t *)slot));
    bool is_valid = !is_poisoned & !cusafe_poisons(root, address, size_class);
    uint64_t object_bytes = buffer_size_if(is_valid & (size_class != 0), slot);
    return (size_class != 0) &
           !span_fits(address - slot - CUSAFE_HEADER_BYTES, size_bytes, object_bytes);
}

ABI_FUNCTION verdict judge(alarm_site at, uint64_t root, unsigned size_class,
                           const cusafe_epochs *thread)
{
    if (!cusafe_is_on_chip(root) || !is_on_chip(untagged(root)))
        return judge_in_buffers(at, root, cusafe_class(at.address));
    bool lasts = cusafe_epoch_lasts(root, thread);
    if (lasts && may_be_stray(untagged(root)))
        return {FAULT_FALSE_ALARM, {0, 0, SCHEME_ALARM_UNSURE}};
    uint64_t slot = cusafe_slot_of(untagged(root), size_class);
    uint64_t object_bytes = lasts ? *(const uint64_t *)slot : 0;
    int64_t lo = slot + CUSAFE_ON_CHIP_HEADER_BYTES;
    return judge_in_slot(at, lo, lo + object_bytes, object_bytes);
}

SCHEME_FUNCTION void __scheme_alarm(uint64_t root, uint32_t size_class, uint64_t address,
                                    uint32_t size_bytes, uint32_t place, call_origin origin,
                                    const cusafe_epochs *thread)
{
    alarm_site at = {address, size_bytes, place, origin};
    conclude(at, judge(at, root, size_class, thread));
}

/* The paper has a stack object's exact size from the front end, and so does `warpsan cc`. */
SCHEME_FUNCTION uint32_t __scheme_stack_mark(uint64_t pointer, uint32_t size_bytes, uint64_t start,
                                             uint64_t end, uint32_t place, call_origin origin)
{
    bounds object = {(int64_t)untagged(start), (int64_t)untagged(end),
                     HOME_STACK << BOUNDS_HOME_SHIFT};
    alarm_site at = {untagged(pointer), size_bytes, place, origin};
    if (object.lo < object.hi && !lies_in(object, at))
        conclude(at, {FAULT_OUT_OF_BOUNDS, object});
    return true;
}

SCHEME_FUNCTION void __scheme_escapes(uint64_t root, uint64_t value, uint32_t)
{
    if (cusafe_is_on_chip(root) && cusafe_class(root) &&
        cusafe_poisons(root, value, cusafe_class(root)) && is_on_chip(untagged(root)))
        note_stray(untagged(root));
}

SCHEME_FUNCTION uint64_t __scheme_slot_bytes(uint64_t size_bytes)
{
    return cusafe_slot_bytes(size_bytes, CUSAFE_ON_CHIP_HEADER_BYTES);
}

/* The paper lets the depth wrap. Here a frame that is too deep has no epoch, and raises no alarm.
 */
SCHEME_FUNCTION uint64_t __scheme_fill_slot(uint64_t slot, uint64_t slot_bytes, uint64_t size_bytes,
                                            const cusafe_epochs *thread)
{
    unsigned depth = thread && thread->depth < CUSAFE_EPOCHS ? thread->depth : 0;
    *(uint64_t *)slot = size_bytes;
    if (slot & (slot_bytes - 1))
        return slot + CUSAFE_ON_CHIP_HEADER_BYTES;
    return (slot + CUSAFE_ON_CHIP_HEADER_BYTES) |
           cusafe_on_chip_tag(cusafe_class_of_slot(slot_bytes), depth,
                              depth ? thread->generations[depth] : 0);
}

SCHEME_FUNCTION void __scheme_empty_slot(uint64_t slot)
{
    *(uint64_t *)slot = 0;
}

SCHEME_FUNCTION void __scheme_enter(cusafe_epochs *thread)
{
    if (++thread->depth < CUSAFE_EPOCHS)
        thread->generations[thread->depth]++;
}

SCHEME_FUNCTION void __scheme_leave(cusafe_epochs *thread)
{
    thread->depth--;
}
