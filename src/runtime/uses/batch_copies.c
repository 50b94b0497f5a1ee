/* Hooks for batches of copies. A batch with a copy at fault is refused whole, as by the driver. */
#include "runtime/uses/copies.h"

#if CUDA_VERSION >= 12080

/* The forms of CUDA 12 also give the index of the copy that failed. */
static CUresult refuse(size_t index, size_t *failed_index)
{
    if (failed_index)
        *failed_index = index;
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult check_batch(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes,
                            size_t count, size_t *failed_index, CUstream stream)
{
    for (size_t i = 0; to && from && sizes && i < count; i++) {
        host_access sides[COPY_SIDES] = {{to[i], 0, sizes[i], ACCESS_WRITE},
                                         {from[i], 0, sizes[i], ACCESS_READ}};
        if (!copy_is_allowed("cuMemcpyBatchAsync", sides, stream))
            return refuse(i, failed_index);
    }
    return CUDA_SUCCESS;
}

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

/* Lengths count the elements of the other side, if that is an array, and else bytes. A row length
 * or a layer height of 0 is the extent's. */
static host_access side_of_operand(const CUmemcpy3DOperand *own, const CUmemcpy3DOperand *other,
                                   CUextent3D extent, access_kind access)
{
    if (own->type != CU_MEMCPY_OPERAND_TYPE_POINTER || !extent.depth || !extent.height)
        return (host_access){0};
    size_t unit_bytes = other->type == CU_MEMCPY_OPERAND_TYPE_ARRAY
                            ? array_element_bytes(other->op.array.array)
                            : 1;
    size_t row = MAX(own->op.ptr.rowLength, extent.width);
    size_t layer = MAX(own->op.ptr.layerHeight, extent.height);
    host_access side =
        side_of_rows(own->op.ptr.ptr, row * unit_bytes, extent.width * unit_bytes,
                     saturating_multiply_add(extent.depth - 1, layer, extent.height));
    side.access = access;
    return side;
}

static CUresult check_boxes(size_t count, const CUDA_MEMCPY3D_BATCH_OP *copies,
                            size_t *failed_index, CUstream stream)
{
    for (size_t i = 0; copies && i < count; i++) {
        const CUDA_MEMCPY3D_BATCH_OP *c = &copies[i];
        host_access sides[COPY_SIDES] = {side_of_operand(&c->dst, &c->src, c->extent, ACCESS_WRITE),
                                         side_of_operand(&c->src, &c->dst, c->extent, ACCESS_READ)};
        if (!copy_is_allowed("cuMemcpy3DBatchAsync", sides, stream))
            return refuse(i, failed_index);
    }
    return CUDA_SUCCESS;
}

STREAM_HOOK(cuMemcpyBatchAsync, _ptsz,
            (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
             CUmemcpyAttributes *how, size_t *firsts, size_t how_count, size_t *failed, CUstream s),
            to, from, sizes, count, how, firsts, how_count, failed, s)
{
    CUresult refusal = check_batch(to, from, sizes, count, failed, explicit_stream(s, per_thread));
    return refusal ? refusal : real(to, from, sizes, count, how, firsts, how_count, failed, s);
}

STREAM_HOOK(cuMemcpy3DBatchAsync, _ptsz,
            (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed, unsigned long long flags,
             CUstream s),
            count, copies, failed, flags, s)
{
    CUresult refusal = check_boxes(count, copies, failed, explicit_stream(s, per_thread));
    return refusal ? refusal : real(count, copies, failed, flags, s);
}

#if CUDA_VERSION >= 13000
STREAM_HOOK(cuMemcpyBatchAsync_v2, _ptsz,
            (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count,
             CUmemcpyAttributes *how, size_t *firsts, size_t how_count, CUstream s),
            to, from, sizes, count, how, firsts, how_count, s)
{
    CUresult refusal = check_batch(to, from, sizes, count, NULL, explicit_stream(s, per_thread));
    return refusal ? refusal : real(to, from, sizes, count, how, firsts, how_count, s);
}

STREAM_HOOK(cuMemcpy3DBatchAsync_v2, _ptsz,
            (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags, CUstream s),
            count, copies, flags, s)
{
    CUresult refusal = check_boxes(count, copies, NULL, explicit_stream(s, per_thread));
    return refusal ? refusal : real(count, copies, flags, s);
}
#endif

#endif
