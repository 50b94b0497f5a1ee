/* Copies. Every kind is a case of the three-dimensional one. */
#include "cpu/driver/array.h"
#include "cpu/driver/capture.h"
#include "cpu/driver/pages.h"
#include "cpu/driver/stream.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

/* One side of a copy, resolved. */
typedef struct {
    char *start;
    size_t row_bytes, slice_bytes;
    bool is_pageable; /* unknown to the driver, and so perhaps not there at all */
} side;

/* One side of a copy, as it was described. */
typedef struct {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x_bytes, y, z, pitch, height;
    CUarray array;
} side_params;

static bool is_empty(const CUDA_MEMCPY3D *c)
{
    return !c->WidthInBytes || !c->Height || !c->Depth;
}

static bool fits(size_t start, size_t length, size_t limit)
{
    return start <= limit && length <= limit - start;
}

static CUresult resolve_array(const CUDA_MEMCPY3D *c, side_params p, side *out)
{
    const struct CUarray_st *a = p.array;
    REQUIRE_HANDLE(a, HANDLE_ARRAY);
    REQUIRE(fits(p.x_bytes, c->WidthInBytes, a->row_bytes) && fits(p.y, c->Height, a->rows) &&
            fits(p.z, c->Depth, a->slices));
    *out = (side){a->memory + (p.z * a->rows + p.y) * a->row_bytes + p.x_bytes, a->row_bytes,
                  a->rows * a->row_bytes};
    return CUDA_SUCCESS;
}

static CUresult resolve_side(const CUDA_MEMCPY3D *c, side_params p, bool is_target, side *out)
{
    if (p.type == CU_MEMORYTYPE_ARRAY)
        return resolve_array(c, p, out);
    REQUIRE(p.type >= CU_MEMORYTYPE_HOST && p.type <= CU_MEMORYTYPE_UNIFIED);
    REQUIRE((c->Height == 1 && c->Depth == 1) || p.pitch >= c->WidthInBytes);
    REQUIRE(c->Depth == 1 || p.height >= c->Height);
    REQUIRE((p.pitch | p.height | p.y | p.z | c->Height | c->Depth) <= UINT32_MAX);

    unsigned __int128 slice_bytes = (unsigned __int128)p.pitch * p.height;
    unsigned __int128 start = slice_bytes * p.z + p.pitch * p.y + p.x_bytes +
                              (p.type == CU_MEMORYTYPE_HOST ? address_of(p.host) : p.device);
    unsigned __int128 span_bytes =
        slice_bytes * (c->Depth - 1) + p.pitch * (c->Height - 1) + c->WidthInBytes;
    REQUIRE(start && start + span_bytes <= UINT64_MAX);

    /* The program may have unmapped the pages that it registered. */
    const allocation *a = allocation_at(start);
    *out = (side){pointer_at(start), p.pitch, slice_bytes, !a || a->kind == MEMORY_REGISTERED};
    REQUIRE(a ? memory_is_usable(start, span_bytes, is_target) : p.type != CU_MEMORYTYPE_DEVICE);
    return CUDA_SUCCESS;
}

static CUresult resolve(const CUDA_MEMCPY3D *c, side *to, side *from)
{
    side_params source = {c->srcMemoryType, c->srcHost,  c->srcDevice, c->srcXInBytes, c->srcY,
                          c->srcZ,          c->srcPitch, c->srcHeight, c->srcArray};
    side_params target = {c->dstMemoryType, c->dstHost,  c->dstDevice, c->dstXInBytes, c->dstY,
                          c->dstZ,          c->dstPitch, c->dstHeight, c->dstArray};
    TRY(resolve_side(c, source, false, from));
    return resolve_side(c, target, true, to);
}

/* Lets the kernel copy, which fails where memmove would raise a signal. */
static bool copy_guarded(char *to, char *from, size_t size_bytes)
{
    while (size_bytes) {
        struct iovec target = {to, size_bytes}, source = {from, size_bytes};
        ssize_t copied = process_vm_readv(getpid(), &target, 1, &source, 1, 0);
        if (copied < 0 && errno != EFAULT) {
            memmove(to, from, size_bytes); /* the system forbids the call */
            return true;
        }
        if (copied <= 0)
            return false;
        to += copied;
        from += copied;
        size_bytes -= copied;
    }
    return true;
}

