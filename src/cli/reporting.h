/* What the options say about a report, for a run and for a merge alike. */
#ifndef WARPSAN_CLI_REPORTING_H
#define WARPSAN_CLI_REPORTING_H

#include "options/options.h"

/* Expands the names of the outputs and opens them. `files` knows the inputs, but for the
 * suppressions. */
status reporting_open(const options *opts, destinations *files, outputs *out, diag *d);

status reporting_read_rules(arena *mem, const options *opts, suppressions *rules, diag *d);

/* The exit status that the report calls for, or 0; and prints `d` if `st` is a failure. The verdict
 * is zeroed if there was no report. */
int reporting_exit_status(const options *opts, const report_verdict *verdict, status st,
                          const diag *d);

#endif
