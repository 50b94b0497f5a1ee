/* What is done before and after the driver queues a launch. */
#include "runtime/launch/launch.h"

#include "runtime/code/stack_limit.h"
#include "runtime/code/twin.h"
#include "runtime/core/events.h"
#include "runtime/core/unknown.h"
#include "runtime/guarded/canaries.h"
#include "runtime/guarded/guarded.h"
#include "runtime/host/order.h"
#include "runtime/host/tensor_maps.h"
#include "runtime/libraries/libraries.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/range_table.h"
#include "runtime/pools/region_bounds.h"
#include "runtime/pools/region_table.h"

static VEC(launch_record) records;
static strmap record_numbers;
static arena *record_keys;

const launch_record *launch_record_of(call_origin origin)
{
    uint64_t index = (origin % ORIGIN_MAY_FREE >> 32) - 1;
    return index < records.count ? &records.at[index] : NULL;
}

static uintptr_t number_of(launch_record record)
{
    uintptr_t number =
        (uintptr_t)strmap_get(&record_numbers, (str){(const char *)&record, sizeof record});
    if (!number) {
        VEC_PUSH(NULL, records, record);
        str key = {arena_copy(arena_of(&record_keys), &record, sizeof record), sizeof record};
        strmap_put(record_keys, &record_numbers, key, host_pointer(number = records.count));
    }
    return number;
}

static void set_origin(launch_state *l)
{
    kernel *k = l->kernel;
    const launch_record *last = launch_record_of(k->last_origin);
    if (!last || last->stack != l->stack || last->plan != l->plan)
        k->last_origin = number_of((launch_record){k->name, l->stack, l->plan}) << 32;
    *l->extra = k->last_origin;
}

/* The pointers that the kernel accesses memory through, in a launch that has been planned. */
static uint64_t used_pointer(launch_state *l, uint32_t slot)
{
    const kernel *k = l->kernel;
    bool is_used = k->slots[slot].access && !is_tensor_map(&k->prover->slots.at[slot]);
    return is_used ? slot_value(k, launch_parameters(&k->layout, &l->request, &l->mem), slot) : 0;
}

static bool may_use_blocks(const launch_state *l)
{
    return l->plan && !l->request.is_in_graph && order_follows_blocks();
}

static bool uses_block_of_other_stream(launch_state *l)
{
    if (may_use_blocks(l))
        VEC_EACH (slot, l->kernel->pointer_slots)
            if (order_block_wants_stack(used_pointer(l, *slot), l->stream))
                return true;
    return false;
}

/* Proved launches take no backtrace. */
static bool wants_stack(launch_state *l)
{
    return l->twin || l->needs_use_check || uses_block_of_other_stream(l) ||
           (l->context && is_unchecked(l->route) && guarded_wants_stack(l->context, l->kernel));
}

/* The kernel is only counted, and never read. */
static void take_library_route(launch_state *l)
{
    const launchable *code = modules_find_launchable(l->request.handle, l->context);
    l->kernel = code ? code->kernel : NULL;
    if (code)
        stack_limit_note_frame(l->context, code->frame_bytes);
    bool is_left_out = code && filter_leaves_out(l->kernel, !l->request.is_in_graph);
    l->route = is_left_out ? ROUTE_SKIPPED : ROUTE_LIBRARY;
    library_name_call(l->kernel, l->route);
}

void launch_decide(launch_state *l)
{
    if (l->context && l->request.is_in_graph)
        l->is_of_library = library_call_covers_node(l->context, &l->request, l->stack);
    if (l->context && l->is_of_library) {
        take_library_route(l);
        return;
    }
    launch_choose_route(l);
    if (!l->request.is_in_graph)
        library_name_call(l->kernel, l->route);
    if (l->has_unknown_attribute || driver_use_is_unknown())
        l->route = route_without_proof(l->route);
    if (!l->stack && wants_stack(l)) {
        shim_unlock();
        l->stack = stack_capture();
        shim_lock();
    }
    if (l->twin)
        set_origin(l);
}

