/* The warpsan process's report on one run: collects events as they come, and prints them. */
#ifndef WARPSAN_REPORT_REPORT_H
#define WARPSAN_REPORT_REPORT_H

#include "report/write/outputs.h"

typedef struct report report;

typedef struct {
    const char *folder; /* the run folder, which exists */
    const run_settings *settings;
    const char *device;
    outputs *outputs; /* open */
    suppressions rules;
    const char *program;
    /* Notes then carry compute-sanitizer's words for a run without CUDA, and a failed one. */
    bool requires_cuda, checks_exit_status;
} report_setup;

status report_open(const report_setup *setup, report **out, diag *d);

/* Call it often while the program runs, with a clock that never goes back. A finding's text is
 * held for a moment, so that it can say how often the finding recurred. */
void report_poll(report *r, uint64_t now_ms);

/* Holds nothing back, since warpsan may be killed next. */
void report_flush(report *r);

__attribute__((format(printf, 2, 3))) void report_note(report *r, const char *format, ...);

typedef struct {
    int wait_status; /* the program's */
    bool has_failed; /* on our side; a note has said how */
    bool has_stragglers;
    uint64_t escapees; /* processes that the shim did not follow */
} run_ending;

/* Prints all that is left, and the summary. Fails if the report is not whole; `verdict` is set in
 * any case. */
status report_finish(report *r, run_ending ending, report_verdict *verdict, diag *d);

const run_counters *report_counters(const report *r);

void report_close(report *r);

#endif
