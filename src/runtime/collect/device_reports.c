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
#include "runtime/tools/report_objects.h"

#include <inttypes.h>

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

/* The device's table holds no freed block of the arena, but we remember them. */
static void explain_missing_object(arena *mem, finding *f)
{
    const object *o = objects_find(f->address);
    if (!o && active_tools()->layout)
        o = active_tools()->layout->nearest(f->address);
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
        f->object = report_object(mem, r);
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

static void classify_memory_fault(arena *mem, const device_report *r, const place_record *place,
                                  finding *f)
{
    if (r->kind == FAULT_STACK_OVERFLOW)
        classify_overflow(mem, r, f);
    else if (place->marked.kind)
        classify_mark(r, place->marked, f);
    else if (r->kind != FAULT_FALSE_ALARM)
        classify(mem, r, f);
    if (place->is_of_handle)
        textures_explain(f);
    f->space = f->space ? f->space : report_space(place, f->object.kind);
    tensor_explain(mem, f);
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
    if (place->tool == TOOL_MEMCHECK)
        classify_memory_fault(mem, r, place, &f);
    const launch_plan *plan = place->tool == TOOL_MEMCHECK && launch ? launch->plan : place->plan;
    tool_report report = {r, place, plan, mem};
    bool is_sent = active_tools()->operations[place->tool]->explain(&report, &f);
    if (is_sent)
        channel_send_finding(&f);
    arena_destroy(mem);
    return is_sent && place->tool == TOOL_MEMCHECK && !f.doubtful &&
           !origin_excuses(r->origin, r->kind);
}
