/* Prints one line of progress every few seconds. */
#include "check/state/progress.h"

#include <stdio.h>
#include <time.h>

enum { INTERVAL_SECONDS = 5 };

static time_t last_report; /* 0 while disabled */

void progress_enable(void)
{
    last_report = time(NULL);
}

void progress_report(const char *activity, size_t number, size_t total)
{
    if (!last_report || time(NULL) < last_report + INTERVAL_SECONDS)
        return;
    last_report = time(NULL);
    fprintf(stderr, "warpsan check: %s %zu of %zu\n", activity, number, total);
}
