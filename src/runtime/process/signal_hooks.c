/* Puts our handler of SIGSEGV in front of the program's, from the first context on, and stands in
 * for the functions that set or read the program's.
 *
 * The kernel keeps the program's own mask and flags, so it picks the stack, blocks signals and
 * resets the action as it would without us. We keep only the handler that ours has displaced. */
#include "base/export.h"
#include "runtime/core/events.h"
#include "runtime/process/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <unistd.h>

/* TSan sets actions while it starts, when code that was built with it cannot run yet. */
#ifndef __SANITIZE_THREAD__

typedef void full_handler(int number, siginfo_t *info, void *interrupted);
typedef sighandler_t handler_setter(int number, sighandler_t handler);

/* These do not reach sigaction through its exported name. */
#define HANDLER_SETTERS(X) \
    X(signal) X(bsd_signal) X(ssignal) X(sysv_signal) X(__sysv_signal) X(sigset)

handler_setter bsd_signal; /* the header no longer declares it */

static struct {
    __typeof__(&sigaction) sigaction;
#define X(name) handler_setter *name;
    HANDLER_SETTERS(X)
#undef X
} next;

static _Atomic(sighandler_t) program_handler;
static _Atomic int program_flags;

/* A child has its own actions. One of vfork shares these variables, and must not write them. */
static _Atomic pid_t watched_process;

/* Found when the shim loads, since dlsym takes a lock; or sooner, for an earlier constructor. */
__attribute__((constructor)) static void find_next(void)
{
    static _Atomic bool is_found;
    if (is_found)
        return;
#define X(name) next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name);
    HANDLER_SETTERS(X)
    X(sigaction)
#undef X
    is_found = true;
}

/* ---- One thread at a time changes the action, and no handler interrupts it ---- */

static _Atomic pid_t changing_process; /* a child of fork may find its parent's id here */

static void begin_change(sigset_t *mask)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, mask);
    while (atomic_exchange(&changing_process, getpid()) == getpid())
        sched_yield();
}

static void end_change(const sigset_t *mask)
{
    changing_process = 0;
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

/* ---- The handler ---- */

static full_handler on_fault;

/* Turns the kernel's action into the one that the program set. */
static void hide_ours(struct sigaction *action)
{
    if (action->sa_sigaction != on_fault)
        return;
    action->sa_handler = program_handler;
    action->sa_flags = (action->sa_flags & ~SA_SIGINFO) | (program_flags & SA_SIGINFO);
}

/* An ignored signal is left to the kernel, since it stays ignored after an exec. */
static int install(struct sigaction action)
{
    if (action.sa_handler != SIG_IGN && action.sa_sigaction != on_fault) {
        program_handler = action.sa_handler;
        program_flags = action.sa_flags;
        action.sa_sigaction = on_fault;
        action.sa_flags |= SA_SIGINFO;
    }
    return next.sigaction(SIGSEGV, &action, NULL);
}

static bool is_watched(void)
{
    return watched_process == getpid();
}

/* Steps in front of whatever action the kernel has. If SA_RESETHAND has made that the default one,
 * a handler that has not had its turn comes back. */
static void step_in(bool was_reset, sighandler_t unspent)
{
    int program_errno = errno;
    sigset_t mask;
    struct sigaction current;
    begin_change(&mask);
    if (is_watched() && next.sigaction(SIGSEGV, NULL, &current) == 0) {
        if (current.sa_handler == SIG_DFL)
            current.sa_handler = unspent;
        if (was_reset)
            current.sa_flags = program_flags;
        install(current);
    }
    end_change(&mask);
    errno = program_errno;
}

/* A fault comes again when the handler returns, and leaves the core dump that it would have left.
 */
static void take_default_action(const siginfo_t *info)
{
    next.sigaction(SIGSEGV, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (!info || !signal_is_page_fault(info))
        raise(SIGSEGV);
}

static void on_fault(int number, siginfo_t *info, void *interrupted)
{
    sighandler_t handler = program_handler;
    bool was_reset = program_flags & SA_RESETHAND;
    if (info && interrupted && fault_is_mended(info, interrupted, handler != SIG_DFL)) {
        if (was_reset)
            step_in(true, handler);
        return;
    }
    if (handler == SIG_DFL) {
        take_default_action(info);
        return;
    }
    if (was_reset)
        step_in(true, SIG_DFL);
    /* The kernel passes all three to either kind of handler. */
    ((full_handler *)(void (*)(void))handler)(number, info, interrupted);
}

ON(context_made, void)
{
    if (watched_process)
        return;
    find_next();
    watched_process = getpid();
    step_in(false, SIG_DFL);
}

/* ---- The program's calls ---- */

/* The structures are copied outside the change, where a bad pointer faults as it would in glibc. */
EXPORT int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    find_next();
    if (sig != SIGSEGV)
        return next.sigaction(sig, act, oact);
    struct sigaction wanted = act ? *act : (struct sigaction){0}, before = {0};
    sigset_t mask;
    begin_change(&mask);
    int result = next.sigaction(sig, NULL, &before);
    hide_ours(&before);
    if (act && result == 0)
        result = is_watched() ? install(wanted) : next.sigaction(sig, &wanted, NULL);
    end_change(&mask);
    if (oact && result == 0)
        *oact = before;
    return result;
}

/* glibc knows the flags that each setter gives, so it sets the action, and we step in again. */
static sighandler_t set_handler(handler_setter *set, int number, sighandler_t handler)
{
    struct sigaction before = {.sa_handler = set(number, handler)};
    if (number == SIGSEGV && watched_process) {
        hide_ours(&before);
        step_in(false, SIG_DFL);
    }
    return before.sa_handler;
}

#define X(name)                                             \
    EXPORT sighandler_t name(int sig, sighandler_t handler) \
    {                                                       \
        find_next();                                        \
        return set_handler(next.name, sig, handler);        \
    }
HANDLER_SETTERS(X)
#undef X

#endif
