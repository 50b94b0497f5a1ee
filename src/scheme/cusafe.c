/* CUSAFE's allocator: a region for each size class, random slots, and the exact size in band. */
#include "scheme/cusafe.h"

#include "scheme/scheme.h"
#include "scheme/slots.h"

enum { TOMBSTONES = 4096 };

typedef struct {
    backing memory; /* first, for its callbacks */
    slot_class classes[CUSAFE_LAST_CLASS + 1];

    /* A check reads the size of a freed buffer too. So where a granule's memory was given back, one
     * shared granule of zeros is mapped for a while. */
    growing_range zeros;
    uint64_t tombstones[TOMBSTONES];
    size_t next_tombstone;
    intmap tombstone_at; /* from a granule to its place among them */
} cusafe_state;

static void remove_tombstone(backing *memory, uint64_t granule)
{
    uint64_t *place = intmap_remove(&((cusafe_state *)memory)->tombstone_at, granule);
    if (!place)
        return;
    memory->device->unmap(granule);
    *place = 0;
}

static void add_tombstone(backing *memory, uint64_t granule)
{
    cusafe_state *s = (cusafe_state *)memory;
    uint64_t *place = &s->tombstones[s->next_tombstone++ % TOMBSTONES];
    remove_tombstone(memory, *place);
    if (memory->device->alias(granule, s->zeros.start))
        intmap_put(&s->tombstone_at, *place = granule, place);
}

static void *create(const scheme_config *config, const scheme_device *device)
{
    (void)config;
    cusafe_state *s = heap_alloc(sizeof *s);
    s->memory = (backing){device, remove_tombstone, add_tombstone};
    s->zeros.start = CUSAFE_METADATA;
    for (unsigned i = CUSAFE_FIRST_CLASS; i <= CUSAFE_LAST_CLASS; i++)
        s->classes[i] = (slot_class){(uint64_t)i << CUSAFE_CLASS_SHIFT, cusafe_slot_bits(i), true};
    return s;
}

static void write_size(const cusafe_state *s, uint64_t slot, uint64_t size_bytes)
{
    s->memory.device->write(slot, &size_bytes, sizeof size_bytes);
}

/* Only the header and the buffer get memory, not the padding. */
static bool place(void *state, scheme_buffer *buffer)
{
    cusafe_state *s = state;
    uint64_t size_bytes = buffer->size_bytes;
    uint64_t slot_bytes = cusafe_slot_bytes(size_bytes, CUSAFE_HEADER_BYTES);
    unsigned size_class = cusafe_class_of_slot(slot_bytes);
    if (size_class > CUSAFE_LAST_CLASS || !backing_grow(&s->memory, &s->zeros, 1))
        return false;
    uint64_t slot =
        slots_take(&s->classes[size_class], &s->memory, CUSAFE_HEADER_BYTES + size_bytes);
    if (!slot)
        return false;
    *buffer = (scheme_buffer){slot + CUSAFE_HEADER_BYTES, size_bytes, slot, slot + slot_bytes};
    write_size(s, slot, size_bytes);
    return true;
}

static void release(void *state, scheme_buffer buffer)
{
    cusafe_state *s = state;
    write_size(s, buffer.start, 0);
    backing_drop(&s->memory, buffer.start, buffer.base + buffer.size_bytes);
}

static uint64_t on_chip_slot_bytes(uint64_t size_bytes)
{
    return cusafe_slot_bytes(size_bytes, CUSAFE_ON_CHIP_HEADER_BYTES);
}

SCHEME_RUNTIME(cusafe_ptx);

const scheme cusafe_scheme = {
    {CUSAFE_FIRST_ADDRESS, CUSAFE_METADATA + SCHEME_GRANULE_BYTES, create, place, release},
    {cusafe_ptx, .checks_variables = true, .checks_padding = true, .slot_bytes = on_chip_slot_bytes,
     .header_bytes = CUSAFE_ON_CHIP_HEADER_BYTES, .thread_state_bytes = sizeof(cusafe_epochs)},
};
