/* Hands out addresses in the arena, and maps physical memory at them. */
#include "runtime/memory/address_space.h"

#include <assert.h>
#include <search.h>

enum { MAX_DEVICES = 64, GAP_CHOICES = 4 };
#define REGION_BYTES (1ULL << ARENA_CLASS_BITS)
#define REGION_MARGIN_BYTES (1ULL << 34) /* keeps a wrapped 32-bit index inside the arena */

typedef struct {
    uint64_t address, size_bytes;
    physical memory;
} mapping;

static CUdeviceptr base;
static uint64_t cursors[RANGE_LEVELS];
static bool has_wrapped[RANGE_LEVELS];
static void *mappings;
static uint64_t readers[MAX_DEVICES]; /* by owner, a bit for each other device */

uint32_t uneven_number(uint32_t below)
{
    static unsigned short state[3] = {0x57, 0x41, 0x52};
    return (uint32_t)nrand48(state) % below;
}

uint64_t address_space_base(void)
{
    static bool has_tried;
    if (has_tried || settings()->driver_allocator || settings()->scheme != SCHEME_DEFAULT)
        return base;
    has_tried = true;
    CUresult result = DRIVER(cuMemAddressReserve)(&base, ARENA_BYTES, GRANULE_BYTES, 0, 0);
    if (result != CUDA_SUCCESS) {
        base = 0;
        channel_send_note("no address space could be reserved (%s), so freed addresses are reused, "
                          "as with --allocator driver",
                          driver_error_name(result));
    }
    return base;
}

bool address_space_holds(uint64_t address)
{
    return base && address - base < ARENA_BYTES;
}

bool address_space_was_used(uint64_t address)
{
    uint64_t level = (address - base) >> ARENA_CLASS_BITS, offset = (address - base) % REGION_BYTES;
    return address_space_holds(address) && offset >= REGION_MARGIN_BYTES &&
           (has_wrapped[level] || offset < cursors[level]);
}

bool address_space_supports(CUdevice device)
{
    static uint64_t asked, supported;
    if (device < 0 || device >= MAX_DEVICES)
        return false;
    if (!(asked >> device & 1)) {
        size_t granule_bytes = physical_granule_bytes(device);
        asked |= 1ULL << device;
        supported |= (uint64_t)(granule_bytes && GRANULE_BYTES % granule_bytes == 0) << device;
    }
    return (supported >> device & 1) && address_space_base();
}

static int compare_mappings(const void *a, const void *b)
{
    const mapping *x = a, *y = b;
    return x->address + x->size_bytes <= y->address ? -1 : x->address >= y->address + y->size_bytes;
}

static mapping *find_mapping(uint64_t address, uint64_t size_bytes)
{
    mapping **found = tfind(&(mapping){address, size_bytes}, &mappings, compare_mappings);
    return found ? *found : NULL;
}

/* Stress tests make the regions wrap early. */
static uint64_t usable_bytes(void)
{
    static uint64_t usable;
    if (!usable) {
        const char *text = getenv("WARPSAN_REGION_MIB");
        uint64_t asked = text ? strtoull(text, NULL, 10) << 20 : 0;
        usable = MIN(asked ? asked : UINT64_MAX, REGION_BYTES - 2 * REGION_MARGIN_BYTES);
    }
    return usable;
}

/* After a wrap, the cursor steps over what is still mapped. Returns 0 if the region is full. */
static uint64_t take_addresses(unsigned level, uint64_t size_bytes)
{
    uint64_t region = base + level * REGION_BYTES, *cursor = &cursors[level];
    for (int wraps = 0; wraps < 2;) {
        uint64_t at =
            MAX(*cursor, REGION_MARGIN_BYTES) + (1ULL + uneven_number(GAP_CHOICES)) * GRANULE_BYTES;
        if (at - REGION_MARGIN_BYTES + size_bytes > usable_bytes()) {
            has_wrapped[level] = true;
            *cursor = 0;
            wraps++;
            continue;
        }
        const mapping *taken =
            find_mapping(region + at - GRANULE_BYTES, size_bytes + 2ULL * GRANULE_BYTES);
        *cursor = taken ? taken->address + taken->size_bytes - region : at + size_bytes;
        if (!taken)
            return region + at;
    }
    return 0;
}

static CUresult grant_access(const mapping *m, uint64_t devices)
{
    CUmemAccessDesc grants[MAX_DEVICES];
    size_t count = 0;
    for (; devices; devices &= devices - 1)
        grants[count++] = (CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, __builtin_ctzll(devices)},
                                            CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return DRIVER(cuMemSetAccess)(m->address, m->size_bytes, grants, count);
}

CUresult address_space_map_at(uint64_t address, physical memory)
{
    mapping m = {address, memory.size_bytes, memory};
    CUresult result = DRIVER(cuMemMap)(m.address, m.size_bytes, 0, memory.handle, 0);
    if (result != CUDA_SUCCESS)
        return result;
    result = grant_access(&m, readers[memory.device] | 1ULL << memory.device);
    if (result != CUDA_SUCCESS) {
        DRIVER(cuMemUnmap)(m.address, m.size_bytes);
        return result;
    }
    tsearch(memcpy(heap_alloc(sizeof m), &m, sizeof m), &mappings, compare_mappings);
    return CUDA_SUCCESS;
}

CUresult address_space_map(unsigned level, physical memory, uint64_t *address)
{
    uint64_t at = take_addresses(level, memory.size_bytes);
    CUresult result = at ? address_space_map_at(at, memory) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        *address = at;
    return result;
}

physical address_space_memory_at(uint64_t address, uint64_t *offset_bytes)
{
    const mapping *m = find_mapping(address, 1);
    assert(m);
    *offset_bytes = address - m->address;
    return m->memory;
}

physical address_space_unmap(uint64_t address)
{
    mapping *m = find_mapping(address, 1);
    assert(m);
    physical memory = m->memory;
    DRIVER(cuMemUnmap)(m->address, m->size_bytes);
    tdelete(m, &mappings, compare_mappings);
    free(m);
    return memory;
}

bool address_space_maps(uint64_t address, uint64_t size_bytes)
{
    const mapping *m = find_mapping(address, 1);
    return m && address + size_bytes <= m->address + m->size_bytes &&
           (address - base) >> ARENA_CLASS_BITS == range_level_of_size(size_bytes);
}

static void count_mapping(const void *node, VISIT when, void *count)
{
    (void)node;
    *(size_t *)count += when == postorder || when == leaf;
}

size_t address_space_mapping_count(void)
{
    size_t count = 0;
    twalk_r(mappings, count_mapping, &count);
    return count;
}

static void share_mapping(const void *node, VISIT when, void *owner)
{
    const mapping *m = *(mapping *const *)node;
    if ((when == postorder || when == leaf) && m->memory.device == *(CUdevice *)owner)
        grant_access(m, readers[m->memory.device]);
}

void address_space_share(CUdevice owner, CUdevice reader)
{
    if (owner == reader || owner >= MAX_DEVICES || reader >= MAX_DEVICES)
        return;
    readers[owner] |= 1ULL << reader;
    twalk_r(mappings, share_mapping, &owner);
}
