/* All that a run has told so far, with each site, note and kernel once, in the order found. */
#ifndef WARPSAN_REPORT_GATHER_LEDGER_H
#define WARPSAN_REPORT_GATHER_LEDGER_H

#include "channel/event.h"
#include "report/suppress/suppressions.h"

typedef VEC(uint32_t) rank_set; /* ascending */

void rank_set_add(arena *mem, rank_set *set, uint32_t rank);

typedef struct {
    const char *note; /* NULL for a finding */
    diagnosis diagnosis;
    event_origin origin; /* of the first to arrive */
    rank_set ranks;
    uint64_t error_number; /* from 1; 0 for a note, a doubt, or what is suppressed */
    bool is_suppressed;
    uint64_t first_ms, last_ms; /* when it arrived, and when it last recurred */
    uint64_t shown_count;       /* the count that its text gave */
} ledger_entry;

typedef struct {
    const char *name;    /* demangled */
    kernel_report total; /* launches of all processes; sites and reasons of the least proved */
    strmap by_process;   /* the latest event of each */
    const event *least_proved;
} ledger_kernel;

/* Zeroed, with an arena in `names`, it is empty. */
typedef struct {
    symbols names;
    suppressions rules;
    VEC(ledger_entry *) entries; /* of the suppressed, only those that a comment silences */
    VEC(ledger_kernel *) kernels;
    VEC(framework_setting) settings;
    strmap entry_by_key, kernel_by_symbol;
    uint64_t errors, suppressed; /* sites */
    uint64_t races;              /* among the errors */
    uint64_t leaked_bytes, leaked_blocks;
    rank_set ranks;      /* that initialised CUDA */
    uint32_t rank_count; /* of the whole job; 0 if unknown */
} ledger;

/* For a finding, yields the entry of its site. */
ledger_entry *ledger_add(ledger *l, const event *e, uint64_t now_ms);

void ledger_add_note(ledger *l, const char *note);

/* Adds a site of another run's report. It must live in this ledger's arena. */
ledger_entry *ledger_merge(ledger *l, const diagnosis *d, event_origin origin);

void ledger_close(ledger *l);

/* Accesses on one line that `warpsan check` could not decide, for one reason. */
typedef struct {
    frame place;
    const char *reason;
    size_t count;
} undecided_line;

/* What `warpsan check` has made of a program's accesses. */
typedef struct {
    size_t safe, faulty, unknown;
    size_t lacking_check;        /* an operator's caller can make them go wrong */
    size_t safe_unless_overflow; /* counted among the safe */
    VEC(undecided_line) undecided;
} access_tally;

/* How a run ended; or several, when reports are merged. */
typedef struct {
    const char *device;
    tool_mask tools;
    const char *scheme, *scheme_options; /* NULL for the default */
    const char *program;                 /* or NULL; never its arguments, which may hold secrets */
    int exit_status, signal;             /* the program's; one of them is 0 */
    uint64_t proved, checked, guarded, library, partial, skipped, processes;
    bool leaks_were_checked;
    uint64_t unchecked_processes; /* wholly or in their last work */
    uint64_t runs;                /* that were merged */
    unsigned summaries;           /* that were read; one may stand for many runs */
    uint64_t failed_runs;         /* whose findings may not all be here */
    const access_tally *accesses; /* if nothing ran; then the rest is zero */
} run_outcome;

static inline bool run_passed_without_cuda(const run_outcome *outcome)
{
    return !outcome->processes && !outcome->exit_status && !outcome->signal;
}

/* What an exit status is made of. */
typedef struct {
    uint64_t errors, doubts; /* sites */
    run_outcome outcome;
} report_verdict;

report_verdict ledger_verdict(const ledger *l, run_outcome outcome);

#endif
