/* Carries __cluster_dims__ through to PTX. */
#ifndef WARPSAN_FRONT_CC_CLUSTERS_H
#define WARPSAN_FRONT_CC_CLUSTERS_H

#include <llvm-c/Core.h>

void clusters_apply(LLVMModuleRef module);

#endif
