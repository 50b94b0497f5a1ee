/* __managed__ variables, which clang does not have for CUDA. */
#ifndef WARPSAN_FRONT_CC_MANAGED_H
#define WARPSAN_FRONT_CC_MANAGED_H

#include "front/ir.h"

void managed_mark_on_device(arena *mem, LLVMModuleRef module);

/* Yields a function that must run after the device code is registered and before the program's
 * constructors; or NULL. */
LLVMValueRef managed_redirect_on_host(arena *mem, LLVMModuleRef module);

#endif
