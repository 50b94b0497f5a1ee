/* The private folder of one run, and the environment that leads a program to it. */
#include "cli/run_folder.h"

#include "base/file.h"
#include "channel/event.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define FRONT_LINK "libcuda.so.1"

/* The CPU device's CUDA runtimes and libraries. They are preloaded, since an RPATH outranks every
 * other way to choose a library, and a static program asks for none. The first of two runtimes
 * serves whoever asks for no version. */
static const char *const cpu_libraries[] = {"libcudart.so.13", "libcudart.so.12",
                                            "libcublas-warpsan.so"};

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

static bool add_cpu_links(arena *mem, const char *folder, const char *cpu_folder)
{
    for (size_t i = 0; cpu_folder && i < COUNT_OF(cpu_libraries); i++)
        if (!add_link(mem, folder, cpu_libraries[i],
                      arena_printf(mem, "%s/%s", cpu_folder, cpu_libraries[i])))
            return false;
    return true;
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
        !add_link(mem, path, CHANNEL_DRIVER_LINK, libraries->driver) ||
        !add_cpu_links(mem, path, libraries->cpu_folder)) {
        diag_set(d, "cannot create links in %s: %s", path, strerror(errno));
        run_folder_remove(path);
        return ST_SYSTEM;
    }
    *folder = path;
    return ST_OK;
}

void run_variables_add(arena *mem, run_variables *all, variable_placement placement,
                       const char *name, const char *value)
{
    VEC_PUSH(mem, *all, (run_variable){placement, arena_printf(mem, "%s=%s", name, value)});
}

/* The shim of a run around this one is dropped. */
static void preload_users_libraries(arena *mem, const char *asked_for)
{
    const char *before = getenv("LD_PRELOAD"), *outer_run = getenv(RUN_VARIABLE);
    char *rest = arena_printf(mem, "%s", before ? before : "");
    strbuf list = {0};
    char *asked = arena_printf(mem, "%s", asked_for ? asked_for : "");
    for (const char *item; (item = strsep(&asked, ",")) && *item;)
        strbuf_printf(&list, ":%s", item);
    for (const char *item; (item = strsep(&rest, " :"));)
        if (*item && !(outer_run && *outer_run && text_starts_with(item, outer_run)))
            strbuf_printf(&list, ":%s", item);
    setenv("LD_PRELOAD", list.length ? list.at + 1 : "", true);
    strbuf_free(&list);
}

run_variables run_folder_variables(arena *mem, const char *folder, const run_libraries *libraries)
{
    preload_users_libraries(mem, libraries->preloaded);
    const char *preloaded = arena_printf(mem, "%s/" FRONT_LINK, folder);
    if (libraries->gate)
        preloaded = arena_printf(mem, "%s:%s/" CHANNEL_SHIM_LINK, preloaded, folder);
    for (size_t i = 0; libraries->cpu_folder && i < COUNT_OF(cpu_libraries); i++) {
        const char *link = arena_printf(mem, "%s/%s", folder, cpu_libraries[i]);
        if (access(link, F_OK) == 0)
            preloaded = arena_printf(mem, "%s:%s", preloaded, link);
    }
    /* The links come first, so that a process which did not preload the shim still finds it. */
    const char *searched = folder;
    if (libraries->cpu_folder)
        searched = arena_printf(mem, "%s:%s", folder, libraries->cpu_folder);
    run_variables all = {0};
    run_variables_add(mem, &all, PLACED_ALONE, RUN_VARIABLE, folder);
    run_variables_add(mem, &all, PLACED_LAST, "LD_PRELOAD", preloaded);
    run_variables_add(mem, &all, PLACED_FIRST, "LD_LIBRARY_PATH", searched);
    /* AddressSanitizer refuses to start behind any preloaded library. */
    run_variables_add(mem, &all, PLACED_FIRST, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return all;
}

static void set_variable(arena *mem, run_variable v)
{
    const char *name = arena_strndup(mem, v.entry, strcspn(v.entry, "=")), *value = getenv(name);
    const char *theirs = value ? arena_printf(mem, "%s=%s", name, value) : NULL;
    char *entry = variable_join(v, theirs, arena_alloc(mem, variable_joined_bytes(v, theirs)));
    setenv(name, entry + strlen(name) + 1, true);
}

status run_folder_export(arena *mem, const char *folder, run_variables variables, diag *d)
{
    strbuf list = {0};
    VEC_EACH (v, variables) {
        set_variable(mem, *v);
        strbuf_printf(&list, "%c%s%c", v->placement, v->entry, '\0');
    }
    status st = file_replace(arena_printf(mem, "%s/" RUN_VARIABLES_FILE, folder),
                             (str){list.at, list.length}, d);
    strbuf_free(&list);
    return st;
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
