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

/* For an access that has failed the test of a root which is its object's base, or has BOUNDS_BELOW.
 * Returns whether it may go ahead. The instrumenter copies this body into the kernel, so every
 * instruction and register counts; in a loop the count alone decides when threads are stuck. */
extern "C" __device__ uint32_t __warpsan_record(int64_t address, int64_t lo, int64_t hi,
                                                call_origin origin, uint32_t size_bytes,
                                                uint32_t info, uint32_t place, uint32_t align_bytes,
                                                uint32_t can_repeat)
{
    bounds root = {lo, hi, info};
    bool is_inside = fits(root, address, size_bytes), goes_ahead = info & BOUNDS_BELOW;
    if (!is_inside && has_neighbour_at(root, address) && !(address & (align_bytes - 1)))
        goes_ahead |= fits(find_range(address), address, size_bytes);
    if (goes_ahead && is_dead(root))
        return true;
    fault_kind kind = is_dead(root) ? FAULT_DEAD_OBJECT : FAULT_OUT_OF_BOUNDS;
    if (goes_ahead || is_inside)
        kind = goes_ahead ? FAULT_DOUBTFUL : FAULT_MISALIGNED;
    device_state *state = in_global(__warpsan_link.state);
    bool is_new;
    uint32_t slot = claim_slot(kind, place, origin, is_new);
    if (is_new) {
        device_report *r = &in_global(state->mail)->reports[slot];
        describe(r, place, origin, address, size_bytes, root);
        r->can_end_threads = can_repeat && !goes_ahead;
        publish(r, kind);
    }
    /* The assembler would wrap an atomic addition in code that combines a warp's. */
    uint32_t before = atomicInc((uint32_t *)&state->report_counts[slot], UINT32_MAX - 1);
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p exit; }" ::"r"(
        can_repeat && !goes_ahead && before >= REPEAT_LIMIT ? 1 : 0));
    return goes_ahead;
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

/* The bounds of a pointer that was loaded from `location`, or with 0, that came another way. */
extern "C" __device__ bounds __warpsan_look_up(int64_t pointer, uint64_t location,
                                               const stack_frame *frame, call_origin origin)
{
    if (pointer < NULL_PAGE_BYTES)
        return {};
    bounds found = find_root(pointer, frame, origin);
    if (bounds_home(found.info) == HOME_STACK && found.lo <= pointer && pointer < found.hi &&
        outlived_its_frame(pointer, location, frame))
        return {found.hi, found.lo, found.info | BOUNDS_FIRM | BOUNDS_NAMED};
    if (__warpsan_link.may_free && bounds_home(found.info) == HOME_HEAP && !is_dead(found))
        return {found.hi, found.lo, found.info | BOUNDS_RECHECK};
    return found;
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
