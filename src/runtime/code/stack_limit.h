/* The threads' stack limit. The driver cannot size the stack of code that recurses, calls through
 * pointers or uses alloca, so the program's limit applies, and a twin's larger frames need a larger
 * one. The program still reads its own value. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_STACK_LIMIT_H
#define WARPSAN_RUNTIME_STACK_LIMIT_H

#include "analysis/program.h"
#include "runtime/core/context.h"

/* Before each launch. The driver raises the limit, for good, to the frame of a kernel that needs
 * it. */
void stack_limit_note_frame(context *c, uint32_t frame_bytes);

/* Before a launch of a twin's function. False if the limit cannot be raised far enough. It may give
 * the lock up. */
bool stack_limit_raise(context *c, stack_use use, CUfunction function);

#endif
