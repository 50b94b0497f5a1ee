/* Turns a twin's PTX into a module of the current context, through the cache on disk. None of it
 * needs the lock. */
#ifndef WARPSAN_RUNTIME_COMPILE_H
#define WARPSAN_RUNTIME_COMPILE_H

#include "base/str.h"
#include "runtime/core/context.h"

/* The assembler can run out of predicates in a module that it compiles whole, and has calls. */
typedef enum { RETRY_NOT, RETRY_LINKED, RETRY_UNOPTIMISED } compile_retry;

typedef struct {
    CUdevice device;
    unsigned sm;
    str text;           /* terminated */
    bool optimise;      /* not if the original was not, or results could round differently */
    bool has_hot_calls; /* it makes calls even where nothing is amiss */
    compile_retry retry;
    unsigned max_registers; /* for its device functions */
    str library;            /* a fatbin to link it with; or empty */
} compile_job;

/* Of PTX, that the driver takes: 90 for 9.0; or 0 if that is not known. */
unsigned compile_newest_version(void);

/* Empty if the driver has to compile it whole, as it loads it. */
str compile_to_code(arena *mem, compile_job job);

/* Takes what that gave. A GPU's driver loads code only once the context is idle. */
status compile_load(compile_job job, str code, CUmodule *out, diag *d);

#endif
