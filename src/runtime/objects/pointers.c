/* Our own questions about pointers, to the driver and to the system. */
#include "runtime/objects/pointers.h"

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
