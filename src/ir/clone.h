/* A copy of a module that passes may rewrite. */
#ifndef WARPSAN_IR_CLONE_H
#define WARPSAN_IR_CLONE_H

#include "ir/ir.h"

/* `m` may be a slice, and its bodies must have been read. The copy has the same order throughout,
 * and so the same sites. It borrows what no pass changes (names, initial values and source
 * positions) from the module, which must outlive it. */
ptx_module *ptx_clone(arena *mem, const ptx_module *m);

#endif
