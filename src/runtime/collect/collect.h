/* Collects what the device has found, and sends it on. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_COLLECT_H
#define WARPSAN_RUNTIME_COLLECT_H

#include "runtime/objects/objects.h"

/* mailbox.c. The first makes no driver call, so it works at any time. The counts follow with the
 * second, after a wait, which returns whether a report may explain a fault. */
void collect_news(context *c);
bool collect_reports(context *c, bool is_new_fault);

/* device_reports.c. Returns whether it was a memory error, and not a doubt. */
bool device_report_send(const device_report *r, uint64_t count);

/* stops.c. The host has waited for the context, which is current, and got `result`. Both return
 * what the program is to get, which differs only under --destroy-on-device-error. */
CUresult collect_after_wait(context *c, CUresult result);
CUresult destroy_if_asked(context *c, CUresult result);

/* leaks.c. The first reads the device heap while the context still works, for the second. */
void leaks_read_heap(context *c);
void leaks_report(context *c);

#endif
