/* A kernel's instructions, and the ways from one to the next. */
#ifndef WARPSAN_SASS_FLOW_H
#define WARPSAN_SASS_FLOW_H

#include "image/cubin.h"
#include "sass/sass.h"

/* It ends at a branch, a call of a subroutine, a return or an exit, also a guarded one, or before a
 * target of such. A trap counts as an exit. BSSY, BSYNC, WARPSYNC and CALL.ABS end none. */
typedef struct {
    uint32_t first, end; /* instructions */
    /* Blocks. A call leads to its subroutine, and a return to what follows each call of its own. */
    VEC(uint32_t) successors;
} sass_block;

enum { SASS_UNREACHED = UINT32_MAX };

typedef struct {
    const cubin_kernel *kernel;
    unsigned sm;
    sass_instr *instrs; /* by offset */
    uint32_t count;
    VEC(sass_block) blocks; /* those that can be reached, by offset */
    uint32_t *block_of;     /* by instruction; or SASS_UNREACHED */
} sass_code;

/* Fails, with the offset and the reason, if an instruction or a branch is not understood. */
status sass_read_kernel(arena *mem, const cubin_kernel *kernel, sass_code *out, diag *d);

#endif
