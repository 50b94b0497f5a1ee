/* What a test runner calls, from within its own process, to learn which test caused an error. */
#include "report/channel.h"

#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT void warpsan_scope_enter(uint64_t scope)
{
    channel_set_scope(scope);
}

/* See channel_ask. It does not wait for the device. */
EXPORT int warpsan_scope_take(char **text)
{
    return channel_ask(text);
}

EXPORT void warpsan_scope_release(char *text)
{
    free(text);
}
