/* What a checked kernel calls when a quick test fails or cannot be made. Compiled to PTX when
 * warpsan is built, and joined to each twin. A kernel gets as many registers as its most demanding
 * call needs, so these functions are kept small and their loops rolled. */
#include "instrument/device/heap.cuh"

enum : int64_t { NULL_PAGE_BYTES = 1 << 16, HIGHEST_ADDRESS = 1LL << 57 };

ABI_FUNCTION bool fits(bounds object, int64_t address, uint32_t size_bytes)
{
    return object.lo <= address && address <= object.hi - size_bytes && object.lo < object.hi;
}

ABI_FUNCTION bool is_dead(bounds object)
{
    return object.lo > object.hi;
}

ABI_FUNCTION fault_kind judge_unknown_memory(int64_t address, uint32_t root_info)
{
    if (is_on_chip(address))
        return FAULT_UNCHECKED;
    if (address < NULL_PAGE_BYTES || address >= HIGHEST_ADDRESS)
        return FAULT_NO_OBJECT;
    if (is_in_arena(address) || (root_info & BOUNDS_WILD))
        return fresh(__warpsan_link.state->mail->ranges_are_stale) && !(root_info & BOUNDS_WILD)
                   ? FAULT_UNCHECKED
                   : FAULT_NO_OBJECT;
    return FAULT_UNKNOWN_MEMORY;
}

/* The access lies outside its root's object. Sets `root` to the object that a report should name.
 */
ABI_FUNCTION fault_kind judge(int64_t address, uint32_t size_bytes, bounds &root, bounds there)
{
    if (!root.lo && !there.lo && is_in_cluster(address))
        there = shared_window(address);
    bool is_in_live_object = fits(there, address, size_bytes);
    if (!root.lo) {
        if (!there.lo)
            return judge_unknown_memory(address, root.info);
        root = there;
        return is_in_live_object ? fault_kind{}
               : is_dead(there)  ? FAULT_DEAD_OBJECT
                                 : FAULT_OUT_OF_BOUNDS;
    }
    if (is_in_live_object && (root.info & BOUNDS_ADJOINS) &&
        address + size_bytes <= min(root.lo, root.hi) &&
        holds(there.lo, there.hi, min(root.lo, root.hi)))
        return is_dead(root) ? fault_kind{} : FAULT_DOUBTFUL;
    if (is_dead(root)) {
        /* A biased pointer may lie in a dead object, and be used only elsewhere. So may the end of
         * a live one. */
        bool is_region = root.info >> BOUNDS_REGION_SHIFT; /* `there` is then its whole pool */
        bool is_elsewhere = is_region ? address + size_bytes <= root.hi || address >= root.lo
                                      : !holds(there.lo, there.hi, root.hi);
        bool is_biased = is_elsewhere && !(root.info & BOUNDS_FIRM);
        bool is_end = there.hi == root.hi && bounds_home(root.info) == HOME_HOST_RECORDS;
        return is_in_live_object && (is_biased || is_end) ? fault_kind{} : FAULT_DEAD_OBJECT;
    }
    if (!is_in_live_object || (root.info & BOUNDS_NAMED))
        return FAULT_OUT_OF_BOUNDS;
    if (!(root.info & BOUNDS_FIRM))
        return FAULT_DOUBTFUL;
    if (there.hi != root.lo)
        return FAULT_OUT_OF_BOUNDS;
    /* The base of one object can be the end of the one before. In the arena, only the parts of a
     * pool adjoin, and a pointer there is seldom meant as an end. */
    return is_in_arena(address) ? FAULT_DOUBTFUL : fault_kind{};
}

