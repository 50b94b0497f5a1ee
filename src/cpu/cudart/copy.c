/* Copies. */
#include "cpu/cudart/runtime.h"

static const struct {
    CUmemorytype from_type, to_type;
} directions[] = {
    [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
    [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
    [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED},
};

#define REQUIRE_DIRECTION(kind) \
    REQUIRE_OR((size_t)(kind) < COUNT_OF(directions), cudaErrorInvalidMemcpyDirection)

cudaError_t cudaMemcpy(void *to, const void *from, size_t size_bytes, enum cudaMemcpyKind kind)
{
    REQUIRE_DIRECTION(kind);
    if (!size_bytes)
        return runtime_enter();
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return DRIVER(PTDS(cuMemcpyHtoD_v2)(address_of(to), from, size_bytes));
    case cudaMemcpyDeviceToHost:
        return DRIVER(PTDS(cuMemcpyDtoH_v2)(to, address_of(from), size_bytes));
    case cudaMemcpyDeviceToDevice:
        return DRIVER(PTDS(cuMemcpyDtoD_v2)(address_of(to), address_of(from), size_bytes));
    default:
        return DRIVER(PTDS(cuMemcpy)(address_of(to), address_of(from), size_bytes));
    }
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size_bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    REQUIRE_DIRECTION(kind);
    if (!size_bytes)
        return runtime_enter();
    CUdeviceptr target = address_of(to), source = address_of(from);
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return DRIVER(PTSZ(cuMemcpyHtoDAsync_v2)(target, from, size_bytes, stream));
    case cudaMemcpyDeviceToHost:
        return DRIVER(PTSZ(cuMemcpyDtoHAsync_v2)(to, source, size_bytes, stream));
    case cudaMemcpyDeviceToDevice:
        return DRIVER(PTSZ(cuMemcpyDtoDAsync_v2)(target, source, size_bytes, stream));
    default:
        return DRIVER(PTSZ(cuMemcpyAsync)(target, source, size_bytes, stream));
    }
}

static cudaError_t peer_contexts(int to_device, int from_device, CUcontext *to, CUcontext *from)
{
    TRY(runtime_primary_context(to_device, to));
    return runtime_primary_context(from_device, from);
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device,
                           size_t size_bytes)
{
    CUcontext to_ctx, from_ctx;
    TRY(peer_contexts(to_device, from_device, &to_ctx, &from_ctx));
    return DRIVER(cuMemcpyPeer(address_of(to), to_ctx, address_of(from), from_ctx, size_bytes));
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t size_bytes, cudaStream_t stream)
{
    CUcontext to_ctx, from_ctx;
    TRY(peer_contexts(to_device, from_device, &to_ctx, &from_ctx));
    return DRIVER(
        cuMemcpyPeerAsync(address_of(to), to_ctx, address_of(from), from_ctx, size_bytes, stream));
}

/* The fields that the driver's two- and three-dimensional descriptions name alike. */
#define ENDPOINTS(kind, to, to_pitch, from, from_pitch)                                            \
    .srcMemoryType = directions[kind].from_type, .srcHost = (from), .srcDevice = address_of(from), \
    .srcPitch = (from_pitch), .dstMemoryType = directions[kind].to_type, .dstHost = (to),          \
    .dstDevice = address_of(to), .dstPitch = (to_pitch)

static cudaError_t describe_2d(CUDA_MEMCPY2D *out, void *to, size_t to_pitch, const void *from,
                               size_t from_pitch, size_t width_bytes, size_t height,
                               enum cudaMemcpyKind kind)
{
    REQUIRE_DIRECTION(kind);
    REQUIRE_OR(height <= 1 || width_bytes <= MIN(to_pitch, from_pitch), cudaErrorInvalidPitchValue);
    *out = (CUDA_MEMCPY2D){ENDPOINTS(kind, to, to_pitch, from, from_pitch),
                           .WidthInBytes = width_bytes, .Height = height};
    return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width_bytes, size_t height, enum cudaMemcpyKind kind)
{
    CUDA_MEMCPY2D copy;
    TRY(describe_2d(&copy, to, to_pitch, from, from_pitch, width_bytes, height, kind));
    return DRIVER(PTDS(cuMemcpy2DUnaligned_v2)(&copy));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width_bytes, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    CUDA_MEMCPY2D copy;
    TRY(describe_2d(&copy, to, to_pitch, from, from_pitch, width_bytes, height, kind));
    return DRIVER(PTSZ(cuMemcpy2DAsync_v2)(&copy, stream));
}

