/* The invariants that tie objects, mappings and pages together. */
#include "runtime/memory/allocate.h"

#include "runtime/core/tool_choice.h"
#include "runtime/memory/aliases.h"
#include "runtime/memory/carve.h"
#include "runtime/objects/address_space.h"

#include <stdio.h>

static bool has_memory_in_arena(const object *o)
{
    return object_is_in_arena(o) && (o->state == STATE_LIVE || o->is_held);
}

static const char *flaw_of_object(const object *o, const object *before)
{
    if (!object_lies_in_footprint(o))
        return "an object leaves its footprint";
    if (before && before->end > o->start)
        return "two footprints overlap";
    if (o->state == STATE_LIVE && o->is_held)
        return "a live object is held as freed";
    if (has_memory_in_arena(o) && !address_space_maps(o->base, o->size_bytes))
        return "a buffer is not mapped in the region of its size";
    if (o->source == FROM_ARENA && !has_memory_in_arena(o) && o->storage)
        return "a freed buffer still has its place in a page";
    return NULL;
}

static const char *find_flaw(void)
{
    object_list all = objects_all(), carved = {0};
    const char *flaw = NULL;
    size_t mapping_count = aliases_count();
    for (size_t i = 0; !flaw && i < all.count; i++) {
        object *o = all.at[i];
        flaw = flaw_of_object(o, i ? all.at[i - 1] : NULL);
        if (has_memory_in_arena(o) && o->source == FROM_ARENA && o->storage)
            VEC_PUSH(NULL, carved, o);
        else
            mapping_count += has_memory_in_arena(o);
    }
    flaw = flaw ? flaw : carve_find_flaw(carved, &mapping_count);
    if (!flaw && !active_tools()->layout && mapping_count != address_space_mapping_count())
        flaw = "a mapping belongs to no buffer";
    VEC_FREE(all);
    VEC_FREE(carved);
    return flaw;
}

void self_check_if_due(void)
{
    static uint64_t allocations, period;
    if (!allocations++) {
        const char *text = getenv("WARPSAN_SELF_CHECK");
        period = text ? strtoull(text, NULL, 10) : 0;
    }
    if (!period || allocations % period)
        return;
    const char *flaw = find_flaw();
    if (flaw) {
        fprintf(stderr, "warpsan: the allocator failed its self-check: %s\n", flaw);
        abort();
    }
    channel_send_note("the allocator passed its self-check");
}
