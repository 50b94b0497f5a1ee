/* Hooks that free device, managed and pinned memory, and the judgement of any free. */
#include "runtime/memory/allocate.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/events.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/range_table.h"

bool judge_free(const char *api, uint64_t address, bool is_host_free, const host_stack *stack,
                object **out)
{
    object *o = *out = known_object_at(address);
    if (!o && !address_space_holds(address))
        return true;
    if (o && o->source == FROM_PROGRAM && o->kind == OBJECT_MAPPED) {
        *out = NULL;
        return true;
    }
    bool is_base = o ? o->base == address && o->source != FROM_PROGRAM && o->source != FROM_PEER
                     : address_space_was_used(address);
    if (o && is_base && o->state == STATE_LIVE && is_host_free == (o->kind == OBJECT_PINNED))
        return true;
    finding f = {.kind = is_base && (!o || o->state != STATE_LIVE) ? KIND_DOUBLE_FREE
                                                                   : KIND_INVALID_FREE,
                 .access = ACCESS_FREE,
                 .address = address,
                 .api = api};
    if (o && is_base && o->state == STATE_LIVE)
        f.detail = is_host_free ? "this buffer is freed with cudaFree"
                                : "this buffer is freed with cudaFreeHost";
    if (o && o->source == FROM_PEER)
        f.detail = "this buffer is another process's, and is closed with cudaIpcCloseMemHandle";
    findings_report_call(f, o, stack);
    return false;
}

typedef struct {
    const char *api;
    uint64_t address;
    bool is_host_free;
    const host_stack *stack;
} free_call;

static CUresult free_by_driver(const free_call *call)
{
    return call->is_host_free ? DRIVER(cuMemFreeHost)(host_pointer(call->address))
                              : DRIVER(cuMemFree_v2)(call->address);
}

static CUresult free_unknown(const free_call *call)
{
    CUresult result = free_by_driver(call);
    if (result == CUDA_ERROR_INVALID_VALUE) {
        finding f = {KIND_INVALID_FREE, .access = ACCESS_FREE, .address = call->address,
                     .api = call->api};
        shim_lock();
        findings_report_call(f, NULL, call->stack);
        shim_unlock();
    }
    return result;
}

static CUresult end_block(object *o, context *c, bool is_unused, const host_stack *stack)
{
    objects_mark_freed(o, STATE_FREED, stack);
    pool_usage_note_free(o);
    if (c && (!is_unused || buffer_is_still_held(o, NULL))) {
        dispose_block_later(o, c, NULL);
        return CUDA_SUCCESS;
    }
    CUresult result = o->source == FROM_POOL ? DRIVER(cuMemFree_v2)(o->base) : CUDA_SUCCESS;
    dispose_block(o);
    return result;
}

/* Programs rely on a free to wait for the work that uses the buffer, unless it is a pool's: that
 * work must have ended. Another thread may free it meanwhile, so it is judged again. */
static CUresult wait_and_free(const free_call *call, context *c, bool is_pooled)
{
    IN_CONTEXT(c ? c->handle : NULL);
    bool may_scan = c && !any_stream_is_capturing(), waits = may_scan && !is_pooled;
    CUresult waited = waits ? context_finish_work(c) : CUDA_SUCCESS;
    shim_lock();
    object *o = objects_find(call->address);
    if (may_scan && o && o->state == STATE_LIVE)
        RAISE(free_due, o, NULL, waits);
    CUresult result = judge_free(call->api, call->address, call->is_host_free, call->stack, &o) && o
                          ? end_block(o, c, waits || is_pooled, call->stack)
                          : CUDA_ERROR_INVALID_VALUE;
    if (waits)
        retire_async_frees(false);
    shim_unlock();
    if (waits) {
        range_table_trim(c);
        return_blocks_to_driver(c);
    }
    return result ? result : waited;
}

static CUresult free_block(uint64_t address, bool is_host_free)
{
    free_call call = {is_host_free ? "cuMemFreeHost" : "cuMemFree", address, is_host_free};
    if (!address || is_forked_child())
        return free_by_driver(&call);
    call.stack = stack_capture();
    object *o;
    shim_lock();
    bool is_valid = judge_free(call.api, address, is_host_free, call.stack, &o);
    HELD context *c = NULL;
    if (is_valid && o)
        c = context_hold(o->context ? o->context : context_current());
    bool is_pooled = o && o->source == FROM_POOL;
    if (c)
        RAISE(free_begun, o);
    shim_unlock();
    if (!is_valid)
        return CUDA_ERROR_INVALID_VALUE;
    return o ? wait_and_free(&call, c, is_pooled) : free_unknown(&call);
}

CUresult free_device_buffer(CUdeviceptr address)
{
    return free_block(address, false);
}

HOOK(cuMemFree_v2, (CUdeviceptr address))
{
    return free_device_buffer(address);
}

HOOK(cuMemFreeHost, (void *pointer))
{
    return free_block((uintptr_t)pointer, true);
}
