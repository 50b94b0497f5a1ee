/* How many registers a twin may use. Its rarely run code wants many, which would cost occupancy. */
#ifndef WARPSAN_RUNTIME_REGISTERS_H
#define WARPSAN_RUNTIME_REGISTERS_H

#include "runtime/code/twin.h"

enum { MAX_REGISTERS = 255 };

unsigned registers_for_one_block(block_shape shape);
unsigned registers_for_launch(CUfunction original, block_shape shape);

/* Look-ups keep bounds in registers and end in calls, and at full occupancy that means spills. */
unsigned registers_with_look_ups(unsigned limit, block_shape shape);

/* Few enough for any block that the original accepts. */
unsigned registers_for_any_block(const module *m, const char *kernel_name);

occupancy occupancy_of(CUfunction function, const uint32_t shape[3], uint32_t shared_bytes);

#endif
