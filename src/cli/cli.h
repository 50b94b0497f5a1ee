/* What the command's parts share: exit statuses, and an entry point for each subcommand. */
#ifndef WARPSAN_CLI_CLI_H
#define WARPSAN_CLI_CLI_H

#include "cli/options.h"

enum { EXIT_TROUBLE = 2, EXIT_FOUND = 66 };

/* Prints the message and yields EXIT_TROUBLE. */
int cli_fail(const diag *d);

/* To standard error whatever the options say, since a script will look for another file. */
void cli_print_notes(const destinations *files);

/* For a subcommand, argv[0] is its name. */
int doctor_main(int argc, char **argv);
int merge_main(int argc, char **argv);
int profile_main(int argc, char **argv);
int ptx_main(int argc, char **argv);

/* `--read`: reports on one saved log, and yields the exit status. */
int merge_saved_report(const options *opts);

#endif
