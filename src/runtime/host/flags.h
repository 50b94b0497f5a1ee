/* Whether a kernel's code could order streams through flags in memory. It needs the lock. */
#ifndef WARPSAN_RUNTIME_FLAGS_H
#define WARPSAN_RUNTIME_FLAGS_H

#include "runtime/code/kernel.h"
#include "runtime/objects/objects.h"

typedef struct {
    bool may_poll;        /* wait for what other work stores */
    bool may_signal;      /* store what other work waits for */
    bool may_signal_host; /* store what the host waits for */
} flag_use;

/* All three, for a kernel that is NULL or has no PTX. */
flag_use flag_use_of(const kernel *k);

static inline bool host_can_watch(const object *o)
{
    return o->kind == OBJECT_PINNED || o->kind == OBJECT_REGISTERED || o->kind == OBJECT_MANAGED;
}

/* Even a plain store there tells the host that the work before the launch has ended. */
bool launch_writes_watched_memory(const kernel *k, const launch_request *request);

#endif
