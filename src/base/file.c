/* Whole files and folders. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_LIMIT_BYTES ((size_t)8 << 30)
#define TEXT_FILE_LIMIT_BYTES ((size_t)1 << 30)

static status refused(diag *d, const char *verb, const char *path, int error)
{
    return DIAG(d, error == ENOENT ? ST_NOT_FOUND : ST_SYSTEM, "cannot %s %s: %s", verb, path,
                strerror(error));
}

/* Stops one part past the limit, since a pipe or a device does not tell its size. */
static void read_all(FILE *file, size_t limit_bytes, strbuf *all)
{
    char part[1 << 14];
    for (size_t length; all->length <= limit_bytes && (length = fread(part, 1, sizeof part, file));)
        strbuf_add(all, (str){part, length});
}

static status read_up_to(arena *mem, const char *path, size_t limit_bytes, str *contents, diag *d)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return refused(d, "read", path, errno);
    struct stat about;
    bool too_large = fstat(fileno(file), &about) == 0 && (size_t)about.st_size > limit_bytes;
    strbuf all = {0};
    if (!too_large)
        read_all(file, limit_bytes, &all);
    status st = ferror(file) ? refused(d, "read", path, errno) : ST_OK;
    fclose(file);
    if (too_large || all.length > limit_bytes)
        st = DIAG(d, ST_UNSUPPORTED, "cannot read %s: it is larger than the limit of %zu MiB", path,
                  limit_bytes >> 20);
    if (st == ST_OK)
        *contents = (str){arena_strndup(mem, all.at, all.length), all.length};
    strbuf_free(&all);
    return st;
}

status file_read(arena *mem, const char *path, str *contents, diag *d)
{
    return read_up_to(mem, path, FILE_LIMIT_BYTES, contents, d);
}

status file_read_text(arena *mem, const char *path, str *contents, diag *d)
{
    status st = read_up_to(mem, path, TEXT_FILE_LIMIT_BYTES, contents, d);
    if (st == ST_OK)
        *contents = text_normalise(mem, *contents);
    return st;
}

str file_map(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (str){0};
    off_t size_bytes = lseek(fd, 0, SEEK_END);
    void *at = size_bytes > 0 ? mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    close(fd);
    return at == MAP_FAILED ? (str){0} : (str){at, size_bytes};
}

void file_unmap(str contents)
{
    if (contents.at)
        munmap((void *)contents.at, contents.length);
}

void file_reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC); /* takes the lowest free number */
}

bool file_write_all(int fd, str bytes)
{
    for (size_t done = 0; done < bytes.length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.at + done, bytes.length - done));
        if (written <= 0)
            return false;
        done += written;
    }
    return true;
}

status file_replace(const char *path, str contents, diag *d)
{
    char temporary[PATH_MAX];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int fd = mkstemp(temporary);
    if (fd < 0)
        return refused(d, "write", path, errno);
    bool is_written = file_write_all(fd, contents);
    if (close(fd) == 0 && is_written && rename(temporary, path) == 0)
        return ST_OK;
    int error = errno;
    unlink(temporary);
    return refused(d, "write", path, error);
}

status folder_create(const char *path, diag *d)
{
    char part[PATH_MAX];
    for (size_t end = 1; end <= strlen(path) && end < sizeof part; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        snprintf(part, end + 1, "%s", path);
        if (mkdir(part, 0700) != 0 && errno != EEXIST)
            return refused(d, "create", part, errno);
    }
    return ST_OK;
}

bool file_is_same(const char *a, const char *b)
{
    struct stat left, right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

bool file_is_command(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

static bool is_command_in(str folder, const char *name, char path[PATH_MAX])
{
    if (folder.length + strlen("/") + strlen(name) >= PATH_MAX)
        return false;
    char *end = mempcpy(path, folder.at, folder.length);
    stpcpy(stpcpy(end, folder.length ? "/" : ""), name);
    return file_is_command(path);
}

bool command_find(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return is_command_in(str_of(""), name, path);
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        str folder = {at, strcspn(at, ":")};
        if (is_command_in(folder, name, path))
            return true;
        at += folder.length;
        if (!*at)
            return false;
    }
}

bool path_is_toolchain(const char *path)
{
    /* clang-format off */
    static const char *const marks[] = {
        "/bin/../include/", "/bin/..//include/", "/targets/x86_64-linux/", "/targets/sbsa-linux/",
        "/targets/aarch64-linux/", "/include/cccl/", "/include/crt/", "/cuda/include/",
        "/nvidia/cu12/include/", "/nvidia/cu13/include/", "/nvidia/cuda_runtime/include/",
        "/include/c++/", "/lib/clang/", "/lib/gcc/", "tmpxft_", ".cudafe1.stub.c",
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(path, marks[i]))
            return true;
    return text_starts_with(path, "/usr/include/") || text_starts_with(path, "/usr/local/cuda");
}

/* These are often kept inside a project. Its own folders may have any name, so a header's suffix
 * must fit too. */
bool path_is_library(const char *path)
{
    /* clang-format off */
    static const char *const patterns[] = {
        "*/Kokkos_*.[hc]pp", "*/desul/*.hpp", "*/experimental/__p[0-9]*_bits/*", "*/RAJA/*.hpp",
        "*/thrust/*.h", "*/thrust/*.inl", "*/cub/*.cuh", "*/libcudacxx/include/*",
        "*/gtest/*.h", "*/googletest/src/*.cc", "*/catch2/*.[hc]pp", "*/catch.hpp",
        "*/catch_amalgamated.[hc]pp",
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], path, 0))
            return true;
    return path_is_toolchain(path);
}
