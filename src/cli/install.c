/* Finds the other parts of warpsan. */
#include "cli/install.h"

#include "base/str.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

status install_find(arena *mem, const char *part, const char **path, diag *d)
{
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command))
        return DIAG(d, ST_SYSTEM, "cannot find this command's own file: %s", strerror(errno));
    *path = arena_printf(mem, "%s/lib/warpsan/%s", dirname(dirname(command)), part);
    if (access(*path, F_OK) != 0)
        return DIAG(d, ST_NOT_FOUND, "%s is missing", *path);
    return ST_OK;
}

/* As ldd does: the dynamic linker lists the program's libraries instead of running it. */
static _Noreturn void list_libraries(const char *program, int output_fd)
{
    if (dup2(output_fd, STDOUT_FILENO) >= 0 && setenv("LD_TRACE_LOADED_OBJECTS", "1", true) == 0)
        execl(program, program, NULL);
    _exit(EXIT_FAILURE);
}

/* NULL if none is missing, or if that cannot be told. */
static const char *missing_library(arena *mem, const char *program)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    pid_t child = fork();
    if (child == 0)
        list_libraries(program, ends[1]);
    close(ends[1]);
    FILE *list = fdopen(ends[0], "r");
    const char *missing = NULL;
    for (char line[PATH_MAX]; list && fgets(line, sizeof line, list);) {
        const char *name = line + strspn(line, " \t"), *end = strstr(name, " => not found");
        if (end && !missing)
            missing = arena_strndup(mem, name, end - name);
    }
    list ? fclose(list) : close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return missing;
}

status install_find_subcommand(arena *mem, const char *name, const char **path, diag *d)
{
    bool solves = text_is(name, "check");
    const char *needs = solves ? "LLVM 22, clang 22 and Z3" : "LLVM 22 and clang 22";
    if (install_find(mem, arena_printf(mem, "warpsan-%s", name), path, d) != ST_OK)
        return DIAG(d, ST_NOT_FOUND,
                    "'warpsan %s' needs %s, and this warpsan was built without them; install "
                    "llvm-22-dev clang-22%s, then build or install warpsan again",
                    name, needs, solves ? " libz3-dev" : "");
    const char *library = missing_library(mem, *path);
    if (library)
        return DIAG(d, ST_NOT_FOUND, "'warpsan %s' needs %s, and %s is missing; install clang-22%s",
                    name, needs, library, solves ? " libz3-4" : "");
    return ST_OK;
}
