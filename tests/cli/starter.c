/* starter WAY PROGRAM ARGUMENT: starts the program in that way, with an empty environment. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAY(name, ...)           \
    if (strcmp(way, #name) == 0) \
    __VA_ARGS__

static int become(const char *way, char **command)
{
    char *none[] = {NULL};
    WAY(execve, return execve(*command, command, none));
    WAY(execv, return execv(*command, command));
    WAY(execvp, return execvp(*command, command));
    WAY(execvpe, return execvpe(*command, command, none));
    WAY(execl, return execl(*command, *command, command[1], NULL));
    WAY(execle, return execle(*command, *command, command[1], NULL, none));
    WAY(execlp, return execlp(*command, *command, command[1], NULL));
    WAY(fexecve, return fexecve(open(*command, O_RDONLY), command, none));
    return -1;
}

static int start(const char *way, char **command)
{
    char line[4096];
    snprintf(line, sizeof line, "'%s' '%s'", command[0], command[1]);
    WAY(system, return system(line));
    WAY(popen, return pclose(popen(line, "w")));
    pid_t child = 0;
    WAY(posix_spawn, posix_spawn(&child, *command, NULL, NULL, command, NULL));
    WAY(posix_spawnp, posix_spawnp(&child, *command, NULL, NULL, command, NULL));
    int wait_status = -1;
    if (child)
        waitpid(child, &wait_status, 0);
    return child ? wait_status : become(way, command);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return EXIT_FAILURE;
    /* Behind the C library's back, with the environment that follows the argument. */
    if (strcmp(argv[1], "syscall") == 0)
        return (int)syscall(SYS_execve, argv[2], (char *[]){argv[2], argv[3], NULL}, argv + 4);
    clearenv();
    return start(argv[1], argv + 2) != 0;
}
