/* Packs virtual registers into a frame, so that a warp's registers stay in the host's cache. */
#ifndef WARPSAN_CPU_EXEC_SLOTS_H
#define WARPSAN_CPU_EXEC_SLOTS_H

#include "cpu/exec/code.h"

typedef struct {
    uop *code; /* with its branch targets resolved */
    uint32_t length;
    uint32_t register_count;
    uint32_t first_temporary; /* registers from here on live within one instruction */
} virtual_code;

/* Rewrites the slots to byte offsets, and returns the size of the frame's registers. */
uint32_t slots_assign(arena *mem, virtual_code v);

#endif
