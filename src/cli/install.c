/* Finds the other parts of warpsan. */
#include "cli/install.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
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
