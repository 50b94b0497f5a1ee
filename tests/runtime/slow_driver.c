/* Stands before the CPU device as a driver whose slow calls take as long as the program's function
 * `during_slow_call` does. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <dlfcn.h>

#define SLOW(name, parameters, ...)                                             \
    CUresult name parameters                                                    \
    {                                                                           \
        void (*during)(const char *) = dlsym(RTLD_DEFAULT, "during_slow_call"); \
        __typeof__(&(name)) real = dlsym(RTLD_NEXT, #name);                     \
        during(#name);                                                          \
        return real(__VA_ARGS__);                                               \
    }

SLOW(cuLinkComplete, (CUlinkState state, void **code, size_t *size_bytes), state, code, size_bytes)
SLOW(cuModuleLoadData, (CUmodule * module, const void *image), module, image)
SLOW(cuModuleUnload, (CUmodule module), module)
SLOW(cuCtxSetLimit, (CUlimit which, size_t value), which, value)
