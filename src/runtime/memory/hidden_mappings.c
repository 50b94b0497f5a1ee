/* Calls that the driver answers differently for our buffers, which are padded or mapped, than for
 * those that the program asked for. They get the answers that they would get unchecked. */
#include "runtime/memory/allocate.h"

#include "runtime/memory/aliases.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/writes.h"

/* A scheme maps its buffers outside the arena. */
bool is_mapped_by_us(uint64_t address)
{
    LOCKED;
    const object *o = objects_find(address);
    return address_space_holds(address) || (o && o->source == FROM_ARENA);
}

/* The length must be the whole allocation's, and 0 means the same. */
STREAM_HOOK(cuStreamAttachMemAsync, _ptsz,
            (CUstream stream, CUdeviceptr address, size_t size_bytes, unsigned flags), stream,
            address, size_bytes, flags)
{
    shim_lock();
    const object *o = objects_find(address);
    bool is_whole = o && o->kind == OBJECT_MANAGED && o->state == STATE_LIVE &&
                    o->base == address && o->size_bytes == size_bytes;
    shim_unlock();
    return real(stream, address, is_whole ? 0 : size_bytes, flags);
}

/* Communication libraries call this to learn whether the program mapped a buffer itself. */
HOOK(cuMemRetainAllocationHandle, (CUmemGenericAllocationHandle * handle, void *address))
{
    LOCKED;
    address = host_pointer(alias_origin((uintptr_t)address));
    return is_mapped_by_us((uintptr_t)address)
               ? CUDA_ERROR_INVALID_VALUE
               : DRIVER(cuMemRetainAllocationHandle)(handle, address);
}

HOOK(cuMemSetAccess,
     (CUdeviceptr address, size_t size_bytes, const CUmemAccessDesc *grants, size_t count))
{
    return is_mapped_by_us(address) ? CUDA_ERROR_INVALID_VALUE
                                    : DRIVER(cuMemSetAccess)(address, size_bytes, grants, count);
}

/* Mapped memory lacks the one attribute that can be set, so the whole context takes it on. */
HOOK(cuPointerSetAttribute, (const void *value, CUpointer_attribute which, CUdeviceptr address))
{
    CUresult result = DRIVER(cuPointerSetAttribute)(value, which, address);
    shim_lock();
    RAISE(buffer_exposed, address); /* programs set it on what a network or a disk will write */
    shim_unlock();
    if (result != CUDA_ERROR_NOT_SUPPORTED || which != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS ||
        !is_mapped_by_us(address))
        return result;
    bool is_set = *(const unsigned *)value;
    unsigned flags;
    if (is_set && DRIVER(cuCtxGetFlags)(&flags) == CUDA_SUCCESS)
        DRIVER(cuCtxSetFlags)(flags | CU_CTX_SYNC_MEMOPS);
    LOCKED;
    object *o = objects_find(address);
    bool is_live = o && o->state == STATE_LIVE && object_holds(o, address, 1);
    if (is_live)
        o->has_synchronous_copies = is_set;
    return is_live ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
