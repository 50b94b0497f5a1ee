/* nvcc's floating-point modes, as clang, LLVM and ptxas must each be told them. */
#ifndef WARPSAN_FRONT_CC_ARITHMETIC_H
#define WARPSAN_FRONT_CC_ARITHMETIC_H

#include "front/nvcc_args.h"

void arithmetic_tell_clang(arena *mem, const nvcc_args *args, words *command);
void arithmetic_tell_ptxas(arena *mem, const nvcc_args *args, words *command);
/* LLVM's options are global, and can be set only once. */
void arithmetic_tell_llvm(const nvcc_args *args);

#endif
