/* The tool's side of NVTX's memory extension. NVTX loads the library that NVTX_INJECTION64_PATH
 * names, and lets it fill in a table of functions. A region's handle is its address.
 *
 * Older toolkits lack the extension's header, so its structures are declared here. */
#include "base/export.h"
#include "runtime/code/kernel.h"
#include "runtime/objects/regions.h"
#include "runtime/pools/pools.h"

enum { MEMORY_MODULE = 1, LAYOUT_VERSION = 1, TYPE_VIRTUAL_ADDRESS = 1, TEXT_ASCII = 1 };

typedef struct {
    size_t size_bytes;
    const void *start;
} nvtx_range;

typedef struct {
    uint16_t version, own_bytes;
    uint32_t reserved, usage, type;
    size_t range_bytes;
    const nvtx_range *range;
} heap_description;

typedef struct {
    size_t count, stride_bytes;
    const char *first;
} nvtx_array;

typedef struct {
    uint16_t version, own_bytes;
    uint32_t type;
    const nvtx_range *heap;
    nvtx_array ranges;
    const void **handles;
} register_batch;

/* To resize, unregister or name regions. */
typedef struct {
    uint16_t version, own_bytes;
    uint32_t type;
    nvtx_array items;
} change_batch;

typedef struct {
    uint32_t reference_type, text_type;
    const void *region;
    const char *text;
} region_name;

static const void *item_of(nvtx_array array, size_t index)
{
    return array.first + index * array.stride_bytes;
}

static nvtx_range *register_heap(void *domain, const heap_description *heap)
{
    (void)domain;
    nvtx_range *handle = heap_alloc(sizeof *handle);
    if (heap && heap->type == TYPE_VIRTUAL_ADDRESS && heap->range)
        *handle = *heap->range;
    return handle;
}

/* No heap means the whole process. */
static void reset_heap(void *domain, const nvtx_range *heap)
{
    (void)domain;
    pools_handle("nvtxMemHeapReset", WARPSAN_POOL_RESET, heap ? heap->start : NULL,
                 heap ? heap->size_bytes : SIZE_MAX);
}

/* The handle stays, in case the program uses it again. */
static void unregister_heap(void *domain, const nvtx_range *heap)
{
    (void)domain;
    uint64_t start = heap ? (uintptr_t)heap->start : 0;
    LOCKED;
    regions_forget_within(start, start + (heap ? heap->size_bytes : 0), false);
}

static void register_regions(void *domain, const register_batch *batch)
{
    (void)domain;
    for (size_t i = 0; batch && batch->type == TYPE_VIRTUAL_ADDRESS && i < batch->ranges.count;
         i++) {
        const nvtx_range *range = item_of(batch->ranges, i);
        pools_handle("nvtxMemRegionsRegister", WARPSAN_POOL_ALLOCATED, range->start,
                     range->size_bytes);
        if (batch->handles && batch->own_bytes >= sizeof *batch)
            batch->handles[i] = range->start;
    }
}

static void resize_regions(void *domain, const change_batch *batch)
{
    (void)domain;
    for (size_t i = 0; batch && batch->type == TYPE_VIRTUAL_ADDRESS && i < batch->items.count;
         i++) {
        const nvtx_range *range = item_of(batch->items, i);
        pools_handle("nvtxMemRegionsResize", WARPSAN_POOL_RESIZED, range->start, range->size_bytes);
    }
}

static void unregister_regions(void *domain, const change_batch *batch)
{
    (void)domain;
    for (size_t i = 0; batch && i < batch->items.count; i++)
        pools_handle("nvtxMemRegionsUnregister", WARPSAN_POOL_FREED,
                     *(const void *const *)item_of(batch->items, i), 0);
}

static void name_regions(void *domain, const change_batch *batch)
{
    (void)domain;
    LOCKED;
    for (size_t i = 0; batch && i < batch->items.count; i++) {
        const region_name *name = item_of(batch->items, i);
        region *r = region_with_base((uintptr_t)name->region);
        if (r && name->text_type == TEXT_ASCII && name->text)
            r->object.name = intern_text(name->text);
    }
}

static void assign_permissions(void)
{
    channel_send_note("NVTX memory permissions are not checked");
}

typedef struct {
    size_t id, slot_count;
    const void **slots;
} function_table;

typedef struct {
    uint16_t nvtx_version, own_bytes, module, version;
    size_t table_count;
    const function_table *tables;
} extension;

/* NVTX starts its core first. The functions that we leave alone do nothing. */
EXPORT int InitializeInjectionNvtx2(void *exports)
{
    (void)exports;
    return 1;
}

EXPORT int InitializeInjectionNvtxExtension(const extension *e)
{
    static const void *const functions[] = {register_heap,    unregister_heap,   reset_heap,
                                            register_regions, resize_regions,    unregister_regions,
                                            name_regions,     assign_permissions};
    if (e->module != MEMORY_MODULE || !e->table_count)
        return 1;
    if (e->version >> 8 != LAYOUT_VERSION) {
        channel_send_note("NVTX memory annotations of version %#x are ignored", e->version);
        return 1;
    }
    for (size_t i = 0; i < MIN(COUNT_OF(functions), e->tables[0].slot_count); i++)
        e->tables[0].slots[i] = functions[i];
    return 1;
}
