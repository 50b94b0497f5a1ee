/* Leads a program's NVTX memory annotations, and Kokkos's allocations, to the shim. */
#ifndef WARPSAN_CLI_FRAMEWORKS_H
#define WARPSAN_CLI_FRAMEWORKS_H

#include "cli/run_folder.h"
#include "options/options.h"

/* Adds their variables. Yields a note if NVTX's goes to another tool. */
const char *frameworks_prepare(arena *mem, const options *opts, const char *run_folder,
                               run_variables *variables);

#endif
