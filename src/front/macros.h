/* The macros of a CUDA source: those that nvcc predefines, and those of the command line. */
#ifndef WARPSAN_FRONT_MACROS_H
#define WARPSAN_FRONT_MACROS_H

#include "front/clang.h"

/* Whether the flag is a -D or a -U, which macros_add passes on in its own way. */
bool macros_is_option(const char *flag);

void macros_add(toolchain *t, const source_file *s, code_side side, words *command);

#endif
