// The calls of the runtime and the driver that copy, fill, allocate, free and launch.
#include "scene.h"

#include <cuda.h>

extern "C" int cublasSscal_v2(void *handle, int n, const float *alpha, float *x, int step);
extern "C" int cublasCreate_v2(void **handle);

__device__ int chosen = 3;
__constant__ int table[8];

SCENE(a_reset_frees_its_own_device)
{
    int *p = buffer(), *pinned, *pooled, far = 99;
    cudaMallocHost(&pinned, 128);
    cudaMallocAsync(&pooled, 128, 0);
    cudaMemcpyToSymbol(chosen, &far, sizeof far);
    cudaSetDevice(1);
    int *elsewhere = buffer();
    cudaSetDevice(0);
    cudaDeviceReset();
    int *fresh = buffer();
    RUN(32, fresh[chosen] = pooled[threadIdx.x] + elsewhere[threadIdx.x]);
    FILL(pinned, 32);      // use-after-free
    cudaMemset(p, 0, 128); // use-after-free
}

SCENE(the_end_of_a_context)
{
    int *p = buffer();
    cuDevicePrimaryCtxRelease(0);
    FILL(p, 32); // unknown
}

SCENE(three_dimensions)
{
    static float host[4][3][2];
    cudaPitchedPtr volume;
    cudaMalloc3D(&volume, make_cudaExtent(8, 3, 4));
    cudaMemset3D(volume, 0, make_cudaExtent(8, 3, 4));
    cudaMemset3D(volume, 0, make_cudaExtent(8, 3, 5)); // out-of-bounds
    RUN(1, ((char *)volume.ptr)[volume.pitch * 11 + 7] = 0);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(host, 8, 2, 3);
    copy.dstPtr = volume;
    copy.extent = make_cudaExtent(8, 3, 4);
    cudaMemcpy3D(&copy);
    copy.srcPos = make_cudaPos(0, 1, 0);
    cudaMemcpy3DAsync(&copy); // out-of-bounds: bytes 8 to 103 of 96
}

SCENE(symbols_hints_and_batches)
{
    int host[8], *managed, *p = buffer();
    size_t size;
    cudaGetSymbolSize(&size, table);
    cudaMemcpyToSymbol(table, host, size);
    cudaMemcpyFromSymbolAsync(host, table, size, 4); // out-of-bounds
    cudaMallocManaged(&managed, 128);
    cudaMemPrefetchAsync(managed, 128, cudaMemLocation{}, 0);
    cudaMemPrefetchAsync(managed, 129, cudaMemLocation{}, 0); // out-of-bounds
    void *to[] = {p, managed};
    const void *from[] = {managed, p};
    size_t sizes[] = {128, 128};
    cudaMemcpyBatchAsync(to, from, sizes, 2, nullptr, nullptr, 0, 0);
    sizes[1]++;
    cudaMemcpyBatchAsync(to, from, sizes, 2, nullptr, nullptr, 0, 0); // out-of-bounds
}

SCENE(arrays)
{
    int host[8] = {};
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaMallocArray(&array, &format, 4, 2);
    cudaMemcpy2DToArray(array, 0, 0, host, 16, 16, 2, cudaMemcpyDefault);
    cudaMemcpy2DToArray(array, 0, 1, host, 16, 16, 2, cudaMemcpyDefault);   // out-of-bounds
    cudaMemcpy2DFromArray(host, 20, array, 0, 0, 16, 2, cudaMemcpyDefault); // out-of-bounds
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(host, 8, 2, 2);
    copy.extent = make_cudaExtent(2, 2, 2);
    cudaMalloc3DArray(&copy.dstArray, &format, copy.extent);
    cudaMemcpy3D(&copy);
    cudaFreeArray(copy.dstArray);
    cudaMemcpy3D(&copy); // use-after-free
}

SCENE(registered_memory)
{
    int *p = (int *)malloc(128);
    cudaHostRegister(p, 64, 0);
    FILL(p, 16);
    FILL(p, 32); // unknown: host memory
    cudaHostUnregister(p);
    FILL(p, 16); // unknown: host memory
}

__global__ void by_driver(int *p)
{
    p[threadIdx.y] = 1; // out-of-bounds: (0,32,0)
}

__global__ void by_configuration(int *p)
{
    p[threadIdx.x] = 1; // out-of-bounds
}

__global__ void together(int *p)
{
    p[threadIdx.x] = 1; // use-after-free
}

SCENE(the_driver)
{
    int host[32];
    CUdeviceptr p;
    cuMemAlloc(&p, 128);
    cuMemcpyHtoD(p, host, 128);
    cuMemsetD32(p, 1, 32);
    cuMemsetD16Async(p, 1, 65, 0); // out-of-bounds
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = host, copy.srcPitch = 32;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE, copy.dstDevice = p, copy.dstPitch = 32;
    copy.WidthInBytes = 32, copy.Height = 4;
    cuMemcpy2D(&copy);
    copy.dstY = 1;
    cuMemcpy2D(&copy); // out-of-bounds
    void *arguments[] = {&p};
    CUfunction function;
    cudaGetFuncBySymbol(&function, (void *)by_driver);
    cuLaunchKernel(function, 1, 1, 1, 1, 33, 1, 0, 0, arguments, nullptr);
    cuModuleGetFunction(&function, nullptr, "other");
    cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr); // unknown
    cudaLaunchConfig_t shape = {1, 33};
    cudaLaunchKernelEx(&shape, by_configuration, (int *)p);
    cuMemFree(p);
    cudaLaunchCooperativeKernel(together, 1, 32, arguments);
}

SCENE(a_library_may_write_but_does_not_free)
{
    void *handle;
    float alpha = 2;
    int *index = buffer(), *p = buffer();
    cudaMemset(index, 0, 128);
    cublasCreate_v2(&handle);
    cublasSscal_v2(handle, 32, &alpha, (float *)index, 1); // unknown: cublasSscal
    RUN(1, p[index[0]] = 1);                               // unknown
    FILL(index, 32);
    cudaFree(index);
}

SCENE(a_reset_in_a_loop)
{
    int *p = buffer();
    for (int i = 0; i < atoi(argv[1]); i++) {
        int *fresh = buffer();
        FILL(fresh, 32);
        FILL(p, 32); // use-after-free
        cudaDeviceReset();
    }
}
