/* What a function's directives mean. PTX ISA: "Performance-Tuning Directives" and
 * "Cluster Dimension Directives". */
#ifndef WARPSAN_IR_DIRECTIVES_H
#define WARPSAN_IR_DIRECTIVES_H

#include "ir/ir.h"

/* Returns the product of the directive's dimensions, or 0 if the kernel lacks it. */
uint32_t ptx_directive_shape(const ptx_function *f, const char *name, uint32_t shape[3]);

/* Turns the dimensions that a launch names into those that its threads see. */
void ptx_real_launch_shape(const ptx_function *f, uint32_t grid[3], uint32_t block[3]);

/* The name of one whose meaning we do not know; or NULL. */
const char *ptx_unknown_directive(const ptx_function *f);

/* For an assembler that takes no newer version. Instructions that it lacks stay, and fail. */
void ptx_lower_version(ptx_module *m, unsigned version);

/* The text of a pragma statement after `name`, if it is one of that name; else NULL. */
const char *ptx_pragma_argument(const ptx_instr *instr, const char *name);

#endif
