/* Finds NVIDIA's driver and a GPU, without initialising CUDA, which takes a large part of a second.
 */
#ifndef WARPSAN_CLI_DRIVER_H
#define WARPSAN_CLI_DRIVER_H

#include "base/diag.h"
#include "base/memory.h"

/* The absolute path of the libcuda.so.1 that a program would load. */
status driver_find_library(arena *mem, const char **path, diag *d);

/* ST_NOT_FOUND, with the reason, if a program would see no GPU. */
status driver_find_gpu(diag *d);

#endif
