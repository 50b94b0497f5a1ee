/* The stack that a module's functions take in the program's own machine code. It needs the lock. */
#ifndef WARPSAN_RUNTIME_NATIVE_FRAMES_H
#define WARPSAN_RUNTIME_NATIVE_FRAMES_H

#include "runtime/code/modules.h"

/* Never more than it really takes when `kernel_name` calls it, or with NULL, any kernel. */
uint32_t native_frame_bytes(module_code *code, const char *kernel_name, const ptx_function *f);

#endif
