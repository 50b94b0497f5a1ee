/* The events that the executor raises: instructions, the registers they write, and accesses.
 *
 * An observed launch runs on one host thread, so its events come one at a time and in the same
 * order in every run. Different launches may still run at once. */
#ifndef WARPSAN_CPU_EXEC_OBSERVER_H
#define WARPSAN_CPU_EXEC_OBSERVER_H

#include "cpu/exec/exec.h"

/* Names a library that observes every program. It exports an exec_observer under the second name.
 */
#define EXEC_OBSERVER_VARIABLE "WARPSAN_CPU_OBSERVER"
#define EXEC_OBSERVER_SYMBOL "warpsan_observer"

enum { EXEC_LANES = 32 };

/* Asks for an event after an instruction. Notes are the observer's own, and come back in events. */
typedef struct {
    const void *note;
    const ptx_operand *operand; /* a scalar register or a predicate to read then; or NULL */
} exec_watch;

typedef struct {
    const void *note; /* NULL for no event before the instruction */
    VEC(exec_watch) watches;
} exec_probe;

/* What an observer wants to see of one function. */
typedef struct exec_study {
    exec_probe *probes;   /* by ptx_instr.index, which the observer sets */
    uint32_t frame_bytes; /* of memory for each call by a warp */
} exec_study;

typedef struct {
    const ptx_instr *instr;
    const void *note;
    void *frame;    /* exec_study.frame_bytes, zeroed when the call began and aligned to 8 */
    uint64_t block; /* its number in the grid, cluster by cluster */
    uint32_t warp;  /* in its block */
} exec_place;

/* Masks have a bit for each lane. */
typedef struct {
    exec_place place;
    uint32_t lanes;  /* that have come to the instruction */
    uint32_t active; /* those whose guard lets them run it */
} exec_step;

typedef struct {
    exec_place place; /* with the watch's note */
    uint32_t active;
    const uint64_t *values; /* of a register, by lane; bits above its width mean nothing */
    uint32_t truths;        /* of a predicate */
} exec_value;

typedef struct {
    exec_place place;
    unsigned lane;
    ptx_space space;  /* where the address turned out to lie; never SPACE_GENERIC */
    uint64_t address; /* within that space */
    uint32_t size_bytes;
    bool reads, writes;
} exec_access;

typedef struct {
    /* Once for each function of each kernel. The result, which may be NULL, lives in `mem`. */
    const exec_study *(*study)(arena *mem, ptx_function *f);

    /* The result is passed to the rest. */
    void *(*begin)(const ptx_function *kernel, const exec_launch *launch);
    void (*step)(void *observation, const exec_step *event);
    void (*value)(void *observation, const exec_value *event);
    /* Each global, const, shared and local access, before it happens. */
    void (*access)(void *observation, const exec_access *event);
    void (*end)(void *observation);
} exec_observer;

/* Before any of the program's kernels is used. The observer must outlive the program. */
void exec_program_observe(exec_program *program, const exec_observer *observer);

#endif
