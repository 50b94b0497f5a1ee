/* Leads a program's NVTX memory annotations to the shim. */
#ifndef WARPSAN_CLI_FRAMEWORKS_H
#define WARPSAN_CLI_FRAMEWORKS_H

#include "cli/run_folder.h"
#include "options/options.h"

/* Adds its variable, or yields a note on why it does not. */
const char *frameworks_prepare(arena *mem, const options *opts, const char *run_folder,
                               run_variables *variables);

#endif
