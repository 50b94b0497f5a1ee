/* Blocks of host memory for the device: size classes within granules, and whole granules. */
#include "cpu/driver/pages.h"

#include "cpu/driver/device.h"
#include "cpu/driver/keys.h"

#include <sys/mman.h>

enum { SMALLEST_BLOCK_BYTES = 512, SIZE_CLASSES = 12 };
_Static_assert(SMALLEST_BLOCK_BYTES << SIZE_CLASSES == GRANULE_BYTES, "classes end at a granule");

typedef struct {
    void *base;
    size_t size_bytes;
} range;

/* Kept apart from the blocks, where a faulty kernel cannot overwrite them. */
static VEC(void *) free_blocks[PAGE_AUDIENCES][SIZE_CLASSES];
static VEC(range) retired;
static size_t used_bytes;
static unsigned users;

exec_memory *pages_visible(void)
{
    static exec_memory *visible;
    if (!visible)
        visible = exec_memory_create();
    return visible;
}

bool pages_charge(size_t size_bytes)
{
    if (size_bytes > pages_free_bytes())
        return false;
    used_bytes += size_bytes;
    return true;
}

void pages_refund(size_t size_bytes)
{
    used_bytes -= size_bytes;
}

size_t pages_free_bytes(void)
{
    return devices.memory_bytes - used_bytes;
}

static char *map_inaccessible(CUdeviceptr hint, size_t size_bytes)
{
    void *base = mmap(pointer_at(hint), size_bytes, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

void *pages_reserve(size_t size_bytes, size_t align_bytes, CUdeviceptr wanted)
{
    char *base = wanted ? map_inaccessible(wanted, size_bytes) : NULL;
    if (base && address_of(base) % align_bytes == 0)
        return base;
    if (base)
        munmap(base, size_bytes);

    if (size_bytes > SIZE_MAX - align_bytes)
        return NULL;
    base = map_inaccessible(0, size_bytes + align_bytes);
    if (!base)
        return NULL;
    size_t lead_bytes = ALIGN_UP(address_of(base), align_bytes) - address_of(base);
    if (lead_bytes)
        munmap(base, lead_bytes);
    munmap(base + lead_bytes + size_bytes, align_bytes - lead_bytes);
    return base + lead_bytes;
}

void pages_retire(void *base, size_t size_bytes)
{
    if (users)
        VEC_PUSH(NULL, retired, (range){base, size_bytes});
    else
        munmap(base, size_bytes);
}

static void *granules_alloc(size_t size_bytes, page_audience audience)
{
    if (!pages_charge(size_bytes))
        return NULL;
    void *base = pages_reserve(size_bytes, GRANULE_BYTES, 0);
    if (base && mprotect(base, size_bytes, PROT_READ | PROT_WRITE) == 0) {
        if (audience == FOR_DEVICE)
            keys_hide_from_host(base, size_bytes);
        exec_memory_map(pages_visible(), address_of(base), size_bytes, true);
        return base;
    }
    if (base)
        munmap(base, size_bytes);
    pages_refund(size_bytes);
    return NULL;
}

/* SIZE_CLASSES for a block that takes whole granules. */
static unsigned size_class_of(size_t size_bytes)
{
    unsigned size_class = 0;
    while (size_class < SIZE_CLASSES && (size_t)SMALLEST_BLOCK_BYTES << size_class < size_bytes)
        size_class++;
    return size_class;
}

static bool refill(unsigned size_class, page_audience audience)
{
    char *granule = granules_alloc(GRANULE_BYTES, audience);
    if (!granule)
        return false;
    size_t block_bytes = (size_t)SMALLEST_BLOCK_BYTES << size_class;
    for (size_t end = GRANULE_BYTES; end; end -= block_bytes)
        VEC_PUSH(NULL, free_blocks[audience][size_class], granule + end - block_bytes);
    return true;
}

void *pages_alloc(size_t size_bytes, page_audience audience)
{
    if (size_bytes > devices.memory_bytes)
        return NULL;
    unsigned size_class = size_class_of(size_bytes);
    if (size_class == SIZE_CLASSES)
        return granules_alloc(ALIGN_UP(size_bytes, GRANULE_BYTES), audience);
    if (!free_blocks[audience][size_class].count && !refill(size_class, audience))
        return NULL;
    return VEC_POP(free_blocks[audience][size_class]);
}

void pages_free(void *block, size_t size_bytes, page_audience audience)
{
    unsigned size_class = size_class_of(size_bytes);
    if (size_class < SIZE_CLASSES) {
        VEC_PUSH(NULL, free_blocks[audience][size_class], block);
        return;
    }
    size_bytes = ALIGN_UP(size_bytes, GRANULE_BYTES);
    exec_memory_unmap(pages_visible(), address_of(block), size_bytes, true);
    pages_retire(block, size_bytes);
    pages_refund(size_bytes);
}

unsigned pages_begin_use(void)
{
    users++;
    unsigned lock_depth = driver_unlock();
    keys_act_as_device();
    return lock_depth;
}

void pages_end_use(unsigned lock_depth)
{
    driver_relock(lock_depth);
    users--;
    while (!users && retired.count) {
        range r = VEC_POP(retired);
        munmap(r.base, r.size_bytes);
    }
}

bool pages_in_use(void)
{
    return users;
}
