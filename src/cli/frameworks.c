/* The shim adjusts the Python frameworks itself. NVTX and Kokkos need to be told where the shim is.
 */
#include "cli/frameworks.h"

#include <stdlib.h>
#include <string.h>

#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"
#define KOKKOS_VARIABLE "KOKKOS_TOOLS_LIBS"

/* The shim of a run around this one gives way. */
static bool names_another_tool(const char *variable)
{
    const char *tool = getenv(variable);
    return tool && *tool && !strstr(tool, "/libcuda.so.1");
}

const char *frameworks_prepare(arena *mem, const options *opts, const char *run_folder,
                               run_variables *variables)
{
    const char *shim = arena_printf(mem, "%s/libcuda.so.1", run_folder);
    /* Kokkos ends a program in which its older variable disagrees with the newer. */
    if (!names_another_tool(KOKKOS_VARIABLE) && !getenv("KOKKOS_PROFILE_LIBRARY"))
        setenv(KOKKOS_VARIABLE, shim, true); /* a child may drop it, and is still checked */
    if (opts->settings.nvtx_off)
        return NULL;
    if (names_another_tool(NVTX_VARIABLE))
        return "NVTX memory annotations go to the tool that " NVTX_VARIABLE " names";
    run_variables_add(mem, variables, PLACED_ALONE, NVTX_VARIABLE, shim);
    return NULL;
}
