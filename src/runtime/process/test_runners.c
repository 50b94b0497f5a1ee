/* What a test runner calls between tests, so that a finding is laid to the test that caused it. */
#include "base/export.h"
#include "channel/channel.h"
#include "runtime/process/process.h"

#include <stdlib.h>

static void release_slot(context *c, size_t slot)
{
    static const uint64_t zero;
    CUdeviceptr at = c->state + slot * sizeof zero;
    if (context_write(c, at + offsetof(device_state, report_counts), &zero, sizeof zero))
        return;
    c->reported_counts[slot] = 0;
    __atomic_store_n(&c->mail->reports[slot].kind, 0, __ATOMIC_RELEASE);
    context_write(c, at + offsetof(device_state, report_keys), &zero, sizeof zero);
}

/* The device describes only a place's first fault, and counts the rest. The next test that faults
 * there needs a description of its own. */
static void release_read_slots(context *c)
{
    if (!c->reported_counts || c->has_unread_work || c->is_broken)
        return;
    VISITING(c);
    for (size_t slot = 0; slot < MAX_REPORTS; slot++)
        if (c->reported_counts[slot] && c->mail->reports[slot].kind < FAULT_UNKNOWN_MEMORY)
            release_slot(c, slot);
}

void warpsan_finish_work(void)
{
    contexts_finish_work();
    LOCKED;
    VEC_EACH (c, *all_contexts())
        release_read_slots(*c);
}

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
