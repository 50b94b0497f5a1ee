/* A pool hands an address out again while earlier kernels still run, so no one table is right for
 * all of them. Each stream has its own, which a copy in that stream renews; a launch's origin tells
 * which to read. device/abi.h has the layout. */
#include "runtime/pools/region_table.h"

#include "runtime/objects/events.h"
#include "runtime/objects/regions.h"

/* A copy from plain memory of at most this size does not wait for the stream. */
enum { PIECE_BYTES = 64 << 10 };

typedef struct {
    const context *context; /* NULL if it is unused */
    unsigned long long stream_id;
    CUdeviceptr on_device;
    uint64_t generation; /* of the regions, once the queued copies have run */
} stream_table;

static stream_table tables[REGION_TABLES]; /* the first is never used */
static region_table *model;
static uint64_t model_generation;

static void add_entry(void *record)
{
    const object *o = record;
    if (o->size_bytes && !graphs_own_memory_at(o->base))
        model->entries[model->count++] = range_entry_of(o);
}

static void renew_model(void)
{
    if (model_generation == regions_generation())
        return;
    model = model ? model : heap_alloc(sizeof *model);
    model->count = 0;
    footprints_visit(regions_all(), add_entry);
    model_generation = regions_generation();
}

static bool create_table(context *c, unsigned number, unsigned long long stream_id)
{
    CUdeviceptr at, name = c->state + offsetof(device_state, region_tables) + number * sizeof at;
    if (DRIVER(cuMemAlloc_v2)(&at, sizeof(region_table)) != CUDA_SUCCESS)
        return false;
    tables[number] = (stream_table){c, stream_id, at};
    if (context_write(c, name, &at, sizeof at) != CUDA_SUCCESS)
        tables[number].on_device = 0;
    return true;
}

static unsigned number_of_table(context *c, CUstream stream)
{
    unsigned long long id;
    if (DRIVER(cuStreamGetId)(stream, &id) != CUDA_SUCCESS)
        return 0;
    unsigned unused = 0;
    for (unsigned number = 1; number < REGION_TABLES; number++) {
        if (tables[number].context == c && tables[number].stream_id == id)
            return number;
        if (!unused && !tables[number].context)
            unused = number;
    }
    return unused && create_table(c, unused, id) ? unused : 0;
}

static bool send_model(stream_table *t, CUstream stream)
{
    renew_model();
    size_t size_bytes = offsetof(region_table, entries) + model->count * sizeof(range_entry);
    for (size_t at = 0; at < size_bytes; at += PIECE_BYTES)
        if (DRIVER(cuMemcpyHtoDAsync_v2)(t->on_device + at, (const char *)model + at,
                                         MIN(size_bytes - at, PIECE_BYTES), stream))
            return false;
    t->generation = model_generation;
    return true;
}

unsigned region_table_send(context *c, CUstream stream)
{
    if (regions_all()->count > MAX_LISTED_REGIONS)
        return 0;
    CAPTURE_RELAXED;
    unsigned number = number_of_table(c, stream);
    stream_table *t = &tables[number];
    bool is_current =
        t->on_device && (t->generation == regions_generation() || send_model(t, stream));
    return is_current ? number : 0;
}

ON(context_ended, context *c)
{
    for (stream_table *t = tables; t < tables + REGION_TABLES; t++)
        if (t->context == c)
            *t = (stream_table){0};
}
