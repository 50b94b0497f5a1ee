/* What a checked kernel calls when a quick test fails or cannot be made. Compiled to PTX when
 * warpsan is built, and joined to each twin. A kernel gets as many registers as its most demanding
 * call needs, so these functions are kept small and their loops rolled. */
#include "instrument/device/check.cuh"
#include "instrument/device/heap.cuh"

/* Any more arguments would not fit in registers. */
extern "C" __device__ uint32_t __warpsan_check(int64_t address, int64_t lo, int64_t hi,
                                               call_origin origin, const stack_frame *frame,
                                               uint32_t size_bytes, uint32_t info,
                                               uint32_t place_and_alignment)
{
    return check_access(address, {lo, hi, info}, origin, frame, size_bytes, place_and_alignment);
}

/* Stands in for the marks of `warpsan cc`; see analysis/mark.h. */
extern "C" __device__ uint32_t __warpsan_report_mark(int64_t address, uint32_t size_bytes,
                                                     int64_t lo, int64_t hi, uint32_t place,
                                                     call_origin origin)
{
    const void *start = (const void *)min(lo, hi);
    object_home home = __isShared(start)  ? HOME_SHARED
                       : __isLocal(start) ? HOME_STACK
                                          : HOME_HOST_RECORDS;
    fault_kind kind = lo > hi ? FAULT_DEAD_OBJECT : FAULT_OUT_OF_BOUNDS;
    report(kind, place, origin, address, size_bytes, lo, hi, home << BOUNDS_HOME_SHIFT);
    if (origin_excuses(origin, kind))
        return true;
    end_thread_if_stuck();
    return false;
}

/* The thread's calls need `used_bytes` of the stack that it has without us, which is too much. */
extern "C" __device__ void __warpsan_overflow(uint32_t used_bytes, uint32_t place,
                                              call_origin origin)
{
    report(FAULT_STACK_OVERFLOW, place, origin, 0, used_bytes, 0,
           __warpsan_link.state->stack_limit_bytes, 0);
    if (!origin_excuses(origin, FAULT_STACK_OVERFLOW))
        asm volatile("exit;");
}

/* How many bytes printf reads of a string, of at most `limit`. Where the string runs out of its
 * object, one more than the object has. */
extern "C" __device__ uint32_t __warpsan_measure_string(const char *text, int64_t lo, int64_t hi,
                                                        uint32_t info, uint32_t limit,
                                                        const stack_frame *frame)
{
    bounds object = recheck({lo, hi, info});
    if (text && !fits(object, (int64_t)text, 1))
        object = find_object((int64_t)text, frame);
    uint32_t count = 0;
#pragma unroll 1
    for (bool has_ended = !text; !has_ended && count < limit; count++)
        has_ended = !fits(object, (int64_t)text + count, 1) || !text[count];
    return count;
}

ABI_FUNCTION stack_escape &escape_slot(const stack_frame *frame, uint64_t location)
{
    return frame->history->escapes[location / ESCAPE_WORD_BYTES % ESCAPE_SLOTS];
}

/* Whether the pointer was stored at `location` while an earlier call had that part of the stack. */
ABI_FUNCTION bool outlived_its_frame(int64_t pointer, uint64_t location, const stack_frame *frame)
{
    bounds ignored;
    const stack_frame *owner = find_in_frames(frame, pointer, &ignored);
    if (!owner || !location)
        return false;
    const auto &escape = escape_slot(frame, location);
    return escape.location == location && escape.pointer == (uint64_t)pointer &&
           escape.epoch != owner->epoch;
}

extern "C" __device__ __noinline__ bounds __warpsan_look_up_anywhere(int64_t pointer,
                                                                     uint64_t location,
                                                                     const stack_frame *frame,
                                                                     call_origin origin)
{
    bounds found = find_root(pointer, frame, origin);
    if (bounds_home(found.info) == HOME_STACK && found.lo <= pointer && pointer < found.hi &&
        outlived_its_frame(pointer, location, frame))
        return {found.hi, found.lo, found.info | BOUNDS_FIRM | BOUNDS_NAMED};
    if ((origin & ORIGIN_MAY_FREE) && bounds_home(found.info) == HOME_HEAP && !is_dead(found))
        return {found.hi, found.lo, found.info | BOUNDS_RECHECK};
    return found;
}

/* The bounds of a pointer that was loaded from `location`, or with 0, that came another way. Live
 * objects are found here without a further call, and so without saving registers. */
