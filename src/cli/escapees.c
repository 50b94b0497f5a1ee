/* Looks among the program's descendants for processes that the shim did not follow. */
#include "cli/escapees.h"

#include "base/file.h"
#include "cli/install.h"

#include <glob.h>
#include <unistd.h>

typedef struct {
    arena *mem;
    const char *run_folder;
    escapees *found;
    report *rep;
} search;

/* Empty if the process is gone, or will not tell. */
static str read_about(const search *s, pid_t pid, const char *topic)
{
    str text = str_of("");
    diag unused;
    file_read(s->mem, arena_printf(s->mem, "/proc/%d/%s", pid, topic), &text, &unused);
    return text;
}

static bool has_other_user(const search *s, pid_t pid)
{
    const char *line = strstr(read_about(s, pid, "status").at, "\nUid:");
    char *effective = NULL;
    if (line)
        strtoul(line + strlen("\nUid:"), &effective, 10);
    return line && strtoul(effective, NULL, 10) != geteuid();
}

/* Cheaper than its mappings, and does not hold the process up. */
static bool was_told_to_preload(const search *s, pid_t pid)
{
    str all = read_about(s, pid, "environ");
    for (const char *at = all.at; at < all.at + all.length; at += strlen(at) + 1)
        if (text_starts_with(at, "LD_PRELOAD=") && strstr(at, s->run_folder))
            return true;
    return false;
}

static bool has_driver_without_shim(const search *s, pid_t pid)
{
    const char *maps = read_about(s, pid, "maps").at;
    return (strstr(maps, "/libcuda.so") || strstr(maps, "/" INSTALL_CPU_DRIVER)) &&
           !strstr(maps, "/" INSTALL_SHIM);
}

/* NULL if it has not. The driver itself starts nvidia-modprobe, which runs no kernel. */
static const char *how_it_escaped(const search *s, pid_t pid, const char *name)
{
    if (has_other_user(s, pid))
        return text_is(name, "nvidia-modprobe") ? NULL : "runs as another user";
    if (was_told_to_preload(s, pid) || !has_driver_without_shim(s, pid))
        return NULL;
    /* Once more, since the list of mappings breaks off if the process ends meanwhile. */
    return has_driver_without_shim(s, pid) ? "was started without warpsan's variables" : NULL;
}

static void examine(const search *s, pid_t pid)
{
    VEC_EACH (known, *s->found)
        if (*known == pid)
            return;
    const char *line = read_about(s, pid, "comm").at;
    const char *name = arena_strndup(s->mem, line, strcspn(line, "\n"));
    const char *reason = how_it_escaped(s, pid, name);
    if (!reason)
        return;
    VEC_PUSH(NULL, *s->found, pid);
    report_note(s->rep, "%s %s, so it is not checked", name, reason);
}

static void examine_descendants(const search *s, pid_t parent)
{
    glob_t lists = {0};
    glob(arena_printf(s->mem, "/proc/%d/task/*/children", parent), GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        str children = str_of("");
        diag unused;
        file_read(s->mem, lists.gl_pathv[i], &children, &unused);
        char *rest = (char *)children.at;
        for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10)) > 0;) {
            examine(s, child);
            examine_descendants(s, child);
        }
    }
    globfree(&lists);
}

void escapees_look(escapees *found, const char *run_folder, report *rep)
{
    arena *mem = arena_create();
    examine_descendants(&(search){mem, run_folder, found, rep}, getpid());
    arena_destroy(mem);
}
