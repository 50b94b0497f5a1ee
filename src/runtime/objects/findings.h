/* Builds findings from the device's reports and from host calls, and sends them on. Unless stated,
 * these need the lock. */
#ifndef WARPSAN_RUNTIME_FINDINGS_H
#define WARPSAN_RUNTIME_FINDINGS_H

#include "runtime/host/order.h"

/* `o` and `stack` may be NULL. */
void findings_report_call(finding f, const object *o, const host_stack *stack);
/* Of a launch or a copy that the host finds at fault. `o` may be NULL. */
void findings_report_use(finding_kind kind, const object *o, const ordered_use *use,
                         const char *detail);

/* After the host has waited for the context, which is current, and got `result`. Returns what the
 * program is to get, which differs only under --destroy-on-device-error. */
CUresult findings_collect(context *c, CUresult result);
/* The same for the current context, without the lock. `stream` is the one waited for, or NULL. */
CUresult findings_after_wait(CUresult result, CUstream stream);
CUresult findings_after_context_wait(CUresult result);

/* Makes no driver call, so it works at any time. The counts follow at the next wait. */
void findings_collect_news(context *c);

/* Starts a thread that does so, for programs that hang or are killed. */
void findings_watch(void);

/* The first reads the device heap while the context still works, for the second to report. */
void findings_note_heap_leaks(context *c);
void findings_report_leaks(context *c);

#endif
