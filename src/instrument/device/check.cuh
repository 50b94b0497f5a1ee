/* The full check of one access, for twins of PTX and of machine code alike. */
#ifndef WARPSAN_INSTRUMENT_DEVICE_CHECK_CUH
#define WARPSAN_INSTRUMENT_DEVICE_CHECK_CUH

#include "instrument/device/judge.cuh"

ABI_FUNCTION bounds recheck(bounds root)
{
    const volatile heap_entry *entry = root.info & BOUNDS_RECHECK ? find_heap_entry(root.hi) : 0;
    return entry && entry->state == BLOCK_LIVE ? bounds{root.hi, root.lo, root.info} : root;
}

/* The bytes of a word that lie in the object at its start, or all if that is none. */
ABI_FUNCTION uint32_t trim_word(int64_t address, uint32_t size_bytes, bounds object)
{
    return fits(object, address, 1) ? min((int64_t)size_bytes, object.hi - address) : size_bytes;
}

/* Returns whether the access may go ahead. */
ABI_FUNCTION bool check_access(int64_t address, bounds root, call_origin origin,
                               const stack_frame *frame, uint32_t size_bytes,
                               uint32_t place_and_alignment)
{
    uint32_t place = place_and_alignment >> ALIGNMENT_BITS,
             align_bytes = place_and_alignment % (1 << ALIGNMENT_BITS) & ~MAY_BE_ROUNDED;
    if (!size_bytes)
        return true;
    root = recheck(root);
    bounds there = {};
    fault_kind kind = {};
    if (root.info & BOUNDS_BELOW) {
        kind = is_dead(root) ? fault_kind{} : FAULT_DOUBTFUL;
    } else if (!fits(root, address, size_bytes)) {
        there = find_object(address, frame);
        if (place_and_alignment & MAY_BE_ROUNDED)
            size_bytes = trim_word(address, size_bytes, root.lo ? root : there);
        if (!fits(root, address, size_bytes))
            kind = stays_in_pool(address, size_bytes, root, there, origin)
                       ? judge_in_pool(address, size_bytes, root, origin)
                       : judge(address, size_bytes, root, there);
    }
    bool is_aligned = !(address & (align_bytes - 1));
    bool goes_ahead = !kind || kind >= FAULT_DOUBTFUL;
    if (goes_ahead && !is_aligned)
        kind = FAULT_MISALIGNED;
    if (kind)
        report(kind, place, origin, address, size_bytes, root.lo, root.hi, root.info);
    goes_ahead |= origin_excuses(origin, kind) && is_mapped(address, root, there) &&
                  (size_bytes <= align_bytes || is_mapped(address + size_bytes - 1, root, there));
    if (goes_ahead && is_aligned)
        return true;
    end_thread_if_stuck();
    return false;
}

/* Before a copy of the box at these coordinates, through misfit map `number`. */
extern "C" __device__ void __warpsan_note_box(uint32_t number, int32_t c0, int32_t c1, int32_t c2,
                                              int32_t c3, int32_t c4)
{
    mailbox *mail = __warpsan_link.state->mail;
    misfit_map *map = &mail->misfits[number];
    const int32_t starts[TENSOR_AXES] = {c0, c1, c2, c3, c4};
    int64_t last_start_bytes = 0;
#pragma unroll
    for (int i = 0; i < TENSOR_AXES; i++) {
        tensor_axis axis = map->axes[i];
        int64_t covered = min((int64_t)axis.box, axis.length - starts[i]);
        int64_t last = starts[i] + (int32_t)(covered - 1) / axis.step * axis.step;
        if (covered <= 0 || last < 0)
            return;
        last_start_bytes += last * axis.stride_bytes;
    }
    if (last_start_bytes > map->last_start_bytes) {
        map->is_reached = 1;
        __threadfence_system();
        mail->has_news = 1;
    }
}

/* The object that a pointer lies in, or else the one that it ends. */
ABI_FUNCTION bounds find_root(int64_t pointer, const stack_frame *frame, call_origin origin)
{
    bounds found = find_region(pointer, origin);
    if (!found.lo)
        found = find_object(pointer, frame);
    if (!found.lo || (is_dead(found) && bounds_home(found.info) == HOME_STACK)) {
        bounds before = find_object(pointer - 1, frame);
        return before.lo < before.hi ? before : found;
    }
    if (pointer == base_of(found))
        found.info |= BOUNDS_FIRM;
    return found;
}

#endif
