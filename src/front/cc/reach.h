/* How far an index can go in this launch, as a value computed at the kernel's start. */
#ifndef WARPSAN_FRONT_CC_REACH_H
#define WARPSAN_FRONT_CC_REACH_H

#include "front/cc/marks.h"

/* Builds the greatest offset in bytes that a GEP adds, as an i64; NULL if that is unknown. It is an
 * estimate, which takes the parts of an index to be counts: it must decide no access. */
LLVMValueRef reach_of(marker *m, LLVMValueRef gep);

LLVMValueRef build_greatest(marker *m, LLVMValueRef a, LLVMValueRef b);

#endif
