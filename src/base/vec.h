/* Growable arrays. A zeroed VEC is empty. It grows in an arena, or on the heap if that is NULL. */
#ifndef WARPSAN_BASE_VEC_H
#define WARPSAN_BASE_VEC_H

#include "base/memory.h"

#include <stdlib.h>

#define VEC(type)               \
    struct {                    \
        type *at;               \
        size_t count, capacity; \
    }

/* Returns storage with room for one more item; VEC_PUSH is its only caller. */
__attribute__((returns_nonnull)) void *vec_grow(arena *mem, void *items, size_t count,
                                                size_t *capacity, size_t item_bytes);

/* The item is evaluated first, so it may itself push to the same vector. */
#define VEC_PUSH(mem, vec, ...)                                                              \
    do {                                                                                     \
        __typeof__(*(vec).at) item_ = __VA_ARGS__;                                           \
        if (!(vec).at || (vec).count == (vec).capacity)                                      \
            (vec).at = vec_grow(mem, (vec).at, (vec).count, &(vec).capacity, sizeof(item_)); \
        (vec).at[(vec).count++] = item_;                                                     \
    } while (0)

#define VEC_LAST(vec) ((vec).at[(vec).count - 1])
#define VEC_POP(vec) ((vec).at[--(vec).count])

/* Declares `item` as a pointer to each element in turn. The body must not push. */
#define VEC_EACH(item, vec)                                                                   \
    for (__typeof__(*(vec).at) *(item) = (vec).at; (item) && (item) < (vec).at + (vec).count; \
         (item)++)

/* For vectors that grew on the heap. */
#define VEC_FREE(vec) (free((vec).at), (vec).at = NULL, (vec).count = (vec).capacity = 0)

#endif
