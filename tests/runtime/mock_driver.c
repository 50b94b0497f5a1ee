/* Stands before the CPU device as a GPU's driver whose compiler refuses everything, and that finds
 * good machine code in any image: the PTX file that MACHINE_CODE names. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdlib.h>

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    (void)image;
    CUresult (*load)(CUmodule *, const char *) = dlsym(RTLD_NEXT, "cuModuleLoad");
    return load(module, getenv("MACHINE_CODE"));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    (void)module, (void)image, (void)count, (void)options, (void)values;
    return CUDA_ERROR_INVALID_PTX;
}

CUresult cuLinkComplete(CUlinkState state, void **code, size_t *size_bytes)
{
    (void)state, (void)code, (void)size_bytes;
    return CUDA_ERROR_INVALID_PTX;
}
