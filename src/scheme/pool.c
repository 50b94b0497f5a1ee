/* First fit over a sorted array, as in GASan's section 5.1.2. */
#include "scheme/pool.h"

#include <string.h>

static uint64_t first_offset_after(const pool_block *below, uint64_t zone_bytes)
{
    uint64_t end = below ? below->offset_bytes + below->size_bytes : 0;
    return ALIGN_UP(end + MAX(below ? below->zone_bytes : 0, zone_bytes), SCHEME_BUFFER_ALIGNMENT);
}

bool pool_take(first_fit_pool *pool, pool_block *block, uint64_t limit_bytes)
{
    size_t index = 0, count = pool->blocks.count;
    block->offset_bytes = first_offset_after(NULL, block->zone_bytes);
    for (; index < count; index++) {
        const pool_block *above = &pool->blocks.at[index];
        if (first_offset_after(block, above->zone_bytes) <= above->offset_bytes)
            break;
        block->offset_bytes = first_offset_after(above, block->zone_bytes);
    }
    uint64_t end = first_offset_after(block, 0);
    if (end > limit_bytes)
        return false;
    pool->reached_bytes = MAX(pool->reached_bytes, end);
    VEC_PUSH(NULL, pool->blocks, *block);
    pool_block *place = &pool->blocks.at[index];
    memmove(place + 1, place, (count - index) * sizeof *place);
    *place = *block;
    return true;
}

static int compare_offsets(const void *a, const void *b)
{
    const pool_block *x = a, *y = b;
    return (x->offset_bytes > y->offset_bytes) - (x->offset_bytes < y->offset_bytes);
}

pool_block pool_give_back(first_fit_pool *pool, uint64_t offset_bytes)
{
    pool_block *place = bsearch(&(pool_block){offset_bytes}, pool->blocks.at, pool->blocks.count,
                                sizeof *place, compare_offsets);
    pool_block block = *place;
    memmove(place, place + 1, (--pool->blocks.count - (place - pool->blocks.at)) * sizeof *place);
    return block;
}
