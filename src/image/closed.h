/* Recognises the device code of NVIDIA's closed libraries, whose licence forbids decoding or
 * changing it. Only names and headers are looked at, never instructions. */
#ifndef WARPSAN_IMAGE_CLOSED_H
#define WARPSAN_IMAGE_CLOSED_H

#include "base/map.h"
#include "image/image.h"

struct cubin;

/* "cuBLAS" for "libcublas.so.13"; NULL for a file that is none of them. */
const char *gpu_library_name(const char *file);

/* The library that the names in a cubin give away, the device runtime among them; or NULL. Many of
 * the libraries' kernels have plain names, so this alone does not clear a cubin. */
const char *cubin_closed_library(const struct cubin *file);

/* What each host file has linked in, which takes milliseconds to learn. Zeroed is empty. */
typedef struct {
    arena *mem;
    strmap by_path;
} closed_hosts;

void closed_hosts_free(closed_hosts *hosts);

/* The library that a module belongs to, or may; NULL if it is the program's own. `host_path` is
 * the file that holds the image, or else the one that loaded it; or NULL. `file` is the image's
 * cubin for the device, or NULL if it has none. The device runtime does not count here, since it is
 * one unit of a module: image_ptx_for_device leaves it out, and cubin_closed_library names it. */
const char *closed_library_of(closed_hosts *hosts, const char *host_path, const image *img,
                              const struct cubin *file);

#endif