/* Returns whether the access may go ahead. Any more arguments would not fit in registers. */
extern "C" __device__ uint32_t __warpsan_check(int64_t address, int64_t lo, int64_t hi,
                                               call_origin origin, const stack_frame *frame,
                                               uint32_t size_bytes, uint32_t info,
                                               uint32_t place_and_alignment)
{
    uint32_t place = place_and_alignment >> ALIGNMENT_BITS,
             align_bytes = place_and_alignment % (1 << ALIGNMENT_BITS);
    if (!size_bytes)
        return true;
    bounds root = {lo, hi, info};
    if (info & BOUNDS_RECHECK) {
        const heap_entry *entry = find_heap_entry(hi);
        if (entry && ((volatile heap_entry *)entry)->state == BLOCK_LIVE)
            root = {hi, lo, info};
    }
    fault_kind kind = {};
    if (info & BOUNDS_BELOW)
        kind = is_dead(root) ? fault_kind{} : FAULT_DOUBTFUL;
    else if (!fits(root, address, size_bytes))
        kind = judge(address, size_bytes, root, find_object(address, frame));
    if ((!kind || kind >= FAULT_DOUBTFUL) && (address & (align_bytes - 1)))
        kind = FAULT_MISALIGNED;
    if (kind)
        report(kind, place, origin, address, size_bytes, root.lo, root.hi, root.info);
    return !kind || kind >= FAULT_DOUBTFUL;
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
    report(lo > hi ? FAULT_DEAD_OBJECT : FAULT_OUT_OF_BOUNDS, place, origin, address, size_bytes,
           lo, hi, home << BOUNDS_HOME_SHIFT);
    return false;
}

ABI_FUNCTION uint32_t direct_slot(uint32_t number, bool is_doubt, bool is_dead)
{
    return is_doubt  ? MAX_REPORTS - 1 - number % DIRECT_DOUBTS
           : is_dead ? KEYED_REPORTS + DIRECT_REPORTS + number % DIRECT_DEAD_REPORTS
                     : KEYED_REPORTS + number % DIRECT_REPORTS;
}

/* For an access that is at fault for certain, or has BOUNDS_BELOW. The instrumenter copies this
 * body into the kernel, so every instruction and register counts: the place has a slot of its own,
 * and in a loop the count alone decides when threads are taken to be stuck. */
extern "C" __device__ void __warpsan_record(int64_t address, int64_t lo, int64_t hi,
                                            call_origin origin, uint32_t size_bytes, uint32_t info,
                                            uint32_t place, uint32_t can_repeat)
{
    device_state *state = in_global(__warpsan_link.state);
    bool goes_ahead = info & BOUNDS_BELOW;
    uint32_t slot = direct_slot(__warpsan_link.first_slot + place, goes_ahead, lo > hi);
    /* The assembler would wrap an atomic addition in code that combines a warp's. */
    uint32_t before = atomicInc((uint32_t *)&state->report_counts[slot], UINT32_MAX - 1);
    if (!before && (!goes_ahead || lo < hi)) {
        device_report *r = &in_global(state->mail)->reports[slot];
        describe(r, place, origin, address, size_bytes, {lo, hi, info});
        r->can_end_threads = can_repeat;
        publish(r, goes_ahead ? FAULT_DOUBTFUL : FAULT_UNSORTED);
    }
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p exit; }" ::"r"(
        can_repeat && !goes_ahead && before >= REPEAT_LIMIT ? 1 : 0));
}

ABI_FUNCTION auto &escape_slot(const stack_frame *frame, uint64_t location)
{
    return frame->history->escapes[(scatter(location) >> 16) % ESCAPE_SLOTS];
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
                                               const stack_frame *frame)
{
    if (pointer < NULL_PAGE_BYTES)
        return {};
    bounds found = find_object(pointer, frame);
    if (!found.lo || (is_dead(found) && bounds_home(found.info) == HOME_STACK)) {
        bounds before = find_object(pointer - 1, frame);
        found = before.lo < before.hi ? before : found;
    } else if (bounds_home(found.info) == HOME_STACK &&
               outlived_its_frame(pointer, location, frame)) {
        return {found.hi, found.lo, found.info | BOUNDS_FIRM};
    } else if (pointer == min(found.lo, found.hi)) {
        found.info |= BOUNDS_FIRM;
    }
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
