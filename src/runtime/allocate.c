/* Hooks that allocate and free device, managed and pinned memory. */
#include "runtime/allocate.h"

#include "runtime/address_space.h"
#include "runtime/canaries.h"
#include "runtime/carve.h"
#include "runtime/findings.h"
#include "runtime/guarded.h"
#include "runtime/ipc.h"
#include "runtime/pointers.h"
#include "runtime/range_table.h"
#include "runtime/scheme_memory.h"
#include "runtime/self_check.h"
#include "runtime/stack_limit.h"

enum { PITCH_BYTES = 512, QUARANTINE_BLOCKS = 2048, QUARANTINE_BYTES = 8 << 20 };

/* Freed blocks of the driver's, held back so that their addresses stay dead for a while. */
static struct {
    object *blocks[QUARANTINE_BLOCKS];
    size_t first, count;
    uint64_t bytes;
} quarantine;

uint64_t gap_bytes_after(const object *o)
{
    if (o->source == FROM_ARENA && active_scheme())
        return 0;
    return (o->source == FROM_ARENA ? carve_mapped_end(o) : o->end) - (o->base + o->size_bytes);
}

static object *record_block(const object *model, CUstream stream)
{
    object *o = objects_add(model);
    if (o) {
        guarded_note_buffer(o);
        canaries_note_allocation(o, stream);
    }
    return o;
}

object *record_driver_block(object model, CUstream stream)
{
    model.start = model.base;
    model.end = model.base + with_gap(model.size_bytes);
    return record_block(&model, stream);
}

static bool is_in_arena(const object *o)
{
    return o->source == FROM_ARENA || o->source == FROM_PEER;
}

static void mark_released(object *o)
{
    range_tables_remove(o);
    o->is_held = false;
    o->context = NULL;
    /* Pools keep their addresses to themselves, and so does the arena. */
    o->state = is_in_arena(o) || o->source == FROM_POOL ? STATE_FREED : STATE_RELEASED;
}

static void release_from_arena(object *o)
{
    ipc_withdraw(o);
    if (o->source == FROM_PEER)
        ipc_release(o);
    else if (active_scheme())
        scheme_memory_release(o);
    else
        carve_release(o);
}

static void return_to_driver(object *o)
{
    if (o->context) {
        context_visit visit = context_enter(o->context);
        if (o->kind == OBJECT_PINNED)
            DRIVER(cuMemFreeHost)(host_pointer(o->base));
        else
            DRIVER(cuMemFree_v2)(o->base);
        context_leave(visit);
    }
    mark_released(o);
}

static void shrink_quarantine(uint64_t most_bytes, size_t most_blocks)
{
    while (quarantine.bytes > most_bytes || quarantine.count > most_blocks) {
        object *oldest = quarantine.blocks[quarantine.first];
        quarantine.first = (quarantine.first + 1) % QUARANTINE_BLOCKS;
        quarantine.count--;
        quarantine.bytes -= oldest->end - oldest->start;
        return_to_driver(oldest);
    }
}

void dispose_block(object *o)
{
    uint64_t footprint_bytes = o->end - o->start;
    canaries_drop(o);
    if (is_in_arena(o)) {
        release_from_arena(o);
        mark_released(o);
    } else if (o->source == FROM_POOL) {
        mark_released(o);
    } else if (footprint_bytes > QUARANTINE_BYTES) {
        return_to_driver(o);
    } else {
        shrink_quarantine(QUARANTINE_BYTES - footprint_bytes, QUARANTINE_BLOCKS - 1);
        quarantine.blocks[(quarantine.first + quarantine.count++) % QUARANTINE_BLOCKS] = o;
        quarantine.bytes += footprint_bytes;
        o->is_held = true;
        range_tables_add(o);
    }
}

