/* By the time a report is read, another region may have the faulty one's address. So a launch's
 * bounds carry the serial number of a copy. */
#include "runtime/pools/region_bounds.h"

enum { SERIALS = 1 << (32 - BOUNDS_REGION_SHIFT), WIDEST_ELEMENT_BYTES = 16 };

typedef struct {
    object object;
    bool may_be_shifted; /* some launch's pointer may have been meant for the next region */
} shown_region;

static shown_region *shown; /* by serial */
static uint32_t last_serial;

static bool is_copy_of(const shown_region *copy, const object *o)
{
    return copy->object.base == o->base && copy->object.size_bytes == o->size_bytes &&
           copy->object.allocated == o->allocated && copy->object.name == o->name;
}

/* Code that counts from 1 passes `x - 1`, which is the last element of the block before x if the
 * two touch. Any other pointer into a block is taken for a view of it. */
static bool may_be_shifted(const region *r, uint64_t pointer)
{
    uint64_t end = r->object.base + r->object.size_bytes;
    if (pointer == r->object.base || end - pointer > WIDEST_ELEMENT_BYTES)
        return false;
    const region *next = region_overlapping(r->object.end, pointer + WIDEST_ELEMENT_BYTES + 1);
    return next && next->object.state == STATE_LIVE;
}

uint32_t region_show(region *r)
{
    shown = shown ? shown : heap_alloc(SERIALS * sizeof *shown);
    if (!r->serial || !is_copy_of(&shown[r->serial], &r->object)) {
        r->serial = last_serial = last_serial % (SERIALS - 1) + 1;
        shown[r->serial] = (shown_region){r->object};
    }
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
    uint32_t serial = region_show(r);
    shown[serial].may_be_shifted |= may_be_shifted(r, pointer);
    return (pointed_region){&r->object, serial, below_bytes};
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
    const region *r = b.info & BOUNDS_NAMED ? NULL : region_with_base(MIN(b.lo, b.hi));
    bool is_reused = r && b.lo > b.hi && r->object.state == STATE_LIVE;
    return r && !is_reused && has_bounds(&r->object, b) ? &r->object : NULL;
}

/* What is doubtful from a region's base lies in the region that ends there. */
bool region_rules_out(bounds b, uint64_t address)
{
    const shown_region *copy = copy_of_bounds(b);
    return copy && !(b.info & BOUNDS_FIRM) &&
           !(copy->may_be_shifted && address >= copy->object.end);
}

bool regions_hide_from_lookups(void)
{
    static bool has_told;
    if (regions_exist() && !has_told) {
        has_told = true;
        channel_send_note(
            "some accesses, through pointers that are no kernel's arguments, are held "
            "to a pool's whole buffer and not to one tensor or block in it");
    }
    return regions_exist();
}
