/* Reads a fault from the processor's state, and has it judged on a stack of our own: the handler
 * may be running on a few kilobytes that the program gave to sigaltstack. */
#include "runtime/process/faults.h"

#include "runtime/host/host_misuse.h"

#include <errno.h>
#include <sys/mman.h>

enum { REPORT_STACK_BYTES = 1 << 20 };

typedef bool fault_judge(const host_fault *fault);

#ifdef __x86_64__
static void read_registers(const ucontext_t *interrupted, host_fault *fault)
{
    enum { WAS_WRITE = 2 }; /* in a page fault's error code */
    const greg_t *registers = interrupted->uc_mcontext.gregs;
    fault->instruction = registers[REG_RIP];
    fault->access = registers[REG_ERR] & WAS_WRITE ? ACCESS_WRITE : ACCESS_READ;
}

/* Unlike swapcontext, it lets the unwinder find its way back to the first stack. */
bool warpsan_judge_on_stack(const host_fault *fault, fault_judge *judge, void *top);
__asm__(".pushsection .text\n"
        ".type warpsan_judge_on_stack, @function\n"
        "warpsan_judge_on_stack:\n"
        ".cfi_startproc\n"
        "    push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size warpsan_judge_on_stack, . - warpsan_judge_on_stack\n"
        ".popsection");
#else
static void read_registers(const ucontext_t *interrupted, host_fault *fault)
{
    fault->instruction = interrupted->uc_mcontext.pc;
}

static bool warpsan_judge_on_stack(const host_fault *fault, fault_judge *judge, void *top)
{
    (void)top;
    return judge(fault);
}
#endif

/* Another signal would find the alternate stack free, and overwrite the handler's frames. */
static __attribute__((noinline)) bool judge_undisturbed(const host_fault *fault)
{
    int program_errno = errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    char *stack = mmap(NULL, REPORT_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    bool is_mended = false;
    if (stack != MAP_FAILED) {
        is_mended = warpsan_judge_on_stack(fault, host_fault_judge, stack + REPORT_STACK_BYTES);
        munmap(stack, REPORT_STACK_BYTES);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = program_errno;
    return is_mended;
}

bool fault_is_mended(const siginfo_t *info, const ucontext_t *interrupted, bool has_handler)
{
    if (!signal_is_page_fault(info) || !may_be_cuda_memory((uintptr_t)info->si_addr))
        return false;
    host_fault fault = {.address = (uintptr_t)info->si_addr,
                        .may_be_on_purpose = has_handler && info->si_code != SEGV_MAPERR};
    read_registers(interrupted, &fault);
    /* A jump into a buffer leaves no frame to unwind. */
    return fault.instruction != fault.address && judge_undisturbed(&fault);
}
