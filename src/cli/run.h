/* `warpsan [options] PROGRAM [ARGS]`: checks one run. */
#ifndef WARPSAN_CLI_RUN_H
#define WARPSAN_CLI_RUN_H

#include "cli/options.h"

/* Lets a subcommand use the run folder. Either function may be NULL. */
typedef struct {
    /* Just before the program starts. It inherits the environment. */
    status (*before)(void *context, const char *folder, bool is_on_cpu, diag *d);
    /* After the summary, while the folder still holds what the program's processes wrote there. */
    status (*after)(void *context, const char *folder, const run_counters *counters, diag *d);
    void *context;
} run_observer;

/* Yields the exit status. If a signal ended the program and nothing was found, dies of it too. */
int run_program(const options *opts, run_observer observer);

#endif
