/* The private folder of one run, and the environment that leads a program to it. */
#ifndef WARPSAN_CLI_RUN_FOLDER_H
#define WARPSAN_CLI_RUN_FOLDER_H

#include "base/diag.h"
#include "base/vec.h"
#include "channel/variables.h"

/* The installed library that sees every driver call; see runtime/core/forwarder_services.h. */
#define GATE_PART "libwarpsan-gate.so"

typedef struct {
    const char *shim, *driver;
    const char *gate;       /* or NULL */
    const char *cpu_folder; /* NULL on a GPU */
    const char *preloaded;  /* the user's, with commas between; or NULL */
} run_libraries;

/* Links the libraries into a new folder. */
status run_folder_create(arena *mem, const run_libraries *libraries, const char **folder, diag *d);

typedef VEC(run_variable) run_variables;

void run_variables_add(arena *mem, run_variables *all, variable_placement placement,
                       const char *name, const char *value);

/* Those that every run needs. It also puts the user's libraries into LD_PRELOAD. */
run_variables run_folder_variables(arena *mem, const char *folder, const run_libraries *libraries);

/* Sets them in this process's environment, for its children, and lists them for the shim. */
status run_folder_export(arena *mem, const char *folder, run_variables variables, diag *d);

/* Whether the CPU device met something that it cannot run. */
bool run_folder_device_failed(arena *mem, const char *folder);

void run_folder_remove(const char *folder);

#endif