void allocations_end_with(context *c)
{
    abandon_async_frees(c);
    object_list all = objects_all();
    /* Recording a free can make us forget an older one, so only the live ones stay in the list. */
    VEC_EACH (o, all) {
        bool ends = (*o)->context == c && (*o)->state == STATE_LIVE && (*o)->source != FROM_POOL;
        (*o)->context = (*o)->context == c ? NULL : (*o)->context;
        *o = ends ? *o : NULL;
    }
    VEC_EACH (o, all) {
        if (!*o)
            continue;
        objects_mark_freed(*o, STATE_FREED, NULL);
        if (is_in_arena(*o))
            release_from_arena(*o);
        (*o)->ended_with_context = true;
        mark_released(*o);
    }
    VEC_FREE(all);
    shrink_quarantine(0, 0);
    carve_trim(c->device);
}

/* Before an allocation fails for want of memory that only we are holding. */
static void give_back_spare_memory(context *c)
{
    stack_limit_restore(c);
    retire_async_frees(true);
    shrink_quarantine(0, 0);
    carve_trim(c->device);
}

typedef struct {
    object_kind kind;
    size_t size_bytes;
    unsigned flags;
} request;

static CUresult ask_driver(request r, size_t size_bytes, CUdeviceptr *out)
{
    if (r.kind == OBJECT_MANAGED)
        return DRIVER(cuMemAllocManaged)(out, size_bytes, r.flags);
    if (r.kind == OBJECT_PINNED)
        return DRIVER(cuMemHostAlloc)((void **)out, size_bytes, r.flags);
    return DRIVER(cuMemAlloc_v2)(out, size_bytes);
}

/* A new context hands out the old one's addresses again. A block that lands on a buffer which ended
 * with its context goes to the quarantine in that buffer's name, so that stale pointers stay dead.
 */
static bool quarantine_if_reused(context *c, request r, uint64_t address)
{
    object *old = objects_find(address);
    if (!old || !old->ended_with_context || old->state != STATE_RELEASED || old->base != address ||
        old->kind != r.kind || old->source != FROM_DRIVER || old->size_bytes != r.size_bytes)
        return false;
    old->ended_with_context = false;
    if (old->end - old->start > QUARANTINE_BYTES - quarantine.bytes)
        return false;
    old->context = c;
    old->state = STATE_FREED;
    dispose_block(old);
    return true;
}

static CUresult place_by_driver(context *c, request r, CUdeviceptr *out)
{
    CUresult result;
    do
        result = ask_driver(r, with_gap(r.size_bytes), out);
    while (result == CUDA_SUCCESS && quarantine_if_reused(c, r, *out));
    return result;
}

static CUresult place(context *c, request r, const host_stack *stack, CUdeviceptr *out)
{
    object model = {.size_bytes = r.size_bytes, .kind = r.kind, .context = c, .allocated = stack};
    bool is_ours = r.kind == OBJECT_DEVICE && !c->is_broken &&
                   (address_space_supports(c->device) || scheme_memory_serves(c));
    model.source = is_ours ? FROM_ARENA : FROM_DRIVER;
    CUresult result = !is_ours          ? place_by_driver(c, r, out)
                      : active_scheme() ? scheme_memory_place(c, &model)
                                        : carve_block(c->device, &model);
    if (result != CUDA_SUCCESS)
        return result;
    if (is_ours) {
        *out = model.base;
        record_block(&model, NULL);
    } else {
        model.base = *out;
        record_driver_block(model, NULL);
    }
    return CUDA_SUCCESS;
}

static CUresult allocate(request r, CUdeviceptr *out)
{
    const host_stack *stack = stack_capture();
    shim_lock();
    context *c = out && r.size_bytes ? context_current() : NULL;
    CUresult result = c ? place(c, r, stack, out) : ask_driver(r, r.size_bytes, out);
    if (c && result == CUDA_ERROR_OUT_OF_MEMORY) {
        give_back_spare_memory(c);
        result = place(c, r, stack, out);
    }
    self_check_if_due();
    shim_unlock();
    return result;
}

HOOK(cuMemAlloc_v2, (CUdeviceptr * out, size_t size_bytes))
{
    return allocate((request){OBJECT_DEVICE, size_bytes}, out);
}

