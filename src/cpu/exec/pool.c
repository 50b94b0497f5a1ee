/* Free lists of blocks whose sizes are powers of two. */
#include "cpu/exec/pool.h"

#include <stdint.h>

static unsigned size_class(size_t size_bytes)
{
    return 64 - (unsigned)__builtin_clzll(MAX(size_bytes, POOL_ALIGN) - 1);
}

void *pool_take(pool *p, size_t size_bytes)
{
    unsigned order = size_class(size_bytes);
    void **spare = (void **)p->spare[order];
    if (spare) {
        p->spare[order] = *spare;
        return (void *)spare;
    }
    char *fresh = calloc(1, ((size_t)1 << order) + POOL_ALIGN);
    if (!fresh)
        return NULL;
    VEC_PUSH(NULL, p->owned, fresh);
    return fresh + (-(uintptr_t)fresh & (POOL_ALIGN - 1));
}

void pool_give(pool *p, void *memory, size_t size_bytes)
{
    unsigned order = size_class(size_bytes);
    *(void **)memory = p->spare[order];
    p->spare[order] = memory;
}

void pool_free(pool *p)
{
    VEC_EACH (memory, p->owned)
        free(*memory);
    free((void *)p->owned.at);
    *p = (pool){0};
}
