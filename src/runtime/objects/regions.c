/* An index of footprints. A pool mostly hands out the very block that it has just taken back, which
 * does not change it. */
#include "runtime/objects/regions.h"

#include "base/map.h"
#include "runtime/objects/events.h"

enum { GRAPH_GRANULE_SHIFT = 21, MAX_SPARE_RECORDS = 256 };

static footprint_index footprints;
static VEC(region *) spare;   /* records, to save a tensor the trip to malloc */
static intmap graph_granules; /* a set */
static uint64_t generation = 1;

bool regions_exist(void)
{
    return footprints.count;
}

const footprint_index *regions_all(void)
{
    return &footprints;
}

uint64_t regions_generation(void)
{
    return generation;
}

region *region_with_base(uint64_t base)
{
    region *r = region_at(base);
    return r && r->object.base == base ? r : NULL;
}

region *region_overlapping(uint64_t start, uint64_t end)
{
    return footprints_find(&footprints, start, end);
}

region *region_at(uint64_t address)
{
    return region_overlapping(address, address + 1);
}

static void note_change(region *r)
{
    if (r->is_in_graph)
        objects_outdate_decisions();
    r->is_in_graph = false;
    r->serial = 0;
    generation++;
}

static void end_life(region *r)
{
    RAISE(object_freed, &r->object);
    RAISE(region_ended, &r->object);
}

static void forget(region *r)
{
    note_change(r);
    if (r->object.state == STATE_LIVE)
        end_life(r);
    footprints_remove(&footprints, r->object.start);
    if (spare.count < MAX_SPARE_RECORDS)
        VEC_PUSH(NULL, spare, r);
    else
        free(r);
}

static void for_each_within(uint64_t start, uint64_t end, void (*apply)(region *, const void *),
                            const void *how)
{
    for (region *r; (r = region_overlapping(start, end));) {
        start = r->object.end;
        apply(r, how);
    }
}

static void make_room(uint64_t start, uint64_t end)
{
    for (region *old; (old = region_overlapping(start, end));)
        forget(old);
}

region *regions_add(object_kind kind, uint64_t base, uint64_t size_bytes, const host_stack *stack)
{
    return regions_add_rounded(kind, base, size_bytes, size_bytes, stack);
}

region *regions_add_rounded(object_kind kind, uint64_t base, uint64_t size_bytes,
                            uint64_t footprint_bytes, const host_stack *stack)
{
    uint64_t end = base + footprint_bytes;
    if (!base || end <= base)
        return NULL;
    region *r = region_with_base(base);
    if (!r || r->object.end != end || r->object.state == STATE_LIVE) {
        make_room(base, end);
        r = spare.count ? VEC_POP(spare) : heap_alloc(sizeof *r);
        *r = (region){{.base = base, .start = base, .end = end, .is_region = true}};
        footprints_add(&footprints, base, end, r);
    }
    note_change(r);
    r->object.size_bytes = size_bytes;
    r->object.kind = kind;
    r->object.state = STATE_LIVE;
    r->object.name = NULL;
    r->object.allocated = stack;
    r->object.freed = NULL;
    r->object.stream_id = r->gap_bytes = 0;
    RAISE(object_made, &r->object);
    return r;
}

void region_resize(region *r, uint64_t size_bytes)
{
    uint64_t end = r->object.base + size_bytes;
    if (end < r->object.base)
        return;
    if (end > r->object.end) {
        make_room(r->object.end, end);
        footprints_remove(&footprints, r->object.start);
        r->object.end = end;
        footprints_add(&footprints, r->object.start, end, r);
    }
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
    end_life(r);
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
    generation++;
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
    const region *r = size_bytes ? region_at(address) : NULL;
    if (!r || graphs_own_memory_at(address) ||
        (r->object.state == STATE_LIVE && object_holds(&r->object, address, size_bytes)))
        return NULL;
    const object *buffer = objects_find(address);
    bool is_whole = buffer && buffer->base == address && buffer->size_bytes == size_bytes;
    return buffer && !is_whole ? &r->object : NULL;
}
