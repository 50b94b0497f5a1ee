/* Values that are the same in every thread of a launch, and can be computed at a kernel's start. */
#ifndef WARPSAN_FRONT_CC_UNIFORM_H
#define WARPSAN_FRONT_CC_UNIFORM_H

#include "front/cc/marks.h"

bool is_uniform(const marker *m, LLVMValueRef value);

/* These build at the marker's position. */
LLVMValueRef uniform_recompute(marker *m, LLVMValueRef value);
LLVMValueRef uniform_read_register(marker *m, const char *name); /* "ntid.x", as an i64 */
LLVMValueRef build_greatest(marker *m, LLVMValueRef a, LLVMValueRef b);

/* Builds the greatest offset in bytes that a GEP adds in this launch, as an i64; or NULL. It is an
 * estimate, which takes the parts of an index to be counts: it must decide no access. */
LLVMValueRef reach_of(marker *m, LLVMValueRef gep);

#endif
