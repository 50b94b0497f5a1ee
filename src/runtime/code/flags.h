/* Whether a kernel's code could order streams, or its own blocks, through flags in memory. */
#ifndef WARPSAN_RUNTIME_FLAGS_H
#define WARPSAN_RUNTIME_FLAGS_H

#include "analysis/program.h"
#include "sass/flow.h"

typedef struct {
    bool may_poll;        /* wait for what other work stores */
    bool may_signal;      /* store what other work waits for */
    bool may_signal_host; /* store what the host waits for */
} flag_use;

flag_use flag_use_of_ptx(const program *p);
flag_use flag_use_of_machine_code(const sass_code *code);

#endif