extern "C" __device__ bounds __warpsan_look_up(int64_t pointer, uint64_t location,
                                               const stack_frame *frame, call_origin origin)
{
    if (pointer < NULL_PAGE_BYTES)
        return {};
    bounds found = {};
    if (origin < ORIGIN_MAY_FREE && !is_on_chip(pointer))
        found = find_in_cache(pointer);
    if (found.lo >= found.hi)
        return __warpsan_look_up_anywhere(pointer, location, frame, origin);
    found.info |= pointer == found.lo ? BOUNDS_FIRM : 0;
    return found;
}

/* For a pointer that is likely to lie in a live block of the heap. It finds nothing else. */
extern "C" __device__ bounds __warpsan_look_up_block(int64_t pointer)
{
    bounds found = find_near_block(in_global(in_global(__warpsan_link.state)->heap), pointer);
    found.info |= pointer == found.lo ? BOUNDS_FIRM : 0;
    return found;
}

/* Among the lanes of `mask`, whichever they are. */
ABI_FUNCTION uint64_t least_among(uint32_t mask, uint64_t own)
{
    uint64_t least = UINT64_MAX;
    while (uint32_t lower = __ballot_sync(mask, own < least))
        least = __shfl_sync(mask, own, __ffs(lower) - 1);
    return least;
}

/* The fewest bytes that any pointer of a table has before its object's end: 0 if one is misaligned,
 * or if its object is not live or meets the spared range. Lanes with one table share the work. */
extern "C" __device__ uint64_t __warpsan_least_room(const char *first, int32_t stride_bytes,
                                                    uint32_t last, uint32_t align_bytes,
                                                    int64_t spared_lo, int64_t spared_hi,
                                                    const stack_frame *frame, call_origin origin)
{
    uint32_t mask = __activemask(), leader = __ffs(mask) - 1, lanes_below;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lanes_below));
    uint64_t extent = (uint64_t)stride_bytes << 32 | last;
    bool is_same = (uint64_t)first == __shfl_sync(mask, (uint64_t)first, leader);
    is_same &= extent == __shfl_sync(mask, extent, leader);
    is_same &= spared_lo == __shfl_sync(mask, spared_lo, leader);
    is_same &= spared_hi == __shfl_sync(mask, spared_hi, leader);
    bool shares = __all_sync(mask, is_same && !__isLocal(first));
    uint64_t room = UINT64_MAX;
    for (uint32_t i = shares ? __popc(mask & lanes_below) : 0; i <= last && room;
         i += shares ? __popc(mask) : 1) {
        int64_t pointer = *(const int64_t *)(first + (int64_t)i * stride_bytes);
        bounds found = __warpsan_look_up(pointer, 0, frame, origin);
        bool serves = found.lo <= pointer && pointer < found.hi && !(pointer & (align_bytes - 1)) &&
                      (found.hi <= spared_lo || spared_hi <= found.lo);
        room = min(room, serves ? (uint64_t)(found.hi - pointer) : 0);
    }
    return shares ? least_among(mask, room) : room;
}

/* Remembers which call a stored stack pointer belongs to. The pointer itself carries no tag, so the
 * program, and any library that it calls, sees the value that it would see unchecked. */
extern "C" __device__ void __warpsan_note_escape(uint64_t location, int64_t pointer,
                                                 const stack_frame *frame)
{
    bounds found;
    const stack_frame *owner = find_in_frames(frame, pointer, &found);
    auto &escape = escape_slot(frame, location);
    /* At an object's base, the pointer may be the end of an object in another frame. */
    const stack_frame *other = find_in_frames(frame, pointer - 1, &found);
    escape.location = owner && (!other || other == owner) ? location : 0;
    escape.pointer = pointer;
    escape.epoch = owner ? owner->epoch : 0;
}

/* Before a pointer is stored or passed that was computed from `root`, whose bounds are not at hand.
 */
extern "C" __device__ void __warpsan_note_shift(int64_t root, int64_t pointer,
                                                const stack_frame *frame)
{
    bounds object = find_object(root, frame);
    if (bounds_home(object.info) != HOME_HOST_RECORDS &&
        (pointer < object.lo || pointer > object.hi))
        note_stray(root);
}

/* The same for a root whose bounds are. It is copied into the program. */
extern "C" __device__ void __warpsan_note_stray(int64_t lo, uint32_t info)
{
    if (bounds_home(info) != HOME_HOST_RECORDS)
        note_stray(lo);
}

/* A device function passes its caller's frame; a kernel, its thread's history if it needs one. */
extern "C" __device__ void __warpsan_enter(stack_frame *frame, stack_frame *caller,
                                           thread_history *history, uint32_t count,
                                           uint32_t is_incomplete)
{
    if (history)
        *history = {};
    else if (caller)
        history = caller->history;
    *frame = {caller, history, history ? ++history->frames_entered : 0, count, is_incomplete};
}
