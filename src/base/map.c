/* Hash maps with linear probing, at most half full. */
#include "base/map.h"

#define XXH_INLINE_ALL
#include <stdlib.h>
#include <xxhash.h>

struct strmap_slot {
    str key;
    void *value;
};

uint64_t hash_bytes(const void *bytes, size_t size_bytes)
{
    return XXH3_64bits(bytes, size_bytes);
}

static struct strmap_slot *strmap_find(const strmap *map, str key)
{
    size_t mask = map->capacity - 1;
    size_t i = hash_bytes(key.at, key.length) & mask;
    while (map->slots[i].key.at && !str_equal(map->slots[i].key, key))
        i = (i + 1) & mask;
    return &map->slots[i];
}

void *strmap_get(const strmap *map, str key)
{
    return map->count ? strmap_find(map, key)->value : NULL;
}

void strmap_put(arena *mem, strmap *map, str key, void *value)
{
    if (2 * map->count >= map->capacity) {
        strmap old = *map;
        map->capacity = MAX(16, 2 * old.capacity);
        map->slots = ARENA_ARRAY(mem, struct strmap_slot, map->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].key.at)
                *strmap_find(map, old.slots[i].key) = old.slots[i];
    }
    struct strmap_slot *slot = strmap_find(map, key);
    map->count += !slot->key.at;
    *slot = (struct strmap_slot){key, value};
}

static size_t intmap_home(const intmap *map, uint64_t key)
{
    return (key * 0x9e3779b97f4a7c15u) >> (64 - __builtin_ctzll(map->capacity));
}

static intmap_slot *intmap_find(const intmap *map, uint64_t key)
{
    size_t i = intmap_home(map, key);
    while (map->slots[i].value && map->slots[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

void *intmap_get(const intmap *map, uint64_t key)
{
    return map->count ? intmap_find(map, key)->value : NULL;
}

void intmap_put(intmap *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity) {
        intmap old = *map;
        map->capacity = MAX(16, 2 * old.capacity);
        map->slots = heap_alloc(map->capacity * sizeof(intmap_slot));
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].value)
                *intmap_find(map, old.slots[i].key) = old.slots[i];
        free(old.slots);
    }
    intmap_slot *slot = intmap_find(map, key);
    map->count += !slot->value;
    *slot = (intmap_slot){key, value};
}

void *intmap_remove(intmap *map, uint64_t key)
{
    void *value = intmap_get(map, key);
    if (!value)
        return NULL;
    /* Later entries of the run move back into the hole, unless that is before their home. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(intmap_find(map, key) - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - intmap_home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

void intmap_free(intmap *map)
{
    free(map->slots);
    *map = (intmap){0};
}
