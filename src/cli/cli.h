/* What the command's parts share: exit statuses, and an entry point for each subcommand. */
#ifndef WARPSAN_CLI_CLI_H
#define WARPSAN_CLI_CLI_H

#include "options/options.h"

/* Prints the message and yields EXIT_TROUBLE. */
int cli_fail(const diag *d);

/* Prints the text and the command's options, and yields the exit status. */
int cli_print_help(command_id command, const char *usage);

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
