/* Reads a run's JSON report back, to merge it with others. */
#ifndef WARPSAN_REPORT_GATHER_JSON_READ_H
#define WARPSAN_REPORT_GATHER_JSON_READ_H

#include "report/gather/ledger.h"

enum { JSON_FORMAT_VERSION = 1 };

/* Adds the records to the ledger, and the summary to `total`, which starts zeroed. Messages call
 * the text `name`. */
status jsonl_read(const char *name, str text, ledger *l, run_outcome *total, diag *d);

#endif
