/* Runs a paper's layout of buffers on the device. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_SCHEME_MEMORY_H
#define WARPSAN_RUNTIME_SCHEME_MEMORY_H

#include "runtime/memory/allocate.h"
#include "scheme/scheme.h"

/* NULL under the default engine. */
const scheme_config *active_scheme(void);

extern const buffer_layout scheme_buffers;

/* Brings the device's metadata up to date, before a launch. */
CUresult scheme_memory_publish(context *c);

#endif
