/* The journal of allocations: a file in the run folder, to which each profiled process appends one
 * entry for each allocation and release. It outlives a process that crashes. */
#ifndef WARPSAN_PROFILE_JOURNAL_H
#define WARPSAN_PROFILE_JOURNAL_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    JOURNAL_START, /* a process's first entry; any earlier process of that number is over */
    JOURNAL_ALLOCATE,
    JOURNAL_RELEASE,
    JOURNAL_EXIT,
} journal_event;

/* What CUDA hands out, and the blocks that a program's own pool cuts from that. */
typedef enum { LEVEL_ALLOCATIONS, LEVEL_POOL_BLOCKS, LEVEL_COUNT } journal_level;

typedef struct {
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    uint64_t base, size_bytes;
    uint64_t footprint_bytes; /* with the gap that the default engine adds, where that is mapped */
    uint32_t process;
    uint8_t event; /* journal_event */
    uint8_t level; /* journal_level */
    uint16_t kind; /* object_kind */
} journal_entry;

typedef VEC(journal_entry) journal;

/* Keeps no descriptor, which the program might close. False if the entry was lost. */
bool journal_append(const char *folder, const journal_entry *entry);

/* Adds the entries that `entries` does not hold yet. It grows on the heap. */
void journal_read(const char *folder, journal *entries);

#endif
