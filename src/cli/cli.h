/* What the command's parts share: exit statuses, and an entry point for each subcommand. */
#ifndef WARPSAN_CLI_CLI_H
#define WARPSAN_CLI_CLI_H

#include "cli/options.h"

enum { EXIT_TROUBLE = 2, EXIT_FOUND = 66 };

/* Prints the message and yields EXIT_TROUBLE. */
int cli_fail(const diag *d);

/* For a subcommand, argv[0] is its name. */
int doctor_main(int argc, char **argv);
int merge_main(int argc, char **argv);
int profile_main(int argc, char **argv);
int ptx_main(int argc, char **argv);

/* Reports on saved JSON reports, and yields the exit status. `paths` ends in NULL. */
int merge_logs(const options *opts, const char *const *paths);

#endif
