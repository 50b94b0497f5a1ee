/* The ends of contexts and of the process. Call all of it without the lock, unless stated. */
#ifndef WARPSAN_RUNTIME_PROCESS_H
#define WARPSAN_RUNTIME_PROCESS_H

#include "base/export.h"
#include "runtime/core/context.h"

/* lifecycle.c. As cuDevicePrimaryCtxRelease. */
CUresult context_release_primary(CUdevice device);

/* Whether twins or guarded kernels have run since the context's reports were last read. The lock
 * may be held. */
bool context_has_news(const context *c);

/* Both wait for the context's work. The second is for one that is about to end, or may be. */
void context_finish_and_scan(context *c);
void context_before_end(context *c);

/* process.c. As context_finish_work, for each context that has unread work, with its canaries. A
 * kernel may run for ever, so the wait is bounded. It does nothing while a graph is being captured.
 */
void contexts_finish_work(void);

/* What exit does, for _exit and exec: a bounded wait for the kernels, then their reports, the leaks
 * and the lists. Nothing is reported twice. It does nothing in a child of fork or vfork, and may be
 * called in a signal handler. */
void process_finish(void);

/* test_runners.c. When it returns, the findings of this process's work so far have been sent. */
EXPORT void warpsan_finish_work(void);

#endif
