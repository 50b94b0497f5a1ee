/* The filters of --kernel-name and --kernel-name-exclude, which the command checks and the checked
 * process applies. */
#ifndef WARPSAN_CHANNEL_KERNEL_FILTER_H
#define WARPSAN_CHANNEL_KERNEL_FILTER_H

#include "base/diag.h"
#include "channel/channel.h"

status kernel_filter_check(const char *filter, diag *d);

/* False for a filter that is empty or malformed. */
bool kernel_filter_matches(const char *filter, const char *name);

/* Whether the run's filters let this kernel be checked. It compiles their regular expressions, so
 * ask once for each kernel. */
bool kernel_filter_passes(const run_settings *settings, const char *symbol);

#endif
