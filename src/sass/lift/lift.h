/* Turns machine code into IR, as far as its addresses and their guards depend on it. Any other
 * result is an unknown value. The IR is for analysis: it cannot be run.
 *
 * The module holds one function, the kernel. What a patch needs to find its way back:
 * - An instruction's origin is 1 + the index of the machine instruction that it comes from.
 * - Each machine block that can be reached is one block of the IR, which starts with a label whose
 *   origin is its first instruction. A subroutine that touches memory or makes an address is copied
 *   for each call, so several blocks may have one origin. Any other subroutine has no blocks.
 * - Each access becomes one instruction with the same address, width, space and guard, which
 *   analysis/sites.c knows; or an unknown one. Left out are those that are inside their memory by
 *   their constant offset alone, as spills and most reads of constant banks are.
 * - A load has the lanes of the machine's, in order: lane n of 64 bits is in its registers 2n and
 *   2n + 1. So has an atomic, and a read of the arguments at an offset that is computed.
 * - A selp or a guarded write of 64 bits has the origin of the instruction that chooses its low
 *   half. Its condition holds when that one's guard does, or if there is none, its last operand.
 *   Any other choice, such as that within a guarded SEL, is marked is_derived and merges no roots.
 *
 * The kernel has one parameter, which spans all its arguments; no read of it at a fixed place spans
 * two of them. Variables have their names from the cubin. All of the block's shared memory, from
 * reserved_shared_bytes on, is one variable without a size, and the thread's stack is one frame,
 * which has no size either if the kernel recurses or calls alloca. */
#ifndef WARPSAN_SASS_LIFT_LIFT_H
#define WARPSAN_SASS_LIFT_LIFT_H

#include "ir/ir.h"
#include "sass/flow.h"

/* The name of a variable that spans all of BANK_VARIABLES, for an index that singles out none. */
#define SASS_CONSTANT_BANK "constant memory"

status sass_lift(arena *mem, const sass_code *code, ptx_module *out, diag *d);

#endif
