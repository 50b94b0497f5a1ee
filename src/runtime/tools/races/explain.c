/* Turns the device's report of a race into a finding, and says what would order its accesses. */
#include "runtime/tools/races/racecheck.h"

#include "runtime/objects/regions.h"
#include "runtime/tools/report_objects.h"

static bool is_strong(uint16_t manner)
{
    return manner % MANNER_WRITES <= SCOPE_DEVICE;
}

static bool is_async(uint16_t manner)
{
    return manner % MANNER_WRITES == MANNER_ASYNC;
}

static access_kind access_of_manner(uint16_t manner, const place_record *place)
{
    if (manner < MANNER_WRITES)
        return ACCESS_READ;
    return is_strong(manner) && place->access != ACCESS_WRITE ? ACCESS_ATOMIC : ACCESS_WRITE;
}

static const char *remedy_for(const race_details *d)
{
    if (is_async(d->other_manner))
        return "wait for the asynchronous copy first, in this thread or in one that a barrier then "
               "orders before it";
    if (is_strong(d->manner) && is_strong(d->other_manner))
        return "give both a scope that includes the other's thread";
    if (d->distance == APART_LANES)
        return "a __syncwarp() between them would order them; a warp's lanes need not move in step";
    if (d->distance == APART_WARPS)
        return "a __syncthreads() between them would order them";
    if (d->distance == APART_BLOCKS)
        return "a barrier of the cluster between them would order them";
    return "no __syncthreads() orders two blocks: make both atomic, part them by a launch or a "
           "grid "
           "barrier, or pass a flag after a __threadfence()";
}

static const char *detail_for(const race_details *d)
{
    bool both_write = d->manner >= MANNER_WRITES && d->other_manner >= MANNER_WRITES;
    if (both_write && d->manner == d->other_manner && !is_strong(d->manner))
        return "both seem to write the same value";
    if (is_strong(d->manner) != is_strong(d->other_manner))
        return "only one of the two is atomic or volatile";
    return NULL;
}

finding_object races_describe_object(arena *mem, uint64_t address)
{
    const region *pooled = region_at(address);
    const object *o = pooled ? &pooled->object : objects_find(address);
    return object_describe(mem, o && object_holds(o, address, 1) ? o : NULL);
}

static finding_object object_at(const tool_report *report, const race_details *d)
{
    const device_report *r = report->sent;
    if (!d->is_shared)
        return races_describe_object(report->mem, r->address);
    return r->object.info ? report_object(report->mem, r) : (finding_object){0};
}

#define SWAP(a, b)                  \
    do {                            \
        __typeof__(a) first_ = (a); \
        (a) = (b);                  \
        (b) = first_;               \
    } while (0)

/* Whichever thread came second, a pair of places makes one finding. */
static void put_write_first(finding *f)
{
    other_place *other = &f->other;
    bool is_in_order = f->access == other->access
                           ? f->site <= other->site
                           : other->access == ACCESS_READ || f->access == ACCESS_WRITE;
    if (is_in_order)
        return;
    SWAP(f->access, other->access);
    SWAP(f->size_bytes, other->size_bytes);
    SWAP(f->source, other->source);
    SWAP(f->site, other->site);
    for (int axis = 0; axis < 3; axis++) {
        SWAP(f->thread[axis], other->thread[axis]);
        SWAP(f->block[axis], other->block[axis]);
    }
}

static void say_what_was_lacking(uint64_t reason)
{
    if (reason == LACKS_SHADOW)
        channel_send_note("racecheck's shadow memory did not fit, so some accesses went unchecked");
    else
        channel_send_note("a kernel had more threads and barriers than racecheck can count, so "
                          "some of its accesses went unchecked");
}

bool races_explain(const tool_report *report, finding *f)
{
    const device_report *r = report->sent;
    if (r->kind == FAULT_UNCHECKED) {
        say_what_was_lacking(r->details[0]);
        return false;
    }
    race_details d;
    memcpy(&d, r->details, sizeof d);
    const place_record *other =
        twin_place_record((r->place & ~(uint64_t)UINT32_MAX) | d.other_place);
    if (!other)
        return false;
    f->kind = KIND_DATA_RACE;
    f->access = access_of_manner(d.manner, report->place);
    f->space = d.is_shared ? "shared" : "global";
    f->object = object_at(report, &d);
    f->detail = detail_for(&d);
    f->remedy = remedy_for(&d);
    f->other = (other_place){.is_known = true,
                             .has_thread = true,
                             .access = access_of_manner(d.other_manner, other),
                             .size_bytes = other->width_bytes ? other->width_bytes : f->size_bytes,
                             .source = other->source,
                             .site = d.other_place};
    for (int axis = 0; axis < 3; axis++) {
        f->other.thread[axis] = d.other_thread[axis];
        f->other.block[axis] = d.other_block[axis];
    }
    put_write_first(f);
    return true;
}
