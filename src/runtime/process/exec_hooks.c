/* Stands in for the C library where a process starts a program, or ends without its exit handlers.
 *
 * The library's functions do not reach each other through their exported names, so each needs a
 * hook. But for system and popen, they may be called in a signal handler or after vfork. */
#include "base/export.h"
#include "base/file.h"
#include "runtime/process/environment.h"
#include "runtime/process/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT_FUNCTIONS(X) \
    X(_exit)              \
    X(execve)             \
    X(execvpe)            \
    X(fexecve)            \
    X(posix_spawn)        \
    X(posix_spawnp)       \
    X(system)             \
    X(popen)

typedef struct {
#define X(name) __typeof__(&(name)) next_##name;
    NEXT_FUNCTIONS(X)
#undef X
} next_functions;

/* Found when the shim loads, since dlsym takes a lock; or sooner, for an earlier constructor. */
static const next_functions *find_next(void)
{
    static next_functions next;
    static _Atomic bool is_found;
    if (is_found)
        return &next;
#define X(name) next.next_##name = (__typeof__(&(name)))dlsym(RTLD_NEXT, #name);
    NEXT_FUNCTIONS(X)
#undef X
    is_found = true;
    return &next;
}

#define NEXT(name) (find_next()->next_##name)

/* ---- Ending ---- */

static void finish(void)
{
    if (!channel_is_announced())
        return;
    process_finish();
    /* It can do nothing for a signal handler that has interrupted the shim. */
    channel_set_finished(!shim_lock_is_held());
}

/* As the first handler of quick_exit it runs last, after those that may still free memory. */
__attribute__((constructor)) static void prepare_hooks(void)
{
    find_next();
    at_quick_exit(finish);
}

/* On the way out through exit, process.c sends the last reports. */
__attribute__((destructor)) static void mark_finished(void)
{
    channel_set_finished(true);
}

EXPORT void _exit(int code)
{
    finish();
    NEXT(_exit)(code);
    __builtin_unreachable();
}

EXPORT void _Exit(int code)
{
    _exit(code);
}

/* ---- Becoming another program ---- */

typedef struct {
    enum { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_FOLDER } way;
    const char *name;
    char *const *arguments;
    int fd, flags;
} exec_call;

static int call_exec(char *const *environment, void *data)
{
    const exec_call *call = data;
    switch (call->way) {
    case BY_PATH:
        return NEXT(execve)(call->name, call->arguments, environment);
    case BY_SEARCH:
        return NEXT(execvpe)(call->name, call->arguments, environment);
    case BY_DESCRIPTOR:
        return NEXT(fexecve)(call->fd, call->arguments, environment);
    default:
        return (int)syscall(SYS_execveat, call->fd, call->name, call->arguments, environment,
                            call->flags);
    }
}

/* A program that tries each folder of PATH in turn has leaked nothing yet. */
static bool may_succeed(const exec_call *call)
{
    char path[PATH_MAX];
    if (call->way == BY_PATH)
        return file_is_command(call->name);
    if (call->way == BY_SEARCH)
        return command_find(call->name, path);
    return call->way == BY_DESCRIPTOR || !*call->name ||
           faccessat(call->fd, call->name, X_OK, 0) == 0;
}

static int become(exec_call call, char *const *environment)
{
    if (channel_is_announced() && may_succeed(&call))
        finish();
    int result = environment_with_run(environment, call_exec, &call);
    channel_set_finished(false);
    return result;
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return become((exec_call){.way = BY_PATH, .name = path, .arguments = argv}, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return become((exec_call){.way = BY_PATH, .name = path, .arguments = argv}, environ);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return become((exec_call){.way = BY_SEARCH, .name = file, .arguments = argv}, envp);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return become((exec_call){.way = BY_SEARCH, .name = file, .arguments = argv}, environ);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    return become((exec_call){.way = BY_DESCRIPTOR, .fd = fd, .arguments = argv}, envp);
}

EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    return become(
        (exec_call){.way = BY_FOLDER, .name = path, .arguments = argv, .fd = fd, .flags = flags},
        envp);
}

static size_t count_listed(const char *first, va_list rest)
{
    va_list copy;
    va_copy(copy, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(copy, const char *))
        count++;
    va_end(copy);
    return count;
}

static int become_listed(exec_call call, const char *first, va_list rest, bool has_environment)
{
    size_t count = count_listed(first, rest);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    call.arguments = arguments;
    return become(call, has_environment ? va_arg(rest, char *const *) : environ);
}

#define LISTED_EXEC(function, how, has_environment)                                             \
    EXPORT int function(const char *path, const char *arg, ...)                                 \
    {                                                                                           \
        va_list rest;                                                                           \
        va_start(rest, arg);                                                                    \
        int result =                                                                            \
            become_listed((exec_call){.way = (how), .name = path}, arg, rest, has_environment); \
        va_end(rest);                                                                           \
        return result;                                                                          \
    }

LISTED_EXEC(execl, BY_PATH, false)
LISTED_EXEC(execle, BY_PATH, true)
LISTED_EXEC(execlp, BY_SEARCH, false)

/* ---- Starting a child ---- */

typedef struct {
    __typeof__(&posix_spawn) next;
    pid_t *child;
    const char *name;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    char *const *arguments;
} spawn_call;

static int call_spawn(char *const *environment, void *data)
{
    const spawn_call *c = data;
    return c->next(c->child, c->name, c->actions, c->attributes, c->arguments, environment);
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                       const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    spawn_call call = {NEXT(posix_spawn), pid, path, file_actions, attrp, argv};
    return environment_with_run(envp, call_spawn, &call);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file,
                        const posix_spawn_file_actions_t *file_actions,
                        const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    spawn_call call = {NEXT(posix_spawnp), pid, file, file_actions, attrp, argv};
    return environment_with_run(envp, call_spawn, &call);
}

static void put_quoted(strbuf *out, const char *word)
{
    strbuf_puts(out, " '");
    for (; *word; word++)
        strbuf_add(out, *word == '\'' ? str_of("'\\''") : (str){word, 1});
    strbuf_puts(out, "'");
}

static bool is_own_entry(const char *entry)
{
    for (char **own = environ; own && *own; own++)
        if (*own == entry)
            return true;
    return false;
}

static int put_exports(char *const *environment, void *script)
{
    for (char *const *entry = environment; environment != environ && *entry; entry++) {
        if (is_own_entry(*entry))
            continue;
        strbuf_puts(script, "export");
        put_quoted(script, *entry);
        strbuf_puts(script, "; ");
    }
    return 0;
}

/* system and popen take no environment, and other threads read this process's. So a first shell
 * adds what is missing, and becomes the one that runs the command. Empty if nothing is. */
static strbuf script_for(const char *command)
{
    strbuf script = {0};
    if (command)
        environment_with_run(environ, put_exports, &script);
    if (script.length) {
        strbuf_puts(&script, "exec /bin/sh -c");
        put_quoted(&script, command);
        strbuf_puts(&script, " sh");
    }
    return script;
}

EXPORT int system(const char *command)
{
    strbuf script = script_for(command);
    int result = NEXT(system)(script.length ? script.at : command);
    strbuf_free(&script);
    return result;
}

EXPORT FILE *popen(const char *command, const char *modes)
{
    strbuf script = script_for(command);
    FILE *pipe = NEXT(popen)(script.length ? script.at : command, modes);
    strbuf_free(&script);
    return pipe;
}
