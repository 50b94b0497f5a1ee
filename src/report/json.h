/* Reports as JSON Lines. docs/reports.md describes each field. */
#ifndef WARPSAN_REPORT_JSON_H
#define WARPSAN_REPORT_JSON_H

#include "report/ledger.h"

#include <stdio.h>

void jsonl_entry(FILE *out, const ledger_entry *entry);

/* The kernel list, then the summary. */
void jsonl_summary(FILE *out, const ledger *l, const run_outcome *outcome);

#endif
