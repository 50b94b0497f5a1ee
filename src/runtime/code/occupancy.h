/* What a kernel's code takes of a multiprocessor, for `--list-kernels`. */
#ifndef WARPSAN_RUNTIME_OCCUPANCY_H
#define WARPSAN_RUNTIME_OCCUPANCY_H

#include "runtime/core/driver.h"

/* Zero stands for unknown. */
typedef struct {
    unsigned registers; /* of each thread */
    unsigned warps;     /* that fit on one multiprocessor */
} occupancy;

occupancy occupancy_of(CUfunction function, const uint32_t shape[3], uint32_t shared_bytes);

#endif
