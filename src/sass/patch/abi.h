/* What a patched kernel and its routines share with the host. Compiled as C and as CUDA C++. */
#ifndef WARPSAN_SASS_PATCH_ABI_H
#define WARPSAN_SASS_PATCH_ABI_H

#include "instrument/device/abi.h"

typedef struct {
    uint32_t shared_start, shared_bytes; /* of the block: static and dynamic together */
} patch_block;

/* In the low half of an origin that a routine is given, where twins of PTX name a call. */
enum { ORIGIN_HAS_NO_ROOT = 1 };

#endif
