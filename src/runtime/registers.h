/* How many registers a twin may use. Its rarely run code wants many, which would cost occupancy. */
#ifndef WARPSAN_RUNTIME_REGISTERS_H
#define WARPSAN_RUNTIME_REGISTERS_H

#include "runtime/twin.h"

enum { MAX_REGISTERS = 255 };

unsigned registers_for_launch(CUfunction original, block_shape shape);

/* Few enough for any block that the original accepts. */
unsigned registers_for_any_block(const module *m, const char *kernel_name);

#endif
