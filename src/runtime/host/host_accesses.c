/* The bytes that a copy or a memset names, and the object that they are held to. */
#include "runtime/host/copies.h"

#include "runtime/core/tool_choice.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/regions.h"

/* Farther from every buffer than this, an address is not taken for a miss of one. */
#define NEAR_BYTES (16ULL * GRANULE_BYTES)

uint64_t saturating_multiply_add(uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t result;
    return __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result)
               ? UINT64_MAX
               : result;
}

/* Registering a part of a host array does not shorten the array. */
static bool has_firm_bounds(const object *o)
{
    return o->kind != OBJECT_REGISTERED;
}

static bool is_live_buffer(const object *o)
{
    return o && o->state == STATE_LIVE && has_firm_bounds(o);
}

/* The live buffer with the lowest base above the address, and below `end`; or NULL. */
static object *live_buffer_above(uint64_t address, uint64_t end)
{
    for (uint64_t from = address;;) {
        object *lowest = NULL;
        for (object *o; (o = objects_find_overlap(from, lowest ? lowest->start : end));)
            lowest = o;
        if (!lowest || (is_live_buffer(lowest) && lowest->base > address))
            return lowest && lowest->base < end ? lowest : NULL;
        from = lowest->end;
    }
}

static object *object_below(uint64_t address)
{
    object *highest = NULL;
    for (object *o;
         (o = objects_find_overlap(highest ? highest->end : address - NEAR_BYTES, address));)
        highest = o;
    return highest;
}

/* Of a range that starts in a gap and enters no buffer, as a[-1] alone does, or a[n + 1000]. */
static object *nearest_object(uint64_t first, uint64_t end)
{
    object *below = object_below(first), *above = live_buffer_above(first, first + NEAR_BYTES);
    if (!below || !above)
        return below ? below : above;
    uint64_t below_end = below->base + below->size_bytes;
    return below->base <= first && first - below_end <= above->base - end ? below : above;
}

/* A range that starts outside every live buffer and runs into one is that one's: a[-1] to a[n - 1]
 * misses `a`, whatever lies before it. Rows with a great pitch may merely straddle a buffer. */
static object *object_meant(uint64_t first, uint64_t size_bytes)
{
    object *o = known_object_at(first);
    if (o && object_holds(o, first, 1) &&
        (o->state == STATE_LIVE || first == o->base || object_holds(o, first, size_bytes)))
        return o;
    uint64_t end = saturating_multiply_add(1, first, size_bytes);
    object *entered = live_buffer_above(first, MIN(end, first + NEAR_BYTES));
    if (entered)
        return entered;
    bool is_in_gap =
        o ? !object_holds(o, first, 1) : address_space_holds(first) && !objects_have_lost_frees();
    return is_in_gap ? nearest_object(first, end) : o;
}

static bool leaves_buffer(host_access side, object **found, finding_kind *kind)
{
    uint64_t first = side.address + side.offset_bytes;
    object *o = *found =
        side.address && side.size_bytes ? object_meant(first, side.size_bytes) : NULL;
    if (side.offset_bytes && side.size_bytes && (!o || !object_holds(o, first, side.size_bytes))) {
        object *named = known_object_at(side.address);
        o = *found = named && object_holds(named, side.address, 1) ? named : o;
    }
    if (!o) {
        bool may_be_freed = objects_have_lost_frees() && address_space_was_used(first);
        *kind = may_be_freed ? KIND_USE_AFTER_FREE : KIND_WILD_ACCESS;
        return side.size_bytes && address_space_holds(first);
    }
    *kind = o->state == STATE_LIVE ? KIND_OUT_OF_BOUNDS : KIND_USE_AFTER_FREE;
    return has_firm_bounds(o) &&
           (o->state != STATE_LIVE || !object_holds(o, first, side.size_bytes));
}

bool host_access_is_faulty(host_access side, object **found, finding_kind *kind)
{
    /* The papers' schemes check kernels only. */
    side = active_tools()->checks_on_host ? side : (host_access){0};
    if (leaves_buffer(side, found, kind))
        return true;
    const object *r = side.is_held_to_regions && side.address && side.size_bytes
                          ? region_faulted_by(side.address + side.offset_bytes, side.size_bytes)
                          : NULL;
    if (r) {
        *found = (object *)r;
        *kind = r->state == STATE_LIVE ? KIND_OUT_OF_BOUNDS : KIND_USE_AFTER_FREE;
    }
    return r;
}

void host_access_report(const char *api, host_access side, const host_stack *stack)
{
    object *o;
    finding f = {.access = side.access,
                 .address = side.address + side.offset_bytes,
                 .size_bytes = side.size_bytes,
                 .api = api};
    if (host_access_is_faulty(side, &o, &f.kind))
        findings_report_call(f, o, stack);
}

static host_access side_of_rows(uint64_t address, size_t pitch_bytes, size_t width_bytes,
                                size_t height)
{
    uint64_t size_bytes =
        height && width_bytes ? saturating_multiply_add(pitch_bytes, height - 1, width_bytes) : 0;
    return (host_access){address, 0, size_bytes, ACCESS_WRITE};
}

host_access side_of_memset(const CUDA_MEMSET_NODE_PARAMS *set)
{
    return side_of_rows(set->dst, set->pitch,
                        saturating_multiply_add(set->width, set->elementSize, 0), set->height);
}

typedef struct {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x_bytes, y, z, pitch_bytes, height;
} box_side;

#define BOX_SIDE(copy, side)                                                                   \
    ((box_side){(copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device,            \
                (copy)->side##XInBytes, (copy)->side##Y, (copy)->side##Z, (copy)->side##Pitch, \
                (copy)->side##Height})

static host_access side_of_box(box_side s, size_t width_bytes, size_t height, size_t depth,
                               access_kind access)
{
    if (s.type == CU_MEMORYTYPE_ARRAY)
        return (host_access){0};
    uint64_t address = s.type == CU_MEMORYTYPE_HOST ? (uintptr_t)s.host : s.device;
    size_t rows = depth && height ? saturating_multiply_add(depth - 1, s.height, height) : 0;
    host_access side = side_of_rows(address, s.pitch_bytes, width_bytes, rows);
    side.offset_bytes = (s.z * s.height + s.y) * s.pitch_bytes + s.x_bytes;
    side.access = access;
    return side;
}

void sides_of_copy(const CUDA_MEMCPY3D *c, host_access sides[COPY_SIDES])
{
    sides[SIDE_TO] =
        side_of_box(BOX_SIDE(c, dst), c->WidthInBytes, c->Height, c->Depth, ACCESS_WRITE);
    sides[SIDE_FROM] =
        side_of_box(BOX_SIDE(c, src), c->WidthInBytes, c->Height, c->Depth, ACCESS_READ);
}
