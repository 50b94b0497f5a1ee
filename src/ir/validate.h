/* The shapes of instructions that analyses and passes rely on. Types are left to the assembler. */
#ifndef WARPSAN_IR_VALIDATE_H
#define WARPSAN_IR_VALIDATE_H

#include "base/diag.h"
#include "ir/ir.h"

status ptx_validate(const ptx_function *f, diag *d);

#endif
