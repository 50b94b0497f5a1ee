/* A thread that collects the news now and then, for programs that hang or are killed. */
#include "runtime/collect/collect.h"
#include "runtime/core/events.h"
#include "runtime/core/own_thread.h"

#include <time.h>

enum { WATCH_INTERVAL_NANOSECONDS = 100000000 };

static void *watch(void *unused)
{
    while (nanosleep(&(struct timespec){0, WATCH_INTERVAL_NANOSECONDS}, NULL) == 0) {
        shim_lock();
        VEC_EACH (c, *all_contexts())
            collect_news(*c);
        shim_unlock();
    }
    return unused;
}

ON(reports_expected, void)
{
    static bool is_started;
    is_started = is_started || own_thread_start(watch);
}
