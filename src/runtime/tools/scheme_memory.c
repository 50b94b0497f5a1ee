/* Gives a layout its addresses and memory, and queues what it writes until a launch needs it. */
#include "runtime/tools/scheme_memory.h"

#include "runtime/objects/address_space.h"
#include "runtime/objects/range_table.h"

enum { MAX_QUEUED_WRITES = 1024, NEAR_BITS = 34 };

typedef struct {
    uint64_t address;
    size_t count;
    void *bytes; /* NULL for a fill */
    uint32_t value, value_bytes;
} queued_write;

static struct {
    const scheme_layout *layout;
    void *state;
    CUdevice device;
    intmap aliases; /* the mappings that do not own their memory */
    VEC(queued_write) writes;
    bool is_urgent;
} memory;

const scheme_config *active_scheme(void)
{
#define X(id, name) name,
    static const char *const names[] = {SCHEMES(X)};
#undef X
    static scheme_config config;
    if (settings()->scheme != SCHEME_DEFAULT && !config.name)
        scheme_configure(names[settings()->scheme], settings()->scheme_options, &config,
                         &(diag){0});
    return config.name ? &config : NULL;
}

static bool map(uint64_t address, uint64_t size_bytes)
{
    physical piece;
    if (physical_take(memory.device, size_bytes, &piece) != CUDA_SUCCESS)
        return false;
    bool is_mapped = address_space_map_at(address, piece) == CUDA_SUCCESS;
    if (!is_mapped)
        physical_give_back(piece);
    return is_mapped;
}

static bool alias(uint64_t address, uint64_t mapping)
{
    if (address_space_map_at(address, address_space_memory_at(mapping, &(uint64_t){0})) !=
        CUDA_SUCCESS)
        return false;
    intmap_put(&memory.aliases, address, &memory);
    return true;
}

static void unmap(uint64_t mapping)
{
    physical piece = address_space_unmap(mapping);
    VEC_EACH (w, memory.writes)
        w->count = w->address - mapping < piece.size_bytes ? 0 : w->count;
    if (!intmap_remove(&memory.aliases, mapping))
        physical_give_back(piece);
}

static void queue_bytes(uint64_t address, const void *from, size_t size_bytes)
{
    void *copy = memcpy(heap_alloc(size_bytes), from, size_bytes);
    VEC_PUSH(NULL, memory.writes, (queued_write){address, size_bytes, copy});
}

static void queue_fill(uint64_t address, uint32_t value, unsigned value_bytes, size_t count)
{
    VEC_PUSH(NULL, memory.writes, (queued_write){address, count, NULL, value, value_bytes});
}

static void clear(uint64_t address, size_t size_bytes)
{
    queue_fill(address, 0, 1, size_bytes);
    memory.is_urgent = true;
}

static CUresult start_write(const queued_write *w, CUstream stream)
{
    if (w->bytes)
        return DRIVER(cuMemcpyHtoDAsync_v2)(w->address, w->bytes, w->count, stream);
    if (w->value_bytes == 1)
        return DRIVER(cuMemsetD8Async)(w->address, w->value, w->count, stream);
    return DRIVER(cuMemsetD32Async)(w->address, w->value, w->count, stream);
}

static CUresult send_writes(context *c)
{
    if (context_prepare_for_twins(c, false, &(diag){0}) != ST_OK)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = CUDA_SUCCESS;
    VEC_EACH (w, memory.writes)
        result = result || !w->count ? result : start_write(w, c->stream);
    CUresult waited = DRIVER(cuStreamSynchronize)(c->stream);
    if (result || waited)
        return result ? result : waited;
    VEC_EACH (w, memory.writes)
        free(w->bytes);
    memory.writes.count = 0;
    memory.is_urgent = false;
    return CUDA_SUCCESS;
}

CUresult scheme_memory_publish(context *c)
{
    if (memory.layout->publish && !memory.layout->publish(memory.state))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!memory.writes.count)
        return CUDA_SUCCESS;
    CAPTURE_RELAXED;
    return send_writes(c);
}

static bool reserve(const scheme_layout *layout, CUdevice device)
{
    CUdeviceptr address = 0;
    size_t size_bytes = layout->end_address - layout->first_address;
    size_t granule_bytes = physical_granule_bytes(device);
    if (!granule_bytes || SCHEME_GRANULE_BYTES % granule_bytes ||
        DRIVER(cuMemAddressReserve)(&address, size_bytes, 0, layout->first_address, 0))
        return false;
    if (address != layout->first_address)
        DRIVER(cuMemAddressFree)(address, size_bytes);
    return address == layout->first_address;
}

/* A layout has fixed addresses, so it serves one device: the first that asks. */
static bool serves(const context *c)
{
    static const scheme_device device = {map, alias, unmap, clear, queue_bytes, queue_fill};
    const scheme_config *config = active_scheme();
    if (!memory.layout) {
        memory.layout = &scheme_of(config)->layout;
        memory.device = c->device;
        memory.state =
            reserve(memory.layout, c->device) ? memory.layout->create(config, &device) : NULL;
    }
    return memory.state && memory.device == c->device;
}

static scheme_buffer buffer_of(const object *o)
{
    return (scheme_buffer){o->base, o->size_bytes, o->start, o->end};
}

/* A kernel that is running may come to use the buffer, so then its metadata cannot wait. */
static CUresult place(context *c, object *model)
{
    const scheme_layout *layout = memory.layout;
    scheme_buffer buffer = buffer_of(model);
    if (buffer.size_bytes > layout->end_address - layout->first_address ||
        !layout->place(memory.state, &buffer))
        return CUDA_ERROR_OUT_OF_MEMORY;
    bool can_wait =
        !memory.is_urgent && !c->has_unread_work && memory.writes.count < MAX_QUEUED_WRITES;
    CUresult result = can_wait ? CUDA_SUCCESS : scheme_memory_publish(c);
    if (result != CUDA_SUCCESS) {
        layout->release(memory.state, buffer);
        return result;
    }
    model->base = buffer.base;
    model->start = buffer.start;
    model->end = buffer.end;
    return CUDA_SUCCESS;
}

static void release(const object *o)
{
    memory.layout->release(memory.state, buffer_of(o));
}

static const object *nearest(uint64_t address)
{
    const scheme_layout *layout = memory.layout;
    if (!memory.state || address < layout->first_address || address >= layout->end_address)
        return NULL;
    for (unsigned bits = 0; bits < NEAR_BITS; bits++) {
        const object *below = objects_find_overlap(address - (UINT64_C(1) << bits), address + 1);
        const object *above = objects_find_overlap(address, address + (UINT64_C(1) << bits));
        if (below && below->state == STATE_LIVE)
            return below;
        if (above && above->state == STATE_LIVE)
            return above;
    }
    return NULL;
}

const buffer_layout scheme_buffers = {
    .serves = serves, .place = place, .release = release, .nearest = nearest};
