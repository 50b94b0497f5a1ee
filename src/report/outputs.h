/* Where a report goes: its text, and the files that were asked for. */
#ifndef WARPSAN_REPORT_OUTPUTS_H
#define WARPSAN_REPORT_OUTPUTS_H

#include "report/text.h"

#include <stdio.h>

typedef enum {
    OUTPUT_TEXT,
    OUTPUT_JSON,
    OUTPUT_SARIF,
    OUTPUT_HTML,
    OUTPUT_SAVED, /* as JSON, or as XML */
    OUTPUT_SUPPRESSIONS,
    OUTPUT_COUNT
} output_kind;

typedef struct {
    const char *paths[OUTPUT_COUNT]; /* "-" for standard output; NULL for none */
    FILE *text;                      /* if it has no path */
    text_style style;
    bool saves_xml;
} output_setup;

typedef struct {
    output_setup setup;
    FILE *files[OUTPUT_COUNT];
    bool is_plain_file[OUTPUT_COUNT];
} outputs;

/* Opens the files before there is anything to write, so that a bad name costs no run. If another
 * warpsan is writing one, takes another name and says so in the ledger. */
status outputs_open(const output_setup *setup, ledger *l, outputs *out, diag *d);

/* Prints the entry's text. A plain JSON file gets it too, in case warpsan is killed. */
void outputs_show(outputs *o, ledger_entry *entry);

void outputs_show_summary(outputs *o, const ledger *l, const run_outcome *outcome);

/* Writes each file whole, with the final counts. */
status outputs_finish(outputs *o, const ledger *l, const run_outcome *outcome, diag *d);

void outputs_close(outputs *o);

#endif
