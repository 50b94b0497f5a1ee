/* Frameworks report a pool's figures as their tensors' memory, and tests compare them. We count for
 * ourselves, since the driver still counts a buffer after the cuMemFree that ends a delayed free.
 */
#include "runtime/memory/pool_usage.h"

#include "base/map.h"

typedef struct {
    uint64_t now_bytes, most_bytes;
} pool_usage;

static intmap usages;
static arena *lasting; /* a pool's buffers can outlive it */

void pool_usage_note_allocation(object *o)
{
    CUmemoryPool pool = NULL;
    if (DRIVER(cuPointerGetAttribute)(&pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, o->base) || !pool)
        return;
    pool_usage *u = intmap_get(&usages, (uintptr_t)pool);
    if (!u) {
        lasting = lasting ? lasting : arena_create();
        intmap_put(&usages, (uintptr_t)pool, u = ARENA_NEW(lasting, pool_usage));
    }
    o->storage = u;
    u->now_bytes += o->size_bytes;
    u->most_bytes = MAX(u->most_bytes, u->now_bytes);
}

void pool_usage_note_free(const object *o)
{
    pool_usage *u = o->source == FROM_POOL ? o->storage : NULL;
    if (u)
        u->now_bytes -= o->size_bytes;
}

void pool_usage_forget(CUmemoryPool pool)
{
    intmap_remove(&usages, (uintptr_t)pool);
}

HOOK(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute which, void *answer))
{
    shim_lock();
    CUresult result = DRIVER(cuMemPoolGetAttribute)(pool, which, answer);
    const pool_usage *u = result == CUDA_SUCCESS ? intmap_get(&usages, (uintptr_t)pool) : NULL;
    cuuint64_t *bytes = answer;
    if (u && which == CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        *bytes = u->now_bytes;
    if (u && which == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        *bytes = u->most_bytes;
    shim_unlock();
    return result;
}

HOOK(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute which, void *value))
{
    shim_lock();
    CUresult result = DRIVER(cuMemPoolSetAttribute)(pool, which, value);
    pool_usage *u = result == CUDA_SUCCESS ? intmap_get(&usages, (uintptr_t)pool) : NULL;
    if (u && which == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        u->most_bytes = u->now_bytes;
    shim_unlock();
    return result;
}
