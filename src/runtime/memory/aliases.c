/* Each alias is an object that covers its whole mapping. It belongs to no context, and like memory
 * that the program maps, it can be neither freed nor leaked. */
#include "runtime/memory/aliases.h"

#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/range_table.h"
#include "runtime/objects/writes.h"

/* Past MANY_ALIASES in all, a ring that has two grows no longer. */
enum { RING_LENGTH = 64, SHORTEST_RING = 2, MANY_ALIASES = 1 << 14 };
/* Of a size class's addresses. The rest is more than a device has memory for. */
#define MOST_BYTES_OF_LEVEL (512ULL << 30)
/* A pool may take nearly all of a device, and few of its aliases fit in that. But the classes from
 * 512 GiB on have no buffers. */
enum { FIRST_SPARE_LEVEL = 10 };
#define MOST_BYTES_OF_SPARE_LEVEL (960ULL << 30)

struct alias_ring {
    uint64_t start;
    physical memory;             /* borrowed if the program mapped it */
    const host_stack *allocated; /* of the pool's buffer */
    unsigned length, next;
    bool is_closed; /* it has all the aliases that it will get */
    uint64_t aliases[RING_LENGTH];
};

static footprint_index rings;
static size_t alias_count;
static uint64_t bytes_of_level[RANGE_LEVELS];

static alias_ring *add_ring(const object *buffer, uint64_t start, physical memory)
{
    alias_ring *ring = heap_alloc(sizeof *ring);
    *ring = (alias_ring){.start = start, .memory = memory, .allocated = buffer->allocated};
    footprints_add(&rings, start, start + memory.size_bytes, ring);
    memory_write through_aliases = write_of_bytes(start, memory.size_bytes, NULL);
    RAISE(memory_written, &through_aliases);
    return ring;
}

static void share_as_program_did(uint64_t address, CUdevice owner)
{
    int device_count = 0;
    DRIVER(cuDeviceGetCount)(&device_count);
    for (int reader = 0; reader < device_count; reader++) {
        CUmemLocation place = {CU_MEM_LOCATION_TYPE_DEVICE, reader};
        unsigned long long access = 0;
        if (DRIVER(cuMemGetAccess)(&access, &place, address) == CUDA_SUCCESS && access)
            address_space_share(owner, reader);
    }
}

static bool has_memory_at(physical memory, uint64_t address)
{
    CUmemGenericAllocationHandle there;
    if (DRIVER(cuMemRetainAllocationHandle)(&there, host_pointer(address)))
        return false;
    DRIVER(cuMemRelease)(there);
    return there == memory.handle;
}

/* The driver tells the range that was reserved. One piece of memory must fill it. */
static alias_ring *ring_of_programs_mapping(const object *o, uint64_t address)
{
    uint64_t start;
    physical memory = {.is_borrowed = true};
    if (!driver_range_at(address, &start, &memory.size_bytes) ||
        footprints_find(&rings, start, start + memory.size_bytes) ||
        DRIVER(cuMemRetainAllocationHandle)(&memory.handle, host_pointer(start)))
        return NULL;
    CUmemAllocationProp properties = {0};
    DRIVER(cuMemGetAllocationPropertiesFromHandle)(&properties, memory.handle);
    memory.device = properties.location.id;
    if (properties.location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
        !has_memory_at(memory, start + memory.size_bytes - 1) ||
        memory.size_bytes % GRANULE_BYTES || !address_space_supports(memory.device)) {
        physical_give_back(memory);
        return NULL;
    }
    share_as_program_did(start, memory.device);
    return add_ring(o, start, memory);
}

static alias_ring *make_ring(uint64_t address)
{
    const object *o = objects_find(address);
    if (!o || o->state != STATE_LIVE || !address_space_base())
        return NULL;
    if (o->kind == OBJECT_MAPPED)
        return ring_of_programs_mapping(o, address);
    if (o->source != FROM_ARENA || !object_holds(o, address, 1))
        return NULL;
    uint64_t offset_bytes;
    physical memory = address_space_memory_at(address, &offset_bytes);
    return add_ring(o, address - offset_bytes, memory);
}

