/* A stand-in is the block as an alias shows it, described as a region there. The pool's own
 * addresses never have regions, so whatever reaches the pool behind our back raises no false alarm.
 *
 * An alias has no room for a canary, and a guarded kernel meets no unmapped memory in it. A buffer
 * of its own has both, but its free waits for the device and its memory is spent twice. So, as with
 * the canaries of stream-ordered memory, the first so many blocks get one, if they are small. */
#include "runtime/pools/stand_ins.h"

#include "base/map.h"
#include "runtime/core/tool_choice.h"
#include "runtime/memory/aliases.h"
#include "runtime/memory/allocate.h"
#include "runtime/objects/events.h"
#include "runtime/objects/regions.h"

enum { EARLY_BLOCKS = 1024, OWN_BUFFER_BYTES = 8 << 20 };
enum { CLEAR_CANDIDATES = 2, MOST_CANDIDATES = 8, GAP_BYTES = 512, TIMED_FREE_BITS = 12 };
enum { SETTLING_USES = 3 };
#define COST_OF_TOUCHING UINT64_MAX

typedef struct {
    uint64_t block, size_bytes;
} own_buffer;

static intmap own_buffers; /* by address */
static uint64_t block_count, own_buffer_bytes;

/* When the latest blocks were freed, as a count of frees. One that is not here is long dead. */
static struct timed_free {
    uint64_t address, time;
} timed_frees[1 << TIMED_FREE_BITS];
static uint64_t free_count;

/* A block that has held nothing but temporaries lately. */
typedef struct {
    uint64_t block, alias; /* the latter is 0 if it last had a buffer of its own */
    unsigned uses;
} scratch_block;

static scratch_block scratch_blocks[1 << 8];

bool stand_ins_are_possible(void)
{
    LOCKED;
    return !settings()->driver_allocator && !active_tools()->layout;
}

static struct timed_free *timed_free_of(uint64_t address)
{
    return &timed_frees[hash_bytes(&address, sizeof address) >> (64 - TIMED_FREE_BITS)];
}

static scratch_block *scratch_block_of(uint64_t block)
{
    return &scratch_blocks[hash_bytes(&block, sizeof block) % COUNT_OF(scratch_blocks)];
}

static bool is_live(const region *r)
{
    return r && r->object.state == STATE_LIVE;
}

/* What a block there would hide: 0 for nothing, more for a later free, most for an overrun. */
static uint64_t cost_of_place(uint64_t address, uint64_t size_bytes)
{
    uint64_t end = address + size_bytes;
    const region *first = region_overlapping(address - GAP_BYTES, end + GAP_BYTES);
    if (!first)
        return 0;
    bool is_in_place = first->object.base == address; /* as in a loop, which spares two searches */
    if (is_live(region_overlapping(end, end + GAP_BYTES)) ||
        (!is_in_place && is_live(region_at(address - 1))) || is_live(first))
        return COST_OF_TOUCHING;
    const region *dead = is_in_place ? first : region_overlapping(address, end);
    const struct timed_free *freed = dead ? timed_free_of(dead->object.base) : NULL;
    return freed && freed->address == dead->object.base ? freed->time : 0;
}

/* The best of the next few aliases. With a ring of three, a place that the pool hands out again and
 * again is at A, B, C, A..., and a pointer to A is known to be stale while the block is at B or C.
 */
static uint64_t take_alias(alias_ring *ring, uint64_t block, uint64_t size_bytes)
{
    uint64_t best = 0, least_cost = COST_OF_TOUCHING;
    unsigned turns = 0, clear_count = 0;
    for (unsigned ahead = 0;
         ahead < MOST_CANDIDATES && least_cost && clear_count < CLEAR_CANDIDATES; ahead++) {
        uint64_t address = alias_ring_peek(ring, ahead, block);
        if (!address)
            break;
        uint64_t cost = cost_of_place(address, size_bytes);
        clear_count += cost != COST_OF_TOUCHING;
        if (!best || cost < least_cost) {
            best = address;
            least_cost = cost;
            turns = ahead + 1;
        }
    }
    alias_ring_advance(ring, turns);
    return best;
}

