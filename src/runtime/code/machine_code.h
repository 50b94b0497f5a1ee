/* The machine code of kernels: its IR, and twins that are patched from it. All of it needs the
 * lock. */
#ifndef WARPSAN_RUNTIME_MACHINE_CODE_H
#define WARPSAN_RUNTIME_MACHINE_CODE_H

#include "runtime/code/tool.h"

/* Sets the kernel's `machine` and `slice`. */
status machine_code_lift(kernel *k, diag *d);

/* Turns a draft from a kernel's PTX into one from its machine code; see sass/patch/stand_in.h.
 * If that will not do, it leaves the draft spoilt. */
bool machine_code_stands_in(twin_draft *draft);

/* For a tool: patches the draft's kernel, and sets the draft's layout and `patched`. */
status machine_code_patch(twin_draft *draft, patch_options options, diag *d);

#endif
