/* Writes this process's allocations to the profile's journal. */
#include "channel/event.h"

#include "base/clock.h"
#include "profile/journal.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/events.h"

#include <errno.h>
#include <unistd.h>

static const char *folder; /* a copy, since the program may change its environment */
static pid_t started;      /* the process that has written its first entry */

static void append(journal_entry entry)
{
    entry.time_ns = clock_now_ns();
    entry.process = started;
    if (!folder || !journal_append(folder, &entry))
        shim_run()->counters.unrecorded++;
}

__attribute__((constructor)) static void find_folder(void)
{
    const char *path = folder ? NULL : getenv(RUN_VARIABLE);
    if (path)
        folder = heap_strdup(path);
}

static void record(journal_entry entry)
{
    if (!settings()->profile)
        return;
    int program_errno = errno;
    if (started != getpid()) {
        started = getpid();
        find_folder(); /* another library's constructor may allocate before ours has run */
        append((journal_entry){.event = JOURNAL_START});
    }
    append(entry);
    errno = program_errno;
}

__attribute__((destructor)) static void record_exit(void)
{
    if (started == getpid())
        append((journal_entry){.event = JOURNAL_EXIT});
}

/* Variables and registered host memory are not allocated through CUDA. */
static bool is_allocation(const object *o)
{
    return o->kind == OBJECT_DEVICE || o->kind == OBJECT_MANAGED || o->kind == OBJECT_PINNED ||
           o->kind == OBJECT_MAPPED;
}

/* A large buffer's gaps are only addresses. */
static uint64_t mapped_bytes(const object *o)
{
    bool has_own_mapping = o->source == FROM_ARENA && o->end - o->start >= GRANULE_BYTES;
    return has_own_mapping ? o->size_bytes : o->end - o->start;
}

ON(object_made, const object *o)
{
    journal_entry entry = {
        .event = JOURNAL_ALLOCATE, .kind = o->kind, .base = o->base, .size_bytes = o->size_bytes};
    if (o->is_region) {
        entry.level = LEVEL_POOL_BLOCKS;
        entry.kind = OBJECT_DEVICE;
    } else {
        entry.footprint_bytes = mapped_bytes(o);
    }
    if (o->is_region || is_allocation(o))
        record(entry);
}

ON(object_freed, const object *o)
{
    if (o->is_region)
        record(
            (journal_entry){.event = JOURNAL_RELEASE, .level = LEVEL_POOL_BLOCKS, .base = o->base});
    else if (is_allocation(o))
        record((journal_entry){.event = JOURNAL_RELEASE, .base = o->base});
}
