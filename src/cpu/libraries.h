/* NVIDIA's libraries, which the CPU device cannot run and the shim does not look into. */
#ifndef WARPSAN_CPU_LIBRARIES_H
#define WARPSAN_CPU_LIBRARIES_H

#include "base/memory.h"
#include "base/str.h"

/* "cuBLAS" for "libcublas.so.13"; NULL for a file that is none of them. */
static inline const char *gpu_library_name(const char *file)
{
    static const struct {
        const char *file_prefix, *name;
    } libraries[] = {
        {"libcublas", "cuBLAS"},     {"libcudnn", "cuDNN"},       {"libcufft", "cuFFT"},
        {"libcurand", "cuRAND"},     {"libcusolver", "cuSOLVER"}, {"libcusparse", "cuSPARSE"},
        {"libcutensor", "cuTENSOR"}, {"libcufile", "cuFile"},     {"libcupti", "CUPTI"},
        {"libnccl", "NCCL"},         {"libnpp", "NPP"},           {"libnvjpeg", "nvJPEG"},
        {"libnvinfer", "TensorRT"},  {"libnvshmem", "NVSHMEM"},
    };

    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (text_starts_with(file, libraries[i].file_prefix))
            return libraries[i].name;
    return NULL;
}

#endif
