/* Stands before the CPU device as the driver of a later CUDA: it has a function that warpsan knows
 * only from that release, one that it cannot know, and attributes of any number. */
#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

#undef cuMemcpyWithAttributesAsync

CUresult cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t size_bytes,
                                     CUmemcpyAttributes *how, CUstream stream)
{
    __typeof__(&cuMemcpyBatchAsync) batch = dlsym(RTLD_NEXT, "cuMemcpyBatchAsync_v2");
    return batch(&to, &from, &size_bytes, 1, how, &(size_t){0}, 1, stream);
}

/* Its arguments fill the registers, and go on into the stack. */
static CUresult novelty(double *sum, int a, float b, int c, int d, int e, int f, int g, int h,
                        int i)
{
    *sum = (double)b + a + c + d + e + f + g + h + i;
    return CUDA_SUCCESS;
}

/* Only dlsym finds this one. */
CUresult cuNovelty(int *answer)
{
    *answer = 7;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *found)
{
    __typeof__(&cuGetProcAddress) next = dlsym(RTLD_NEXT, "cuGetProcAddress_v2");
    CUresult result = next(name, function, version, flags, found);
    if (strcmp(name, "cuMemcpyWithAttributesAsync") == 0)
        *function = cuMemcpyWithAttributesAsync;
    else if (version > 99000)
        *function = novelty;
    return result;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value)
{
    (void)function, (void)which, (void)value;
    return CUDA_SUCCESS;
}
