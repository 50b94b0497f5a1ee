/* Tensor maps are opaque, so what each one describes is remembered when it is encoded. All of it
 * needs the lock. */
#ifndef WARPSAN_RUNTIME_TENSOR_MAPS_H
#define WARPSAN_RUNTIME_TENSOR_MAPS_H

#include "instrument/device/abi.h"
#include "runtime/code/kernel.h"
#include "runtime/core/stacks.h"

#include <stdint.h>

typedef struct {
    uint64_t address, size_bytes;  /* in global memory */
    tensor_axis axes[TENSOR_AXES]; /* of a tiled map; else zeros */
    uint32_t box_bytes;            /* that one copy moves; 0 if that is not known */

    /* The call that encoded it, if its extent did not fit its buffer then; else NULL. */
    const char *misfit_api;
    const host_stack *misfit_stack;
} tensor;

/* All zero for a map that we did not see made, or have forgotten. It need not be aligned. */
tensor tensor_of_map(const void *map);

/* What a launch has in a slot; of a tensor map, the address that it describes. */
int64_t slot_value(const kernel *k, void *const *parameters, size_t index);

#endif
