/* Tells a test runner which errors its processes have caused since it last asked. A scope is a
 * number that those processes share; see channel_ask. */
#ifndef WARPSAN_REPORT_SCOPES_H
#define WARPSAN_REPORT_SCOPES_H

#include "report/write/text.h"

typedef struct {
    uint64_t scope;
    const ledger_entry *site;
    ledger_entry own; /* as the scope met it, which may not be as the run first did */
} scoped_error;

/* Zeroed is empty. It lives in the ledger's arena. */
typedef VEC(scoped_error) scoped_errors;

/* `site` is what the ledger made of the event. */
void scopes_add(scoped_errors *all, ledger *l, const event *e, const ledger_entry *site);

/* Writes the answer into the run folder, and forgets the scope's errors. */
void scopes_answer(scoped_errors *all, const char *folder, const event *query);

#endif
