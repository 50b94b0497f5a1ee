/* Hooks for batches of copies, and for single copies that are described like them. A batch with a
 * copy at fault is refused whole, as by the driver. */

#include "runtime/host/copies.h"

/* 0 for a format with planes, blocks or packed channels, which leaves the copy unchecked. */
static size_t array_element_bytes(CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR d;
    if (DRIVER(cuArray3DGetDescriptor_v2)(&d, array) != CUDA_SUCCESS)
        return 0;
    switch (d.Format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return d.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return (size_t)2 * d.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return (size_t)4 * d.NumChannels;
    default:
        return 0;
    }
}

/* A row length or a layer height of 0 is the extent's. */
#define SET_OPERAND(copy, side, operand, unit_bytes)                                 \
    do {                                                                             \
        if ((operand).type == CU_MEMCPY_OPERAND_TYPE_POINTER) {                      \
            (copy).side##MemoryType = CU_MEMORYTYPE_UNIFIED;                         \
            (copy).side##Device = (operand).op.ptr.ptr;                              \
            (copy).side##Pitch =                                                     \
                MAX((operand).op.ptr.rowLength * (unit_bytes), (copy).WidthInBytes); \
            (copy).side##Height = MAX((operand).op.ptr.layerHeight, (copy).Height);  \
        } else {                                                                     \
            (copy).side##MemoryType = CU_MEMORYTYPE_ARRAY;                           \
            (copy).side##Array = (operand).op.array.array;                           \
            (copy).side##XInBytes = (operand).op.array.offset.x * (unit_bytes);      \
            (copy).side##Y = (operand).op.array.offset.y;                            \
            (copy).side##Z = (operand).op.array.offset.z;                            \
        }                                                                            \
    } while (0)

/* Lengths count the elements of the array, if there is one, and else bytes. */
static CUDA_MEMCPY3D copy_of_operation(const CUDA_MEMCPY3D_BATCH_OP *op)
{
    const CUmemcpy3DOperand *array =
        op->src.type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? &op->src : &op->dst;
    size_t unit_bytes = array->type == CU_MEMCPY_OPERAND_TYPE_ARRAY
                            ? array_element_bytes(array->op.array.array)
                            : 1;
    CUDA_MEMCPY3D copy = {.WidthInBytes = op->extent.width * unit_bytes,
                          .Height = op->extent.height,
                          .Depth = op->extent.depth};
    SET_OPERAND(copy, src, op->src, unit_bytes);
    SET_OPERAND(copy, dst, op->dst, unit_bytes);
    return copy;
}

/* It has either the three lists and their attributes, or the boxes. */
typedef struct {
    const char *api;
    CUstream stream;
    size_t count;
    const CUdeviceptr *to, *from;
    const size_t *sizes;
    const CUmemcpyAttributes *attributes;
    size_t attribute_count;
    const CUDA_MEMCPY3D_BATCH_OP *boxes;
    size_t *failed_index; /* in the forms of CUDA 12 */
} batch;

static size_t readable_count(const batch *b)
{
    return b->boxes || (b->to && b->from && b->sizes) ? b->count : 0;
}

static CUDA_MEMCPY3D copy_at(const batch *b, size_t i)
{
    return b->boxes ? copy_of_operation(&b->boxes[i])
                    : copy_of_bytes(b->to[i], b->from[i], b->sizes[i]);
}

static bool must_read_before_return(const batch *b)
{
    bool must = false;
    for (size_t i = 0; b->attributes && i < b->attribute_count; i++)
        must |= b->attributes[i].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    for (size_t i = 0; b->boxes && i < b->count; i++)
        must |= b->boxes[i].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    return must;
}

static CUresult run_between_peers(const batch *b)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < b->count; i++) {
        CUDA_MEMCPY3D copy = copy_at(b, i);
        result = copy_between_peers(&copy, b->stream, true);
    }
    return result == CUDA_SUCCESS && must_read_before_return(b)
               ? DRIVER(cuStreamSynchronize)(b->stream)
               : result;
}

/* Returns whether the call is to be made as the program made it. If not, it has its result. */
static bool begin_batch(const batch *b, CUresult *result)
{
    bool needs_peers = false, is_described = true;
    for (size_t i = 0; i < readable_count(b); i++) {
        CUDA_MEMCPY3D copy = copy_at(b, i);
        host_access sides[COPY_SIDES];
        sides_of_copy(&copy, sides);
        if (!copy_is_allowed(b->api, sides, b->stream)) {
            if (b->failed_index)
                *b->failed_index = i;
            *result = CUDA_ERROR_INVALID_VALUE;
            return false;
        }
        writes_note_copy(&copy, b->stream);
        needs_peers |= copy_needs_peers(sides, b->stream);
        is_described &= copy.WidthInBytes > 0;
    }
    if (!needs_peers || !is_described)
        return true;
    *result = run_between_peers(b);
    return false;
}

static CUresult explain_batch(const batch *b, CUresult result)
{
    for (size_t i = 0; result != CUDA_SUCCESS && i < readable_count(b); i++) {
        CUDA_MEMCPY3D copy = copy_at(b, i);
        host_access sides[COPY_SIDES];
        sides_of_copy(&copy, sides);
        copy_explain(result, b->api, sides);
    }
    return result;
}

/* name, version, the parameters before the stream, their names, and the fields of the batch */
#define BATCH_HOOK(name, version, parameters, arguments, ...)                                 \
    STREAM_HOOK(name##version, _ptsz, (UNWRAP parameters, CUstream stream), UNWRAP arguments, \
                stream)                                                                       \
    {                                                                                         \
        IN_CONTEXT_OF(stream);                                                                \
        batch b = {#name, explicit_stream(stream, per_thread), __VA_ARGS__};                  \
        CUresult result;                                                                      \
        return begin_batch(&b, &result) ? explain_batch(&b, real(UNWRAP arguments, stream))   \
                                        : result;                                             \
    }

BATCH_HOOK(cuMemcpyBatchAsync, ,
           (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
            CUmemcpyAttributes *how, size_t *firsts, size_t how_count, size_t *failed),
           (to, from, sizes, count, how, firsts, how_count, failed), count, to, from, sizes, how,
           how_count, .failed_index = failed)
BATCH_HOOK(cuMemcpyBatchAsync, _v2,
           (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
            CUmemcpyAttributes *how, size_t *firsts, size_t how_count),
           (to, from, sizes, count, how, firsts, how_count), count, to, from, sizes, how, how_count)
BATCH_HOOK(cuMemcpyWithAttributesAsync, ,
           (CUdeviceptr to, CUdeviceptr from, size_t size_bytes, CUmemcpyAttributes *how),
           (to, from, size_bytes, how), 1, &to, &from, &size_bytes, how, 1)

BATCH_HOOK(cuMemcpy3DBatchAsync, ,
           (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed, unsigned long long flags),
           (count, copies, failed, flags), count, .boxes = copies, .failed_index = failed)
BATCH_HOOK(cuMemcpy3DBatchAsync, _v2,
           (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags),
           (count, copies, flags), count, .boxes = copies)
BATCH_HOOK(cuMemcpy3DWithAttributesAsync, ,
           (CUDA_MEMCPY3D_BATCH_OP * copy, unsigned long long flags), (copy, flags), 1,
           .boxes = copy)
