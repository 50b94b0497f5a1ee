/* Creating and releasing memory costs about a third of a large buffer's allocation and free. */
#include "runtime/physical.h"

#include <string.h>

enum { MAX_KEPT_PIECES = 4, MAX_KEPT_BYTES = 8 << 20 };

static physical kept[MAX_KEPT_PIECES]; /* the oldest first */
static size_t kept_count;
static uint64_t kept_bytes;

static CUmemAllocationProp properties_on(CUdevice device)
{
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
}

size_t physical_granule_bytes(CUdevice device)
{
    size_t granule_bytes = 0;
    CUmemAllocationProp properties = properties_on(device);
    DRIVER(cuMemGetAllocationGranularity)
    (&granule_bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    return granule_bytes;
}

static physical remove_kept(size_t index)
{
    physical piece = kept[index];
    memmove(&kept[index], &kept[index + 1], (--kept_count - index) * sizeof *kept);
    kept_bytes -= piece.size_bytes;
    return piece;
}

CUresult physical_take(CUdevice device, uint64_t size_bytes, physical *out)
{
    for (size_t i = kept_count; i--;) {
        if (kept[i].device == device && kept[i].size_bytes == size_bytes) {
            *out = remove_kept(i);
            return CUDA_SUCCESS;
        }
    }
    CUmemAllocationProp properties = properties_on(device);
    *out = (physical){0, size_bytes, device};
    return DRIVER(cuMemCreate)(&out->handle, size_bytes, &properties, 0);
}

void physical_give_back(physical piece)
{
    if (piece.size_bytes > MAX_KEPT_BYTES) {
        DRIVER(cuMemRelease)(piece.handle);
        return;
    }
    while (kept_count == MAX_KEPT_PIECES || kept_bytes + piece.size_bytes > MAX_KEPT_BYTES)
        DRIVER(cuMemRelease)(remove_kept(0).handle);
    kept[kept_count++] = piece;
    kept_bytes += piece.size_bytes;
}

void physical_trim(void)
{
    while (kept_count)
        DRIVER(cuMemRelease)(remove_kept(0).handle);
}
