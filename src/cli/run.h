/* `warpsan [options] PROGRAM [ARGS]`: checks one run. */
#ifndef WARPSAN_CLI_RUN_H
#define WARPSAN_CLI_RUN_H

#include "cli/run_folder.h"
#include "options/options.h"

/* Lets a subcommand use the run folder. Any function may be NULL. */
typedef struct {
    /* First of all, for its own reports. They are closed with the run's. */
    status (*open)(void *context, destinations *files, diag *d);
    /* Just before the program starts. It may add variables. */
    status (*before)(void *context, run_variables *variables, bool is_on_cpu, diag *d);
    /* After the summary, while the folder still holds what the program's processes wrote there. */
    status (*after)(void *context, const char *folder, const run_counters *counters, diag *d);
    void *context;
} run_observer;

/* Yields the exit status. If a signal ended the program and nothing was found, dies of it too. */
int run_program(const options *opts, run_observer observer);

#endif
