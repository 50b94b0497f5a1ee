/* Frameworks report a pool's figures as their tensors' memory, and tests compare them. */
#include "runtime/pool_usage.h"

#include "base/map.h"

typedef struct {
    uint64_t now_bytes, most_bytes;
} gauge;

typedef struct {
    gauge asked, taken; /* by the program of us, and by us of the pool */
} pool_usage;

static intmap usages;
static arena *lasting; /* a pool's buffers can outlive it */

static void raise_gauge(gauge *g, uint64_t size_bytes)
{
    g->now_bytes += size_bytes;
    g->most_bytes = MAX(g->most_bytes, g->now_bytes);
}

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
    raise_gauge(&u->asked, o->size_bytes);
    raise_gauge(&u->taken, o->end - o->start);
}

static pool_usage *usage_of(const object *o)
{
    return o->source == FROM_POOL ? o->storage : NULL;
}

void pool_usage_note_free(const object *o)
{
    if (usage_of(o))
        usage_of(o)->asked.now_bytes -= o->size_bytes;
}

void pool_usage_note_return(object *o)
{
    if (!usage_of(o))
        return;
    usage_of(o)->taken.now_bytes -= o->end - o->start;
    o->storage = NULL;
}

void pool_usage_forget(CUmemoryPool pool)
{
    intmap_remove(&usages, (uintptr_t)pool);
}

/* The lock keeps the driver's figure and ours in step. */
HOOK(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute which, void *answer))
{
    shim_lock();
    CUresult result = DRIVER(cuMemPoolGetAttribute)(pool, which, answer);
    const pool_usage *u = result == CUDA_SUCCESS ? intmap_get(&usages, (uintptr_t)pool) : NULL;
    cuuint64_t *bytes = answer;
    if (u && which == CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        *bytes -= MIN(*bytes, u->taken.now_bytes - u->asked.now_bytes);
    if (u && which == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
        *bytes -= MIN(*bytes, u->taken.most_bytes - u->asked.most_bytes);
    shim_unlock();
    return result;
}

HOOK(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute which, void *value))
{
    shim_lock();
    CUresult result = DRIVER(cuMemPoolSetAttribute)(pool, which, value);
    pool_usage *u = result == CUDA_SUCCESS ? intmap_get(&usages, (uintptr_t)pool) : NULL;
    if (u && which == CU_MEMPOOL_ATTR_USED_MEM_HIGH) {
        u->asked.most_bytes = u->asked.now_bytes;
        u->taken.most_bytes = u->taken.now_bytes;
    }
    shim_unlock();
    return result;
}