/* Counts everything along a row in bytes. */
static cudaError_t describe_3d(const struct cudaMemcpy3DParms *p, CUDA_MEMCPY3D *out)
{
    REQUIRE_DIRECTION(p->kind);
    *out = (CUDA_MEMCPY3D){
        ENDPOINTS(p->kind, p->dstPtr.ptr, p->dstPtr.pitch, p->srcPtr.ptr, p->srcPtr.pitch),
        .srcXInBytes = p->srcPos.x,
        .srcY = p->srcPos.y,
        .srcZ = p->srcPos.z,
        .srcHeight = p->srcPtr.ysize,
        .dstXInBytes = p->dstPos.x,
        .dstY = p->dstPos.y,
        .dstZ = p->dstPos.z,
        .dstHeight = p->dstPtr.ysize,
        .WidthInBytes = p->extent.width,
        .Height = p->extent.height,
        .Depth = p->extent.depth,
        .srcArray = (CUarray)p->srcArray,
        .dstArray = (CUarray)p->dstArray,
    };
    if (p->srcArray) {
        REQUIRE_OR(out->srcMemoryType != CU_MEMORYTYPE_HOST, cudaErrorInvalidMemcpyDirection);
        out->srcMemoryType = CU_MEMORYTYPE_ARRAY;
    }
    if (p->dstArray) {
        REQUIRE_OR(out->dstMemoryType != CU_MEMORYTYPE_HOST, cudaErrorInvalidMemcpyDirection);
        out->dstMemoryType = CU_MEMORYTYPE_ARRAY;
    }
    return cudaSuccess;
}

/* The runtime counts a place in an array, and the width of a copy with one, in its elements. */
static cudaError_t count_units(cudaArray_const_t from, cudaArray_const_t to, size_t units[3])
{
    size_t row_bytes;
    units[0] = units[1] = 1;
    if (from)
        TRY(array_measure(from, &units[0], &row_bytes));
    if (to)
        TRY(array_measure(to, &units[1], &row_bytes));
    units[2] = from ? units[0] : units[1];
    return cudaSuccess;
}

cudaError_t copy_to_driver(const struct cudaMemcpy3DParms *p, CUDA_MEMCPY3D *out)
{
    REQUIRE(p);
    size_t units[3];
    TRY(count_units(p->srcArray, p->dstArray, units));
    TRY(describe_3d(p, out));
    out->srcXInBytes *= units[0];
    out->dstXInBytes *= units[1];
    out->WidthInBytes *= units[2];
    return cudaSuccess;
}

struct cudaMemcpy3DParms copy_from_driver(const CUDA_MEMCPY3D *c)
{
    enum cudaMemcpyKind kind = cudaMemcpyDefault;
    for (size_t i = 0; i < COUNT_OF(directions); i++)
        if (directions[i].from_type == c->srcMemoryType &&
            directions[i].to_type == c->dstMemoryType)
            kind = i;
    const void *from =
        c->srcMemoryType == CU_MEMORYTYPE_HOST ? c->srcHost : pointer_at(c->srcDevice);
    void *to = c->dstMemoryType == CU_MEMORYTYPE_HOST ? c->dstHost : pointer_at(c->dstDevice);
    cudaArray_t source = c->srcMemoryType == CU_MEMORYTYPE_ARRAY ? (cudaArray_t)c->srcArray : NULL;
    cudaArray_t target = c->dstMemoryType == CU_MEMORYTYPE_ARRAY ? (cudaArray_t)c->dstArray : NULL;
    size_t units[3] = {1, 1, 1};
    count_units(source, target, units);
    return (struct cudaMemcpy3DParms){
        .srcArray = source,
        .dstArray = target,
        .srcPos = {c->srcXInBytes / units[0], c->srcY, c->srcZ},
        .srcPtr = {(void *)from, c->srcPitch, c->WidthInBytes, c->srcHeight},
        .dstPos = {c->dstXInBytes / units[1], c->dstY, c->dstZ},
        .dstPtr = {to, c->dstPitch, c->WidthInBytes, c->dstHeight},
        .extent = {c->WidthInBytes / units[2], c->Height, c->Depth},
        .kind = kind,
    };
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *p)
{
    CUDA_MEMCPY3D copy;
    TRY(copy_to_driver(p, &copy));
    return DRIVER(PTDS(cuMemcpy3D_v2)(&copy));
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *p, cudaStream_t stream)
{
    CUDA_MEMCPY3D copy;
    TRY(copy_to_driver(p, &copy));
    return DRIVER(PTSZ(cuMemcpy3DAsync_v2)(&copy, stream));
}