static bool copy_rows(const CUDA_MEMCPY3D *c, const side *to, const side *from)
{
    for (size_t z = 0; z < c->Depth; z++) {
        for (size_t y = 0; y < c->Height; y++) {
            char *target = to->start + z * to->slice_bytes + y * to->row_bytes;
            char *source = from->start + z * from->slice_bytes + y * from->row_bytes;
            if (!to->is_pageable && !from->is_pageable)
                memmove(target, source, c->WidthInBytes);
            else if (!copy_guarded(target, source, c->WidthInBytes))
                return false;
        }
    }
    return true;
}

CUresult copy_run(const CUDA_MEMCPY3D *c)
{
    if (is_empty(c))
        return CUDA_SUCCESS;
    side to, from;
    TRY(resolve(c, &to, &from));
    unsigned lock_depth = pages_begin_use();
    bool copied = copy_rows(c, &to, &from);
    pages_end_use(lock_depth);
    return copied ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool can_reach(CUcontext ctx, const side *s)
{
    return device_may_copy(ctx->device, address_of(s->start));
}

CUresult work_make_copy(work *w, const CUDA_MEMCPY3D *c, CUcontext ctx)
{
    side to, from;
    REQUIRE(!is_empty(c));
    TRY(resolve(c, &to, &from));
    REQUIRE(can_reach(ctx, &to) && can_reach(ctx, &from));
    *w = (work){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *c};
    return CUDA_SUCCESS;
}

static bool is_known(const side *s, CUmemorytype type)
{
    return type == CU_MEMORYTYPE_ARRAY || allocation_at(address_of(s->start));
}

/* A copy between peers names the context of each side, and cannot be captured. In any other, they
 * are NULL. */
static CUresult copy_between(const CUDA_MEMCPY3D *c, CUcontext to_ctx, CUcontext from_ctx,
                             CUstream stream, submit_mode mode)
{
    ENTER_STREAM(stream);
    REQUIRE(c);
    TRY(capture_check_use(stream, to_ctx || from_ctx));
    if (is_empty(c))
        return CUDA_SUCCESS;
    side to, from;
    TRY(resolve(c, &to, &from));
    REQUIRE(can_reach(to_ctx ? to_ctx : stream->ctx, &to) &&
            can_reach(from_ctx ? from_ctx : stream->ctx, &from));
    /* The program may reuse pageable memory as soon as the call returns. */
    if (mode == SUBMIT_ASYNC &&
        !(is_known(&to, c->dstMemoryType) && is_known(&from, c->srcMemoryType)))
        mode = SUBMIT_STAGED;
    return stream_submit(stream, &(work){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *c}, mode);
}

static CUresult copy_3d(const CUDA_MEMCPY3D *c, CUstream stream, submit_mode mode)
{
    return copy_between(c, NULL, NULL, stream, mode);
}

/* The two- and three-dimensional descriptions, and that for peers, name these fields alike. */
#define PLANAR_FIELDS(p)                                                                     \
    .srcXInBytes = (p)->srcXInBytes, .srcY = (p)->srcY, .srcMemoryType = (p)->srcMemoryType, \
    .srcHost = (p)->srcHost, .srcDevice = (p)->srcDevice, .srcPitch = (p)->srcPitch,         \
    .dstXInBytes = (p)->dstXInBytes, .dstY = (p)->dstY, .dstMemoryType = (p)->dstMemoryType, \
    .dstHost = (p)->dstHost, .dstDevice = (p)->dstDevice, .dstPitch = (p)->dstPitch,         \
    .srcArray = (p)->srcArray, .dstArray = (p)->dstArray, .WidthInBytes = (p)->WidthInBytes, \
    .Height = (p)->Height

static CUresult copy_2d(const CUDA_MEMCPY2D *p, CUstream stream, submit_mode mode)
{
    REQUIRE(p);
    return copy_3d(&(CUDA_MEMCPY3D){PLANAR_FIELDS(p), .Depth = 1}, stream, mode);
}

static CUresult copy_3d_peer(const CUDA_MEMCPY3D_PEER *p, CUstream stream, submit_mode mode)
{
    REQUIRE(p);
    CUDA_MEMCPY3D c = {PLANAR_FIELDS(p),          .srcZ = p->srcZ,           .dstZ = p->dstZ,
                       .srcHeight = p->srcHeight, .dstHeight = p->dstHeight, .Depth = p->Depth};
    return copy_between(&c, p->dstContext, p->srcContext, stream, mode);
}

typedef struct {
    CUmemorytype type;
    CUdeviceptr address;
    CUcontext ctx; /* of a peer */
} endpoint;

static endpoint on_host(const void *pointer)
{
    return (endpoint){CU_MEMORYTYPE_HOST, address_of(pointer)};
}

static endpoint on_device(CUdeviceptr address)
{
    return (endpoint){CU_MEMORYTYPE_DEVICE, address};
}

static endpoint on_peer(CUdeviceptr address, CUcontext ctx)
{
    return (endpoint){CU_MEMORYTYPE_DEVICE, address, ctx};
}

static endpoint anywhere(CUdeviceptr address)
{
    return (endpoint){CU_MEMORYTYPE_UNIFIED, address};
}

static CUresult copy_1d(endpoint to, endpoint from, size_t size_bytes, CUstream stream,
                        submit_mode mode)
{
    CUDA_MEMCPY3D c = {
        .srcMemoryType = from.type,
        .srcHost = from.type == CU_MEMORYTYPE_HOST ? pointer_at(from.address) : NULL,
        .srcDevice = from.type == CU_MEMORYTYPE_HOST ? 0 : from.address,
        .dstMemoryType = to.type,
        .dstHost = to.type == CU_MEMORYTYPE_HOST ? pointer_at(to.address) : NULL,
        .dstDevice = to.type == CU_MEMORYTYPE_HOST ? 0 : to.address,
        .WidthInBytes = size_bytes,
        .Height = 1,
        .Depth = 1,
    };
    return copy_between(&c, to.ctx, from.ctx, stream, mode);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size_bytes)
{
    return copy_1d(anywhere(to), anywhere(from), size_bytes, NULL, SUBMIT_BLOCKING);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    return copy_1d(anywhere(to), anywhere(from), size_bytes, stream, SUBMIT_ASYNC);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size_bytes)
{
    return copy_1d(on_device(to), on_host(from), size_bytes, NULL, SUBMIT_BLOCKING);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size_bytes, CUstream stream)
{
    return copy_1d(on_device(to), on_host(from), size_bytes, stream, SUBMIT_ASYNC);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size_bytes)
{
    return copy_1d(on_host(to), on_device(from), size_bytes, NULL, SUBMIT_BLOCKING);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    return copy_1d(on_host(to), on_device(from), size_bytes, stream, SUBMIT_ASYNC);
}

/* A copy within the device does not hold the host up. */
CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size_bytes)
{
    return cuMemcpyDtoDAsync_v2(to, from, size_bytes, NULL);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    return copy_1d(on_device(to), on_device(from), size_bytes, stream, SUBMIT_ASYNC);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_ctx, CUdeviceptr from, CUcontext from_ctx,
                      size_t size_bytes)
{
    TRY(cuCtxSynchronize_v2(from_ctx));
    TRY(cuCtxSynchronize_v2(to_ctx));
    return copy_1d(on_peer(to, to_ctx), on_peer(from, from_ctx), size_bytes, NULL, SUBMIT_BLOCKING);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_ctx, CUdeviceptr from, CUcontext from_ctx,
                           size_t size_bytes, CUstream stream)
{
    REQUIRE_OR(to_ctx && from_ctx, CUDA_ERROR_INVALID_CONTEXT);
    return copy_1d(on_peer(to, to_ctx), on_peer(from, from_ctx), size_bytes, stream, SUBMIT_ASYNC);
}

/* The attributes of a copy last until the next ones' first index. */
CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attributes, size_t *firsts,
                               size_t attribute_count, CUstream stream)
{
    REQUIRE(to && from && sizes && count && attributes && firsts && attribute_count);
    for (size_t i = 0, current = 0; i < count; i++) {
        if (current + 1 < attribute_count && firsts[current + 1] == i)
            current++;
        bool is_read_now =
            attributes[current].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
        TRY(copy_1d(anywhere(to[i]), anywhere(from[i]), sizes[i], stream,
                    is_read_now ? SUBMIT_STAGED : SUBMIT_ASYNC));
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy)
{
    return copy_2d(copy, NULL, SUBMIT_BLOCKING);
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy)
{
    return copy_2d(copy, NULL, SUBMIT_BLOCKING);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    return copy_2d(copy, stream, SUBMIT_ASYNC);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy)
{
    return copy_3d(copy, NULL, SUBMIT_BLOCKING);
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return copy_3d(copy, stream, SUBMIT_ASYNC);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy)
{
    return copy_3d_peer(copy, NULL, SUBMIT_BLOCKING);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *copy, CUstream stream)
{
    return copy_3d_peer(copy, stream, SUBMIT_ASYNC);
}
