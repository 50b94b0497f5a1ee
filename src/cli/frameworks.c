/* Settings that let each tensor or array of a framework have its own bounds and lifetime. */
#include "cli/frameworks.h"

void frameworks_prepare(arena *mem, const options *opts, const char *run_folder, report *rep)
{
    (void)mem, (void)opts, (void)run_folder, (void)rep;
}
