/* How much stack each function of a cubin takes. */
#ifndef WARPSAN_IMAGE_FRAME_SIZES_H
#define WARPSAN_IMAGE_FRAME_SIZES_H

#include "image/elf_file.h"

/* A function that was compiled along with a kernel is named "$kernel$function". */
typedef struct {
    const char *symbol;
    uint32_t size_bytes;
} frame_size;

typedef VEC(frame_size) frame_sizes;

/* Borrows the names. A frame that is described in a way we do not know counts as empty. */
frame_sizes cubin_frame_sizes(arena *mem, const elf_file *cubin);

#endif
