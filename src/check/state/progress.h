/* Tells the user how far a long run has got. A short run stays silent. */
#ifndef WARPSAN_CHECK_STATE_PROGRESS_H
#define WARPSAN_CHECK_STATE_PROGRESS_H

#include <stddef.h>

void progress_enable(void);
void progress_report(const char *activity, size_t number, size_t total);

#endif
