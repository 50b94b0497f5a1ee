/* Leads a program's NVTX memory annotations to the shim. */
#ifndef WARPSAN_CLI_FRAMEWORKS_H
#define WARPSAN_CLI_FRAMEWORKS_H

#include "base/memory.h"
#include "cli/options.h"
#include "report/report.h"

/* Sets this process's environment, which the program is about to inherit. */
void frameworks_prepare(arena *mem, const options *opts, const char *run_folder, report *rep);

#endif
