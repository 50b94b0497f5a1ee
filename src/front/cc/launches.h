/* Makes launches from the device call the runtime as nvcc's do. */
#ifndef WARPSAN_FRONT_CC_LAUNCHES_H
#define WARPSAN_FRONT_CC_LAUNCHES_H

#include "base/memory.h"

#include <llvm-c/Core.h>

/* The module must not be optimised yet. */
void launches_rewrite(arena *mem, LLVMModuleRef module);

#endif
