/* Allocations, three-dimensional memsets, and questions about a pointer. */
#include "cpu/cudart/runtime.h"

cudaError_t cudaMalloc(void **pointer, size_t size_bytes)
{
    REQUIRE(pointer);
    *pointer = NULL;
    return DRIVER(size_bytes ? cuMemAlloc_v2((CUdeviceptr *)pointer, size_bytes) : CUDA_SUCCESS);
}

cudaError_t cudaMallocManaged(void **pointer, size_t size_bytes, unsigned flags)
{
    REQUIRE(pointer);
    *pointer = NULL;
    return DRIVER(size_bytes ? cuMemAllocManaged((CUdeviceptr *)pointer, size_bytes, flags)
                             : CUDA_SUCCESS);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width_bytes, size_t height)
{
    REQUIRE(pointer && pitch);
    *pointer = NULL;
    *pitch = 0;
    if (!width_bytes || !height)
        return runtime_enter();
    return DRIVER(cuMemAllocPitch_v2((CUdeviceptr *)pointer, pitch, width_bytes, height, 4));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *out, struct cudaExtent extent)
{
    size_t rows;
    REQUIRE(out && !__builtin_mul_overflow(extent.height, extent.depth, &rows));
    *out = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return cudaMallocPitch(&out->ptr, &out->pitch, extent.width, rows);
}

static void *slice_of(struct cudaPitchedPtr p, size_t z)
{
    return pointer_at(address_of(p.ptr) + z * p.pitch * p.ysize);
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr to, int value, struct cudaExtent extent)
{
    for (size_t z = 0; z < extent.depth; z++)
        TRY(cudaMemset2D(slice_of(to, z), to.pitch, value, extent.width, extent.height));
    return cudaSuccess;
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr to, int value, struct cudaExtent extent,
                              cudaStream_t stream)
{
    for (size_t z = 0; z < extent.depth; z++)
        TRY(cudaMemset2DAsync(slice_of(to, z), to.pitch, value, extent.width, extent.height,
                              stream));
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *out, const void *pointer)
{
    REQUIRE(out);
    unsigned type = 0, is_managed = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,
    };
    void *values[] = {&type, &is_managed, &out->device, &out->devicePointer, &out->hostPointer};
    TRY(DRIVER(cuPointerGetAttributes(COUNT_OF(values), attributes, values, address_of(pointer))));
    out->type = is_managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    return cudaSuccess;
}

/* Programs make these before they learn that there are no arrays to use them with. */
struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}
