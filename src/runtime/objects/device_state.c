/* Our own memory in a context: what twins report into, and what they look up. */

#include "runtime/core/events.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/range_table.h"

enum { HEAP_BYTES_PER_ENTRY = 32, MAX_HEAP_LENGTH_BITS = 22 };

/* One copy serves all contexts, and may have been registered by another. */
static CUresult share_granules(context *c)
{
    uint8_t *granules = address_space_granules();
    CUdeviceptr on_device;
    if (!granules)
        return CUDA_ERROR_OUT_OF_MEMORY;
    DRIVER(cuMemHostRegister_v2)
    (granules, GRANULE_MAP_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_PORTABLE);
    CUresult result = DRIVER(cuMemHostGetDevicePointer_v2)(&on_device, granules, 0);
    return result ? result
                  : context_write(c, c->state + offsetof(device_state, mapped_granules), &on_device,
                                  sizeof on_device);
}

static CUresult create_state(context *c)
{
    void *mail = NULL;
    CUdeviceptr on_device = 0;
    CUresult result =
        c->state ? CUDA_SUCCESS : context_allocate_zeroed(c, &c->state, sizeof(device_state));
    if (result == CUDA_SUCCESS && !c->ranges)
        result = range_table_create(c);
    if (result == CUDA_SUCCESS && settings()->has_suppressions)
        result = share_granules(c);
    if (result == CUDA_SUCCESS)
        result = context_map_pages(sizeof(mailbox), &mail, &on_device);
    if (result == CUDA_SUCCESS)
        result =
            context_write(c, c->state + offsetof(device_state, mail), &on_device, sizeof on_device);
    if (result == CUDA_SUCCESS) {
        c->mail = mail;
        RAISE(reports_expected);
    }
    return result;
}

static CUresult create_heap(context *c)
{
    size_t heap_bytes = 0;
    CUdeviceptr heap, entries;
    DRIVER(cuCtxGetLimit)(&heap_bytes, CU_LIMIT_MALLOC_HEAP_SIZE);
    device_heap model = {
        .length_bits = 12, .lowest = UINT64_MAX, .quarantine_limit_bytes = heap_bytes / 8};
    while (model.length_bits < MAX_HEAP_LENGTH_BITS &&
           (size_t)HEAP_BYTES_PER_ENTRY << model.length_bits < heap_bytes)
        model.length_bits++;
    size_t head_bytes = ALIGN_UP(sizeof model, _Alignof(heap_entry));
    CUresult result =
        context_allocate_zeroed(c, &heap, head_bytes + (sizeof(heap_entry) << model.length_bits));
    if (result != CUDA_SUCCESS)
        return result;
    entries = heap + head_bytes;
    memcpy(&model.entries, &entries, sizeof entries);
    result = context_write(c, heap, &model, offsetof(device_heap, quarantine));
    if (result == CUDA_SUCCESS)
        result = context_write(c, c->state + offsetof(device_state, heap), &heap, sizeof heap);
    c->heap = result == CUDA_SUCCESS ? heap : 0;
    return result;
}

status context_prepare_for_twins(context *c, bool with_heap, diag *d)
{
    CUresult result = c->mail ? CUDA_SUCCESS : create_state(c);
    if (result == CUDA_SUCCESS && with_heap && !c->heap)
        result = create_heap(c);
    if (result != CUDA_SUCCESS)
        return DIAG(d, ST_SYSTEM, "the checks found no memory for their records (%s)",
                    driver_error_name(result));
    return ST_OK;
}