/* ---- Arrays in two dimensions ---- */

#define TO_ARRAY(array, x_bytes, y) .dstArray = (array), .dstPos = {x_bytes, y}
#define FROM_ARRAY(array, x_bytes, y) .srcArray = (cudaArray_t)(array), .srcPos = {x_bytes, y}

/* `stream` is NULL for a copy that waits. */
static cudaError_t copy_plane(struct cudaMemcpy3DParms p, size_t width_bytes, size_t height,
                              enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    size_t pitch = p.srcArray ? p.dstPtr.pitch : p.srcPtr.pitch;
    REQUIRE_OR((p.srcArray && p.dstArray) || height <= 1 || width_bytes <= pitch,
               cudaErrorInvalidPitchValue);
    p.extent = (struct cudaExtent){width_bytes, height, 1};
    p.kind = kind;
    CUDA_MEMCPY3D copy;
    TRY(describe_3d(&p, &copy));
    return DRIVER(stream ? PTSZ(cuMemcpy3DAsync_v2)(&copy, *stream) : PTDS(cuMemcpy3D_v2)(&copy));
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x_bytes, size_t y, const void *from,
                                size_t pitch, size_t width_bytes, size_t height,
                                enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms p = {TO_ARRAY(to, x_bytes, y), .srcPtr = {(void *)from, pitch}};
    return copy_plane(p, width_bytes, height, kind, NULL);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x_bytes, size_t y, const void *from,
                                     size_t pitch, size_t width_bytes, size_t height,
                                     enum cudaMemcpyKind kind, cudaStream_t stream)
{
    struct cudaMemcpy3DParms p = {TO_ARRAY(to, x_bytes, y), .srcPtr = {(void *)from, pitch}};
    return copy_plane(p, width_bytes, height, kind, &stream);
}

cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x_bytes,
                                  size_t y, size_t width_bytes, size_t height,
                                  enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms p = {FROM_ARRAY(from, x_bytes, y), .dstPtr = {to, pitch}};
    return copy_plane(p, width_bytes, height, kind, NULL);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from,
                                       size_t x_bytes, size_t y, size_t width_bytes, size_t height,
                                       enum cudaMemcpyKind kind, cudaStream_t stream)
{
    struct cudaMemcpy3DParms p = {FROM_ARRAY(from, x_bytes, y), .dstPtr = {to, pitch}};
    return copy_plane(p, width_bytes, height, kind, &stream);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x_bytes, size_t to_y,
                                     cudaArray_const_t from, size_t from_x_bytes, size_t from_y,
                                     size_t width_bytes, size_t height, enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms p = {TO_ARRAY(to, to_x_bytes, to_y),
                                  FROM_ARRAY(from, from_x_bytes, from_y)};
    return copy_plane(p, width_bytes, height, kind, NULL);
}

