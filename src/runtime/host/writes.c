/* Raises the events of objects/writes.h for the driver's functions. */
#include "runtime/objects/writes.h"

#include "runtime/core/tool_choice.h"
#include "runtime/host/copies.h"

static bool is_wanted(CUstream stream)
{
    return has_added_tools() && !stream_is_capturing(stream);
}

static row_layout rows_of(host_access side, size_t pitch_bytes, size_t height)
{
    return (row_layout){side.address + side.offset_bytes, pitch_bytes, pitch_bytes * height};
}

void writes_note_copy(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    if (!is_wanted(stream))
        return;
    host_access sides[COPY_SIDES];
    sides_of_copy(copy, sides);
    memory_write w = {.to = rows_of(sides[SIDE_TO], copy->dstPitch, copy->dstHeight),
                      .from = rows_of(sides[SIDE_FROM], copy->srcPitch, copy->srcHeight),
                      .width_bytes = copy->WidthInBytes,
                      .height = copy->Height,
                      .depth = copy->Depth,
                      .stream = stream,
                      .may_unlock = true};
    LOCKED;
    RAISE(memory_written, &w);
}

void writes_note_memset(const CUDA_MEMSET_NODE_PARAMS *set, CUstream stream)
{
    if (!is_wanted(stream))
        return;
    memory_write w = {.to = {set->dst, set->pitch},
                      .width_bytes = set->width * set->elementSize,
                      .height = set->height,
                      .depth = 1,
                      .stream = stream,
                      .may_unlock = true};
    LOCKED;
    RAISE(memory_written, &w);
}

void writes_note_range(host_access range, CUstream stream)
{
    memory_write w = write_of_bytes(range.address + range.offset_bytes, range.size_bytes, stream);
    if (has_added_tools())
        RAISE(memory_written, &w);
}

void writes_note_operations(const CUstreamBatchMemOpParams *ops, unsigned count, CUstream stream)
{
    for (unsigned i = 0; ops && i < count && is_wanted(stream); i++) {
        CUstreamBatchMemOpType type = ops[i].operation;
        if (type != CU_STREAM_MEM_OP_WRITE_VALUE_32 && type != CU_STREAM_MEM_OP_WRITE_VALUE_64)
            continue;
        size_t size_bytes = type == CU_STREAM_MEM_OP_WRITE_VALUE_32 ? 4 : 8;
        writes_note_range((host_access){ops[i].writeValue.address, .size_bytes = size_bytes},
                          stream);
    }
}

/* ---- Memory that others may write ---- */

NOTING_HOOK(cuMemPoolExportPointer, (CUmemPoolPtrExportData * out, CUdeviceptr address),
            (out, address), RAISE(buffer_exposed, address))
NOTING_HOOK(cuMemGetHandleForAddressRange,
            (void *out, CUdeviceptr address, size_t size_bytes, CUmemRangeHandleType type,
             unsigned long long flags),
            (out, address, size_bytes, type, flags), RAISE(buffer_exposed, address))
NOTING_HOOK(cuMemExportToShareableHandle,
            (void *out, CUmemGenericAllocationHandle memory, CUmemAllocationHandleType type,
             unsigned long long flags),
            (out, memory, type, flags), RAISE(mappings_exposed))