alias_ring *alias_ring_of(uint64_t address, uint64_t size_bytes)
{
    alias_ring *ring = footprints_find(&rings, address, address + 1);
    ring = ring ? ring : make_ring(address);
    return ring && size_bytes <= ring->start + ring->memory.size_bytes - address ? ring : NULL;
}

CUdevice alias_ring_device(const alias_ring *ring)
{
    return ring->memory.device;
}

/* RANGE_LEVELS if there is no room. A ring's first few aliases may go over the limit. */
static unsigned level_with_room(const alias_ring *ring)
{
    uint64_t size_bytes = ring->memory.size_bytes;
    unsigned level = range_level_of_size(size_bytes);
    if (ring->length < SHORTEST_RING || bytes_of_level[level] + size_bytes <= MOST_BYTES_OF_LEVEL)
        return level;
    /* Their cells in the table of ranges are too wide for many small objects. */
    if (size_bytes < MOST_BYTES_OF_LEVEL / RING_LENGTH)
        return RANGE_LEVELS;
    for (level = FIRST_SPARE_LEVEL; level < RANGE_LEVELS; level++)
        if (bytes_of_level[level] + size_bytes <= MOST_BYTES_OF_SPARE_LEVEL)
            break;
    return level;
}

static bool grow(alias_ring *ring)
{
    uint64_t size_bytes = ring->memory.size_bytes, base;
    unsigned most = alias_count < MANY_ALIASES ? RING_LENGTH : SHORTEST_RING;
    unsigned level = level_with_room(ring);
    if (ring->length >= most || level == RANGE_LEVELS ||
        address_space_map(level, range_tables_emptiest_lane(level), ring->memory, &base))
        return false;
    object model = {.base = base,
                    .size_bytes = size_bytes,
                    .start = base,
                    .end = base + size_bytes,
                    .kind = OBJECT_DEVICE,
                    .source = FROM_PROGRAM,
                    .allocated = ring->allocated,
                    .storage = ring};
    if (!objects_add(&model)) {
        address_space_unmap(base);
        return false;
    }
    ring->aliases[ring->length++] = base;
    bytes_of_level[level] += size_bytes;
    alias_count++;
    return true;
}

uint64_t alias_ring_peek(alias_ring *ring, unsigned ahead, uint64_t address)
{
    unsigned turn = ring->next + ahead;
    while (turn >= ring->length && !ring->is_closed)
        ring->is_closed = !grow(ring);
    return ahead < ring->length ? ring->aliases[turn % ring->length] + (address - ring->start) : 0;
}

void alias_ring_advance(alias_ring *ring, unsigned turns)
{
    ring->next += turns;
    if (ring->is_closed && ring->length)
        ring->next %= ring->length;
}

uint64_t alias_origin(uint64_t address)
{
    const object *o = alias_count && address_space_holds(address) ? objects_find(address) : NULL;
    const alias_ring *ring = o && o->source == FROM_PROGRAM ? o->storage : NULL;
    return ring ? ring->start + (address - o->base) : address;
}

static void end_alias(uint64_t base)
{
    object *o = objects_find(base);
    o->storage = NULL;
    bytes_of_level[address_space_lane_of(base) / LANES_PER_LEVEL] -= o->size_bytes;
    alias_count--;
    objects_mark_freed(o, STATE_FREED, NULL);
    range_tables_remove(o);
    address_space_unmap(base);
}

void aliases_end_within(uint64_t start, uint64_t end)
{
    for (alias_ring *ring; (ring = footprints_find(&rings, start, end));) {
        for (unsigned i = 0; i < ring->length; i++)
            end_alias(ring->aliases[i]);
        if (ring->memory.is_borrowed)
            physical_give_back(ring->memory);
        footprints_remove(&rings, ring->start);
        free(ring);
    }
}

size_t aliases_count(void)
{
    return alias_count;
}
