/* An argument may point into one of our objects, into memory that only the driver knows, or into
 * plain host memory; or it may be a number. */
#include "runtime/tools/arguments.h"

#include "runtime/host/tensor_maps.h"
#include "runtime/memory/textures.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/range_table.h"
#include "runtime/pools/captured_regions.h"
#include "runtime/pools/graph_inputs.h"
#include "runtime/pools/unknown_pools.h"

enum { NULL_PAGE_BYTES = 1 << 16 };
#define HIGHEST_ADDRESS (1ULL << 57)

static argument in_range(uint64_t pointer, uint64_t base, uint64_t size_bytes, bool is_live)
{
    int64_t lo = (int64_t)base, hi = (int64_t)(base + size_bytes);
    argument a = {{is_live ? lo : hi, is_live ? hi : lo, pointer == base ? BOUNDS_FIRM : 0}};
    a.needs_ranges = true;
    a.is_plain = pointer == base;
    return a;
}

/* An access outside a buffer is then at fault whatever else there is, if the argument is its base.
 */
static void make_alone(argument *a)
{
    a->bounds.info |= BOUNDS_ALONE;
    a->needs_ranges = !a->is_plain;
}

static bool reaches(const object *o, uint64_t pointer)
{
    return o && pointer - o->base <= o->size_bytes;
}

/* Memory that no hook of ours saw. */
static argument resolve_foreign(const context *c, uint64_t pointer)
{
    argument a = {.needs_ranges = true};
    uint64_t base, size_bytes;
    if (!may_be_device_pointer(pointer) || address_space_holds(pointer))
        return a;
    /* The driver knows the device heap only as a whole. */
    if (driver_range_at(pointer, &base, &size_bytes))
        return c->heap ? a : in_range(pointer, base, size_bytes, true);
    if (!is_host_memory(pointer))
        return a;
    if (!allows_host_memory(c)) {
        a.bounds.info = BOUNDS_WILD;
        return a;
    }
    channel_send_note("a kernel was given plain host memory, whose bounds are not known");
    return (argument){{NULL_PAGE_BYTES, HIGHEST_ADDRESS}, .is_unchecked = true};
}

/* A kernel written in Python is given arrays, and never the end of one. */
static bool may_take_end_pointers(const context *c, const launch_request *request)
{
    return !modules_find_launchable(request->handle, c)->kernel->is_from_python;
}

static pointed_region region_of_argument(const launch_request *request, uint64_t pointer)
{
    pointed_region dead = graph_input_if_dead(request->inputs, pointer);
    if (dead.object)
        return dead;
    return graphs_own_memory_at(pointer) ? captured_region_of_pointer(request->captured, pointer)
                                         : region_of_pointer(pointer, request->is_in_graph);
}

/* Narrows an argument from a live buffer to the region in it. */
static void narrow_to_region(const context *c, const launch_request *request, uint64_t pointer,
                             const object *buffer, argument *a)
{
    pointed_region r = region_of_argument(request, pointer);
    if (!r.object || !object_holds(buffer, r.object->base, r.object->size_bytes)) {
        a->is_loose = region_overlapping(buffer->start, buffer->end);
        return;
    }
    argument narrow =
        in_range(pointer, r.object->base, r.object->size_bytes, r.object->state == STATE_LIVE);
    a->bounds = narrow.bounds;
    a->bounds.info |= r.serial << BOUNDS_REGION_SHIFT;
    a->bounds.below_bytes = r.below_bytes && may_take_end_pointers(c, request) ? r.below_bytes : 0;
    a->bounds.info |= a->bounds.below_bytes ? BOUNDS_ADJOINS : 0;
    a->is_plain = narrow.is_plain;
    make_alone(a);
}

argument resolve_pointer(const context *c, const launch_request *request, uint64_t pointer,
                         bool may_be_root)
{
    if (pointer < NULL_PAGE_BYTES)
        return (argument){0};
    for (size_t i = 0; i < request->graph_memory_count; i++) {
        memory_range range = request->graph_memory[i];
        if (pointer - range.base < range.size_bytes)
            return in_range(pointer, range.base, range.size_bytes, true);
    }
    const object *o = known_object_at(pointer);
    if (!o && !reaches(o = objects_find(pointer - 1), pointer))
        return may_be_root ? resolve_foreign(c, pointer) : (argument){0};
    if (!reaches(o, pointer))
        return (argument){.needs_ranges = true};
    argument a = in_range(pointer, o->base, o->size_bytes, o->state == STATE_LIVE);
    a.is_plain &= o->source != FROM_PROGRAM; /* it may be the end of the one before */
    if (!range_tables_list_neighbours(o))
        make_alone(&a);
    a.is_ordered = o->order != NULL;
    if (regions_exist() && o->state == STATE_LIVE)
        narrow_to_region(c, request, pointer, o, &a);
    if (pointer != o->base && a.bounds.lo == (int64_t)o->base && may_be_root)
        unknown_pools_watch(o, pointer, modules_find_launchable(request->handle, c)->kernel->name);
    return a;
}

argument resolve_handle(context *c, uint64_t handle, bool is_surface)
{
    const object *o = objects_find(texture_review(c, handle, is_surface));
    if (!o)
        return (argument){.needs_ranges = true};
    argument a = in_range(o->base, o->base, o->size_bytes, o->state == STATE_LIVE);
    make_alone(&a);
    return a;
}

argument resolve_tensor_map(context *c, const void *map)
{
    tensor t = tensor_of_map(map);
    const object *o = objects_find(t.address);
    argument a = {tensor_bounds(t), .is_unchecked = !t.box_bytes};
    if (t.misfit_api && !a.bounds.lo && tensor_overruns_buffer(t)) {
        a.bounds.info = tensor_watch(c, t);
        a.is_unchecked |= !a.bounds.info;
    }
    a.is_ordered = o && o->order;
    if (a.is_unchecked)
        channel_send_note("copies through a tensor map of unknown layout are not checked");
    return a;
}
