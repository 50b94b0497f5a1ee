/* Judges what host code does to CUDA's memory without CUDA's help. Call these without the lock, and
 * only for an address that may_be_cuda_memory. */
#ifndef WARPSAN_RUNTIME_HOST_MISUSE_H
#define WARPSAN_RUNTIME_HOST_MISUSE_H

#include "runtime/host/granule_marks.h"

/* It takes no lock, and is safe in a signal handler. */
static inline bool may_be_cuda_memory(uint64_t address)
{
    return granule_is_marked(address) || address_space_holds(address);
}

typedef struct {
    uint64_t address;
    uintptr_t instruction;
    access_kind access;
    bool may_be_on_purpose; /* the page is mapped, and the program has a handler */
} host_fault;

/* Reports the fault if it concerns a buffer. Returns whether the access can now go ahead. */
bool host_fault_judge(const host_fault *fault);

/* Reports a pointer that the C library must not be given, and returns whether it is one. */
bool host_free_is_refused(const char *function, uint64_t address);

#endif
