/* Questions about an address, and hints about managed memory. */
#include "cpu/driver/memory.h"
#include "cpu/driver/stream.h"

static bool is_on_host(const allocation *a)
{
    return a->kind == MEMORY_PINNED || a->kind == MEMORY_REGISTERED;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size_bytes, CUdeviceptr address)
{
    ENTER_CONTEXT(ctx);
    const allocation *a = allocation_at(address);
    REQUIRE_OR(a, CUDA_ERROR_NOT_FOUND);
    OFFER(base, a->base);
    OFFER(size_bytes, a->size_bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags)
{
    ENTER_CONTEXT(ctx);
    const allocation *a = allocation_at(address_of(pointer));
    REQUIRE(a && (is_on_host(a) || a->kind == MEMORY_MANAGED) && !flags);
    ANSWER(address, address_of(pointer));
}

CUresult cuMemHostGetFlags(unsigned *flags, void *pointer)
{
    ENTER_CONTEXT(ctx);
    const allocation *a = allocation_at(address_of(pointer));
    REQUIRE(a && is_on_host(a));
    ANSWER(flags, a->flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

/* Without an allocation, the answers are those for plain host memory. */
static CUresult get_attribute(void *value, CUpointer_attribute attribute, const allocation *a,
                              CUdeviceptr address)
{
    static const allocation none = {.kind = MEMORY_REGISTERED, .device = CU_DEVICE_INVALID};
    bool known = a;
    if (!known)
        a = &none;
    CUdeviceptr range_base = a->base;
    size_t range_bytes = a->size_bytes;
    if (a->physical)
        mapping_find_reservation(a, &range_base, &range_bytes);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        ANSWER((CUcontext *)value, a->ctx);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        ANSWER((unsigned *)value, !known          ? 0
                                  : is_on_host(a) ? CU_MEMORYTYPE_HOST
                                                  : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        ANSWER((CUdeviceptr *)value, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        ANSWER((CUdeviceptr *)value, is_on_host(a) || a->kind == MEMORY_MANAGED ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
        ANSWER((unsigned long long *)value, a->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        ANSWER((unsigned *)value, a->kind == MEMORY_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        ANSWER((int *)value, a->device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        ANSWER((CUdeviceptr *)value, range_base);
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        ANSWER((CUdeviceptr *)value, a->base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        ANSWER((size_t *)value, range_bytes);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        ANSWER((size_t *)value, a->size_bytes);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        ANSWER((unsigned *)value, known);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        ANSWER((unsigned *)value, a->has_synchronous_copies || a->kind == MEMORY_MANAGED);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE:
        ANSWER((unsigned *)value, a->kind == MEMORY_DEVICE && a->ctx && !a->is_variable);
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        ANSWER((unsigned *)value, false);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        ANSWER((uint64_t *)value, a->physical ? mapping_handle_types(a) : CU_MEM_HANDLE_TYPE_NONE);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        ANSWER((unsigned *)value,
               !known || a->kind == MEMORY_MAPPED ? a->access : CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        ANSWER((CUmemoryPool *)value, a->pool);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER();
    const allocation *a = allocation_at(address);
    REQUIRE(a);
    REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || is_on_host(a) ||
            a->kind == MEMORY_MANAGED);
    return get_attribute(value, attribute, a, address);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    ENTER();
    REQUIRE(attributes && values);
    for (unsigned i = 0; i < count; i++)
        TRY(get_attribute(values[i], attributes[i], allocation_at(address), address));
    return CUDA_SUCCESS;
}

/* It is only recorded: synchronous copies always are synchronous here. */
CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    ENTER();
    allocation *a = allocation_at(address);
    REQUIRE(value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && a);
    REQUIRE_OR(!a->physical, CUDA_ERROR_NOT_SUPPORTED);
    a->has_synchronous_copies = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

static CUresult find_managed(CUdeviceptr address, size_t size_bytes, allocation **out)
{
    *out = allocation_at(address);
    REQUIRE(*out && (*out)->kind == MEMORY_MANAGED && memory_is_usable(address, size_bytes, false));
    return CUDA_SUCCESS;
}

static CUdevice device_at(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size_bytes, CUdevice device,
                            CUstream stream)
{
    ENTER_STREAM(stream);
    allocation *a;
    TRY(find_managed(address, size_bytes, &a));
    if (device != CU_DEVICE_CPU)
        REQUIRE_DEVICE(device);
    a->prefetch_location = device;
    return CUDA_SUCCESS;
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size_bytes, CUmemLocation location,
                               unsigned flags, CUstream stream)
{
    REQUIRE(!flags);
    return cuMemPrefetchAsync(address, size_bytes, device_at(location), stream);
}

CUresult cuMemAdvise(CUdeviceptr address, size_t size_bytes, CUmem_advise advice, CUdevice device)
{
    ENTER_CONTEXT(ctx);
    allocation *a;
    TRY(find_managed(address, size_bytes, &a));
    REQUIRE(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
    if (advice == CU_MEM_ADVISE_SET_READ_MOSTLY || advice == CU_MEM_ADVISE_UNSET_READ_MOSTLY)
        a->read_mostly = advice == CU_MEM_ADVISE_SET_READ_MOSTLY;
    else if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION)
        a->preferred_location = device;
    else if (advice == CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION)
        a->preferred_location = CU_DEVICE_INVALID;
    return CUDA_SUCCESS;
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t size_bytes, CUmem_advise advice,
                        CUmemLocation location)
{
    return cuMemAdvise(address, size_bytes, advice, device_at(location));
}

CUresult cuMemRangeGetAttribute(void *value, size_t value_bytes, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t size_bytes)
{
    ENTER_CONTEXT(ctx);
    allocation *a;
    TRY(find_managed(address, size_bytes, &a));
    REQUIRE(value_bytes >= sizeof(int));
    switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY:
        ANSWER((int *)value, a->read_mostly);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
        ANSWER((int *)value, a->preferred_location);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
        ANSWER((int *)value, a->prefetch_location);
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size_bytes,
                                unsigned flags)
{
    ENTER_STREAM(stream);
    allocation *a;
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
            flags == CU_MEM_ATTACH_SINGLE);
    return find_managed(address, size_bytes, &a);
}
