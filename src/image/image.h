/* Finds the PTX in what programs hand to the driver: fatbins, cubins and PTX text. */
#ifndef WARPSAN_IMAGE_IMAGE_H
#define WARPSAN_IMAGE_IMAGE_H

#include "base/diag.h"
#include "base/str.h"
#include "base/vec.h"
#include "image/elf_file.h"

/* A module image: one container, or with -rdc the linked one and that of each unit. */
typedef struct {
    str bytes;
    VEC(str) units;
    bool is_static; /* part of a program's own data, so it needs no copy */
} image;

/* Measures the image at `data`, the argument of cuModuleLoadData or cuLibraryLoadData: a fatbin,
 * the runtime's wrapper of one, a cubin or PTX text. Reads headers only, and borrows the bytes. */
status image_open(arena *mem, const void *data, image *out, diag *d);

/* Copies the bytes into `mem`, for an image that must outlive the caller's buffer. */
void image_retain(arena *mem, image *img);

/* The images in a file's contents: the file itself, or those that an executable, a shared library
 * or an object holds. */
typedef VEC(image) image_list;
status image_list_file(arena *mem, str contents, image_list *out, diag *d);

typedef VEC(str) ptx_units; /* each is NUL-terminated; ptx_parse_units joins them */

/* The PTX that the machine code for a device of architecture `sm` (90 for 9.0) comes from: that of
 * the cubin which the driver would choose, or the PTX that it would compile. PTX recovered from a
 * cubin has its .file and .loc lines restored. ST_NOT_FOUND if there is none, or only PTX for
 * another architecture; the message then names the compiler flag that would add it. */
status image_ptx_for_device(arena *mem, const image *img, unsigned sm, ptx_units *out, diag *d);

/* False if image_ptx_for_device would find none, told without unpacking its chosen cubin again. */
bool image_may_hold_ptx(const image *img, const elf_file *chosen);

/* The cubin that the driver would choose; or an empty string. */
str image_cubin_for_device(arena *mem, const image *img, unsigned sm);

/* A variable that only NVIDIA's device runtime defines. */
#define DEVICE_RUNTIME_MARK "__CNPRT_VERSION_NUMBER__"

/* The unit that holds NVIDIA's device runtime, whose PTX is never given; or an empty string. */
str image_device_runtime(const image *img);

/* The newest PTX in the image, whatever machine code lies beside it. */
status image_ptx_newest(arena *mem, const image *img, ptx_units *out, diag *d);

#endif
