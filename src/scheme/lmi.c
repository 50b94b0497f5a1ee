/* LMI's allocator: whole powers of two, in a region for each extent, and Algorithm 1's table. */
#include "scheme/lmi.h"

#include "scheme/scheme.h"
#include "scheme/slots.h"

#define MEMBER_TABLES_BYTES (2 * (LMI_HEAP_MEMBERS - LMI_BUFFER_MEMBERS))

typedef struct {
    unsigned variant;
    backing memory;
    slot_class classes[LMI_LAST_EXTENT + 1];
    growing_range tables;
    uint64_t *members; /* a copy of the table of buffers */
} lmi_state;

static void *create(const scheme_config *config, const scheme_device *device)
{
    lmi_state *s = heap_alloc(sizeof *s);
    *s = (lmi_state){config->variant, {device}, .tables.start = LMI_METADATA};
    for (unsigned e = 1; e <= LMI_LAST_EXTENT; e++)
        s->classes[e] =
            (slot_class){(uint64_t)e << LMI_MAPPED_EXTENT_SHIFT, lmi_modifiable_bits(e)};
    if (s->variant & LMI_LIVENESS)
        s->members = heap_alloc(sizeof *s->members << LMI_MEMBER_BITS);
    return s;
}

static bool publish(void *state)
{
    lmi_state *s = state;
    return !s->members || backing_grow(&s->memory, &s->tables, MEMBER_TABLES_BYTES);
}

/* A buffer that finds no entry raises false alarms, which are slow but harmless. */
static void replace_member(lmi_state *s, uint64_t slot, uint64_t old, uint64_t new)
{
    if (!lmi_registers_buffer(s->variant, lmi_modifiable(lmi_extent(slot)) + 1))
        return;
    for (unsigned probe = 0; probe < LMI_MEMBER_PROBES; probe++) {
        uint32_t index = lmi_member_index(slot, probe);
        if (s->members[index] == old) {
            s->members[index] = new;
            s->memory.device->write(LMI_BUFFER_MEMBERS + index * sizeof new, &new, sizeof new);
            return;
        }
    }
}

static bool place(void *state, scheme_buffer *buffer)
{
    lmi_state *s = state;
    unsigned extent = lmi_extent_of_size(buffer->size_bytes);
    uint64_t slot_bytes = lmi_slot_bytes(buffer->size_bytes);
    uint64_t slot = extent <= LMI_LAST_EXTENT && publish(s)
                        ? slots_take(&s->classes[extent], &s->memory, slot_bytes)
                        : 0;
    if (!slot)
        return false;
    *buffer = (scheme_buffer){slot, buffer->size_bytes, slot, slot + slot_bytes};
    replace_member(s, slot, 0, slot);
    return true;
}

static void release(void *state, scheme_buffer buffer)
{
    lmi_state *s = state;
    replace_member(s, buffer.start, buffer.start, 0);
    backing_drop(&s->memory, buffer.start, buffer.end);
}

SCHEME_RUNTIME(lmi_ptx);

const scheme lmi_scheme = {
    {LMI_FIRST_ADDRESS, LMI_METADATA + MEMBER_TABLES_BYTES, create, place, release, publish},
    {lmi_ptx, .checks_variables = true, .checks_dynamic_shared = true, .tags_heap = true,
     .invalidates_on_free = true, .slot_bytes = lmi_slot_bytes},
};
