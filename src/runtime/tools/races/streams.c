/* Keeps the latest launches, and holds each new one against those that nothing orders before it. */
#include "runtime/tools/races/launches.h"

#include "ir/directives.h"
#include "prove/evaluator.h"
#include "runtime/objects/events.h"
#include "runtime/tools/races/racecheck.h"

enum { KEPT_LAUNCHES = 128, MAX_REPORTED = 4 };

static queued_launch queued[KEPT_LAUNCHES];
static size_t launch_count;

#define EACH_QUEUED(launch)                                                                \
    for (queued_launch * (launch) = queued; (launch) < queued + KEPT_LAUNCHES; (launch)++) \
        if ((launch)->outline)

/* ---- Outlines ---- */

static int slot_of_root(const kernel *k, const root *r)
{
    int input = find_input(k->prover, r->offset_bytes, sizeof(uint64_t));
    return input < 0 ? -1 : input - GRID_INPUTS;
}

static bool is_in_outline(const outline *o, const site *s)
{
    if (!is_watchable(o->strengths[s->id]) || s->extent != EXTENT_FIXED || !s->root ||
        !site_may_be_global(s))
        return false;
    return s->root->kind == ROOT_VARIABLE ||
           (s->root->kind == ROOT_ARGUMENT && slot_of_root(o->kernel, s->root) >= 0);
}

static uint32_t add_gateway(outline *o, const root *r)
{
    VEC_EACH (known, o->gateways)
        if (known->root == r)
            return (uint32_t)(known - o->gateways.at);
    gateway made = {r, r->kind == ROOT_ARGUMENT ? slot_of_root(o->kernel, r) : 0};
    VEC_PUSH(o->kernel->mem, o->gateways, made);
    return o->gateways.count - 1;
}

const outline *outline_create(kernel *k, const race_facts *facts)
{
    outline *o = ARENA_NEW(k->mem, outline);
    *o = (outline){k, race_routine(facts), race_strengths(facts)};
    VEC_EACH (s, o->routine->sites) {
        if (!is_in_outline(o, s))
            continue;
        uint32_t index = add_gateway(o, s->root);
        o->gateways.at[index].is_written |= s->role != ADDR_READ;
        VEC_PUSH(k->mem, o->sites, s);
        VEC_PUSH(k->mem, o->gateway_of, index);
    }
    return o;
}

/* ---- The latest launches ---- */

static destination find_destination(const queued_launch *launch, const tool_run *run,
                                    const gateway *g)
{
    const kernel *k = run->kernel;
    if (g->root->kind == ROOT_ARGUMENT) {
        int64_t pointer = slot_number(k, launch->parameters, g->slot);
        bounds b = resolve_pointer(run->context, run->request, pointer, true).bounds;
        return (destination){pointer, {b.lo, b.hi}};
    }
    CUdeviceptr base;
    size_t size_bytes;
    if (!module_find_variable(k->code->module, g->root->symbol->name, &base, &size_bytes))
        return (destination){0};
    return (destination){(int64_t)base, {(int64_t)base, (int64_t)(base + size_bytes)}};
}

static void forget_launch(queued_launch *launch)
{
    free(launch->parameters);
    free(launch->destinations);
    *launch = (queued_launch){0};
}

static void forget_meetings(void)
{
    meetings_forget();
    EACH_QUEUED (launch)
        launch->sketch = NULL;
}

static queued_launch *add_launch(const outline *o, const tool_run *run, moment when)
{
    queued_launch *launch = &queued[launch_count++ % KEPT_LAUNCHES];
    forget_launch(launch);
    *launch = (queued_launch){o,
                              run->context,
                              when,
                              run->stack,
                              .shared_bytes = run->request->shared_bytes,
                              .parameters = parameters_copy(NULL, &o->kernel->layout, run->request),
                              .destinations = heap_alloc(o->gateways.count * sizeof(destination))};
    memcpy(launch->grid, run->request->grid, sizeof launch->grid);
    memcpy(launch->block, run->request->block, sizeof launch->block);
    ptx_real_launch_shape(o->kernel->entry, launch->grid, launch->block);
    for (size_t i = 0; i < o->gateways.count; i++)
        launch->destinations[i] = find_destination(launch, run, &o->gateways.at[i]);
    return launch;
}

void streams_forget_kernel(const kernel *k)
{
    EACH_QUEUED (launch)
        if (launch->outline->kernel == k)
            forget_launch(launch);
    forget_meetings();
}

