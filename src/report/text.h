/* Reports as text. */
#ifndef WARPSAN_REPORT_TEXT_H
#define WARPSAN_REPORT_TEXT_H

#include "report/ledger.h"

void text_entry(strbuf *out, const ledger_entry *entry);

/* Counts that grew after their entry was shown, the kernel list, and the totals. */
void text_summary(strbuf *out, const ledger *l, const run_outcome *outcome);

#endif
