/* A loaded module, and each of its kernels linked with the functions that it can reach. */
#ifndef WARPSAN_CPU_EXEC_PROGRAM_H
#define WARPSAN_CPU_EXEC_PROGRAM_H

#include "cpu/exec/code.h"
#include "cpu/exec/observer.h"

#include <pthread.h>

typedef VEC(ptx_function *) function_list;

typedef struct {
    uint64_t address, size_bytes;
} address_range;

struct exec_program {
    ptx_module *module;
    intmap addresses; /* of functions and of .global and .const variables, by symbol */
    VEC(address_range) constants;
    uint32_t const_bytes;
    const exec_observer *observer; /* or NULL */

    pthread_mutex_t lock; /* over the rest, the module's arena, and the linking of kernels */
    intmap kernels;       /* by function */
    bool knows_targets;
    function_list targets; /* the functions whose addresses are taken */
};

struct exec_kernel {
    exec_program *program;
    ptx_function *function;

    /* Set by kernel_link, and constant from then on. */
    arena *mem;
    const routine *entry;
    intmap routines;         /* by the function's address */
    intmap shared_addresses; /* by symbol */
    uint32_t dynamic_shared_address;
    uint32_t stack_bytes; /* for its deepest chain of calls, with one indirect call */
    bool stack_unbounded; /* it recurses, calls through pointers, or uses alloca */
    exec_attributes attributes;
};

/* 0 if the module does not define it. */
static inline uint64_t program_address(const exec_program *program, const ptx_symbol *symbol)
{
    return (uintptr_t)intmap_get(&program->addresses, (uintptr_t)symbol);
}

/* The observer that EXEC_OBSERVER_VARIABLE names, or NULL if it is not set. */
status observer_from_environment(const exec_observer **out, diag *d);

bool program_holds_constant(const exec_program *program, uint64_t address);

/* Parses and decodes all that the kernel needs, unless that is done. */
status kernel_link(exec_kernel *kernel, diag *d);
void kernel_destroy(exec_kernel *kernel);

#endif
