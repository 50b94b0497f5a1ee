/* PyTorch rounds a size up to 512 bytes, which parts most tensors. The others get 512 bytes more,
 * where that costs little memory. */
#include "runtime/pools/torch_gaps.h"

#include "base/export.h"
#include "runtime/core/driver.h"
#include "runtime/core/tool_choice.h"

/* The allocator's own constants. It keeps small blocks in segments of their own. */
enum { UNIT_BYTES = 512, LARGEST_SMALL_BYTES = 1 << 20, SMALL_SEGMENT_BYTES = 2 << 20 };

/* Gaps may take so many bytes, and so much of what is allocated. */
enum { FREE_GAP_BYTES = 1 << 20, GAP_SHARE = 64, PACKING_SHARE = 32, MAX_DEVICES = 128 };

typedef enum { POOL_ALL, POOL_SMALL, POOL_LARGE, POOL_COUNT } pool_kind;

/* The fields of a statistic, in PyTorch's terms. */
typedef struct {
    int64_t current, peak, allocated, freed;
} statistic;

typedef struct {
    statistic with_gaps, without_gaps;
} pool_usage;

static pool_usage usage[MAX_DEVICES][POOL_COUNT];
static int64_t all_bytes, all_gap_bytes;
static bool rounds_further;

/* A segment holds 32 blocks of 64 KiB and 31 with gaps, which will do; but of 256 KiB it holds 8
 * and 7. The gaps of tiny blocks are limited by their sum instead. */
static bool packs_as_well(size_t size_bytes)
{
    size_t count = SMALL_SEGMENT_BYTES / size_bytes;
    size_t lost = count - SMALL_SEGMENT_BYTES / (size_bytes + UNIT_BYTES);
    return size_bytes < (size_t)PACKING_SHARE * UNIT_BYTES || lost <= count / PACKING_SHARE;
}

static bool deserves_gap(size_t size_bytes)
{
    return size_bytes % UNIT_BYTES == 0 && size_bytes < LARGEST_SMALL_BYTES && !rounds_further &&
           all_gap_bytes < FREE_GAP_BYTES + all_bytes / GAP_SHARE && packs_as_well(size_bytes) &&
           active_tools()->checks_on_host && !settings()->profile;
}

size_t torch_gap_for(size_t size_bytes)
{
    if (!size_bytes || size_bytes > SIZE_MAX / 2)
        return 0;
    if (!settings()->padding_bytes)
        return deserves_gap(size_bytes) ? UNIT_BYTES : 0;
    return ALIGN_UP(size_bytes + settings()->padding_bytes, UNIT_BYTES) -
           ALIGN_UP(size_bytes, UNIT_BYTES);
}

/* With roundup_power2_divisions, a gap may double a block. */
void torch_gap_review(size_t asked_bytes, size_t block_bytes)
{
    rounds_further |=
        block_bytes <= LARGEST_SMALL_BYTES && block_bytes > ALIGN_UP(asked_bytes, UNIT_BYTES);
}

static void add(statistic *s, int64_t change_bytes)
{
    s->current += change_bytes;
    s->peak = MAX(s->peak, s->current);
    s->allocated += MAX(change_bytes, 0);
    s->freed += MAX(-change_bytes, 0);
}

static bool is_device(int device)
{
    return device >= 0 && device < MAX_DEVICES;
}

int64_t torch_gaps_count(int device, int64_t block_bytes, int64_t gap_bytes)
{
    if (!is_device(device))
        return 0;
    all_bytes += block_bytes;
    all_gap_bytes += gap_bytes;
    pool_kind own = llabs(block_bytes) <= LARGEST_SMALL_BYTES ? POOL_SMALL : POOL_LARGE;
    pool_usage *all = &usage[device][POOL_ALL], *pools[] = {all, &usage[device][own]};
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        add(&pools[i]->with_gaps, block_bytes);
        add(&pools[i]->without_gaps, block_bytes - gap_bytes);
    }
    return all->with_gaps.current - all->without_gaps.current;
}

/* For Python: by how much the gaps have raised each pool's statistics. */
EXPORT void warpsan_torch_gaps(int device, statistic excess[POOL_COUNT])
{
    LOCKED;
    for (int pool = 0; is_device(device) && pool < POOL_COUNT; pool++) {
        statistic a = usage[device][pool].with_gaps, b = usage[device][pool].without_gaps;
        excess[pool] = (statistic){a.current - b.current, a.peak - b.peak,
                                   a.allocated - b.allocated, a.freed - b.freed};
    }
}

static void reset(statistic *s, bool is_of_peak)
{
    if (is_of_peak)
        s->peak = s->current;
    else
        s->allocated = s->freed = 0;
}

EXPORT void warpsan_torch_reset_gaps(int device, bool is_of_peaks)
{
    LOCKED;
    for (int pool = 0; is_device(device) && pool < POOL_COUNT; pool++) {
        reset(&usage[device][pool].with_gaps, is_of_peaks);
        reset(&usage[device][pool].without_gaps, is_of_peaks);
    }
}
