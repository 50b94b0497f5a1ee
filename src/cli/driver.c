/* Finds NVIDIA's driver and a GPU. */
#include "cli/driver.h"

#include "base/str.h"
#include "channel/channel.h"
#include "cli/install.h"
#include "cli/run_folder.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdlib.h>

/* Asks the dynamic linker, which alone knows all the places. */
static bool locate(const char *name, char path[PATH_MAX])
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && realpath(map->l_name, path);
}

static bool is_ours(const char *library)
{
    return text_is(basename(library), INSTALL_SHIM) || text_is(basename(library), GATE_PART);
}

status driver_find_library(arena *mem, const char **path, diag *d)
{
    char found[PATH_MAX];
    /* The second name is known only within another run, where the first is that run's shim. */
    if (!locate("libcuda.so.1", found) || (is_ours(found) && !locate(CHANNEL_DRIVER_LINK, found)) ||
        strstr(found, INSTALL_CPU_DRIVER))
        return DIAG(d, ST_NOT_FOUND, "NVIDIA's driver, libcuda.so.1, is not installed");
    if (strstr(found, "/stubs/"))
        return DIAG(d, ST_NOT_FOUND, "%s is the toolkit's stub, not a driver", found);
    *path = arena_printf(mem, "%s", found);
    return ST_OK;
}

static bool any_file_matches(const char *pattern)
{
    glob_t matches;
    bool found = glob(pattern, GLOB_NOSORT, NULL, &matches) == 0;
    globfree(&matches);
    return found;
}

status driver_find_gpu(diag *d)
{
    /* Device files may not exist until first use. The last two are for WSL and Jetson. */
    static const char *const signs[] = {"/dev/nvidia[0-9]*", "/proc/driver/nvidia/gpus/*",
                                        "/dev/dxg", "/dev/nvhost-gpu"};
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && (!*visible || *visible == '-'))
        return DIAG(d, ST_NOT_FOUND, "CUDA_VISIBLE_DEVICES hides every GPU");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (any_file_matches(signs[i]))
            return ST_OK;
    return DIAG(d, ST_NOT_FOUND, "no NVIDIA GPU was found");
}
