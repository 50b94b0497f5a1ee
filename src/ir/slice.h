/* The part of a module that some of its symbols need. */
#ifndef WARPSAN_IR_SLICE_H
#define WARPSAN_IR_SLICE_H

#include "base/diag.h"
#include "ir/ir.h"

/* Makes `out` a view of `m` that holds only `wanted` and what they reach, in their order in `m`.
 * Reads the bodies that it needs, and costs nothing for the rest.
 * The view's lists live in `mem`, and it has no debug sections. */
status ptx_slice(arena *mem, ptx_module *m, ptx_symbol *const *wanted, size_t count,
                 ptx_module *out, diag *d);

/* Whether the module takes a function's address or calls through one. */
bool ptx_uses_function_pointers(const ptx_module *m);

/* Forgets source positions, which would make the assembler store line tables and the text. */
void ptx_strip_lines(ptx_module *m);

#endif
