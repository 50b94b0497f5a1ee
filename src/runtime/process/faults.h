/* What a SIGSEGV means to us. */
#ifndef WARPSAN_RUNTIME_FAULTS_H
#define WARPSAN_RUNTIME_FAULTS_H

#include <signal.h>
#include <stdbool.h>

/* Not sent by a process, and with an address. */
static inline bool signal_is_page_fault(const siginfo_t *info)
{
    return info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR ||
           info->si_code == SEGV_PKUERR;
}

/* Reports a fault on CUDA's memory, and returns whether the instruction can be tried again. For any
 * other it takes no lock, no system call and next to no stack. */
bool fault_is_mended(const siginfo_t *info, const ucontext_t *interrupted, bool has_handler);

#endif
