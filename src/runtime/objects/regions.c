/* A tree of footprints, and an index by base. A pool mostly hands out the very block that it has
 * just taken back, which changes neither. */
#include "runtime/objects/regions.h"

#include "base/map.h"
#include "runtime/objects/events.h"

#include <search.h>

enum { GRAPH_GRANULE_SHIFT = 21 };

static void *tree;
static intmap by_base;
static intmap graph_granules; /* a set */

bool regions_exist(void)
{
    return tree;
}

region *region_with_base(uint64_t base)
{
    return intmap_get(&by_base, base);
}

region *region_overlapping(uint64_t start, uint64_t end)
{
    return footprints_find(&tree, start, end);
}

region *region_at(uint64_t address)
{
    region *r = region_with_base(address);
    return r ? r : region_overlapping(address, address + 1);
}

static void note_change(region *r)
{
    if (r->is_in_graph)
        objects_outdate_decisions();
    r->is_in_graph = false;
    r->serial = 0;
}

static void forget(region *r)
{
    note_change(r);
    if (r->object.state == STATE_LIVE)
        RAISE(object_freed, &r->object);
    intmap_remove(&by_base, r->object.base);
    tdelete(r, &tree, footprints_compare);
    free(r);
}

static void for_each_within(uint64_t start, uint64_t end, void (*apply)(region *, const void *),
                            const void *how)
{
    for (region *r; (r = region_overlapping(start, end));) {
        uint64_t own_start = r->object.start, own_end = r->object.end;
        apply(r, how);
        for_each_within(start, own_start, apply, how);
        start = own_end;
    }
}

static void make_room(uint64_t start, uint64_t end)
{
    for (region *old; (old = region_overlapping(start, end));)
        forget(old);
}

void regions_add(object_kind kind, uint64_t base, uint64_t size_bytes, const host_stack *stack)
{
    uint64_t end = base + size_bytes;
    if (!base || end <= base)
        return;
    region *r = region_with_base(base);
    if (r && r->object.end == end && r->object.state != STATE_LIVE) {
        note_change(r);
    } else {
        make_room(base, end);
        r = heap_alloc(sizeof *r);
        r->object = (object){.base = base, .start = base, .end = end, .is_region = true};
        if (!tsearch(r, &tree, footprints_compare)) {
            free(r);
            return;
        }
        intmap_put(&by_base, base, r);
    }
    r->object.size_bytes = size_bytes;
    r->object.kind = kind;
    r->object.state = STATE_LIVE;
    r->object.name = NULL;
    r->object.allocated = stack;
    r->object.freed = NULL;
    RAISE(object_made, &r->object);
}

void region_resize(region *r, uint64_t size_bytes)
{
    uint64_t end = r->object.base + size_bytes;
    if (end < r->object.base)
        return;
    make_room(r->object.end, end);
    r->object.end = MAX(r->object.end, end);
    r->object.size_bytes = size_bytes;
    note_change(r);
    RAISE(object_freed, &r->object);
    RAISE(object_made, &r->object);
}

void region_free(region *r, const host_stack *stack)
{
    r->object.state = STATE_FREED;
    r->object.freed = stack;
    note_change(r);
    RAISE(object_freed, &r->object);
}

static void free_if_live(region *r, const void *stack)
{
    if (r->object.state == STATE_LIVE)
        region_free(r, stack);
}

void regions_free_within(uint64_t start, uint64_t end, const host_stack *stack)
{
    for_each_within(start, end, free_if_live, stack);
}

static void forget_if_dead(region *r, const void *unused)
{
    (void)unused;
    if (r->object.state != STATE_LIVE)
        forget(r);
}

void regions_forget_within(uint64_t start, uint64_t end, bool keeps_live)
{
    if (keeps_live) {
        for_each_within(start, end, forget_if_dead, NULL);
        return;
    }
    make_room(start, end);
    /* A granule that the range only touches may be another buffer's too. */
    for (uint64_t at = ALIGN_UP(start, 1ULL << GRAPH_GRANULE_SHIFT) >> GRAPH_GRANULE_SHIFT;
         graph_granules.count && at < end >> GRAPH_GRANULE_SHIFT; at++)
        intmap_remove(&graph_granules, at);
}

void regions_give_to_graphs(uint64_t start, uint64_t end)
{
    for (uint64_t at = start >> GRAPH_GRANULE_SHIFT;
         start < end && at <= (end - 1) >> GRAPH_GRANULE_SHIFT; at++)
        intmap_put(&graph_granules, at, &graph_granules);
}

bool graphs_own_memory_at(uint64_t address)
{
    return intmap_get(&graph_granules, address >> GRAPH_GRANULE_SHIFT);
}

/* A pool may clear or copy one of its buffers as a whole. */
const object *region_faulted_by(uint64_t address, uint64_t size_bytes)
{
    const region *r = tree && size_bytes ? region_at(address) : NULL;
    if (!r || graphs_own_memory_at(address) ||
        (r->object.state == STATE_LIVE && object_holds(&r->object, address, size_bytes)))
        return NULL;
    const object *buffer = objects_find(address);
    bool is_whole = buffer && buffer->base == address && buffer->size_bytes == size_bytes;
    return buffer && !is_whole ? &r->object : NULL;
}
