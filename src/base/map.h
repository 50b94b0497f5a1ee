/* Hash maps to non-NULL pointers, from byte strings and from integers. Zeroed is empty. */
#ifndef WARPSAN_BASE_MAP_H
#define WARPSAN_BASE_MAP_H

#include "base/memory.h"
#include "base/str.h"

#include <stdint.h>

uint64_t hash_bytes(const void *bytes, size_t size_bytes);

/* Lives in an arena and borrows its keys. */
typedef struct {
    struct strmap_slot *slots;
    size_t count, capacity;
} strmap;

void *strmap_get(const strmap *map, str key);
void strmap_put(arena *mem, strmap *map, str key, void *value);

typedef struct {
    uint64_t key;
    void *value; /* NULL in an empty slot */
} intmap_slot;

/* Lives on the heap. */
typedef struct {
    intmap_slot *slots;
    size_t count, capacity;
} intmap;

void *intmap_get(const intmap *map, uint64_t key);
void intmap_put(intmap *map, uint64_t key, void *value);
/* Returns the value that was there, or NULL. */
void *intmap_remove(intmap *map, uint64_t key);
void intmap_free(intmap *map);

#endif
