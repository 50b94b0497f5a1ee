/* A file that is written without putting what it held at risk. */
#include "base/output_file.h"

#include "base/file.h"
#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static status refused(const output_file *f, int error, diag *d)
{
    return DIAG(d, ST_SYSTEM, "cannot write %s: %s", f->name, strerror(error));
}

static void do_nothing(__attribute__((unused)) int number)
{
}

/* A handler, unlike SIG_IGN, does not pass to the programs that we start. */
static void survive(int number)
{
    if (signal(number, do_nothing) == SIG_IGN)
        signal(number, SIG_IGN);
}

bool output_file_is(const output_file *f, const struct stat *other)
{
    return f->old.st_dev == other->st_dev && f->old.st_ino == other->st_ino;
}

static bool is_behind(const output_file *f, int fd)
{
    struct stat other;
    return fd != f->fd && fstat(fd, &other) == 0 && output_file_is(f, &other);
}

static bool is_mount_point(const char *path)
{
    struct statx info;
    return statx(AT_FDCWD, path, 0, 0, &info) == 0 && info.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static bool names_a_descriptor(const char *name)
{
    return text_starts_with(name, "/dev/fd/") || text_starts_with(name, "/proc/");
}

/* The draft's name follows from the file's, so runs that are killed do not pile drafts up. */
static void plan_draft(arena *mem, output_file *f)
{
    const char *name = basename(f->path);
    const char *folder = arena_strndup(mem, f->path, name - f->path);
    bool may_rename = access(folder, W_OK) == 0 && !is_mount_point(f->path) &&
                      (f->old.st_uid == geteuid() || geteuid() == 0);
    if (!f->old.st_size || !may_rename || names_a_descriptor(f->name))
        return;
    uint64_t mark = hash_bytes(name, strlen(name));
    f->draft = arena_printf(mem, "%s.warpsan-%" PRIx64 ".new", folder, mark);
    f->backup = arena_printf(mem, "%s.warpsan-%" PRIx64 ".old", folder, mark);
}

status output_file_open(arena *mem, const char *name, output_file *out, diag *d)
{
    survive(SIGPIPE);
    survive(SIGXFSZ);
    bool is_standard = text_is(name, "-");
    output_file f = {.name = name, .draft_fd = -1};
    f.is_new = !is_standard && access(name, F_OK) != 0;
    f.fd = is_standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                       : open(name, O_WRONLY | O_APPEND | O_CREAT | O_NOCTTY | O_CLOEXEC, 0666);
    if (f.fd < 0)
        return refused(&f, errno, d);
    fstat(f.fd, &f.old);
    bool holds_data = S_ISREG(f.old.st_mode) || S_ISBLK(f.old.st_mode);
    f.is_stream = !holds_data || is_behind(&f, STDOUT_FILENO) || is_behind(&f, STDERR_FILENO);
    char path[PATH_MAX];
    if (!f.is_stream && realpath(name, path)) {
        f.path = arena_printf(mem, "%s", path);
        plan_draft(mem, &f);
    }
    *out = f;
    return ST_OK;
}

bool output_file_claim(output_file *f)
{
    bool is_taken = flock(f->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    f->is_new &= !is_taken; /* both may have made it at once */
    return !is_taken;
}

static void check(output_file *f, bool has_succeeded)
{
    if (!has_succeeded && !f->error)
        f->error = errno;
}

static int written_fd(const output_file *f)
{
    return f->draft ? f->draft_fd : f->fd;
}

/* It takes over the old file's owner, mode and claim. */
static void open_draft(output_file *f)
{
    unlink(f->draft);
    f->draft_fd = open(f->draft, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    check(f, f->draft_fd >= 0);
    if (f->draft_fd < 0)
        return;
    mode_t mode = f->old.st_mode & ACCESSPERMS;
    bool keeps_group = fchown(f->draft_fd, f->old.st_uid, f->old.st_gid) == 0;
    fchmod(f->draft_fd, keeps_group ? mode : mode & ~S_IRWXG);
    flock(f->draft_fd, LOCK_EX | LOCK_NB);
}

/* As by `make clean`, when that is part of the run. */
static void make_again_if_removed(output_file *f)
{
    int *fd = f->draft ? &f->draft_fd : &f->fd;
    struct stat now;
    if (!f->path || fstat(*fd, &now) != 0 || now.st_nlink)
        return;
    int made = open(f->path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    check(f, made >= 0);
    if (made < 0)
        return;
    close(*fd);
    *fd = made;
}

static void start_anew(output_file *f)
{
    f->is_started = true;
    f->error = 0;
    make_again_if_removed(f);
    if (f->draft && f->draft_fd < 0)
        open_draft(f);
    else if (!f->is_stream)
        check(f, ftruncate(written_fd(f), 0) == 0);
}

static void publish(output_file *f)
{
    if (!f->draft || f->is_published || f->error)
        return;
    f->is_published = rename(f->draft, f->path) == 0;
    check(f, f->is_published);
}

void output_file_grow(output_file *f, str text)
{
    bool is_first = !f->is_started;
    if (is_first)
        start_anew(f);
    check(f, file_write_all(written_fd(f), text));
    if (!is_first || !f->draft)
        return;
    unlink(f->backup);
    if (link(f->path, f->backup) != 0)
        f->backup = NULL;
    publish(f);
}

/* A network's file system may tell of a full disk only when it is asked. */
status output_file_finish(output_file *f, diag *d)
{
    if (f->draft)
        check(f, fdatasync(f->draft_fd) == 0);
    publish(f);
    f->is_finished = !f->error;
    return f->error ? refused(f, f->error, d) : ST_OK;
}

/* A write to a stream may wait for ever, so it has to stay open to signals. */
static sigset_t hold_signals(const output_file *f)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, f->is_stream ? NULL : &all, &before);
    return before;
}

/* On failure, cuts the file back to the size that it had. */
static void put_whole(output_file *f, str text)
{
    int fd = written_fd(f);
    off_t size_bytes = f->is_stream ? 0 : lseek(fd, 0, SEEK_END);
    check(f, file_write_all(fd, text));
    if (f->error && !f->is_stream)
        check(f, ftruncate(fd, size_bytes) == 0);
}

status output_file_write(output_file *f, str contents, diag *d)
{
    sigset_t before = hold_signals(f);
    start_anew(f);
    put_whole(f, contents);
    status st = output_file_finish(f, d);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return st;
}

status output_file_append(output_file *f, str text, diag *d)
{
    f->draft = f->backup = NULL;
    sigset_t before = hold_signals(f);
    put_whole(f, text);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return output_file_finish(f, d);
}

static void tidy_draft(const output_file *f)
{
    if (!f->is_published)
        unlink(f->draft);
    if (f->backup && f->is_published && !f->is_finished)
        rename(f->backup, f->path);
    else if (f->backup)
        unlink(f->backup);
    close(f->draft_fd);
}

void output_file_close(output_file *f)
{
    if (f->draft_fd >= 0)
        tidy_draft(f);
    if (f->is_new && f->path && !f->is_finished && lseek(f->fd, 0, SEEK_END) == 0)
        unlink(f->path);
    close(f->fd);
}
