/* Hands out addresses in the arena, and maps physical memory at them. */
#include "runtime/objects/address_space.h"

#include "runtime/core/tool_choice.h"
#include "runtime/objects/objects.h"

#include <sys/mman.h>

enum { MAX_DEVICES = 64, GAP_CHOICES = 4 };
#define REGION_BYTES (1ULL << ARENA_CLASS_BITS)
#define LANE_BYTES (1ULL << ARENA_LANE_BITS)
#define MARGIN_BYTES (1ULL << 34) /* keeps a wrapped 32-bit index away from the next lane */
/* Keeps the distances between lanes from being round. */
#define SKEW_BYTES (977ULL * GRANULE_BYTES)

/* From this level on a buffer may be too long for a lane, and the whole region serves as one. */
enum { FIRST_WIDE_LEVEL = 8 };

typedef struct {
    uint64_t cursor; /* from the lane's start */
    bool has_wrapped;
} lane_use;

typedef struct {
    object range; /* only its footprint */
    physical memory;
} mapping;

static CUdeviceptr base;
static lane_use lanes[RANGE_LEVELS][LANES_PER_LEVEL];
static uint8_t *mapped_granules;
static footprint_index mappings;
static uint64_t readers[MAX_DEVICES]; /* by owner, a bit for each other device */

uint32_t uneven_number(uint32_t below)
{
    static unsigned short state[3] = {0x57, 0x41, 0x52};
    return (uint32_t)nrand48(state) % below;
}

uint64_t address_space_base(void)
{
    static bool has_tried;
    if (has_tried || settings()->driver_allocator || active_tools()->layout)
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
    return arena_holds(base, address);
}

unsigned address_space_lane_of(uint64_t address)
{
    return lane_of(base, address);
}

static unsigned lane_count(unsigned level)
{
    return level < FIRST_WIDE_LEVEL ? LANES_PER_LEVEL : 1;
}

static uint64_t lane_start(unsigned level, unsigned lane)
{
    return base + level * REGION_BYTES + lane * (LANE_BYTES + SKEW_BYTES) + MARGIN_BYTES;
}

