/* A joint twin owns the variables that hold function pointers, and the host sees that copy. If one
 * of its kernels must run as the original after all, the original's copy takes on the other
 * contents of those variables, and gives them back afterwards. Both need the lock, and the context.
 */
#ifndef WARPSAN_RUNTIME_LOANS_H
#define WARPSAN_RUNTIME_LOANS_H

#include "runtime/code/kernel.h"

static inline bool kernel_needs_loan(const kernel *k)
{
    return k && k->uses_function_pointers && !settings()->profile;
}

void variables_lend(const kernel *k, context *c, CUstream stream);
void variables_take_back(const kernel *k, const context *c, CUstream stream);

#endif
