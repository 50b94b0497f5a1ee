/* Explains why NVIDIA's own runtime and libraries cannot run here.
 *
 * They reach the driver through undocumented tables, which they ask for as they start. That is the
 * one place where all of them can be recognised, however the process came to load them. */
#include "base/str.h"
#include "cpu/driver/driver.h"
#include "cpu/failure.h"
#include "image/closed.h"

#include <dlfcn.h>

static void explain(const char *path)
{
    const char *file = basename(path), *library = gpu_library_name(file);
    if (library)
        device_fail("the program uses %s (%s), which runs only on a GPU", library, file);
    else if (text_starts_with(file, "libcudart"))
        device_fail("the program opened NVIDIA's runtime, %s, which runs only on a GPU; it must "
                    "ask for libcudart.so.12 or .13 without a folder",
                    path);
    else
        device_fail("the static CUDA runtime in %s could not be replaced; do not strip the file, "
                    "or add `-cudart shared` to its nvcc command (in CMake: "
                    "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared)",
                    file);
}

/* These ask too, for a cache that they can do without. */
static bool is_compiler(const char *file)
{
    return text_starts_with(file, "libnvrtc") || text_starts_with(file, "libnvJitLink") ||
           text_starts_with(file, "libnvvm");
}

CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    REQUIRE(table && id);
    Dl_info caller;
    if (!dladdr(__builtin_return_address(0), &caller))
        explain("the program");
    else if (!is_compiler(basename(caller.dli_fname)))
        explain(caller.dli_fname);
    *table = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}
