/* Hooks that allocate device, managed and pinned memory. */
#include "runtime/memory/allocate.h"

#include "runtime/core/tool_choice.h"
#include "runtime/memory/carve.h"
#include "runtime/memory/seals.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/events.h"

enum { PITCH_BYTES = 512 };

uint64_t gap_bytes_after(const object *o)
{
    if (o->source == FROM_ARENA && active_tools()->layout)
        return 0;
    return (o->source == FROM_ARENA ? carve_mapped_end(o) : o->end) - (o->base + o->size_bytes);
}

static object *record_block(const object *model, CUstream stream)
{
    object *o = objects_add(model);
    if (o)
        RAISE(buffer_allocated, o, stream);
    return o;
}

object *record_driver_block(object model, size_t footprint_bytes, CUstream stream)
{
    model.start = model.base;
    model.end = model.base + footprint_bytes;
    return record_block(&model, stream);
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

/* Gives the lock up meanwhile, since the driver may wait for the device. */
static CUresult place_by_driver(context *c, request r, size_t footprint_bytes, CUdeviceptr *out)
{
    CUresult result;
    do {
        shim_unlock();
        result = ask_driver(r, footprint_bytes, out);
        shim_lock();
    } while (result == CUDA_SUCCESS && quarantine_if_reused(c, r.kind, *out, r.size_bytes));
    return result;
}

static CUresult place(context *c, request r, const host_stack *stack, CUdeviceptr *out)
{
    object model = {.size_bytes = r.size_bytes, .kind = r.kind, .context = c, .allocated = stack};
    const buffer_layout *layout = active_tools()->layout;
    bool is_ours = r.kind == OBJECT_DEVICE && !c->is_broken &&
                   (layout ? layout->serves(c) : address_space_supports(c->device));
    CUresult result = CUDA_SUCCESS;
    /* A buffer that has no room for a scheme's padding still gets memory, and goes unchecked. */
    if (is_ours && layout)
        is_ours = layout->place(c, &model) == CUDA_SUCCESS;
    else if (is_ours)
        result = carve_block(c->device, &model);
    size_t footprint_bytes = sealable_bytes(r.kind, with_gap(r.size_bytes));
    if (!is_ours)
        result = place_by_driver(c, r, footprint_bytes, out);
    model.source = is_ours ? FROM_ARENA : FROM_DRIVER;
    if (result != CUDA_SUCCESS)
        return result;
    if (is_ours) {
        *out = model.base;
        record_block(&model, NULL);
    } else {
        model.base = *out;
        record_driver_block(model, footprint_bytes, NULL);
    }
    return CUDA_SUCCESS;
}

static CUresult allocate(request r, CUdeviceptr *out)
{
    const host_stack *stack = stack_capture();
    shim_lock();
    HELD context *c = out && r.size_bytes ? context_hold(context_current()) : NULL;
    CUresult result = c ? place(c, r, stack, out) : ask_driver(r, r.size_bytes, out);
    if (c && result == CUDA_ERROR_OUT_OF_MEMORY) {
        shim_unlock();
        give_back_spare_memory(c);
        shim_lock();
        result = place(c, r, stack, out);
    }
    self_check_if_due();
    shim_unlock();
    return result;
}

CUresult allocate_device_buffer(size_t size_bytes, CUdeviceptr *out)
{
    return allocate((request){OBJECT_DEVICE, size_bytes}, out);
}

HOOK(cuMemAlloc_v2, (CUdeviceptr * out, size_t size_bytes))
{
    return allocate_device_buffer(size_bytes, out);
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