/* Copies a run of bytes that goes on from one row of the array to the next. */
static cudaError_t copy_run(struct cudaMemcpy3DParms p, size_t size_bytes, enum cudaMemcpyKind kind)
{
    struct cudaPos *place = p.dstArray ? &p.dstPos : &p.srcPos;
    struct cudaPitchedPtr *memory = p.dstArray ? &p.srcPtr : &p.dstPtr;
    size_t element_bytes, row_bytes;
    TRY(array_measure(p.dstArray ? p.dstArray : p.srcArray, &element_bytes, &row_bytes));
    REQUIRE(place->x < row_bytes);
    memory->pitch = row_bytes;
    while (size_bytes) {
        size_t width_bytes = MIN(size_bytes, row_bytes - place->x);
        size_t rows = width_bytes == row_bytes ? size_bytes / row_bytes : 1;
        TRY(copy_plane(p, width_bytes, rows, kind, NULL));
        *place = (struct cudaPos){0, place->y + rows};
        memory->ptr = (char *)memory->ptr + width_bytes * rows;
        size_bytes -= width_bytes * rows;
    }
    return cudaSuccess;
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x_bytes, size_t y, const void *from,
                              size_t size_bytes, enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms p = {TO_ARRAY(to, x_bytes, y), .srcPtr = {(void *)from}};
    return copy_run(p, size_bytes, kind);
}

cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x_bytes, size_t y,
                                size_t size_bytes, enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms p = {FROM_ARRAY(from, x_bytes, y), .dstPtr = {to}};
    return copy_run(p, size_bytes, kind);
}

/* ---- Peers and symbols ---- */

static struct cudaMemcpy3DParms without_devices(const struct cudaMemcpy3DPeerParms *p)
{
    return (struct cudaMemcpy3DParms){p->srcArray, p->srcPos, p->srcPtr, p->dstArray,
                                      p->dstPos,   p->dstPtr, p->extent, cudaMemcpyDeviceToDevice};
}

static cudaError_t describe_peers(const struct cudaMemcpy3DPeerParms *p, CUDA_MEMCPY3D_PEER *out)
{
    _Static_assert(sizeof *out == sizeof(CUDA_MEMCPY3D), "one layout, two names");
    REQUIRE(p);
    struct cudaMemcpy3DParms copy = without_devices(p);
    TRY(copy_to_driver(&copy, (CUDA_MEMCPY3D *)out));
    return peer_contexts(p->dstDevice, p->srcDevice, &out->dstContext, &out->srcContext);
}

cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *p)
{
    CUDA_MEMCPY3D_PEER copy;
    TRY(describe_peers(p, &copy));
    return DRIVER(PTDS(cuMemcpy3DPeer)(&copy));
}

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *p, cudaStream_t stream)
{
    CUDA_MEMCPY3D_PEER copy;
    TRY(describe_peers(p, &copy));
    return DRIVER(PTSZ(cuMemcpy3DPeerAsync)(&copy, stream));
}

cudaError_t copy_find_symbol(const void *symbol, size_t offset_bytes, size_t size_bytes,
                             enum cudaMemcpyKind kind, bool is_target, void **out)
{
    REQUIRE_DIRECTION(kind);
    CUmemorytype type = is_target ? directions[kind].to_type : directions[kind].from_type;
    REQUIRE_OR(type != CU_MEMORYTYPE_HOST, cudaErrorInvalidMemcpyDirection);
    return registry_variable_range(symbol, offset_bytes, size_bytes, out);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size_bytes,
                               size_t offset_bytes, enum cudaMemcpyKind kind)
{
    void *to;
    TRY(copy_find_symbol(symbol, offset_bytes, size_bytes, kind, true, &to));
    return cudaMemcpy(to, from, size_bytes, kind);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size_bytes,
                                    size_t offset_bytes, enum cudaMemcpyKind kind,
                                    cudaStream_t stream)
{
    void *to;
    TRY(copy_find_symbol(symbol, offset_bytes, size_bytes, kind, true, &to));
    return cudaMemcpyAsync(to, from, size_bytes, kind, stream);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size_bytes,
                                 size_t offset_bytes, enum cudaMemcpyKind kind)
{
    void *from;
    TRY(copy_find_symbol(symbol, offset_bytes, size_bytes, kind, false, &from));
    return cudaMemcpy(to, from, size_bytes, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size_bytes,
                                      size_t offset_bytes, enum cudaMemcpyKind kind,
                                      cudaStream_t stream)
{
    void *from;
    TRY(copy_find_symbol(symbol, offset_bytes, size_bytes, kind, false, &from));
    return cudaMemcpyAsync(to, from, size_bytes, kind, stream);
}
