/* The attributes that fix the shape of a kernel's blocks and clusters. */
#ifndef WARPSAN_FRONT_CC_SHAPES_H
#define WARPSAN_FRONT_CC_SHAPES_H

#include <llvm-c/Core.h>
#include <stdbool.h>

/* Yields whether a kernel has a fixed block size, which needs PTX ISA 9.0. */
bool shapes_apply(LLVMModuleRef module);

#endif
