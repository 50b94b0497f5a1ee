/* A context's latest launches that ran unchecked, one of which is to blame if the device faults.
 * All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_RECENT_H
#define WARPSAN_RUNTIME_RECENT_H

#include "runtime/guarded/canary.h"

enum { RECENT_POINTERS = 8, MAX_NAMED_KERNELS = 8 };

typedef struct {
    const char *kernel; /* NULL if it is not known */
    const host_stack *stack;
    CUstream stream;
    bool has_ended;
    bool has_freed_buffer;
    uint8_t pointer_count;
    uint16_t arguments[RECENT_POINTERS];
    uint64_t pointers[RECENT_POINTERS]; /* each into another buffer */
} recent_launch;

/* Counts the launch, and returns its record for the caller to add pointers to. */
recent_launch *recent_add(context *c, const char *kernel, const host_stack *stack, CUstream stream);

/* The driver refused the launch with that number. */
void recent_withdraw(context *c, uint64_t launch);

/* The host has waited for the stream; with NULL, for the whole context. */
void recent_note_done(context *c, CUstream stream);

void recent_report_fault(const context *c, CUresult error);

typedef struct {
    const char *at[MAX_NAMED_KERNELS];
    size_t count;
} kernel_names;

/* Ignores NULL, a repeat, and what does not fit. */
void kernel_names_add(kernel_names *names, const char *kernel);
/* Makes all but its own kernel the finding's suspects. */
void kernel_names_suspect(kernel_names *names, finding *f);

/* Adds the kernels of the launches after that one, the latest first, and returns the latest. */
suspect recent_since(const context *c, uint64_t launch, kernel_names *names);

#endif
