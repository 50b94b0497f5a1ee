/* Sets and clears the marks of granules. */
#include "runtime/host/granule_marks.h"

#include "runtime/objects/events.h"

_Atomic uint64_t granule_marks[MARK_WORDS];

static uint64_t granule_start(uint64_t address)
{
    return address - address % GRANULE_BYTES;
}

ON(object_made, const object *o)
{
    if (o->is_region || !is_surely_cuda_memory(o))
        return;
    for (uint64_t at = granule_start(o->base); at < o->base + o->size_bytes; at += GRANULE_BYTES)
        if (!granule_is_marked(at))
            *mark_word_of(at) |= mark_bit_of(at);
}

/* The search finds any object of a range, so it narrows the range until that is the lowest. */
static bool has_cuda_memory(uint64_t start, uint64_t end)
{
    for (uint64_t limit = end; start < end;) {
        const object *o = objects_find_overlap(start, limit);
        if (o && is_surely_cuda_memory(o))
            return true;
        if (o && o->start > start) {
            limit = o->start;
        } else {
            start = o ? o->end : limit;
            limit = end;
        }
    }
    return false;
}

void granule_unmark(uint64_t address)
{
    uint64_t start = granule_start(address);
    if (!has_cuda_memory(start, start + GRANULE_BYTES))
        *mark_word_of(address) &= ~mark_bit_of(address);
}
