/* All that a run has told so far, with each site, note and kernel once, in the order found. */
#ifndef WARPSAN_REPORT_LEDGER_H
#define WARPSAN_REPORT_LEDGER_H

#include "report/diagnosis.h"
#include "report/event.h"

typedef struct {
    const char *note; /* NULL for a finding */
    diagnosis diagnosis;
    uint64_t first_ms, last_ms; /* when it arrived, and when it last recurred */
    uint64_t shown_count;       /* the count that its text gave */
} ledger_entry;

typedef struct {
    const char *name;    /* demangled */
    kernel_report total; /* launches of all processes; sites and reasons of the least proved */
    VEC(event) by_process;
} ledger_kernel;

/* Zeroed, with an arena in `names`, it is empty. */
typedef struct {
    symbols names;
    VEC(ledger_entry *) entries;
    VEC(ledger_kernel *) kernels;
    VEC(framework_setting) settings;
    strmap entry_by_key, kernel_by_symbol;
    uint64_t errors; /* findings that are not doubtful */
    uint64_t leaked_bytes, leaked_blocks;
} ledger;

void ledger_add(ledger *l, const event *e, uint64_t now_ms);

/* How a run ended. */
typedef struct {
    const char *device;
    int exit_status, signal; /* the program's; one of them is 0 */
    uint64_t proved, checked, guarded, partial, skipped, processes;
    bool leaks_were_checked;
} run_outcome;

#endif
