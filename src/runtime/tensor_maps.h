/* Tensor maps are opaque, so what each one describes is remembered when it is encoded. All of it
 * needs the lock. */
#ifndef WARPSAN_RUNTIME_TENSOR_MAPS_H
#define WARPSAN_RUNTIME_TENSOR_MAPS_H

#include "runtime/context.h"

typedef struct {
    uint64_t address, size_bytes; /* in global memory */
    uint32_t box_bytes;           /* that one copy moves; 0 if that is not known */
} tensor;

/* All zero for a map that we did not see made, or have forgotten. It need not be aligned. */
tensor tensor_of_map(const void *map);

/* Points a map at spare memory, so that the kernel's copies do no harm. */
void tensor_map_divert(context *c, void *map);

#endif