static bool is_due_own_buffer(const alias_ring *ring, uint64_t size_bytes)
{
    if (block_count++ >= EARLY_BLOCKS || size_bytes > OWN_BUFFER_BYTES - own_buffer_bytes)
        return false;
    const context *c = context_current();
    return c && c->device == alias_ring_device(ring);
}

/* Gives the lock up meanwhile. 0 if there is no memory for it. */
static uint64_t take_own_buffer(uint64_t block, uint64_t size_bytes)
{
    CUdeviceptr address;
    own_buffer_bytes += size_bytes;
    shim_unlock();
    CUresult result = allocate_device_buffer(size_bytes, &address);
    shim_lock();
    if (result != CUDA_SUCCESS) {
        own_buffer_bytes -= size_bytes;
        return 0;
    }
    own_buffer *own = heap_alloc(sizeof *own);
    *own = (own_buffer){block, size_bytes};
    intmap_put(&own_buffers, address, own);
    return address;
}

static uint64_t leave_as_it_is(uint64_t block)
{
    static bool has_told;
    if (!has_told)
        channel_send_note(
            "some blocks of a pool are held only to its buffers, whose memory cannot be "
            "mapped again; managed memory is of that kind");
    has_told = true;
    return block;
}

/* A graph goes on using what its capture has freed, so such blocks are left as they are. */
uint64_t stand_in_begin(uint64_t block, uint64_t size_bytes)
{
    if (!block || !size_bytes || any_stream_is_capturing() || is_forked_child())
        return block;
    const host_stack *stack = stack_capture_briefly();
    LOCKED;
    alias_ring *ring = alias_ring_of(block, size_bytes);
    if (!ring)
        return leave_as_it_is(block);
    scratch_block scratch = *scratch_block_of(block);
    bool is_settled = scratch.block == block && scratch.uses >= SETTLING_USES;
    bool is_due = !is_settled && is_due_own_buffer(ring, size_bytes);
    uint64_t own = is_due ? take_own_buffer(block, size_bytes) : 0;
    if (own)
        return own;
    bool keeps_alias = is_settled && alias_origin(scratch.alias) == block;
    uint64_t alias = keeps_alias ? scratch.alias : take_alias(ring, block, size_bytes);
    const region *r = alias ? regions_add(OBJECT_POOLED, alias, size_bytes, stack) : NULL;
    if (!r)
        return leave_as_it_is(block);
    RAISE(region_handed_out, &r->object);
    return alias;
}

static void note_use(uint64_t block, uint64_t alias, bool was_temporary)
{
    scratch_block *scratch = scratch_block_of(block);
    unsigned uses = scratch->block == block ? scratch->uses : 0;
    if (was_temporary)
        *scratch = (scratch_block){block, alias, MIN(uses + 1, SETTLING_USES)};
    else if (uses)
        scratch->uses = 0;
    if (alias)
        *timed_free_of(alias) = (struct timed_free){alias, ++free_count};
}

/* Gives the lock up meanwhile. */
static uint64_t end_own_buffer(uint64_t address, own_buffer *own)
{
    uint64_t block = own->block;
    own_buffer_bytes -= own->size_bytes;
    free(own);
    shim_unlock();
    free_device_buffer(address);
    shim_lock();
    return block;
}

uint64_t stand_in_end(uint64_t address, bool was_temporary)
{
    const host_stack *stack = stack_capture_briefly();
    LOCKED;
    own_buffer *own = intmap_remove(&own_buffers, address);
    uint64_t block = own ? end_own_buffer(address, own) : alias_origin(address);
    region *r = !own && block != address ? region_with_base(address) : NULL;
    if (is_live(r))
        region_free(r, stack);
    note_use(block, r ? address : 0, was_temporary);
    return block;
}

bool stand_in_is_buffer(uint64_t base)
{
    LOCKED;
    return intmap_get(&own_buffers, base);
}
