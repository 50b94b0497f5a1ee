/* The shim adjusts the Python frameworks itself. NVTX needs to be told where the shim is. */
#include "cli/frameworks.h"

#include <stdlib.h>
#include <string.h>

#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"

const char *frameworks_prepare(arena *mem, const options *opts, const char *run_folder,
                               run_variables *variables)
{
    const char *tool = getenv(NVTX_VARIABLE);
    if (opts->settings.nvtx_off)
        return NULL;
    /* That of a run around this one gives way. */
    if (tool && *tool && !strstr(tool, "/libcuda.so.1"))
        return "NVTX memory annotations go to the tool that " NVTX_VARIABLE " names";
    run_variables_add(mem, variables, PLACED_ALONE, NVTX_VARIABLE,
                      arena_printf(mem, "%s/libcuda.so.1", run_folder));
    return NULL;
}
