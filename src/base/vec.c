/* Growable arrays. */
#include "base/vec.h"

#include <string.h>

void *vec_grow(arena *mem, void *items, size_t count, size_t *capacity, size_t item_bytes)
{
    *capacity = count ? 2 * count : 4;
    if (!mem)
        return heap_resize(items, *capacity * item_bytes);
    void *larger = arena_alloc(mem, *capacity * item_bytes);
    return count ? memcpy(larger, items, count * item_bytes) : larger;
}
