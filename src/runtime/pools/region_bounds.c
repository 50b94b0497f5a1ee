/* By the time a report is read, another region may have the faulty one's address. So a launch's
 * bounds carry the serial number of a copy. */
#include "runtime/pools/region_bounds.h"

enum { SERIALS = 1 << (32 - BOUNDS_REGION_SHIFT), NEIGHBOURHOOD_BYTES = 256 };

typedef struct {
    object object;
    uint64_t clear_end; /* no other region was live from its base to here */
} shown_region;

static shown_region *shown; /* by serial */
static uint32_t last_serial;

static bool is_copy_of(const shown_region *copy, const object *o)
{
    return copy->object.base == o->base && copy->object.size_bytes == o->size_bytes &&
           copy->object.allocated == o->allocated && copy->object.name == o->name;
}

static uint64_t find_clear_end(const object *o)
{
    uint64_t end = o->end + NEIGHBOURHOOD_BYTES;
    for (const region *r; (r = region_overlapping(o->end, end));) {
        if (r->object.state != STATE_LIVE && r->object.start == o->end)
            return r->object.end;
        end = r->object.start;
    }
    return end;
}

uint32_t region_show(region *r, bool is_view)
{
    shown = shown ? shown : heap_alloc(SERIALS * sizeof *shown);
    if (!r->serial || !is_copy_of(&shown[r->serial], &r->object)) {
        r->serial = last_serial = last_serial % (SERIALS - 1) + 1;
        shown[r->serial] = (shown_region){r->object};
    }
    /* Launches that share a copy may have had different neighbours. */
    shown_region *copy = &shown[r->serial];
    if (is_view)
        copy->clear_end =
            MIN(copy->clear_end ? copy->clear_end : UINT64_MAX, find_clear_end(&r->object));
    return r->serial;
}

static bool is_live_and_ends_at(const region *r, uint64_t address)
{
    return r && r->object.state == STATE_LIVE && r->object.base + r->object.size_bytes == address;
}

pointed_region region_of_pointer(uint64_t pointer, bool is_for_graph)
{
    region *r = region_at(pointer);
    region *before = !r || r->object.base == pointer ? region_at(pointer - 1) : NULL;
    before = is_live_and_ends_at(before, pointer) ? before : NULL;
    uint64_t below_bytes = r && before ? before->object.size_bytes : 0;
    r = r ? r : before;
    if (!r || pointer - r->object.base > r->object.size_bytes)
        return (pointed_region){0};
    r->is_in_graph |= is_for_graph;
    return (pointed_region){&r->object, region_show(r, pointer != r->object.base), below_bytes};
}

static bool has_bounds(const object *o, bounds b)
{
    return o->base == (uint64_t)MIN(b.lo, b.hi) &&
           o->base + o->size_bytes == (uint64_t)MAX(b.lo, b.hi);
}

static const shown_region *copy_of_bounds(bounds b)
{
    uint32_t serial = b.info & BOUNDS_NAMED ? 0 : b.info >> BOUNDS_REGION_SHIFT;
    return serial && shown && has_bounds(&shown[serial].object, b) ? &shown[serial] : NULL;
}

const object *region_of_bounds(bounds b)
{
    const shown_region *copy = copy_of_bounds(b);
    if (copy)
        return &copy->object;
    const region *r = b.info >> BOUNDS_REGION_SHIFT ? region_with_base(MIN(b.lo, b.hi)) : NULL;
    return r && has_bounds(&r->object, b) ? &r->object : NULL;
}

bool region_rules_out(bounds b, uint64_t address, uint64_t size_bytes)
{
    const shown_region *copy = copy_of_bounds(b);
    return copy && address + size_bytes > copy->object.base && address < copy->clear_end;
}

bool regions_hide_from_lookups(void)
{
    static bool has_told;
    if (regions_exist() && !has_told) {
        has_told = true;
        channel_send_note("a pointer that a kernel loads from memory is held to the pool's whole "
                          "buffer, not to one tensor or block in it");
    }
    return regions_exist();
}
