/* Writes a cubin that holds one changed kernel of another, and only what that kernel needs. */
#ifndef WARPSAN_IMAGE_CUBIN_WRITE_H
#define WARPSAN_IMAGE_CUBIN_WRITE_H

#include "image/cubin.h"

enum { MAX_ARGUMENT_BYTES = 32764, ADDED_PARAMETER_ALIGNMENT = 16 };

typedef struct {
    uint32_t from_bytes, to_bytes;
} cubin_move;

typedef struct {
    str code;           /* the original's instructions keep their offsets, but for `moves` */
    unsigned registers; /* as the driver counts them */
    uint32_t added_stack_bytes;     /* that the code uses below its stack pointer */
    uint32_t added_parameter_bytes; /* of one more, at cubin_added_parameter_offset; or 0 */
    VEC(cubin_move) moves;          /* by `from_bytes` */
    code_offsets added_exits;
    cubin_relocations relocations; /* all that the code has */

    /* Where the original's copy of a variable lies. The new cubin has a copy of its own only of
     * those for which this returns false. It is asked for those in `used_addresses` and
     * `relocations`, and for those whose addresses are the initial values of constants and of such
     * copies. All constants are there under their own names, with their initial values. */
    bool (*find_variable)(const cubin_symbol *variable, uint64_t *address, void *context);
    void *context;
    code_offsets used_addresses; /* the offsets in BANK_ADDRESSES that the code reads */
} cubin_edit;

/* From the start of the arguments. */
static inline uint32_t cubin_added_parameter_offset(const cubin_kernel *k)
{
    return ALIGN_UP(cubin_arguments_bytes(k), ADDED_PARAMETER_ALIGNMENT);
}

status cubin_write_kernel(arena *mem, const cubin_kernel *k, const cubin_edit *edit, str *out,
                          diag *d);

#endif