static void check_uses(launch_state *l)
{
    const kernel *k = l->kernel;
    VEC_EACH (i, k->pointer_slots) {
        const slot_use *slot = &k->slots[*i];
        uint64_t pointer = used_pointer(l, *i);
        ordered_use use = {.kernel = k->name,
                           .argument = slot->parameter + 1,
                           .source = k->first_accesses[*i],
                           .access = slot->access,
                           .stack = l->stack};
        object *o = l->needs_use_check ? objects_find(pointer) : NULL;
        if (o)
            order_check_use(o, l->stream, &use);
        order_check_block_use(pointer, l->stream, &use);
    }
}

/* With a stale table, a twin lets pass what it cannot find. */
static bool send_ranges(const launch_state *l)
{
    bool is_sent = range_table_send(l->context) == CUDA_SUCCESS;
    if (!is_sent && l->request.is_in_graph)
        channel_send_note("the table of buffers could not be sent to the device, so some accesses "
                          "in a graph were not checked");
    return is_sent;
}

/* Returns whether the pointers that the twin loads will find their regions. A graph's node keeps
 * its origin, and a kernel that waits for work may be given blocks that are younger than its
 * launch. */
static bool send_regions(launch_state *l)
{
    if (!l->loads_pointers || !regions_exist())
        return true;
    bool can_have_table = !l->request.is_in_graph && !l->kernel->flags.may_poll;
    unsigned table = can_have_table ? region_table_send(l->context, l->stream) : 0;
    if (table)
        *l->extra |= table * ORIGIN_FIRST_TABLE;
    return table || !regions_hide_from_lookups();
}

/* A replay costs the host far less than its launches would, so most leave the arguments alone. */
void launch_note_if_unchecked(launch_state *l, route taken)
{
    if (!l->context || (!is_unchecked(taken) && taken != ROUTE_LIBRARY))
        return;
    /* A library's kernel is remembered only to be named if the device faults. */
    bool is_searched =
        taken != ROUTE_LIBRARY && (!l->is_repeat || guarded_wants_stack(l->context, l->kernel));
    l->unchecked_number = guarded_note_launch(
        l->context, l->kernel, taken, is_searched ? &l->request : NULL, l->stream, l->stack);
}

route launch_prepare(launch_state *l)
{
    order_note_launch(l->stream, l->kernel, &l->request);
    if (l->needs_use_check || may_use_blocks(l))
        check_uses(l);
    bool lacks_ranges = l->needs_ranges && l->context && l->context->ranges && !send_ranges(l);
    lacks_ranges |= !send_regions(l);
    route taken = lacks_ranges ? route_without_proof(l->route) : l->route;
    launch_note_if_unchecked(l, taken);
    if (has_added_tools())
        added_tools_prepare(l, taken);
    return taken;
}

void launch_count(context *c, kernel *k, route taken)
{
    kernel_count_launch(k, taken);
    if (!c)
        return;
    c->twin_launches += taken == ROUTE_CHECKED || taken == ROUTE_PARTIAL;
    c->has_unread_work |= c->mail && (taken == ROUTE_CHECKED || taken == ROUTE_PARTIAL);
}

static CUresult wait_and_scan(context *c, CUstream stream)
{
    shim_lock();
    uint64_t launches = c->unchecked_launches;
    shim_unlock();
    assert_lock(false);
    CAPTURE_RELAXED;
    CUresult result = DRIVER(cuStreamSynchronize)(stream);
    RAISE(host_waited, &result, stream);
    if (result == CUDA_SUCCESS) {
        canaries_check_all(c, launches);
        RAISE(host_waited, &result, NULL);
    }
    return result;
}

CUresult launch_finish(context *c, CUstream stream, const kernel *borrower, CUresult result)
{
    if (borrower) {
        LOCKED;
        variables_take_back(borrower, c, stream);
    }
    if (result != CUDA_SUCCESS)
        RAISE(host_waited, &result, NULL); /* it may be an earlier kernel's fault */
    else if (c && settings()->blocking_launches && !stream_is_capturing(stream))
        result = wait_and_scan(c, stream);
    return result;
}

void launch_free_parameters(launch_state *l)
{
    if (l->mem)
        arena_destroy(l->mem);
    l->mem = NULL;
    l->added = NULL;
}
