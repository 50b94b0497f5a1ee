/* What `warpsan cc` does to a source's LLVM IR, beside the exact marks. */
#ifndef WARPSAN_FRONT_CC_PASSES_H
#define WARPSAN_FRONT_CC_PASSES_H

#include "base/diag.h"
#include "front/ir.h"

/* From clang's unoptimised device IR to PTX with exact marks. */
status device_compile(arena *mem, const char *bitcode, const char *arch, const char *ptx, diag *d);

/* Rewrites the host side's file, between clang's front end and its optimiser. */
status host_adjust(arena *mem, const char *bitcode, diag *d);

/* Makes launches from the device call the runtime as nvcc's do, in an unoptimised module. */
void launches_rewrite(arena *mem, LLVMModuleRef module);

/* Applies the attributes that fix the shape of a kernel's blocks and clusters. Yields whether a
 * kernel has a fixed block size, which needs PTX ISA 9.0. */
bool shapes_apply(LLVMModuleRef module);

/* Supply __managed__ variables, which clang does not have for CUDA. The second yields a function
 * to run after the device code is registered and before the program's constructors; or NULL. */
void managed_mark_on_device(arena *mem, LLVMModuleRef module);
LLVMValueRef managed_redirect_on_host(arena *mem, LLVMModuleRef module);

#endif
