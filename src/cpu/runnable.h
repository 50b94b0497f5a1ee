/* Which of an image's code the CPU device runs. The shim has to check the very same. */
#ifndef WARPSAN_CPU_RUNNABLE_H
#define WARPSAN_CPU_RUNNABLE_H

#include "image/image.h"

#define CPU_DEVICE_NAME "warpsan CPU device"

/* The PTX for its architecture. Unlike a GPU, it can run any other where that is missing. */
static inline status image_ptx_runnable(arena *mem, const image *img, unsigned sm, ptx_units *out,
                                        diag *d)
{
    status st = image_ptx_for_device(mem, img, sm, out, d);
    diag unused;
    return st == ST_NOT_FOUND && image_ptx_newest(mem, img, out, &unused) == ST_OK ? ST_OK : st;
}

#endif
