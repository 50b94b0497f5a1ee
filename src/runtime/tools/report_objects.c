/* Names the object whose bounds a report gives. */
#include "runtime/tools/report_objects.h"

#include "runtime/pools/region_bounds.h"

static bool has_unnamed_objects(const device_report *r)
{
    return memory_tool()->has_unnamed_objects || twin_place_record(r->place)->instruction;
}

finding_object report_object(arena *mem, const device_report *r)
{
    static const object_kind kinds[] = {[HOME_HOST_RECORDS] = OBJECT_DEVICE,
                                        [HOME_SHARED] = OBJECT_DYNAMIC_SHARED,
                                        [HOME_STACK] = OBJECT_STACK,
                                        [HOME_HEAP] = OBJECT_HEAP};
    bounds b = r->object;
    uint32_t tag = b.info >> BOUNDS_TAG_SHIFT;
    object_home home = bounds_home(b.info);
    finding_object described = {kinds[home], MIN(b.lo, b.hi), MAX(b.lo, b.hi) - MIN(b.lo, b.hi)};
    const named_object *named = (b.info & BOUNDS_NAMED) || home != HOME_HOST_RECORDS
                                    ? twin_named_object(r->place, tag)
                                    : NULL;
    if (named) {
        described.kind = named->kind;
        described.name = named->name;
    } else if (home == HOME_HEAP) {
        described.allocated = frames_of_place(r->allocated);
        described.freed = frames_of_place(r->freed);
    } else if (home == HOME_HOST_RECORDS) {
        const object *o = region_of_bounds(b);
        o = o ? o : objects_find(described.base);
        described = o && o->base == described.base ? object_describe(mem, o) : described;
        described.argument = b.info % (1 << BOUNDS_REGION_SHIFT) >> BOUNDS_TAG_SHIFT;
    } else if (has_unnamed_objects(r) && b.lo < b.hi) {
        described.kind = home == HOME_STACK ? OBJECT_STACK : OBJECT_SHARED;
    } else if (home == HOME_STACK) {
        described = (finding_object){0}; /* its frame is gone, and its size with it */
    }
    return described;
}

const char *report_space(const place_record *place, object_kind kind)
{
    if (place->space == SPACE_CONST || kind == OBJECT_CONSTANT)
        return "constant";
    if (place->space == SPACE_CLUSTER || kind == OBJECT_SHARED || kind == OBJECT_DYNAMIC_SHARED)
        return "shared";
    if (place->space != SPACE_GENERIC)
        return ptx_space_name(place->space);
    return kind == OBJECT_STACK ? "local" : "global";
}
