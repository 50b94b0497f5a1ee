/* Compiled twins on disk. Whatever state the folder is in, and whoever else uses it, a read gives
 * either what this user stored under the key or nothing. Calls on one cache must not overlap. */
#ifndef WARPSAN_RUNTIME_TWIN_CACHE_H
#define WARPSAN_RUNTIME_TWIN_CACHE_H

#include "base/memory.h"
#include "base/str.h"

#include <stdint.h>

/* A hash of all that shapes a twin. It starts zeroed. */
typedef struct {
    uint64_t high, low;
} twin_key;

void twin_key_add(twin_key *key, const void *part, size_t size_bytes);

typedef struct {
    const char *folder;
    uint64_t limit_bytes;
    uint64_t allowance_bytes; /* that may be written before the folder is measured again */
} twin_cache;

/* The code is followed by a NUL. */
bool twin_cache_read(const twin_cache *cache, arena *mem, twin_key key, str *code);

/* Makes room by removing the twins that were used longest ago. It may store nothing. */
void twin_cache_write(twin_cache *cache, twin_key key, str code);

#endif
