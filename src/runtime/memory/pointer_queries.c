/* The program's questions about pointers. The answers must show neither our gaps, nor the freed
 * memory that we hold on to, nor that small buffers share their pages. */
#include "runtime/memory/aliases.h"
#include "runtime/memory/allocate.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"

enum { NOWHERE = 8 }; /* an address that the driver does not know */

/* A pool may have given a freed address to a graph, whose memory has no record. */
static bool is_hidden(uint64_t address)
{
    const object *o = objects_find(address);
    if (!o || o->source == FROM_PROGRAM)
        return !o && address_space_holds(address);
    return o->state == STATE_LIVE ? !object_holds(o, address, 1)
                                  : o->source == FROM_ARENA || o->is_held;
}

static CUdeviceptr address_to_ask(CUdeviceptr address)
{
    LOCKED;
    return is_hidden(address) ? NOWHERE : address;
}

/* An alias is answered for as the buffer that it shows. */
static const object *allocation_at(uint64_t address)
{
    address = alias_origin(address);
    const object *o = objects_find(address);
    return o && o->state == STATE_LIVE && o->source != FROM_PROGRAM && object_holds(o, address, 1)
               ? o
               : NULL;
}

/* The buffer's base, as it is seen from an address that may be in an alias. */
static uint64_t base_seen_from(const object *o, uint64_t address)
{
    return o->base + (address - alias_origin(address));
}

HOOK(cuMemGetAddressRange_v2, (CUdeviceptr * base, size_t *size_bytes, CUdeviceptr address))
{
    CUresult result = DRIVER(cuMemGetAddressRange_v2)(base, size_bytes, address_to_ask(address));
    LOCKED;
    const object *o = result == CUDA_SUCCESS ? allocation_at(address) : NULL;
    if (o && base)
        *base = base_seen_from(o, address);
    if (o && size_bytes)
        *size_bytes = o->size_bytes;
    return result;
}

/* Where the driver would describe our mapping, and not a plain buffer. */
static void correct_for_mapping(const object *o, CUpointer_attribute which, void *answer)
{
    if (which == CU_POINTER_ATTRIBUTE_CONTEXT && o->context)
        *(CUcontext *)answer = o->context->handle;
    else if (which == CU_POINTER_ATTRIBUTE_BUFFER_ID)
        *(unsigned long long *)answer = o->base; /* which no other buffer has had */
    else if (which == CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE)
        *(bool *)answer = o->source == FROM_ARENA;
    else if (which == CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES)
        *(CUmemAllocationHandleType *)answer = CU_MEM_HANDLE_TYPE_NONE;
    else if (which == CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE)
        *(bool *)answer = true; /* also on a device that has no such engine */
    else if (which == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        *(bool *)answer = o->has_synchronous_copies;
}

static void correct_attribute(const object *o, CUpointer_attribute which, void *answer,
                              CUdeviceptr address)
{
    if (which == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
        *(CUdeviceptr *)answer = base_seen_from(o, address);
    else if (which == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
        *(size_t *)answer = o->size_bytes;
    else if (object_is_in_arena(o))
        correct_for_mapping(o, which, answer);
}

/* The driver may give back the very address that it was asked about. */
static void restore_address(CUpointer_attribute which, CUdeviceptr *answer, CUdeviceptr address)
{
    bool is_address =
        which == CU_POINTER_ATTRIBUTE_HOST_POINTER || which == CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
    if (is_address && *answer == NOWHERE)
        *answer = address;
}

static CUresult correct_attributes(CUresult result, unsigned count,
                                   const CUpointer_attribute *asked, void *const *answers,
                                   CUdeviceptr address)
{
    if (result != CUDA_SUCCESS)
        return result;
    LOCKED;
    const object *o = allocation_at(address);
    for (unsigned i = 0; i < count; i++) {
        if (answers[i] && o)
            correct_attribute(o, asked[i], answers[i], address);
        else if (answers[i])
            restore_address(asked[i], answers[i], address);
    }
    return result;
}

HOOK(cuPointerGetAttribute, (void *answer, CUpointer_attribute which, CUdeviceptr address))
{
    CUresult result = DRIVER(cuPointerGetAttribute)(answer, which, address_to_ask(address));
    return correct_attributes(result, 1, &which, &answer, address);
}

HOOK(cuPointerGetAttributes,
     (unsigned count, CUpointer_attribute *asked, void **answers, CUdeviceptr address))
{
    CUresult result =
        DRIVER(cuPointerGetAttributes)(count, asked, answers, address_to_ask(address));
    return correct_attributes(result, count, asked, answers, address);
}

HOOK(cuMemHostGetDevicePointer_v2, (CUdeviceptr * out, void *pointer, unsigned flags))
{
    if (is_mapped_by_us((uintptr_t)pointer))
        return CUDA_ERROR_INVALID_VALUE;
    return DRIVER(cuMemHostGetDevicePointer_v2)(
        out, host_pointer(address_to_ask((uintptr_t)pointer)), flags);
}

HOOK(cuMemHostGetFlags, (unsigned *flags, void *pointer))
{
    return DRIVER(cuMemHostGetFlags)(flags, host_pointer(address_to_ask((uintptr_t)pointer)));
}

/* A plain buffer has no grants. */
HOOK(cuMemGetAccess,
     (unsigned long long *flags, const CUmemLocation *location, CUdeviceptr address))
{
    CUresult result = DRIVER(cuMemGetAccess)(flags, location, address_to_ask(address));
    if (result == CUDA_SUCCESS && is_mapped_by_us(address))
        *flags = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return result;
}
