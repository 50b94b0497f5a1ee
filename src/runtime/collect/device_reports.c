/* Tells what a report from the device means. */
#include "runtime/collect/collect.h"

#include "runtime/code/tool.h"
#include "runtime/host/tensor_maps.h"
#include "runtime/launch/launch.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/textures.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"
#include "runtime/pools/region_bounds.h"

#include <inttypes.h>

frames frames_of_place(code_place place)
{
    const place_record *record = twin_place_record(place);
    return record ? record->source : (frames){0};
}

/* Adds the user's call to a place that lies in a header's function. */
static frames frames_of_report(arena *mem, const device_report *r)
{
    frames own = frames_of_place(r->place);
    frames caller = frames_of_place((r->place & ~(uint64_t)UINT32_MAX) | origin_place(r->origin));
    frames both = {ARENA_ARRAY(mem, frame, own.count + caller.count), own.count + caller.count};
    for (size_t i = 0; i < both.count; i++)
        both.at[i] = i < own.count ? own.at[i] : caller.at[i - own.count];
    return both;
}

static bool has_unnamed_objects(const device_report *r)
{
    return active_tool()->operations->has_unnamed_objects ||
           twin_place_record(r->place)->instruction;
}

static finding_object describe_bounds(arena *mem, const device_report *r)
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

/* The device's table holds no freed block of the arena, but we remember them. */
static void explain_missing_object(arena *mem, finding *f)
{
    const object *o = objects_find(f->address);
    if (!o && active_tool()->layout)
        o = active_tool()->layout->nearest(f->address);
    if (o && o->state == STATE_RELEASED && is_host_memory(f->address))
        o = NULL;
    f->object = object_describe(mem, o);
    f->kind = !o                       ? KIND_WILD_ACCESS
              : o->state == STATE_LIVE ? KIND_OUT_OF_BOUNDS
                                       : KIND_USE_AFTER_FREE;
    if (!o && address_space_was_used(f->address))
        f->detail =
            "this lies between buffers, or in one that was freed too long ago to be remembered";
    else if (!o && is_host_memory(f->address))
        f->detail = "this is plain host memory, which was not allocated or registered through CUDA";
}

static const char *space_name(const place_record *place, object_kind kind)
{
    if (place->space == SPACE_CONST || kind == OBJECT_CONSTANT)
        return "constant";
    if (place->space == SPACE_CLUSTER || kind == OBJECT_SHARED || kind == OBJECT_DYNAMIC_SHARED)
        return "shared";
    if (place->space != SPACE_GENERIC)
        return ptx_space_name(place->space);
    return kind == OBJECT_STACK ? "local" : "global";
}

/* Mappings that touch are one object, and unmapping its end leaves a shorter one. */
static bool runs_into_unmapped(const device_report *r)
{
    const object *there = objects_find(r->address);
    return there && there->kind == OBJECT_MAPPED && there->state != STATE_LIVE &&
           (there->start == (uint64_t)r->object.hi || there->end == (uint64_t)r->object.lo);
}

static void classify(arena *mem, const device_report *r, finding *f)
{
    static const finding_kind kinds[] = {
        [FAULT_OUT_OF_BOUNDS] = KIND_OUT_OF_BOUNDS, [FAULT_DEAD_OBJECT] = KIND_USE_AFTER_FREE,
        [FAULT_MISALIGNED] = KIND_MISALIGNED,       [FAULT_NO_OBJECT] = KIND_WILD_ACCESS,
        [FAULT_INVALID_FREE] = KIND_INVALID_FREE,   [FAULT_DOUBLE_FREE] = KIND_DOUBLE_FREE,
        [FAULT_DOUBTFUL] = KIND_OUT_OF_BOUNDS,      [FAULT_UNKNOWN_MEMORY] = KIND_WILD_ACCESS};
    f->kind = kinds[r->kind];
    f->doubtful = r->kind == FAULT_DOUBTFUL && !region_rules_out(r->object, r->address);
    if (f->kind == KIND_WILD_ACCESS || (r->kind == FAULT_OUT_OF_BOUNDS && runs_into_unmapped(r)))
        explain_missing_object(mem, f);
    else if (r->object.lo)
        f->object = describe_bounds(mem, r);
    if (r->kind == FAULT_DEAD_OBJECT && bounds_home(r->object.info) == HOME_STACK) {
        f->kind = KIND_USE_AFTER_SCOPE;
        f->space = "local";
        f->detail = "the function whose stack held this address has returned";
    }
}

static void classify_mark(const device_report *r, named_object marked, finding *f)
{
    static const char *const spaces[] = {
        [HOME_HOST_RECORDS] = "global", [HOME_SHARED] = "shared", [HOME_STACK] = "local"};
    bounds b = r->object;
    f->kind = r->kind == FAULT_DEAD_OBJECT ? KIND_USE_AFTER_SCOPE : KIND_OUT_OF_BOUNDS;
    f->space = spaces[bounds_home(b.info)];
    f->object = (finding_object){marked.kind, MIN(b.lo, b.hi), MAX(b.lo, b.hi) - MIN(b.lo, b.hi),
                                 marked.name};
}

static void classify_overflow(arena *mem, const device_report *r, finding *f)
{
    f->kind = KIND_STACK_OVERFLOW;
    f->access = ACCESS_WRITE;
    f->space = "local";
    f->size_bytes = 0;
    f->detail = arena_printf(mem,
                             "the thread needs %" PRIu64 " bytes of stack here, and has %" PRId64
                             "; see cudaLimitStackSize",
                             r->size_bytes, r->object.hi);
}

bool device_report_send(const device_report *r, uint64_t count)
{
    const place_record *place = twin_place_record(r->place);
    const launch_record *launch = launch_record_of(r->origin);
    if (!place)
        return false;
    arena *mem = arena_create();
    finding f = {.access = place->access,
                 .address = r->address,
                 .size_bytes = r->size_bytes,
                 .count = count,
                 .kernel = launch ? launch->kernel : place->function,
                 .function = launch && !place->is_in_kernel ? place->function : NULL,
                 .source = frames_of_report(mem, r),
                 .site = place->instruction ? place->instruction : (uint32_t)r->place,
                 .instruction = place->instruction,
                 .host = stack_frames(mem, launch ? launch->stack : NULL)};
    memcpy(f.thread, r->thread, sizeof f.thread);
    memcpy(f.block, r->block, sizeof f.block);
    if (r->kind == FAULT_STACK_OVERFLOW)
        classify_overflow(mem, r, &f);
    else if (place->marked.kind)
        classify_mark(r, place->marked, &f);
    else if (r->kind != FAULT_FALSE_ALARM)
        classify(mem, r, &f);
    if (place->is_of_handle)
        textures_explain(&f);
    f.space = f.space ? f.space : space_name(place, f.object.kind);
    tensor_explain(mem, &f);
    bool is_sent = active_tool()->operations->explain(r, place, launch ? launch->plan : NULL, &f);
    if (is_sent)
        channel_send_finding(&f);
    arena_destroy(mem);
    return is_sent && !f.doubtful && !origin_excuses(r->origin, r->kind);
}
