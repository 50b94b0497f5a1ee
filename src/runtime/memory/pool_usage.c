/* Frameworks report a pool's figures as their tensors' memory, and tests compare them. We count for
 * ourselves, since the driver still counts a buffer after the cuMemFree that ends a delayed free.
 */
#include "runtime/memory/allocate.h"

#include "base/map.h"

enum { CHUNK_BYTES = 32 << 20 }; /* by which a pool grows */

typedef struct {
    uint64_t used_bytes, most_used_bytes;
    uint64_t taken_bytes, gap_bytes; /* of the buffers that the driver has not got back */
    uint64_t most_reserved_bytes, most_ever_reserved_bytes; /* as they would be without us */
    bool is_limited;
} pool_usage;

static intmap usages;
static arena *lasting; /* a pool's buffers can outlive it */
static bool has_limited_pools;

static pool_usage *usage_of(CUmemoryPool pool)
{
    pool_usage *u = intmap_get(&usages, (uintptr_t)pool);
    if (!u) {
        lasting = lasting ? lasting : arena_create();
        intmap_put(&usages, (uintptr_t)pool, u = ARENA_NEW(lasting, pool_usage));
    }
    return u;
}

HOOK(cuMemPoolCreate, (CUmemoryPool * out, const CUmemPoolProps *properties))
{
    CUresult result = DRIVER(cuMemPoolCreate)(out, properties);
    LOCKED;
    if (result == CUDA_SUCCESS && properties->maxSize)
        has_limited_pools = usage_of(*out)->is_limited = true;
    return result;
}

bool pool_takes_gaps(const CUmemoryPool *pool, const context *c)
{
    CUmemoryPool current;
    if (!has_limited_pools || (!pool && DRIVER(cuDeviceGetMemPool)(&current, c->device)))
        return true;
    return !usage_of(pool ? *pool : current)->is_limited;
}

static uint64_t in_chunks(uint64_t size_bytes)
{
    return ALIGN_UP(size_bytes, (uint64_t)CHUNK_BYTES);
}

void pool_usage_note_allocation(object *o)
{
    CUmemoryPool pool = NULL;
    if (DRIVER(cuPointerGetAttribute)(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, o->base) || !pool)
        return;
    pool_usage *u = o->storage = usage_of(pool);
    u->used_bytes += o->size_bytes;
    u->taken_bytes += o->size_bytes;
    u->gap_bytes += gap_bytes_after(o);
    u->most_used_bytes = MAX(u->most_used_bytes, u->used_bytes);
    u->most_reserved_bytes = MAX(u->most_reserved_bytes, in_chunks(u->used_bytes));
    u->most_ever_reserved_bytes = MAX(u->most_ever_reserved_bytes, u->most_reserved_bytes);
}

void pool_usage_note_free(const object *o)
{
    pool_usage *u = o->source == FROM_POOL ? o->storage : NULL;
    if (u)
        u->used_bytes -= o->size_bytes;
}

void pool_usage_note_disposal(const object *o)
{
    pool_usage *u = o->storage;
    if (!u)
        return;
    u->taken_bytes -= o->size_bytes;
    u->gap_bytes -= gap_bytes_after(o);
}

void pool_usage_forget(CUmemoryPool pool)
{
    intmap_remove(&usages, (uintptr_t)pool);
}

/* A buffer of 32 MiB with its gap takes two chunks, so one of the pool's chunks is ours. Once that
 * buffer is freed the pool may keep both, but it would never have had more than one. */
static uint64_t reserved_bytes(CUmemoryPool pool, const pool_usage *u)
{
    cuuint64_t all_bytes = 0;
    retire_async_frees(true);
    DRIVER(cuMemPoolGetAttribute)(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &all_bytes);
    uint64_t our_bytes = in_chunks(u->taken_bytes + u->gap_bytes) - in_chunks(u->taken_bytes);
    uint64_t rest_bytes = MAX(all_bytes - MIN(our_bytes, all_bytes), u->used_bytes);
    return MIN(rest_bytes, u->most_ever_reserved_bytes);
}

HOOK(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute which, void *answer))
{
    LOCKED;
    CUresult result = DRIVER(cuMemPoolGetAttribute)(pool, which, answer);
    pool_usage *u = result == CUDA_SUCCESS ? intmap_get(&usages, (uintptr_t)pool) : NULL;
    cuuint64_t *bytes = answer;
    if (u && which == CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        *bytes = u->used_bytes;
    else if (u && which == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        *bytes = u->most_used_bytes;
    else if (u && which == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        *bytes = reserved_bytes(pool, u);
    else if (u && which == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
        *bytes = MIN(*bytes, u->most_reserved_bytes);
    return result;
}

HOOK(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute which, void *value))
{
    LOCKED;
    CUresult result = DRIVER(cuMemPoolSetAttribute)(pool, which, value);
    pool_usage *u = result == CUDA_SUCCESS ? intmap_get(&usages, (uintptr_t)pool) : NULL;
    if (u && which == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        u->most_used_bytes = u->used_bytes;
    else if (u && which == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
        u->most_reserved_bytes = reserved_bytes(pool, u);
    return result;
}