bool address_space_was_used(uint64_t address)
{
    if (!address_space_holds(address))
        return false;
    unsigned level = (address - base) >> ARENA_CLASS_BITS;
    unsigned lane = lane_of(base, address) % lane_count(level);
    const lane_use *use = &lanes[level][lane];
    uint64_t start = lane_start(level, lane);
    return address >= start && (use->has_wrapped || address - start < use->cursor);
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

/* Stress tests make the lanes wrap early. */
static uint64_t usable_bytes(unsigned level)
{
    static uint64_t asked;
    if (!asked) {
        const char *text = getenv("WARPSAN_REGION_MIB");
        asked = text ? strtoull(text, NULL, 10) << 20 : 0;
        asked = asked ? asked : UINT64_MAX;
    }
    return MIN(asked / lane_count(level), REGION_BYTES / lane_count(level) - 2 * MARGIN_BYTES);
}

/* After a wrap, the cursor steps over what is still mapped. Returns 0 if the lane is full. */
static uint64_t take_addresses(unsigned level, unsigned lane, uint64_t size_bytes)
{
    uint64_t start = lane_start(level, lane);
    lane_use *use = &lanes[level][lane];
    for (int wraps = 0; wraps < 2;) {
        uint64_t at = use->cursor + (1ULL + uneven_number(GAP_CHOICES)) * GRANULE_BYTES;
        if (at + size_bytes > usable_bytes(level)) {
            *use = (lane_use){.has_wrapped = true};
            wraps++;
            continue;
        }
        const mapping *taken = footprints_find(&mappings, start + at - GRANULE_BYTES,
                                               start + at + size_bytes + GRANULE_BYTES);
        use->cursor = taken ? taken->range.end - start : at + size_bytes;
        if (!taken)
            return start + at;
    }
    return 0;
}

static void mark_granules(const mapping *m, bool is_mapped)
{
    if (!mapped_granules || !address_space_holds(m->range.start))
        return;
    uint64_t first = (m->range.start - base) >> GRANULE_BITS;
    for (uint64_t i = first; i < first + (m->memory.size_bytes >> GRANULE_BITS); i++)
        mapped_granules[i / 8] = (mapped_granules[i / 8] & ~(1 << i % 8)) | is_mapped << i % 8;
}

uint8_t *address_space_granules(void)
{
    if (mapped_granules)
        return mapped_granules;
    void *pages =
        mmap(NULL, GRANULE_MAP_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    mapped_granules = pages == MAP_FAILED ? NULL : pages;
    object_list all = footprints_list(&mappings);
    VEC_EACH (m, all)
        mark_granules((mapping *)*m, true);
    VEC_FREE(all);
    return mapped_granules;
}

static CUresult grant_access(const mapping *m, uint64_t devices)
{
    CUmemAccessDesc grants[MAX_DEVICES];
    size_t count = 0;
    for (; devices; devices &= devices - 1)
        grants[count++] = (CUmemAccessDesc){{CU_MEM_LOCATION_TYPE_DEVICE, __builtin_ctzll(devices)},
                                            CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return DRIVER(cuMemSetAccess)(m->range.start, m->memory.size_bytes, grants, count);
}

CUresult address_space_map_at(uint64_t address, physical memory)
{
    mapping m = {{.start = address, .end = address + memory.size_bytes}, memory};
    CUresult result = DRIVER(cuMemMap)(address, memory.size_bytes, 0, memory.handle, 0);
    if (result != CUDA_SUCCESS)
        return result;
    result = grant_access(&m, readers[memory.device] | 1ULL << memory.device);
    if (result != CUDA_SUCCESS) {
        DRIVER(cuMemUnmap)(address, memory.size_bytes);
        return result;
    }
    footprints_add(&mappings, m.range.start, m.range.end,
                   memcpy(heap_alloc(sizeof m), &m, sizeof m));
    mark_granules(&m, true);
    return CUDA_SUCCESS;
}

CUresult address_space_map(unsigned level, unsigned lane, physical memory, uint64_t *address)
{
    uint64_t at = 0;
    for (unsigned i = 0; !at && i < lane_count(level); i++)
        at = take_addresses(level, (lane + i) % lane_count(level), memory.size_bytes);
    CUresult result = at ? address_space_map_at(at, memory) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        *address = at;
    return result;
}

physical address_space_memory_at(uint64_t address, uint64_t *offset_bytes)
{
    const mapping *m = footprints_find(&mappings, address, address + 1);
    assert(m);
    *offset_bytes = address - m->range.start;
    return m->memory;
}

physical address_space_unmap(uint64_t address)
{
    mapping *m = footprints_find(&mappings, address, address + 1);
    assert(m);
    physical memory = m->memory;
    mark_granules(m, false);
    DRIVER(cuMemUnmap)(m->range.start, m->memory.size_bytes);
    footprints_remove(&mappings, address);
    free(m);
    return memory;
}

bool address_space_maps(uint64_t address, uint64_t size_bytes)
{
    const mapping *m = footprints_find(&mappings, address, address + 1);
    return m && address + size_bytes <= m->range.end &&
           (address - base) >> ARENA_CLASS_BITS == range_level_of_size(size_bytes);
}

size_t address_space_mapping_count(void)
{
    return mappings.count;
}

void address_space_share(CUdevice owner, CUdevice reader)
{
    if (owner == reader || owner >= MAX_DEVICES || reader >= MAX_DEVICES)
        return;
    readers[owner] |= 1ULL << reader;
    object_list all = footprints_list(&mappings);
    VEC_EACH (m, all)
        if (((mapping *)*m)->memory.device == owner)
            grant_access((mapping *)*m, readers[owner]);
    VEC_FREE(all);
}