/* Whoever hands the memory out again sees to the order, and memcheck holds it to that. */
ON(object_freed, const object *o)
{
    EACH_QUEUED (launch)
        for (size_t i = 0; i < launch->outline->gateways.count; i++)
            if (object_holds(o, launch->destinations[i].object.start, 1))
                launch->destinations[i].object = (byte_span){0};
}

/* ---- Races ---- */

static bool share_object(const queued_launch *one, uint32_t own, const queued_launch *other,
                         uint32_t theirs)
{
    byte_span first = one->destinations[own].object, second = other->destinations[theirs].object;
    return MAX(first.start, second.start) < MIN(first.end, second.end) &&
           (one->outline->gateways.at[own].is_written ||
            other->outline->gateways.at[theirs].is_written);
}

static other_place describe_side(arena *mem, const queued_launch *launch, const meeting_side *side)
{
    const kernel *k = launch->outline->kernel;
    other_place place = {.is_known = true,
                         .has_thread = true,
                         .access = access_of_role(side->site->role),
                         .size_bytes = side->site->width_bytes,
                         .source = side->source,
                         .site = side->site->id + 1,
                         .kernel = k->name,
                         .host = stack_frames(mem, launch->stack)};
    memcpy(place.thread, side->witness.thread, sizeof place.thread);
    memcpy(place.block, side->witness.block, sizeof place.block);
    return place;
}

static finding describe_race(arena *mem, queued_launch *const pair[2], const meeting *m,
                             uint64_t address)
{
    other_place own = describe_side(mem, pair[0], &m->sides[0]);
    finding f = {.kind = KIND_DATA_RACE,
                 .detail = "the two launches are on streams that nothing orders",
                 .remedy = "an event that the later stream waits for would order them",
                 .access = own.access,
                 .space = "global",
                 .address = address,
                 .size_bytes = own.size_bytes,
                 .count = 1,
                 .object = races_describe_object(mem, address),
                 .kernel = own.kernel,
                 .source = own.source,
                 .site = own.site,
                 .other = describe_side(mem, pair[1], &m->sides[1])};
    memcpy(f.thread, own.thread, sizeof f.thread);
    memcpy(f.block, own.block, sizeof f.block);
    return f;
}

/* The first race of the pair, which is the new launch and an earlier one. */
static bool find_race(arena **mem, queued_launch *const pair[2], finding *out)
{
    for (uint32_t own = 0; own < pair[0]->outline->gateways.count; own++) {
        for (uint32_t theirs = 0; theirs < pair[1]->outline->gateways.count; theirs++) {
            const meeting *m = share_object(pair[0], own, pair[1], theirs)
                                   ? meetings_find(pair, (uint32_t[]){own, theirs})
                                   : NULL;
            if (m) {
                *out = describe_race(arena_of(mem), pair, m,
                                     pair[0]->destinations[own].pointer + m->offset_bytes);
                return true;
            }
        }
    }
    return false;
}

static void doubt_if_flagged(finding *f, const stream_record *s, const queued_launch *earlier)
{
    f->doubtful =
        clocks_may_come_after(s, earlier->when) || earlier->outline->kernel->flags.may_poll;
    if (f->doubtful)
        f->detail = "only a flag in memory may order the streams of the two launches";
}

/* Proved launches take no backtrace until they are found at fault. */
static void send_findings(arena *mem, finding *found, size_t count, const host_stack *stack)
{
    if (!stack) {
        shim_unlock();
        stack = stack_capture();
        shim_lock();
    }
    for (finding *f = found; f < found + count; f++) {
        f->host = stack_frames(mem, stack);
        channel_send_finding(f);
    }
}

void streams_check_launch(const outline *o, const tool_run *run)
{
    const stream_record *s = o->gateways.count ? clocks_of_stream(run->stream) : NULL;
    if (!s)
        return;
    queued_launch *own = add_launch(o, run, clocks_now(s));
    if (!order_has_streams())
        return;
    if (meetings_are_many())
        forget_meetings();
    meetings_earn_credit(own);
    arena *mem = NULL;
    finding found[MAX_REPORTED];
    size_t count = 0;
    for (size_t age = 1; age < MIN(launch_count, KEPT_LAUNCHES) && count < MAX_REPORTED; age++) {
        queued_launch *earlier = &queued[(launch_count - 1 - age) % KEPT_LAUNCHES];
        if (earlier->context == own->context && !clocks_come_after(s, earlier->when) &&
            find_race(&mem, (queued_launch *[]){own, earlier}, &found[count]))
            doubt_if_flagged(&found[count++], s, earlier);
    }
    if (mem) {
        send_findings(mem, found, count, run->stack);
        arena_destroy(mem);
    }
}
