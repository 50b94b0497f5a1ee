/* What a tool's proof starts from. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_INPUTS_H
#define WARPSAN_RUNTIME_INPUTS_H

#include "runtime/code/tool.h"
#include "runtime/tools/arguments.h"

/* What these point to lasts until inputs are read again, or the lock is given up. */
typedef struct {
    proof_launch launch;
    const argument *arguments; /* by the kernel's pointer_slots */
} launch_inputs;

launch_inputs launch_inputs_read(const tool_launch *launch);

/* The same in steps, for a tool that knows which numbers can tell launches apart. */
launch_inputs launch_inputs_read_pointers(const tool_launch *launch);
void launch_inputs_read_number(const tool_launch *launch, size_t slot);

#endif
