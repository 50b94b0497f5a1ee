/* Holds an operand to its buffer or tensor, as a side of a copy is held. */
#include "runtime/libraries/call.h"

#include "runtime/core/tool_choice.h"
#include "runtime/guarded/canary.h"
#include "runtime/host/order.h"
#include "runtime/libraries/probes.h"
#include "runtime/objects/writes.h"

#include <limits.h>

/* The bytes that it spans, of which none can lie below address 0. */
static host_access range_of(const operand *o)
{
    uint64_t below_bytes = MIN(bytes_of_elements(o->elements.below, o->element_bits), o->address);
    return (host_access){.address = o->address,
                         .offset_bytes = -below_bytes,
                         .size_bytes = bytes_of_elements(o->elements.count, o->element_bits),
                         .access = o->access,
                         .is_held_to_regions = true};
}

static bool is_out_of_reach(uint64_t address)
{
    uint64_t base, size_bytes;
    const context *c = context_current();
    if (!c || driver_range_at(address, &base, &size_bytes))
        return false;
    return !allows_host_memory(c) || !is_host_memory(address);
}

bool range_is_faulty(host_access range, object **o, finding_kind *kind)
{
    if (host_access_is_faulty(range, o, kind))
        return true;
    *kind = KIND_WILD_ACCESS;
    return !*o && is_out_of_reach(range.address);
}

void range_report(const char *api, const described_range *r, const host_stack *stack)
{
    object *o;
    finding f = {.access = r->range.access,
                 .address = r->range.address + r->range.offset_bytes,
                 .size_bytes = r->range.size_bytes,
                 .api = api};
    if (!range_is_faulty(r->range, &o, &f.kind))
        return;
    arena *mem = arena_create();
    f.detail = describe_need(mem, r, f.kind == KIND_OUT_OF_BOUNDS ? o : NULL);
    findings_report_call(f, o, stack);
    if (f.kind == KIND_OUT_OF_BOUNDS && f.access != ACCESS_READ && canary_of(o))
        canary_of(o)->was_overrun = true;
    arena_destroy(mem);
}

void call_report_faults(library_call *call)
{
    if (!call->faults.count)
        return;
    LOCKED;
    VEC_EACH (fault, call->faults)
        range_report(call->binding->door->name, fault, call->stack);
    call->faults.count = 0;
}

/* Either zero will do. So will a few other numbers, whose operands then go unreported. */
static bool is_zero(const unsigned char *scalar, size_t size_bytes)
{
    enum { SIGN = 0x80 };
    for (size_t i = 0; i < size_bytes; i++)
        if (scalar[i] & ~SIGN)
            return false;
    return true;
}

/* A factor on the device cannot be read here. A null operand is then taken to have one of zero. */
static bool is_multiplied_away(library_call *call, const operand *o)
{
    if (!o->factor)
        return false;
    if (call_has_device_scalars(call))
        return !o->address;
    return is_zero(o->factor, o->factor_bytes);
}

/* What a graph allocates has no record yet, and may lie where a released buffer did. */
static bool is_at_fault(const library_call *call, const operand *o, host_access range,
                        object **found)
{
    finding_kind kind;
    if (call->is_captured)
        return host_access_is_faulty(range, found, &kind) && *found &&
               (*found)->state != STATE_RELEASED;
    if (o->traits & MAY_BE_ON_HOST)
        return host_access_is_faulty(range, found, &kind);
    return range_is_faulty(range, found, &kind);
}

static void check_order(library_call *call, const operand *o, bool is_stream_ordered)
{
    CUstream stream = call_stream(call);
    LOCKED;
    if (!call->stack && (is_stream_ordered || order_block_wants_stack(o->address, stream))) {
        shim_unlock();
        call->stack = stack_capture_briefly();
        shim_lock();
    }
    if (!call->has_noted_work)
        order_note_work(stream);
    call->has_noted_work = true;
    ordered_use use = {.api = call->binding->door->name, .access = o->access, .stack = call->stack};
    object *buffer = is_stream_ordered ? objects_find(o->address) : NULL;
    if (buffer)
        order_check_use(buffer, stream, &use);
    order_check_block_use(o->address, stream, &use);
}

static described_range described(library_call *call, const operand *o)
{
    return (described_range){range_of(o), o->element_bits,
                             describe_operand(arena_of(&call->mem), call, o)};
}

/* Yields whether it is in order. */
static bool hold_range(library_call *call, const operand *o)
{
    object *buffer;
    shim_lock();
    bool is_faulty = is_at_fault(call, o, range_of(o), &buffer);
    bool is_stream_ordered = buffer && buffer->order;
    bool has_order = is_stream_ordered || (buffer && order_follows_blocks());
    shim_unlock();
    if (is_faulty && is_multiplied_away(call, o))
        return false;
    if (is_faulty) {
        described_range fault = described(call, o);
        call_stack(call);
        VEC_PUSH(call->mem, call->faults, fault);
    } else if (call->is_captured && buffer) {
        described_range kept = described(call, o);
        VEC_PUSH(call->mem, call->captured, kept);
    } else if (has_order && !(o->traits & NOT_YET_USED) && !is_multiplied_away(call, o)) {
        check_order(call, o, is_stream_ordered);
    }
    return !is_faulty;
}

static void hold_members(library_call *call, const operand *o)
{
    operand array = {.name = arena_printf(arena_of(&call->mem), "%s's array of pointers", o->name),
                     .address = o->address,
                     .access = ACCESS_READ,
                     .elements = {.count = o->pointer_count},
                     .element_bits = sizeof(void *) * CHAR_BIT,
                     .factor = o->factor,
                     .factor_bytes = o->factor_bytes,
                     .terms = {{"a batch", (int64_t)o->pointer_count}}};
    if (!hold_range(call, &array) || is_multiplied_away(call, o))
        return;
    operand member = *o;
    member.address = UINT64_MAX; /* so that nothing below it is cut off */
    described_range each = described(call, &member);
    probe_pointers(call, o->address, o->pointer_count, &each);
}

/* Where an array of pointers leads is known only on the device. */
static void note_write(library_call *call, const operand *o)
{
    CUstream stream = call->is_captured || (o->traits & NOT_YET_USED) ? NULL : call_stream(call);
    LOCKED;
    if (o->pointer_count) {
        RAISE(anything_written, stream);
    } else {
        writes_note_range(range_of(o), stream);
    }
}

bool call_hold(library_call *call, const operand *o)
{
    if (!o->elements.count || (!o->address && (o->traits & OPTIONAL)))
        return false;
    if (o->access != ACCESS_READ && has_added_tools())
        note_write(call, o);
    if (!o->element_bits)
        call->is_incomplete = true;
    else if (o->pointer_count)
        hold_members(call, o);
    else
        return hold_range(call, o);
    return false;
}
