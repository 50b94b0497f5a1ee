/* Where a report goes: its text, and the files that were asked for. */
#ifndef WARPSAN_REPORT_WRITE_OUTPUTS_H
#define WARPSAN_REPORT_WRITE_OUTPUTS_H

#include "report/write/destinations.h"
#include "report/write/text.h"

/* In the order in which they are finished. The logs are last, and say if another could not be. */
typedef enum {
    OUTPUT_TEXT,
    OUTPUT_SARIF,
    OUTPUT_HTML,
    OUTPUT_SUPPRESSIONS,
    OUTPUT_SAVED, /* as JSON, or as XML */
    OUTPUT_JSON,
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
    output_file *files[OUTPUT_COUNT]; /* or NULL */
    bool is_live;
} outputs;

/* Opens one file of the setup, if it has a path. The destinations own it. */
status outputs_open(outputs *o, output_kind kind, destinations *set, diag *d);

/* The first line of the text, if it has one. For a run, the next two show it. */
void outputs_show_banner(outputs *o);

/* Before a run: writes what costs no old contents. So a new log tells a merge of a failed start. */
void outputs_announce(outputs *o);

/* Once the program runs: the text and the logs give up their old contents, and grow with each
 * entry, in case warpsan is killed. Until then, and without this call, the old files are whole. */
void outputs_go_live(outputs *o);

void outputs_show(outputs *o, ledger_entry *entry);
void outputs_show_summary(outputs *o, const ledger *l, const run_outcome *outcome);

/* Writes each file whole, with the final counts. One that fails does not cost the others. */
status outputs_finish(outputs *o, const ledger *l, run_outcome outcome, diag *d);

#endif
