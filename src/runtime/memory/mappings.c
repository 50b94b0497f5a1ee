/* Memory that the program maps or registers itself, and access between devices. */
#include "base/map.h"
#include "runtime/memory/aliases.h"
#include "runtime/memory/allocate.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/range_table.h"

static intmap registered_ends; /* from the start of each registered range, as kernels see it */

static object *add_range(object model, uint64_t start, uint64_t end)
{
    model.base = model.start = start;
    model.end = end;
    model.size_bytes = end - start;
    return start < end ? objects_add(&model) : NULL;
}

static object *live_range_at(uint64_t address, object_kind kind)
{
    object *o = objects_find(address);
    return o && o->kind == kind && o->state == STATE_LIVE ? o : NULL;
}

/* Programs grow a buffer by mapping more after it, and register an array in parts, so ranges that
 * touch are one object. */
static void join_range(object model, uint64_t start, uint64_t end)
{
    const object *before = live_range_at(start - 1, model.kind),
                 *after = live_range_at(end, model.kind);
    model.allocated = before ? before->allocated : model.allocated;
    add_range(model, before ? before->start : start, after ? after->end : end);
}

static void cut_range(object_kind kind, uint64_t start, uint64_t end, const host_stack *stack)
{
    const object *whole = live_range_at(start, kind);
    if (!whole)
        return;
    object model = {.kind = kind, .context = whole->context, .allocated = whole->allocated};
    uint64_t whole_start = whole->start, whole_end = whole->end;
    object *cut = add_range(model, start, MIN(end, whole_end));
    add_range(model, whole_start, start);
    add_range(model, end, whole_end);
    if (cut) {
        objects_mark_freed(cut, STATE_RELEASED, stack);
        range_tables_remove(cut);
    }
}

HOOK(cuMemMap, (CUdeviceptr address, size_t size_bytes, size_t offset,
                CUmemGenericAllocationHandle memory, unsigned long long flags))
{
    const host_stack *stack = stack_capture();
    CUresult result = DRIVER(cuMemMap)(address, size_bytes, offset, memory, flags);
    LOCKED;
    if (result == CUDA_SUCCESS)
        join_range((object){.kind = OBJECT_MAPPED, .allocated = stack}, address,
                   address + size_bytes);
    return result;
}

HOOK(cuMemUnmap, (CUdeviceptr address, size_t size_bytes))
{
    const host_stack *stack = stack_capture();
    CUresult result = is_mapped_by_us(address) ? CUDA_ERROR_INVALID_VALUE
                                               : DRIVER(cuMemUnmap)(address, size_bytes);
    LOCKED;
    if (result == CUDA_SUCCESS) {
        aliases_end_within(address, address + size_bytes);
        cut_range(OBJECT_MAPPED, address, address + size_bytes, stack);
    }
    return result;
}

/* Where kernels see registered memory; on most systems, at its host address. */
static CUdeviceptr device_view(void *pointer)
{
    CUdeviceptr address = (uintptr_t)pointer;
    DRIVER(cuMemHostGetDevicePointer_v2)(&address, pointer, 0);
    return address;
}

static CUresult after_register(CUresult result, void *pointer, size_t size_bytes)
{
    const host_stack *stack = stack_capture();
    LOCKED;
    if (result == CUDA_SUCCESS) {
        object model = {
            .kind = OBJECT_REGISTERED, .context = context_current(), .allocated = stack};
        CUdeviceptr address = device_view(pointer);
        join_range(model, address, address + size_bytes);
        intmap_put(&registered_ends, address, host_pointer(address + size_bytes));
    }
    return result;
}

HOOK(cuMemHostRegister, (void *pointer, size_t size_bytes, unsigned flags))
{
    return after_register(DRIVER(cuMemHostRegister)(pointer, size_bytes, flags), pointer,
                          size_bytes);
}

HOOK(cuMemHostRegister_v2, (void *pointer, size_t size_bytes, unsigned flags))
{
    return after_register(DRIVER(cuMemHostRegister_v2)(pointer, size_bytes, flags), pointer,
                          size_bytes);
}

HOOK(cuMemHostUnregister, (void *pointer))
{
    const host_stack *stack = stack_capture();
    CUdeviceptr address = device_view(pointer);
    CUresult result = DRIVER(cuMemHostUnregister)(pointer);
    LOCKED;
    void *end = result == CUDA_SUCCESS ? intmap_remove(&registered_ends, address) : NULL;
    if (end)
        cut_range(OBJECT_REGISTERED, address, (uintptr_t)end, stack);
    return result;
}

/* The driver grants a peer only the memory that it allocated itself. */
HOOK(cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags))
{
    CUresult result = DRIVER(cuCtxEnablePeerAccess)(peer, flags);
    CUdevice reader, owner;
    if (result != CUDA_SUCCESS || DRIVER(cuCtxGetDevice)(&reader) ||
        DRIVER(cuCtxPushCurrent_v2)(peer))
        return result;
    bool is_known = DRIVER(cuCtxGetDevice)(&owner) == CUDA_SUCCESS;
    DRIVER(cuCtxPopCurrent_v2)(&peer);
    LOCKED;
    if (is_known)
        address_space_share(owner, reader);
    return result;
}
