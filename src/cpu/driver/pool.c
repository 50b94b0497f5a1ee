/* Stream-ordered allocation. Memory is there at once and goes in stream order; a pool only counts.
 */
#include "cpu/driver/memory.h"
#include "cpu/driver/queue.h"
#include "cpu/failure.h"

enum { CHUNK_BYTES = 32 << 20 }; /* by which a GPU's pools grow */

struct CUmemPoolHandle_st {
    CUmemPoolProps properties;
    uint64_t used_bytes, most_used_bytes, release_threshold_bytes;
    int reuse_policies[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD];
};

static CUmemoryPool default_pools[MAX_DEVICES], current_pools[MAX_DEVICES];

static CUmemoryPool pool_create(const CUmemPoolProps *properties)
{
    CUmemoryPool pool = handle_new(sizeof *pool, HANDLE_POOL);
    pool->properties = *properties;
    for (size_t i = 0; i < COUNT_OF(pool->reuse_policies); i++)
        pool->reuse_policies[i] = true;
    return pool;
}

static CUmemoryPool default_pool(CUdevice device)
{
    if (!default_pools[device])
        default_pools[device] = pool_create(&(CUmemPoolProps){
            .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
            .location = {CU_MEM_LOCATION_TYPE_DEVICE, device},
        });
    return default_pools[device];
}

static CUmemoryPool current_pool(CUdevice device)
{
    return current_pools[device] ? current_pools[device] : default_pool(device);
}

/* A destroyed pool lasts until its memory is freed. */
void pool_refund(CUmemoryPool pool, size_t size_bytes)
{
    pool->used_bytes -= size_bytes;
    if (!pool->used_bytes && !handle_is(pool, HANDLE_POOL))
        free(pool);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    ENTER();
    REQUIRE(properties);
    if (properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        REQUIRE_DEVICE(properties->location.id);
    ANSWER(pool, pool_create(properties));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    ENTER_HANDLE(pool, HANDLE_POOL);
    for (CUdevice device = 0; device < devices.count; device++) {
        REQUIRE(pool != default_pools[device]);
        if (pool == current_pools[device])
            current_pools[device] = NULL;
    }
    handle_remove(pool);
    pool_refund(pool, 0);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER_DEVICE(device);
    ANSWER(pool, default_pool(device));
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER_DEVICE(device);
    ANSWER(pool, current_pool(device));
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool, CUmemLocation *location,
                                CUmemAllocationType type)
{
    REQUIRE(location);
    if (location->type == CU_MEM_LOCATION_TYPE_DEVICE && type == CU_MEM_ALLOCATION_TYPE_PINNED)
        return cuDeviceGetDefaultMemPool(pool, location->id);
    device_lacks("a default pool of host or managed memory");
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    ENTER_DEVICE(device);
    REQUIRE_HANDLE(pool, HANDLE_POOL);
    current_pools[device] = pool;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    ENTER_HANDLE(pool, HANDLE_POOL);
    switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
        ANSWER((uint64_t *)value, pool->release_threshold_bytes);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
        ANSWER((uint64_t *)value, ALIGN_UP(pool->used_bytes, (uint64_t)CHUNK_BYTES));
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
        ANSWER((uint64_t *)value, pool->used_bytes);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
        ANSWER((uint64_t *)value, ALIGN_UP(pool->most_used_bytes, (uint64_t)CHUNK_BYTES));
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
        ANSWER((uint64_t *)value, pool->most_used_bytes);
    default:
        REQUIRE(attribute && (size_t)attribute < COUNT_OF(pool->reuse_policies));
        ANSWER((int *)value, pool->reuse_policies[attribute]);
    }
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    ENTER_HANDLE(pool, HANDLE_POOL);
    REQUIRE(value);
    switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
        pool->release_threshold_bytes = *(uint64_t *)value;
        return CUDA_SUCCESS;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
        REQUIRE(!*(uint64_t *)value);
        pool->most_used_bytes = pool->used_bytes;
        return CUDA_SUCCESS;
    default:
        REQUIRE(attribute && (size_t)attribute < COUNT_OF(pool->reuse_policies));
        pool->reuse_policies[attribute] = *(int *)value;
        return CUDA_SUCCESS;
    }
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t keep_bytes)
{
    ENTER();
    (void)keep_bytes;
    REQUIRE_HANDLE(pool, HANDLE_POOL);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *grants, size_t grant_count)
{
    ENTER_HANDLE(pool, HANDLE_POOL);
    REQUIRE(grants || !grant_count);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool pool, CUmemLocation *location)
{
    ENTER_HANDLE(pool, HANDLE_POOL);
    REQUIRE(location);
    ANSWER(flags, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

static CUresult capture_allocation(CUdeviceptr *address, size_t size_bytes, CUmemoryPool pool,
                                   CUstream stream)
{
    work w;
    TRY(work_make_allocation(&w, size_bytes, pool->properties.location.id));
    *address = w.allocation->base;
    return stream_submit(stream, &w, SUBMIT_ASYNC);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size_bytes, CUmemoryPool pool,
                                 CUstream stream)
{
    ENTER_STREAM(stream);
    REQUIRE_HANDLE(pool, HANDLE_POOL);
    REQUIRE(address);
    if (!size_bytes)
        ANSWER(address, 0);
    if (stream->capture)
        return capture_allocation(address, size_bytes, pool, stream);

    size_t limit_bytes = pool->properties.maxSize ? pool->properties.maxSize : SIZE_MAX;
    REQUIRE_OR(size_bytes <= limit_bytes - pool->used_bytes, CUDA_ERROR_OUT_OF_MEMORY);
    bool is_on_device = pool->properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                        pool->properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED;
    allocation *a = allocation_create_for(is_on_device ? FOR_DEVICE : FOR_HOST_TOO, MEMORY_DEVICE,
                                          size_bytes, NULL);
    REQUIRE_OR(a, CUDA_ERROR_OUT_OF_MEMORY);
    a->pool = pool;
    a->device = pool->properties.location.id;
    pool->used_bytes += size_bytes;
    pool->most_used_bytes = MAX(pool->most_used_bytes, pool->used_bytes);
    ANSWER(address, a->base);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size_bytes, CUstream stream)
{
    ENTER();
    CUstream target;
    TRY(stream_get(stream, &target));
    return cuMemAllocFromPoolAsync(address, size_bytes, current_pool(target->ctx->device), stream);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    ENTER_STREAM(stream);
    if (!address)
        return CUDA_SUCCESS;
    work w;
    TRY(work_make_free(&w, address, stream->capture));
    /* A pool may hand the memory out again as soon as its free is queued. */
    allocation *a = allocation_at(address);
    if (a->pool)
        pool_refund(a->pool, a->size_bytes);
    a->pool = NULL;
    return stream_submit(stream, &w, SUBMIT_ASYNC);
}
