/* A worker's memory. Blocks are recycled by size, and all are released with the pool, so a fault
 * can unwind from anywhere. */
#ifndef WARPSAN_CPU_EXEC_POOL_H
#define WARPSAN_CPU_EXEC_POOL_H

#include "base/vec.h"

enum { POOL_ALIGN = 64, POOL_CLASSES = 64 };

/* Zeroed is empty. */
typedef struct {
    void *spare[POOL_CLASSES];
    VEC(void *) owned;
} pool;

/* The contents are stale. NULL if the host has no memory. */
void *pool_take(pool *p, size_t size_bytes);
void pool_give(pool *p, void *memory, size_t size_bytes);
void pool_free(pool *p);

#endif
