/* What a patched kernel calls when a quick test fails. It is compiled to machine code when warpsan
 * is built, and routines.c copies each function into the kernels that need it. The constants are
 * then read from the kernel's added parameter. */
#define FOR_MACHINE_CODE
#include "instrument/device/check.cuh"
#include "sass/patch/abi.h"

extern "C" {
__constant__ call_origin __warpsan_origin;
__constant__ patch_block __warpsan_block;
}

ABI_FUNCTION bool is_in_block(int64_t address)
{
    return is_on_chip(address) || is_in_cluster(address);
}

/* An argument that is one object's base may be meant as the end of the object below. */
ABI_FUNCTION bool lies_below(bounds root, int64_t address, uint32_t size_bytes)
{
    uint64_t distance = base_of(root) - address;
    return size_bytes <= distance && distance <= root.below_bytes;
}

/* Returns whether the access may go ahead. */
extern "C" __device__ uint32_t __warpsan_check(int64_t address, int64_t lo, int64_t hi,
                                               uint64_t below_bytes, uint32_t size_bytes,
                                               uint32_t info, uint32_t place_and_alignment,
                                               uint32_t origin)
{
    bounds root = {lo, hi, info, 0, below_bytes};
    if (lies_below(root, address, size_bytes))
        root.info |= BOUNDS_BELOW;
    if (lo && is_in_block(lo)) {
        bool is_stack = __isLocal((const void *)lo);
        root.info = BOUNDS_NAMED | (is_stack ? HOME_STACK : HOME_SHARED) << BOUNDS_HOME_SHIFT;
    } else if (origin & ORIGIN_HAS_NO_ROOT) {
        root = {};
    }
    return check_access(address, root, __warpsan_origin | (origin & ~ORIGIN_HAS_NO_ROOT), nullptr,
                        size_bytes, place_and_alignment);
}

/* The same for an address in a space of 32 bits, which `info` tells. */
extern "C" __device__ uint32_t __warpsan_check_offset(int32_t offset, uint32_t start,
                                                      uint32_t length_bytes, uint32_t size_bytes,
                                                      uint32_t info, uint32_t place_and_alignment,
                                                      uint32_t origin)
{
    uint32_t used_bytes = place_and_alignment & MAY_BE_ROUNDED ? 1 : size_bytes;
    bool is_inside = offset >= 0 && (uint64_t)offset + used_bytes <= length_bytes;
    uint32_t align_bytes = place_and_alignment % (1 << ALIGNMENT_BITS) & ~MAY_BE_ROUNDED;
    if (!size_bytes || (is_inside && !((start + offset) & (align_bytes - 1))))
        return true;
    fault_kind kind = is_inside ? FAULT_MISALIGNED : FAULT_OUT_OF_BOUNDS;
    int64_t lo = bounds_home(info) == HOME_SHARED  ? (int64_t)__cvta_shared_to_generic(start)
                 : bounds_home(info) == HOME_STACK ? (int64_t)__cvta_local_to_generic(start)
                                                   : (1LL << 32) + start;
    report(kind, place_and_alignment >> ALIGNMENT_BITS, __warpsan_origin | origin, lo + offset,
           size_bytes, lo, lo + length_bytes, info);
    if (!is_inside && origin_excuses(origin, kind))
        return true;
    end_thread_if_stuck();
    return false;
}

/* Machine code has no objects on the chip but a block's shared memory and a thread's stack. */
ABI_FUNCTION bounds block_object_at(int64_t pointer, uint32_t stack_lo, uint32_t stack_hi)
{
    if (__isLocal((const void *)pointer))
        return {(int64_t)__cvta_local_to_generic(stack_lo),
                (int64_t)__cvta_local_to_generic(stack_hi)};
    if (!is_in_cluster(pointer))
        return {};
    int64_t lo = shared_window(pointer).lo + __warpsan_block.shared_start;
    return {lo, lo + __warpsan_block.shared_bytes};
}

extern "C" __device__ longlong2 __warpsan_look_up(int64_t pointer, uint32_t stack_lo,
                                                  uint32_t stack_hi)
{
    if (pointer < NULL_PAGE_BYTES)
        return {};
    bounds found = is_in_block(pointer) ? block_object_at(pointer, stack_lo, stack_hi)
                                        : find_root(pointer, nullptr, __warpsan_origin);
    return {found.lo, found.hi};
}
