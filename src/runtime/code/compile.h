/* Turns a twin's PTX into a module of the current context, through the cache on disk. */
#ifndef WARPSAN_RUNTIME_COMPILE_H
#define WARPSAN_RUNTIME_COMPILE_H

#include "base/str.h"
#include "runtime/core/context.h"

typedef struct {
    str text;               /* terminated */
    bool optimise;          /* not if the original was not, or results could round differently */
    unsigned max_registers; /* for its device functions */
    str library;            /* a fatbin to link it with; or empty */
} compile_job;

/* Of PTX, that the driver takes: 90 for 9.0; or 0 if that is not known. */
unsigned compile_newest_version(void);

status compile_and_load(const context *c, compile_job job, CUmodule *out, diag *d);

#endif
