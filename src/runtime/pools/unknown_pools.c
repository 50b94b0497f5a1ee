/* A buffer is judged at its end, by the offsets at which kernels were given it. An allocator's are
 * aligned, and follow the sizes that were asked for. Those of an array are unaligned as often as
 * not, or part all of it evenly. In a buffer of 1 MiB:
 *
 *     0, 4096, 8192              a pool with three blocks of 4 KiB
 *     0, 1024, 66560, 700416     a pool
 *     0, 262144, 524288, 786432  an array in quarters
 *     0, 4, 4096, 4100           an array's neighbours and rows
 *     0, 4096                    too little to tell
 */
#include "runtime/pools/unknown_pools.h"

#include "base/map.h"
#include "runtime/objects/events.h"
#include "runtime/objects/regions.h"
#include "runtime/pools/stand_ins.h"

enum { BLOCK_ALIGNMENT = 128, LEAST_OFFSETS = 3, KEPT_OFFSETS = 32, LEAST_POOL_BYTES = 16 << 10 };

typedef struct {
    uint64_t offsets[KEPT_OFFSETS]; /* the first distinct ones */
    unsigned count;
    uint64_t highest; /* of all */
} sightings;

static intmap watched; /* by the buffer's record */
static bool has_told;

static sightings *sightings_of(const object *buffer)
{
    sightings *seen = intmap_get(&watched, (uintptr_t)buffer);
    if (!seen) {
        intmap_put(&watched, (uintptr_t)buffer, seen = heap_alloc(sizeof *seen));
        seen->count = 1; /* the base */
    }
    return seen;
}

/* They cut their own scratch buffer into parts. */
static bool is_of_cub_or_thrust(const char *kernel)
{
    return text_starts_with(kernel, "_ZN3cub") || text_starts_with(kernel, "_ZN6thrust");
}

void unknown_pools_watch(const object *buffer, uint64_t pointer, const char *kernel)
{
    uint64_t offset = pointer - buffer->base;
    if (has_told || buffer->kind > OBJECT_MAPPED || buffer->size_bytes < LEAST_POOL_BYTES ||
        offset >= buffer->size_bytes || is_of_cub_or_thrust(kernel) ||
        stand_in_is_buffer(buffer->base))
        return;
    sightings *seen = sightings_of(buffer);
    seen->highest = MAX(seen->highest, offset);
    if (seen->count == KEPT_OFFSETS)
        return;
    for (unsigned i = 0; i < seen->count; i++)
        if (seen->offsets[i] == offset)
            return;
    seen->offsets[seen->count++] = offset;
}

static bool is_most_of(unsigned part, unsigned whole)
{
    return 4 * part >= 3 * whole;
}

/* A few may be views into blocks. */
static bool are_mostly_aligned(const sightings *seen)
{
    unsigned aligned = 0;
    for (unsigned i = 0; i < seen->count; i++)
        aligned += seen->offsets[i] % BLOCK_ALIGNMENT == 0;
    return aligned >= LEAST_OFFSETS && is_most_of(aligned, seen->count);
}

static int compare_offsets(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return x < y ? -1 : x > y;
}

/* Whether nearly every offset lies the same distance past the one that is `period` before it. */
static bool has_period(const sightings *seen, unsigned period)
{
    const uint64_t *at = seen->offsets;
    unsigned pairs = seen->count - period, alike = 0;
    uint64_t step = at[pairs / 2 + period] - at[pairs / 2];
    for (unsigned i = 0; i < pairs; i++)
        alike += at[i + period] - at[i] == step;
    return is_most_of(alike, pairs);
}

/* A walk along rows, chunks or a diagonal hands out a few places at each step. It gets at least
 * half way. */
static bool is_walk_over_array(sightings *seen, uint64_t size_bytes)
{
    enum { MOST_PLACES_OF_STEP = 4 };
    qsort(seen->offsets, seen->count, sizeof *seen->offsets, compare_offsets);
    bool repeats = false;
    for (unsigned period = 1; period <= MOST_PLACES_OF_STEP && 2 * period < seen->count; period++)
        repeats |= has_period(seen, period);
    return repeats && seen->highest >= size_bytes / 2;
}

static void judge(const object *buffer, sightings *seen)
{
    if (has_told || !are_mostly_aligned(seen) || is_walk_over_array(seen, buffer->size_bytes) ||
        region_overlapping(buffer->start, buffer->end))
        return;
    has_told = true;
    channel_send_note("a buffer seems to be cut up by an allocator that warpsan does not know, so "
                      "its blocks were checked only as a whole; warpsan.h can describe them");
}

ON(object_freed, const object *o)
{
    sightings *seen = watched.count ? intmap_remove(&watched, (uintptr_t)o) : NULL;
    if (seen)
        judge(o, seen);
    free(seen);
}

void unknown_pools_finish(void)
{
    object_list all = watched.count ? objects_all() : (object_list){0};
    VEC_EACH (o, all)
        on_object_freed(*o);
    VEC_FREE(all);
}
