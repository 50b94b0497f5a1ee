/* The formats that a whole report is written in, beside text. docs/reports.md describes them. */
#ifndef WARPSAN_REPORT_WRITE_FORMATS_H
#define WARPSAN_REPORT_WRITE_FORMATS_H

#include "report/gather/ledger.h"

#include <stdio.h>

/* The first line of a log, until the log is written whole. */
#define JSON_START_RECORD "{\"type\":\"start\"}"

typedef void report_writer(FILE *out, const ledger *l, const run_outcome *outcome);

report_writer jsonl_write, sarif_write, html_write, xml_write;

/* One line of JSON, for a report that is still growing. */
void jsonl_entry(FILE *out, const ledger_entry *entry);

/* The object that ends a JSON report. */
struct json_t *json_summary(const ledger *l, const run_outcome *outcome);

#endif
