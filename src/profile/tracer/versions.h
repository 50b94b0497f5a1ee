/* An ordered map that knows each key's rank, and of which old versions stay readable while it
 * changes. NULL is empty. Only reading may go on without the caller's lock. */
#ifndef WARPSAN_PROFILE_TRACER_VERSIONS_H
#define WARPSAN_PROFILE_TRACER_VERSIONS_H

#include <stddef.h>
#include <stdint.h>

typedef struct version version;

void version_put(version **map, uint64_t key, uint64_t value);
void version_remove(version **map, uint64_t key);

/* The map as it is now, until that is released. */
version *version_keep(version *map);
void version_release(version *map);

size_t version_count(const version *map);

typedef struct {
    uint64_t key, value;
    size_t rank; /* from 1; or 0 if there is no such entry */
} version_entry;

/* The entry with the greatest key that is at most this. */
version_entry version_at_most(const version *map, uint64_t key);

#endif
