/* load_image FILE: launches the image's kernel `gather` three times, and prints the result. */
#include "base/file.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 4 };

static void require(CUresult result)
{
    if (result == CUDA_SUCCESS)
        return;
    fprintf(stderr, "a call failed with %d\n", result);
    exit(1);
}

int main(int argc, char **argv)
{
    str image;
    diag d;
    if (argc != 2 || file_read(arena_create(), argv[1], &image, &d) != ST_OK)
        return 3;
    CUcontext context;
    CUmodule module;
    CUfunction gather;
    require(cuInit(0));
    require(cuDevicePrimaryCtxRetain(&context, 0));
    require(cuCtxSetCurrent(context));
    require(cuModuleLoadData(&module, image.at));
    require(cuModuleGetFunction(&gather, module, "gather"));

    int values[2 * COUNT] = {1, 2, 3, 0};
    CUdeviceptr buffer;
    require(cuMemAlloc(&buffer, sizeof values));
    require(cuMemcpyHtoD(buffer, values, sizeof values));
    for (int i = 0; i < 3; i++)
        require(cuLaunchKernel(gather, 1, 1, 1, COUNT, 1, 1, 0, NULL, (void *[]){&buffer}, NULL));
    require(cuMemcpyDtoH(values, buffer, sizeof values));
    printf("%d %d %d %d\n", values[4], values[5], values[6], values[7]);
    return 0;
}
