/* The private folder of one run, and the environment that leads a program to it. */
#include "cli/run_folder.h"

#include "report/event.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define FRONT_LINK "libcuda.so.1"

/* The dynamic linker splits its lists at spaces and colons, and expands dollars. */
static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder == '/' && !strpbrk(folder, " :;$") ? folder : "/tmp";
}

static bool add_link(arena *mem, const char *folder, const char *name, const char *target)
{
    return symlink(target, arena_printf(mem, "%s/%s", folder, name)) == 0;
}

status run_folder_create(arena *mem, const run_libraries *libraries, const char **folder, diag *d)
{
    char *path = arena_printf(mem, "%s/warpsan-XXXXXX", temporary_folder());
    if (!mkdtemp(path))
        return DIAG(d, ST_SYSTEM, "cannot create a folder in %s: %s; set TMPDIR",
                    temporary_folder(), strerror(errno));
    /* Some programs open the driver by its unversioned name, which would lead past the shim. */
    const char *front = libraries->gate ? libraries->gate : libraries->shim;
    if (!add_link(mem, path, FRONT_LINK, front) || !add_link(mem, path, "libcuda.so", front) ||
        !add_link(mem, path, CHANNEL_SHIM_LINK, libraries->shim) ||
        !add_link(mem, path, CHANNEL_DRIVER_LINK, libraries->driver)) {
        diag_set(d, "cannot create links in %s: %s", path, strerror(errno));
        run_folder_remove(path);
        return ST_SYSTEM;
    }
    *folder = path;
    return ST_OK;
}

static void prepend(arena *mem, const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    setenv(variable, rest && *rest ? arena_printf(mem, "%s:%s", item, rest) : item, true);
}

/* The user's own libraries stay first. The shim of a run around this one is dropped. */
static void preload(arena *mem, const char *folder, const run_libraries *libraries)
{
    const char *before = getenv("LD_PRELOAD"), *outer_run = getenv(RUN_VARIABLE);
    char *rest = arena_printf(mem, "%s", before ? before : "");
    strbuf list = {0};
    char *asked = arena_printf(mem, "%s", libraries->preloaded ? libraries->preloaded : "");
    for (const char *item; (item = strsep(&asked, ",")) && *item;)
        strbuf_printf(&list, "%s:", item);
    for (const char *item; (item = strsep(&rest, " :"));)
        if (*item && !(outer_run && *outer_run && text_starts_with(item, outer_run)))
            strbuf_printf(&list, "%s:", item);
    strbuf_printf(&list, "%s/" FRONT_LINK, folder);
    if (libraries->gate)
        strbuf_printf(&list, ":%s/" CHANNEL_SHIM_LINK, folder);
    setenv("LD_PRELOAD", list.at, true);
    strbuf_free(&list);
}

void run_folder_export(arena *mem, const char *folder, const run_libraries *libraries)
{
    preload(mem, folder, libraries);
    prepend(mem, "LD_LIBRARY_PATH", folder);
    if (libraries->cpu_folder)
        prepend(mem, "LD_LIBRARY_PATH", libraries->cpu_folder);
    /* AddressSanitizer refuses to start behind any preloaded library. */
    prepend(mem, "ASAN_OPTIONS", "verify_asan_link_order=0");
    setenv(RUN_VARIABLE, folder, true);
}

bool run_folder_device_failed(arena *mem, const char *folder)
{
    return access(arena_printf(mem, "%s/device-failed", folder), F_OK) == 0;
}

void run_folder_remove(const char *folder)
{
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
    rmdir(folder);
}
