/* Kernels that have no PTX: their cubins, their IR and their patched twins. All of it needs the
 * lock. */
#ifndef WARPSAN_RUNTIME_MACHINE_CODE_H
#define WARPSAN_RUNTIME_MACHINE_CODE_H

#include "runtime/code/tool.h"

/* Sets the kernel's `machine` and `slice`. */
status machine_code_lift(kernel *k, diag *d);

/* For a tool: patches the draft's kernel, and sets the draft's layout and `patched`. */
status machine_code_patch(twin_draft *draft, patch_options options, diag *d);

#endif
