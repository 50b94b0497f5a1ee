/* Recovers the PTX that ptxas leaves in a cubin built with -lineinfo or -G. */
#ifndef WARPSAN_IMAGE_RECOVER_H
#define WARPSAN_IMAGE_RECOVER_H

#include "image/elf_file.h"
#include "image/image.h"

/* Adds one unit for each that was linked into the cubin. False if it holds no PTX. */
bool recover_ptx(arena *mem, const elf_file *cubin, ptx_units *out);

#endif
