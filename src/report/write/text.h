/* Reports as text. */
#ifndef WARPSAN_REPORT_WRITE_TEXT_H
#define WARPSAN_REPORT_WRITE_TEXT_H

#include "report/gather/ledger.h"

typedef enum { NAMES_FULL, NAMES_SIMPLE, NAMES_MANGLED } name_style;
typedef enum { STACKS_BOTH, STACKS_HOST, STACKS_DEVICE, STACKS_NONE } stack_style;

/* Zeroed holds the defaults. */
typedef struct {
    const char *prefix;
    name_style names;
    stack_style stacks;
    uint64_t host_callers, device_callers; /* the most to show */
    uint64_t print_limit;                  /* of errors; 0 for none */
    bool hides_notes;
    bool lists_undecided; /* all of them */
    bool is_quiet;        /* nothing but errors */
    const char *banner;   /* a first line, in capitals */
} text_style;

void text_banner(strbuf *out, const text_style *style);

void text_entry(strbuf *out, const text_style *style, const ledger_entry *entry);

/* Counts that grew after their entry was shown, the kernel list, and the totals. */
void text_summary(strbuf *out, const text_style *style, const ledger *l,
                  const run_outcome *outcome);

#endif
