/* Turns a twin's PTX into a module of the current context, through the cache on disk. */
#ifndef WARPSAN_RUNTIME_COMPILE_H
#define WARPSAN_RUNTIME_COMPILE_H

#include "base/str.h"
#include "runtime/context.h"

/* `text` is terminated. Code built with -G is compiled without optimisation, as the original was,
 * so that floating-point operations are not fused. */
status compile_and_load(const context *c, str text, bool optimise, CUmodule *out, diag *d);

#endif