HOOK(cuMemAllocPitch_v2, (CUdeviceptr * out, size_t *pitch_bytes, size_t width_bytes, size_t height,
                          unsigned element_bytes))
{
    size_t pitch = ALIGN_UP(width_bytes, PITCH_BYTES), size_bytes;
    if (!out || !pitch_bytes || __builtin_mul_overflow(pitch, height, &size_bytes) || !size_bytes ||
        (element_bytes != 4 && element_bytes != 8 && element_bytes != 16))
        return DRIVER(cuMemAllocPitch_v2)(out, pitch_bytes, width_bytes, height, element_bytes);
    *pitch_bytes = pitch;
    return allocate((request){OBJECT_DEVICE, size_bytes}, out);
}

HOOK(cuMemAllocManaged, (CUdeviceptr * out, size_t size_bytes, unsigned flags))
{
    return allocate((request){OBJECT_MANAGED, size_bytes, flags}, out);
}

HOOK(cuMemHostAlloc, (void **out, size_t size_bytes, unsigned flags))
{
    return allocate((request){OBJECT_PINNED, size_bytes, flags}, (CUdeviceptr *)out);
}

HOOK(cuMemAllocHost_v2, (void **out, size_t size_bytes))
{
    return allocate((request){OBJECT_PINNED, size_bytes}, (CUdeviceptr *)out);
}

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

static CUresult free_unknown(const char *api, uint64_t address, bool is_host_free,
                             const host_stack *stack)
{
    CUresult result =
        is_host_free ? DRIVER(cuMemFreeHost)(host_pointer(address)) : DRIVER(cuMemFree_v2)(address);
    if (address && result == CUDA_ERROR_INVALID_VALUE) {
        shim_lock();
        findings_report_call(
            (finding){KIND_INVALID_FREE, .access = ACCESS_FREE, .address = address, .api = api},
            NULL, stack);
        shim_unlock();
    }
    return result;
}

/* Programs rely on a free to wait for the work that uses the buffer. */
static CUresult free_block(uint64_t address, bool is_host_free)
{
    if (is_forked_child())
        return is_host_free ? DRIVER(cuMemFreeHost)(host_pointer(address))
                            : DRIVER(cuMemFree_v2)(address);
    const char *api = is_host_free ? "cuMemFreeHost" : "cuMemFree";
    const host_stack *stack = address ? stack_capture() : NULL;
    object *o;
    shim_lock();
    bool is_valid = judge_free(api, address, is_host_free, stack, &o);
    context *c = is_valid && o ? o->context ? o->context : context_current() : NULL;
    if (c)
        canaries_close(o);
    shim_unlock();
    if (!is_valid || !o)
        return is_valid ? free_unknown(api, address, is_host_free, stack)
                        : CUDA_ERROR_INVALID_VALUE;

    bool can_wait = c && !any_stream_is_capturing();
    CUresult result = can_wait ? context_finish_work(c) : CUDA_SUCCESS;
    shim_lock();
    if (can_wait && (o = objects_find(address)) && o->state == STATE_LIVE)
        canaries_scan_last(o, NULL);
    if (!judge_free(api, address, is_host_free, stack, &o) || !o) {
        result = CUDA_ERROR_INVALID_VALUE;
    } else {
        objects_mark_freed(o, STATE_FREED, stack);
        bool is_idle = !c || ((can_wait || o->source == FROM_POOL) && !canaries_hold(o, NULL));
        if (is_idle && o->source == FROM_POOL)
            result = DRIVER(cuMemFree_v2)(address);
        if (is_idle)
            dispose_block(o);
        else
            dispose_block_later(o, c, NULL);
    }
    if (can_wait) {
        retire_async_frees(false);
        range_table_trim(c);
    }
    shim_unlock();
    return result;
}

HOOK(cuMemFree_v2, (CUdeviceptr address))
{
    return free_block(address, false);
}

HOOK(cuMemFreeHost, (void *pointer))
{
    return free_block((uintptr_t)pointer, true);
}
