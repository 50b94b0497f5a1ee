/* Places blocks in a pool, at the lowest offset that leaves room for their red zones. Neighbours
 * share the space between them, so it is as wide as the larger of their zones. Zeroed is empty. */
#ifndef WARPSAN_SCHEME_POOL_H
#define WARPSAN_SCHEME_POOL_H

#include "base/vec.h"
#include "scheme/abi.h"

typedef struct {
    uint64_t offset_bytes, size_bytes, zone_bytes;
} pool_block;

typedef struct {
    VEC(pool_block) blocks; /* in the order of their offsets */
    uint64_t reached_bytes; /* the end of the highest red zone so far */
} first_fit_pool;

/* Fills in the block's offset. False if its red zone would end beyond `limit_bytes`. */
bool pool_take(first_fit_pool *pool, pool_block *block, uint64_t limit_bytes);
pool_block pool_give_back(first_fit_pool *pool, uint64_t offset_bytes);

#endif
