/* What the options say about a report, for a run and for a merge alike. */
#ifndef WARPSAN_CLI_REPORTING_H
#define WARPSAN_CLI_REPORTING_H

#include "cli/options.h"

/* Expands the names of the outputs, and reads the suppressions. */
status reporting_prepare(arena *mem, const options *opts, output_setup *setup, suppressions *rules,
                         diag *d);

/* The status for a report with errors; 0 if the program's own is to stand. */
int reporting_error_status(const options *opts);

#endif
