/* `warpsan [options] PROGRAM [ARGS]`: checks one run. */
#ifndef WARPSAN_CLI_RUN_H
#define WARPSAN_CLI_RUN_H

#include "cli/options.h"

/* Yields the exit status. If a signal ended the program and nothing was found, dies of it too. */
int run_program(const options *opts);

#endif
