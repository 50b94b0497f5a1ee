/* CUDA arrays, and texture and surface objects. */
#include "cpu/cudart/runtime.h"

#include <string.h>

static const struct {
    CUarray_format format;
    enum cudaChannelFormatKind kind;
    int bits;
} formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, cudaChannelFormatKindUnsigned, 8},
    {CU_AD_FORMAT_UNSIGNED_INT16, cudaChannelFormatKindUnsigned, 16},
    {CU_AD_FORMAT_UNSIGNED_INT32, cudaChannelFormatKindUnsigned, 32},
    {CU_AD_FORMAT_SIGNED_INT8, cudaChannelFormatKindSigned, 8},
    {CU_AD_FORMAT_SIGNED_INT16, cudaChannelFormatKindSigned, 16},
    {CU_AD_FORMAT_SIGNED_INT32, cudaChannelFormatKindSigned, 32},
    {CU_AD_FORMAT_HALF, cudaChannelFormatKindFloat, 16},
    {CU_AD_FORMAT_FLOAT, cudaChannelFormatKindFloat, 32},
};

static struct cudaChannelFormatDesc format_from_driver(CUarray_format format, unsigned channels)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        int bits = formats[i].bits, upper = channels > 2 ? bits : 0;
        if (formats[i].format == format)
            return (struct cudaChannelFormatDesc){bits, channels > 1 ? bits : 0, upper, upper,
                                                  formats[i].kind};
    }
    return (struct cudaChannelFormatDesc){.f = cudaChannelFormatKindNone};
}

static cudaError_t format_to_driver(const struct cudaChannelFormatDesc *d, CUarray_format *format,
                                    unsigned *channels)
{
    REQUIRE(d);
    *channels = d->z ? 4 : d->y ? 2 : 1;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        *format = formats[i].format;
        struct cudaChannelFormatDesc same = format_from_driver(*format, *channels);
        if (memcmp(&same, d, sizeof same) == 0)
            return cudaSuccess;
    }
    /* The driver says that it lacks the other kinds. */
    *format = CU_AD_FORMAT_NV12;
    return d->f > cudaChannelFormatKindNone ? cudaSuccess
                                            : runtime_fail(cudaErrorInvalidChannelDescriptor);
}

/* ---- Arrays ---- */

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format,
                              struct cudaExtent extent, unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {extent.width, extent.height, extent.depth, .Flags = flags};
    TRY(format_to_driver(format, &shape.Format, &shape.NumChannels));
    return DRIVER(cuArray3DCreate_v2((CUarray *)array, &shape));
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format,
                            size_t width, size_t height, unsigned flags)
{
    return cudaMalloc3DArray(array, format, (struct cudaExtent){width, height}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
    return array ? DRIVER(cuArrayDestroy((CUarray)array)) : runtime_enter();
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *format, struct cudaExtent *extent,
                             unsigned *flags, cudaArray_t array)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {0};
    TRY(DRIVER(cuArray3DGetDescriptor_v2(&shape, (CUarray)array)));
    if (format)
        *format = format_from_driver(shape.Format, shape.NumChannels);
    if (extent)
        *extent = (struct cudaExtent){shape.Width, shape.Height, shape.Depth};
    if (flags)
        *flags = shape.Flags;
    return cudaSuccess;
}

cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *format, cudaArray_const_t array)
{
    REQUIRE(format);
    return cudaArrayGetInfo(format, NULL, NULL, (cudaArray_t)array);
}

cudaError_t array_measure(cudaArray_const_t array, size_t *element_bytes, size_t *row_bytes)
{
    struct cudaChannelFormatDesc format;
    struct cudaExtent extent;
    TRY(cudaArrayGetInfo(&format, &extent, NULL, (cudaArray_t)array));
    *element_bytes = (size_t)(format.x + format.y + format.z + format.w) / 8;
    *row_bytes = extent.width * *element_bytes;
    return cudaSuccess;
}

/* ---- Objects ---- */

static cudaError_t resource_to_driver(const struct cudaResourceDesc *r, CUDA_RESOURCE_DESC *out)
{
    REQUIRE(r);
    *out = (CUDA_RESOURCE_DESC){(CUresourcetype)r->resType};
    if (r->resType == cudaResourceTypeLinear) {
        out->res.linear.devPtr = address_of(r->res.linear.devPtr);
        out->res.linear.sizeInBytes = r->res.linear.sizeInBytes;
        return format_to_driver(&r->res.linear.desc, &out->res.linear.format,
                                &out->res.linear.numChannels);
    }
    if (r->resType == cudaResourceTypePitch2D) {
        out->res.pitch2D.devPtr = address_of(r->res.pitch2D.devPtr);
        out->res.pitch2D.width = r->res.pitch2D.width;
        out->res.pitch2D.height = r->res.pitch2D.height;
        out->res.pitch2D.pitchInBytes = r->res.pitch2D.pitchInBytes;
        return format_to_driver(&r->res.pitch2D.desc, &out->res.pitch2D.format,
                                &out->res.pitch2D.numChannels);
    }
    out->res.array.hArray = (CUarray)r->res.array.array;
    return cudaSuccess;
}

static CUDA_TEXTURE_DESC sampling_to_driver(const struct cudaTextureDesc *t)
{
    CUDA_TEXTURE_DESC out = {.filterMode = (CUfilter_mode)t->filterMode};
    memcpy(out.addressMode, t->addressMode, sizeof out.addressMode);
    memcpy(out.borderColor, t->borderColor, sizeof out.borderColor);
    out.flags = (t->readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0) |
                (t->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                (t->sRGB ? CU_TRSF_SRGB : 0) | (t->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0);
    return out;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *object, const struct cudaResourceDesc *r,
                                    const struct cudaTextureDesc *t,
                                    const struct cudaResourceViewDesc *view)
{
    REQUIRE(t);
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampling = sampling_to_driver(t);
    TRY(resource_to_driver(r, &resource));
    return DRIVER(
        cuTexObjectCreate(object, &resource, &sampling, (const CUDA_RESOURCE_VIEW_DESC *)view));
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *object, const struct cudaResourceDesc *r)
{
    CUDA_RESOURCE_DESC resource;
    TRY(resource_to_driver(r, &resource));
    return DRIVER(cuSurfObjectCreate(object, &resource));
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object)
{
    return DRIVER(cuTexObjectDestroy(object));
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object)
{
    return DRIVER(cuSurfObjectDestroy(object));
}
