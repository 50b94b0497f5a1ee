/* CUDA arrays, and the texture and surface objects that read them. An array's elements lie row by
 * row, with no padding. */
#ifndef WARPSAN_CPU_DRIVER_ARRAY_H
#define WARPSAN_CPU_DRIVER_ARRAY_H

#include "cpu/driver/context.h"

struct CUarray_st {
    CUDA_ARRAY3D_DESCRIPTOR shape; /* as given, so a dimension that it lacks is 0 */
    CUcontext ctx;
    char *memory;
    size_t row_bytes, rows, slices;
};

/* The type of a channel; TY_NONE if the device lacks the format, or the count is invalid. */
ptx_type array_channel_type(CUarray_format format, unsigned channels);

void arrays_free_of(CUcontext ctx);
void textures_free_of(CUcontext ctx);

#endif
