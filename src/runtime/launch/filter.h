/* The launches that --kernel-name, --kernel-name-exclude, --launch-skip and --launch-count leave
 * out. It needs the lock. */
#ifndef WARPSAN_RUNTIME_FILTER_H
#define WARPSAN_RUNTIME_FILTER_H

#include "runtime/code/kernel.h"

/* Ask once for each launch. A graph's nodes are not judged at each replay, so they are not counted,
 * and only their names can leave them out. */
bool filter_leaves_out(kernel *k, bool is_counted);

/* Whether other launches stay valid if this kernel's original runs in place of its twin. */
bool filter_may_skip(const kernel *k);

#endif
