/* The invariants of the IR. */
#ifndef WARPSAN_IR_VALIDATE_H
#define WARPSAN_IR_VALIDATE_H

#include "ir/ir.h"

/* The shapes of instructions that analyses and passes rely on. Every front end must ensure them. */
status ptx_validate(const ptx_function *f, diag *d);

/* Those, and the types and definitions in the instructions that passes made. The user's own are
 * left to the assembler. */
status ptx_validate_made(const ptx_function *f, diag *d);

#endif
