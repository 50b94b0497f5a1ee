/* Starts processes and makes the private folder. A handler may not do what cleaning up takes, so
 * after a signal a thread does it, and then lets the signal end us. */
#include "front/process.h"

#include "base/str.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Guards the next two. The cleaning thread never releases it, which stops all further work. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(pid_t) children;
static char scratch[PATH_MAX];

static atomic_int caught_signal;
static sem_t signalled;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    /* Another thread may add a file while we empty the folder. */
    while (*scratch && nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS) && errno == ENOTEMPTY)
        continue;
    *scratch = '\0';
}

static void *clean_up_after_signal(void *unused)
{
    while (sem_wait(&signalled))
        continue;
    pthread_mutex_lock(&lock);
    VEC_EACH (child, children)
        kill(*child, SIGTERM);
    VEC_EACH (child, children)
        waitpid(*child, NULL, 0);
    remove_folder();
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
    return unused;
}

static void note_signal(int number)
{
    caught_signal = number;
    sem_post(&signalled);
}

static const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

/* A signal that we were told to ignore, as by nohup, stays ignored. */
static void watch_signals(void)
{
    pthread_t cleaner;
    if (sem_init(&signalled, 0, 0) || pthread_create(&cleaner, NULL, clean_up_after_signal, NULL))
        return;
    pthread_detach(cleaner);
    struct sigaction ours = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, before;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(signals[i], &ours, NULL);
}

/* Never returns after a signal, so that a child which the same signal ended is not reported. */
static void lock_unless_signalled(void)
{
    while (caught_signal)
        pause();
    pthread_mutex_lock(&lock);
}

/* NVIDIA's tools take lists of temporary files apart at commas, and pass them through a shell. */
static void avoid_odd_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    if (folder && (!*folder || strpbrk(folder, ",;\"'`$\\ ")))
        unsetenv("TMPDIR");
}

status scratch_create(arena *mem, const char **path, diag *d)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_signals);
    avoid_odd_temporary_folder();
    const char *temporary = getenv("TMPDIR");
    char *name = arena_printf(mem, "%s/warpsan-XXXXXX", temporary ? temporary : "/tmp");
    lock_unless_signalled();
    int error = mkdtemp(name) && realpath(name, scratch) ? 0 : errno;
    if (error)
        *scratch = '\0';
    pthread_mutex_unlock(&lock);
    if (error)
        return DIAG(d, ST_SYSTEM, "cannot create %s: %s", name, strerror(error));
    *path = arena_printf(mem, "%s", scratch);
    return ST_OK;
}

void scratch_remove(void)
{
    lock_unless_signalled();
    remove_folder();
    pthread_mutex_unlock(&lock);
}

status process_start(words command, const char *folder, const char *log, process *out, diag *d)
{
    char **argv = heap_alloc((command.count + 1) * sizeof *argv);
    memcpy((void *)argv, (const void *)command.at, command.count * sizeof *argv);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (log) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    }
    if (folder)
        posix_spawn_file_actions_addchdir_np(&actions, folder);
    out->name = command.at[0];
    lock_unless_signalled();
    int error = posix_spawnp(&out->pid, out->name, &actions, NULL, argv, environ);
    if (!error)
        VEC_PUSH(NULL, children, out->pid);
    pthread_mutex_unlock(&lock);
    posix_spawn_file_actions_destroy(&actions);
    free((void *)argv);
    if (error)
        return DIAG(d, ST_SYSTEM, "cannot run %s%s%s: %s", out->name, folder ? " in " : "",
                    folder ? folder : "", strerror(error));
    return ST_OK;
}

status process_fork(int (*work)(void *), void *context, const char *log, process *out, diag *d)
{
    lock_unless_signalled();
    out->pid = fork();
    if (!out->pid) {
        for (size_t i = 0; i < COUNT_OF(signals); i++)
            signal(signals[i], SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(open(log, O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
        _exit(work(context));
    }
    int error = errno;
    if (out->pid > 0)
        VEC_PUSH(NULL, children, out->pid);
    pthread_mutex_unlock(&lock);
    return out->pid > 0 ? ST_OK : DIAG(d, ST_SYSTEM, "cannot fork: %s", strerror(error));
}

/* The child is reaped only under the lock, so that no id in the list can be used again. */
int process_wait(process p)
{
    siginfo_t end = {.si_code = CLD_EXITED, .si_status = EXIT_FAILURE};
    while (waitid(P_PID, p.pid, &end, WEXITED | WNOWAIT) && errno == EINTR)
        continue;
    lock_unless_signalled();
    waitpid(p.pid, NULL, 0);
    for (size_t i = children.count; i--;)
        if (children.at[i] == p.pid)
            children.at[i] = children.at[--children.count];
    pthread_mutex_unlock(&lock);
    return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}
