/* Explains why NVIDIA's own runtime and libraries cannot run here.
 *
 * They reach the driver through undocumented tables, which they ask for as they start. That is the
 * one place where all of them can be recognised, however the process came to load them. */
#include "base/str.h"
#include "cpu/driver/driver.h"
#include "cpu/failure.h"

#include <dlfcn.h>

static const struct {
    const char *file_prefix, *name;
} libraries[] = {
    {"libcublas", "cuBLAS"},     {"libcudnn", "cuDNN"},       {"libcufft", "cuFFT"},
    {"libcurand", "cuRAND"},     {"libcusolver", "cuSOLVER"}, {"libcusparse", "cuSPARSE"},
    {"libcutensor", "cuTENSOR"}, {"libcufile", "cuFile"},     {"libcupti", "CUPTI"},
    {"libnccl", "NCCL"},         {"libnpp", "NPP"},           {"libnvjpeg", "nvJPEG"},
    {"libnvinfer", "TensorRT"},  {"libnvshmem", "NVSHMEM"},
};

static void explain(const char *path)
{
    const char *file = basename(path);
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (text_starts_with(file, libraries[i].file_prefix)) {
            device_fail("the program uses %s (%s), which runs only on a GPU", libraries[i].name,
                        file);
            return;
        }
    }
    if (text_starts_with(file, "libcudart"))
        device_fail("the program loaded NVIDIA's runtime, %s, which runs only on a GPU; link it "
                    "without an RPATH to that folder, or with -Xlinker --enable-new-dtags",
                    path);
    else
        device_fail("%s is linked to the static CUDA runtime, which runs only on a GPU; add "
                    "`-cudart shared` to its nvcc command (in CMake: "
                    "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared)",
                    file);
}

CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    REQUIRE(table && id);
    /* NVRTC asks too, for a cache that it can do without. */
    Dl_info caller;
    if (!dladdr(__builtin_return_address(0), &caller))
        explain("the program");
    else if (!text_starts_with(basename(caller.dli_fname), "libnvrtc"))
        explain(caller.dli_fname);
    *table = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}
