/* What the device code of every scheme shares: how an alarm is judged and reported.
 *
 * A scheme defines the functions below that it needs, as SCHEME_FUNCTION. `root` is the pointer
 * that an address came from, with its tag, and `address` is generic and untagged. All but the alarm
 * are copied into the program, so they make no calls and have no stack.
 *
 *   __scheme_describe(root) -> meta             where a root gets its value
 *   __scheme_describe_variable(size) -> meta    instead, for a variable that has no slot
 *   __scheme_load_state() -> meta               once in a function, by a scheme that has no roots
 *   __scheme_poisons(root, meta, result)        after each step of pointer arithmetic
 *   __scheme_suspects(root, meta, address, size, is_poisoned, may_be_on_chip, thread)
 *                                               before each access; required
 *   __scheme_alarm(root, meta, address, size, place, origin, thread)
 *                                               if it does; required
 *
 * And where variables lie in slots:
 *
 *   __scheme_slot_bytes(size)                   for alloca
 *   __scheme_fill_slot(slot, slot_bytes, size, thread) -> pointer
 *       `thread` is NULL for a slot that never ends; one that is not aligned gets no tag
 *   __scheme_untag(pointer) -> address
 *   __scheme_enter(thread), __scheme_leave(thread), __scheme_empty_slot(slot)
 *   __scheme_escapes(root, value, is_pointer)   before a value that has a root is stored or passed
 *   __scheme_returned(value, slots, slots_bytes) -> value
 *   __scheme_stack_mark(...)                    as __warpsan_report_mark, for a stack object */
#ifndef WARPSAN_SCHEME_DEVICE_SCHEME_CUH
#define WARPSAN_SCHEME_DEVICE_SCHEME_CUH

#include "instrument/device/objects.cuh"
#include "scheme/abi.h"

#define SCHEME_FUNCTION extern "C" __device__

/* The instrumenter writes the number in, and the assembler folds it. */
ABI_FUNCTION unsigned variant(void)
{
    unsigned number;
    asm("mov.u32 %0, SCHEME_VARIANT;" : "=r"(number));
    return number;
}

/* Reads metadata, as global memory and through the caches. */
template <class T> ABI_FUNCTION T load(uint64_t address)
{
    return __ldca((const T *)address);
}

struct alarm_site {
    uint64_t address;
    uint32_t size_bytes, place;
    call_origin origin;
};

struct verdict {
    fault_kind kind; /* 0 if there is nothing to say */
    bounds object;
};

/* Every paper ends the program at its first error. The trap is left to the thread that writes the
 * report, so that it comes after. */
ABI_FUNCTION void conclude(alarm_site at, verdict found)
{
    bool is_error = found.kind && found.kind < FAULT_DOUBTFUL;
    device_report *r = found.kind ? claim_report(found.kind, at.place, at.origin) : nullptr;
    if (r) {
        describe(r, at.place, at.origin, at.address, at.size_bytes, found.object);
        publish(r, found.kind);
    }
    if (r && is_error)
        asm volatile("fence.acq_rel.sys; trap;" ::: "memory");
    if (is_error)
        asm volatile("exit;");
}

ABI_FUNCTION bool lies_in(bounds object, alarm_site at)
{
    return object.lo < object.hi &&
           span_fits(at.address - object.lo, at.size_bytes, object.hi - object.lo);
}

/* An alarm about a tagged pointer, whose object the scheme's own metadata gives. */
ABI_FUNCTION verdict judge_in_slot(alarm_site at, int64_t lo, int64_t hi, bool is_live)
{
    object_home home = __isShared((const void *)lo)  ? HOME_SHARED
                       : __isLocal((const void *)lo) ? HOME_STACK
                                                     : HOME_HEAP;
    uint32_t info = home << BOUNDS_HOME_SHIFT;
    if (!is_live)
        return {FAULT_DEAD_OBJECT, {hi, lo, info}};
    return {lies_in({lo, hi}, at) ? FAULT_FALSE_ALARM : FAULT_OUT_OF_BOUNDS, {lo, hi, info}};
}

/* Any other alarm. The host's table of buffers names the object, and spares a valid access that the
 * scheme would stop, such as one through a biased pointer. It never adds an alarm. */
ABI_FUNCTION verdict judge_in_buffers(alarm_site at, uint64_t root, bool is_schemes_address)
{
    if (is_on_chip(at.address))
        return {};
    bounds own = find_range(root), there = find_range(at.address);
    bool is_unknown = !there.lo && !is_schemes_address && at.address >= SCHEME_NULL_PAGE_BYTES;
    if (own.lo >= own.hi)
        return {lies_in(there, at) || is_unknown ? FAULT_FALSE_ALARM : FAULT_NO_OBJECT};
    bool may_be_meant = lies_in(there, at) && (root != (uint64_t)own.lo || there.hi == own.lo);
    return {lies_in(own, at) ? FAULT_FALSE_ALARM
            : may_be_meant   ? FAULT_DOUBTFUL
                             : FAULT_OUT_OF_BOUNDS,
            own};
}

/* The code names the variable, so the test was the verdict. */
SCHEME_FUNCTION void __scheme_alarm_variable(uint64_t address, int64_t lo, uint32_t object_bytes,
                                             uint32_t size_bytes, uint32_t info, uint32_t place,
                                             call_origin origin)
{
    conclude({address, size_bytes, place, origin},
             {FAULT_OUT_OF_BOUNDS, {lo, lo + object_bytes, info}});
}

/* No paper checks the fields, partitions or scopes that `warpsan cc` marks; see analysis/mark.h. */
SCHEME_FUNCTION uint32_t __warpsan_report_mark(int64_t, uint32_t, int64_t, int64_t, uint32_t,
                                               call_origin)
{
    return true;
}

#ifndef SCHEME_HAS_HEAP
SCHEME_FUNCTION void *__warpsan_malloc(uint64_t size_bytes)
{
    return malloc(size_bytes);
}

SCHEME_FUNCTION void __warpsan_free(void *pointer)
{
    free(pointer);
}
#endif

#endif
