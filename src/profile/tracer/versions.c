/* A treap whose versions share nodes. A change copies those on its path that another version uses.
 */
#include "profile/tracer/versions.h"

#include "base/map.h"

#include <stdlib.h>

struct version {
    uint64_t key, value, priority;
    size_t count, users;
    version *lower, *higher;
};

size_t version_count(const version *map)
{
    return map ? map->count : 0;
}

version *version_keep(version *map)
{
    if (map)
        map->users++;
    return map;
}

void version_release(version *map)
{
    if (!map || --map->users)
        return;
    version_release(map->lower);
    version_release(map->higher);
    free(map);
}

static version *for_change(version *node)
{
    if (node->users == 1)
        return node;
    node->users--;
    version *copy = heap_alloc(sizeof *copy);
    *copy = *node;
    copy->users = 1;
    version_keep(copy->lower);
    version_keep(copy->higher);
    return copy;
}

static version *counted(version *node)
{
    node->count = 1 + version_count(node->lower) + version_count(node->higher);
    return node;
}

static version *join(version *lower, version *higher)
{
    if (!lower || !higher)
        return lower ? lower : higher;
    if (lower->priority > higher->priority) {
        lower = for_change(lower);
        lower->higher = join(lower->higher, higher);
        return counted(lower);
    }
    higher = for_change(higher);
    higher->lower = join(lower, higher->lower);
    return counted(higher);
}

/* The key itself goes into neither part. */
static void split(version *node, uint64_t key, version **lower, version **higher)
{
    if (!node) {
        *lower = *higher = NULL;
        return;
    }
    node = for_change(node);
    if (node->key == key) {
        *lower = node->lower;
        *higher = node->higher;
        free(node);
    } else if (node->key < key) {
        split(node->higher, key, &node->higher, higher);
        *lower = counted(node);
    } else {
        split(node->lower, key, lower, &node->lower);
        *higher = counted(node);
    }
}

static void replace(version **map, uint64_t key, version *node)
{
    version *lower, *higher;
    split(*map, key, &lower, &higher);
    *map = join(join(lower, node), higher);
}

void version_put(version **map, uint64_t key, uint64_t value)
{
    version *node = heap_alloc(sizeof *node);
    *node = (version){key, value, hash_bytes(&key, sizeof key), .count = 1, .users = 1};
    replace(map, key, node);
}

void version_remove(version **map, uint64_t key)
{
    replace(map, key, NULL);
}

version_entry version_at_most(const version *map, uint64_t key)
{
    version_entry best = {0};
    for (; map; map = map->key <= key ? map->higher : map->lower)
        if (map->key <= key)
            best = (version_entry){map->key, map->value, best.rank + version_count(map->lower) + 1};
    return best;
}
