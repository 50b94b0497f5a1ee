/* Questions about pointers: ours to the driver, and the program's, which must not see our gaps. */
#include "runtime/pointers.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

bool driver_range_at(uint64_t address, uint64_t *base, uint64_t *size_bytes)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0;
    void *answers[] = {&type, base, size_bytes};
    *base = *size_bytes = 0;
    return DRIVER(cuPointerGetAttributes)(COUNT_OF(asked), asked, answers, address) ==
               CUDA_SUCCESS &&
           type && address - *base < *size_bytes;
}

/* Where the system call is forbidden, we assume that it can. */
bool is_host_memory(uint64_t address)
{
    char byte;
    int saved = errno;
    struct iovec to = {&byte, 1}, from = {host_pointer(address), 1};
    bool is_readable = process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;
    errno = saved;
    return is_readable;
}

object *known_object_at(uint64_t address)
{
    object *o = objects_find(address);
    uint64_t base, size_bytes;
    if (o && o->state == STATE_RELEASED &&
        (driver_range_at(address, &base, &size_bytes) || is_host_memory(address))) {
        objects_forget(o);
        return NULL;
    }
    return o;
}

static const object *allocation_at(uint64_t address)
{
    const object *o = objects_find(address);
    return o && o->state == STATE_LIVE && o->source != FROM_PROGRAM ? o : NULL;
}

HOOK(cuMemGetAddressRange_v2, (CUdeviceptr * base, size_t *size_bytes, CUdeviceptr address))
{
    CUresult result = DRIVER(cuMemGetAddressRange_v2)(base, size_bytes, address);
    shim_lock();
    const object *o = result == CUDA_SUCCESS ? allocation_at(address) : NULL;
    if (o && base)
        *base = o->base;
    if (o && size_bytes)
        *size_bytes = o->size_bytes;
    shim_unlock();
    return result;
}

static void correct_attribute(const object *o, CUpointer_attribute which, void *answer)
{
    if (which == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        *(CUdeviceptr *)answer = o->base;
    else if (which == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
        *(size_t *)answer = o->size_bytes;
    else if (which == CU_POINTER_ATTRIBUTE_CONTEXT && o->context &&
             (o->source == FROM_ARENA || o->source == FROM_PEER))
        *(CUcontext *)answer = o->context->handle;
    else if (which == CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE && o->source == FROM_ARENA)
        *(bool *)answer = true;
}

static CUresult correct_attributes(CUresult result, unsigned count,
                                   const CUpointer_attribute *asked, void *const *answers,
                                   CUdeviceptr address)
{
    shim_lock();
    const object *o = result == CUDA_SUCCESS ? allocation_at(address) : NULL;
    for (unsigned i = 0; o && i < count; i++)
        if (answers[i])
            correct_attribute(o, asked[i], answers[i]);
    shim_unlock();
    return result;
}

HOOK(cuPointerGetAttribute, (void *answer, CUpointer_attribute which, CUdeviceptr address))
{
    CUresult result = DRIVER(cuPointerGetAttribute)(answer, which, address);
    return correct_attributes(result, 1, &which, &answer, address);
}

HOOK(cuPointerGetAttributes,
     (unsigned count, CUpointer_attribute *asked, void **answers, CUdeviceptr address))
{
    CUresult result = DRIVER(cuPointerGetAttributes)(count, asked, answers, address);
    return correct_attributes(result, count, asked, answers, address);
}
