/* Host backtraces. Equal ones are stored once, and last as long as the process. */
#ifndef WARPSAN_RUNTIME_STACKS_H
#define WARPSAN_RUNTIME_STACKS_H

#include "base/memory.h"
#include "channel/finding.h"

typedef struct host_stack host_stack;

/* Call it without the lock: unwinding takes the dynamic loader's. */
const host_stack *stack_capture(void);

/* In a signal handler: the stack of the code that was interrupted at that instruction. */
const host_stack *stack_capture_from(uintptr_t instruction);

/* A stack of one frame, from its return address. Like the above, it is called without the lock. */
const host_stack *stack_of_call(uintptr_t return_address);

/* For calls too frequent to unwind: in a Python program, only the Python frames, or NULL. */
const host_stack *stack_capture_briefly(void);

/* For threads that work for another. From now on, each stack is followed by the one that `lender`
 * returns on its thread, if any. */
typedef const host_stack *stack_lender(void);
void stacks_borrow_from(stack_lender *lender);

/* Whether the path of some Python frame's file ends so. */
bool stack_passes_through(const host_stack *stack, const char *suffix);

/* The path of the executable or library that holds the address, for the caller to free; or NULL.
 * Call it without the lock. */
char *module_path_at(const void *address);

/* `stack` may be NULL. */
frames stack_frames(arena *mem, const host_stack *stack);

#endif
