/* What context.c and process.c need of each other. The rest of their interface is in context.h. */
#ifndef WARPSAN_RUNTIME_PROCESS_H
#define WARPSAN_RUNTIME_PROCESS_H

#include "runtime/core/context.h"

/* From the first context on. It needs the lock. */
void process_follow(void);

/* Whether twins or guarded kernels have run since the context's reports were last read. */
bool context_has_news(const context *c);

/* Both wait for the context's work. The second is for one that is about to end, or may be. Call
 * them without the lock. */
void context_finish_and_scan(context *c);
void context_before_end(context *c);

#endif
