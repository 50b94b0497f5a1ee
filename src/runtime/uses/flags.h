/* Whether a kernel's code could order streams through flags in memory. It needs the lock. */
#ifndef WARPSAN_RUNTIME_FLAGS_H
#define WARPSAN_RUNTIME_FLAGS_H

#include "runtime/code/kernel.h"

typedef struct {
    bool may_poll;        /* wait for what other work stores */
    bool may_signal_host; /* store what the host waits for */
} flag_use;

/* Neither, for a kernel that is NULL or has no PTX. */
flag_use flag_use_of(const kernel *k);

#endif
