/* Reports on host code that touches device memory or a freed buffer, or gives a buffer to `free`.
 *
 * The thread may hold any lock of the program's, the loader's or the driver's. So this never calls
 * the driver, and gives up if the shim's lock does not come. */
#include "runtime/host/host_misuse.h"

#include "runtime/core/tool_choice.h"
#include "runtime/memory/seals.h"
#include "runtime/objects/regions.h"

#include <inttypes.h>
#include <stdio.h>

enum { FAULT_PATIENCE_MS = 5000, FREE_PATIENCE_MS = 1000, DETAIL_BYTES = 160 };

static bool is_buffer_at(uint64_t address, bool may_be_reused)
{
    const object *o = objects_find(address);
    if (!o)
        return address_space_holds(address);
    return may_be_reused ? is_surely_cuda_memory(o) : o->kind != OBJECT_REGISTERED;
}

static bool is_worth_a_stack(uint64_t address, bool may_be_reused, unsigned patience_ms)
{
    if (is_forked_child() || shim_lock_is_held() || !shim_lock_within(patience_ms))
        return false;
    bool is_buffer = is_buffer_at(address, may_be_reused);
    if (!is_buffer)
        granule_unmark(address);
    bool is_checked = active_tools()->checks_on_host;
    shim_unlock();
    return is_buffer && is_checked;
}

/* A pool's block says more than the pool's buffer. */
static const object *object_to_name(uint64_t address)
{
    const region *r = region_at(address);
    return r ? &r->object : objects_find(address);
}

/* The processor does not tell the width of an access, so the finding has no size. */
static void report_fault(const host_fault *fault, const object *o, const host_stack *stack)
{
    bool is_freed = o && o->state != STATE_LIVE;
    const char *memory = o && is_for_host(o->kind) ? "freed" : "device";
    char detail[DETAIL_BYTES];
    if (o)
        snprintf(detail, sizeof detail,
                 "host code touched %s memory at 0x%" PRIx64 ", offset %" PRId64, memory,
                 fault->address, (int64_t)(fault->address - o->base));
    else
        snprintf(detail, sizeof detail, "host code touched the device address 0x%" PRIx64,
                 fault->address);
    findings_report_call((finding){.kind = is_freed ? KIND_USE_AFTER_FREE : KIND_WILD_ACCESS,
                                   .detail = detail,
                                   .access = fault->access,
                                   .space = "host",
                                   .address = fault->address},
                         o, stack);
}

bool host_fault_judge(const host_fault *fault)
{
    if (!is_worth_a_stack(fault->address, fault->may_be_on_purpose, FAULT_PATIENCE_MS))
        return false;
    const host_stack *stack = stack_capture_from(fault->instruction);
    LOCKED;
    const object *o = object_to_name(fault->address);
    /* A program may protect memory that the host can use, as any other. */
    if (o && is_for_host(o->kind) && o->state == STATE_LIVE)
        return false;
    report_fault(fault, o, stack);
    if (!o || !is_for_host(o->kind) || !o->is_held)
        return false;
    unseal_block(o);
    return true;
}

static const char *advice_on_freeing(const object *o)
{
    if (!o || o->state != STATE_LIVE)
        return NULL;
    if (o->kind == OBJECT_PINNED)
        return "this buffer is freed with cudaFreeHost";
    return o->kind == OBJECT_DEVICE || o->kind == OBJECT_MANAGED
               ? "this buffer is freed with cudaFree"
               : NULL;
}

bool host_free_is_refused(const char *function, uint64_t address)
{
    if (!is_worth_a_stack(address, true, FREE_PATIENCE_MS))
        return false;
    const host_stack *stack = stack_capture();
    LOCKED;
    const object *o = object_to_name(address);
    findings_report_call((finding){.kind = KIND_INVALID_FREE,
                                   .detail = advice_on_freeing(o),
                                   .access = ACCESS_FREE,
                                   .address = address,
                                   .api = function},
                         o, stack);
    return true;
}
