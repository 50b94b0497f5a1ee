/* Copies a small function's body in place of a call. */
#ifndef WARPSAN_IR_INLINE_H
#define WARPSAN_IR_INLINE_H

#include "ir/build.h"

/* The callee is parsed, takes scalars, has no variables and makes no call. Yields the scalar that
 * it returns, or IR_NONE. */
ir_val ir_inline(ir_builder *b, const ptx_function *callee, const ir_val *arguments, size_t count);

#endif
