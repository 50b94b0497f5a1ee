/* Starts the program, passes signals on to it, and waits for it and its descendants. */
#include "cli/launch.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* What this process inherited, and the program must inherit too. */
typedef struct {
    sigset_t mask;
    sighandler_t on_child;
} signal_state;

static signal_state take_signals(sigset_t *watched)
{
    static const int signals[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGABRT, SIGXCPU, SIGPWR};
    sigemptyset(watched);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(watched, signals[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(watched, number);
    sigset_t blocked = *watched;
    sigaddset(&blocked, SIGPIPE); /* a closed standard error must not cost the exit status */
    signal_state before = {.on_child = signal(SIGCHLD, SIG_DFL)};
    sigprocmask(SIG_BLOCK, &blocked, &before.mask);
    return before;
}

static _Noreturn void become_program(char **command, const signal_state *inherited, int error_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
    signal(SIGCHLD, inherited->on_child);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(command[0], command);
    int error = errno;
    _exit(write(error_fd, &error, sizeof error) < 0);
}

static status cannot_run(const char *program, int error, diag *d)
{
    if (error == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0)
        return DIAG(d, ST_NOT_FOUND, "cannot run %s: it is not on PATH; try ./%s", program,
                    program);
    return DIAG(d, error == ENOENT ? ST_NOT_FOUND : ST_SYSTEM, "cannot run %s: %s", program,
                strerror(error));
}

status launch_start(char **command, launch *out, diag *d)
{
    int ends[2], error = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return cannot_run(command[0], errno, d);
    *out = (launch){0};
    signal_state inherited = take_signals(&out->watched);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    out->pid = fork();
    if (out->pid == 0)
        become_program(command, &inherited, ends[1]);
    if (out->pid < 0)
        error = errno;
    close(ends[1]);
    if (!error && read(ends[0], &error, sizeof error) > 0)
        waitpid(out->pid, NULL, 0);
    close(ends[0]);
    return error ? cannot_run(command[0], error, d) : ST_OK;
}

/* A terminal signals the whole process group, the program included; but it tells only the
 * session's leader of a hang-up. */
static bool program_got_it_too(const launch *l, const siginfo_t *info)
{
    if (info->si_code != SI_KERNEL)
        return info->si_pid == l->pid;
    if (info->si_signo == SIGHUP)
        return getsid(0) != getpid();
    return info->si_signo != SIGALRM;
}

static bool reap(launch *l)
{
    int wait_status;
    pid_t pid;
    while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
        if (pid == l->pid) {
            l->wait_status = wait_status;
            l->pid = 0;
        }
    }
    return pid == 0;
}

bool launch_wait(launch *l, unsigned limit_ms)
{
    struct timespec limit = {limit_ms / 1000, limit_ms % 1000 * 1000000L};
    siginfo_t info;
    int number = sigtimedwait(&l->watched, &info, &limit);
    if (number > 0 && number != SIGCHLD) {
        l->was_signalled = true;
        if (!l->pid)
            l->interrupted = true;
        else if (!program_got_it_too(l, &info))
            kill(l->pid, number);
    }
    return reap(l);
}

int launch_end_alike(const launch *l)
{
    if (!WIFSIGNALED(l->wait_status))
        return WEXITSTATUS(l->wait_status);
    int number = WTERMSIG(l->wait_status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* ours must not replace the program's */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
