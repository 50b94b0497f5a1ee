/* The private folder of one run, and the environment that leads a program to it. */
#ifndef WARPSAN_CLI_RUN_FOLDER_H
#define WARPSAN_CLI_RUN_FOLDER_H

#include "base/diag.h"
#include "base/memory.h"

#include <stdbool.h>

/* Links the shim and the driver into a new folder. */
status run_folder_create(arena *mem, const char *shim, const char *driver, const char **folder,
                         diag *d);

/* Sets this process's environment for its children. `libraries`, unless NULL, is one more folder
 * to search first. */
void run_folder_export(arena *mem, const char *folder, const char *libraries);

/* Whether the CPU device met something that it cannot run. */
bool run_folder_device_failed(arena *mem, const char *folder);

void run_folder_remove(const char *folder);

#endif
