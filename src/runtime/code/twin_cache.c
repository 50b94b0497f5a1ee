/* Each twin is a file that is named by its key, and starts with a hash of the key and the code.
 * Files appear by renaming, so runs share a folder without locks. A file's time is its last use. */
#include "runtime/code/twin_cache.h"

#include "base/file.h"
#include "base/vec.h"

#define XXH_INLINE_ALL
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#define SUFFIX ".twin"

enum { KEY_DIGITS = 32 };
/* A process measures the folder after writing this share of the limit. So each further process
 * that writes at the same time may overfill it by as much, until one measures again. */
enum { ALLOWANCE_SHARE = 16 };
/* The last of a disk's space is left to the program. */
enum { SPARED_DISK_BYTES = 64 << 20 };

void twin_key_add(twin_key *key, const void *part, size_t size_bytes)
{
    XXH128_hash_t both[] = {{key->low, key->high}, XXH3_128bits(part, size_bytes)};
    XXH128_hash_t hash = XXH3_128bits(both, sizeof both);
    *key = (twin_key){hash.high64, hash.low64};
}

/* Users who share a folder each have names of their own. */
static bool path_of(const twin_cache *cache, twin_key key, char path[PATH_MAX])
{
    uid_t user = geteuid();
    twin_key_add(&key, &user, sizeof user);
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX, cache->folder, key.high,
                    key.low) < PATH_MAX;
}

static twin_key seal_of(twin_key key, str code)
{
    twin_key_add(&key, code.at, code.length);
    return key;
}

static bool is_own_file(const struct stat *info)
{
    return S_ISREG(info->st_mode) && info->st_uid == geteuid();
}

static bool read_exactly(int fd, void *to, size_t size_bytes)
{
    for (size_t done = 0; done < size_bytes;) {
        ssize_t length = TEMP_FAILURE_RETRY(read(fd, (char *)to + done, size_bytes - done));
        if (length <= 0)
            return false;
        done += length;
    }
    return true;
}

/* The code will run, so it must come from a file that nobody else could have written. */
static bool read_sealed(const twin_cache *cache, arena *mem, int fd, twin_key key, str *code)
{
    struct stat info;
    twin_key stored;
    if (fstat(fd, &info) != 0 || !is_own_file(&info) || (info.st_mode & (S_IWGRP | S_IWOTH)) ||
        (uint64_t)info.st_size <= sizeof stored || (uint64_t)info.st_size > cache->limit_bytes)
        return false;
    size_t length = info.st_size - sizeof stored;
    char *bytes = arena_alloc(mem, length + 1);
    if (!read_exactly(fd, &stored, sizeof stored) || !read_exactly(fd, bytes, length))
        return false;
    *code = (str){bytes, length};
    twin_key seal = seal_of(key, *code);
    return seal.high == stored.high && seal.low == stored.low;
}

bool twin_cache_read(const twin_cache *cache, arena *mem, twin_key key, str *code)
{
    char path[PATH_MAX];
    int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    int fd = path_of(cache, key, path) ? open(path, flags) : -1;
    if (fd < 0)
        return false;
    bool is_sound = read_sealed(cache, mem, fd, key, code);
    if (is_sound)
        futimens(fd, NULL);
    close(fd);
    return is_sound;
}

typedef struct {
    const char *name;
    uint64_t size_bytes;
    struct timespec used;
} cached_file;

typedef VEC(cached_file) file_list;

/* A twin, or what a killed writer left of one. The folder may hold the user's files too. */
static bool is_twin_name(const char *name)
{
    if (strspn(name, "0123456789abcdef") != KEY_DIGITS)
        return false;
    const char *rest = name + KEY_DIGITS;
    return text_is(rest, SUFFIX) ||
           (text_starts_with(rest, SUFFIX ".") && strlen(rest) == strlen(SUFFIX ".XXXXXX"));
}

static int compare_newest_first(const void *a, const void *b)
{
    struct timespec x = ((const cached_file *)a)->used, y = ((const cached_file *)b)->used;
    if (x.tv_sec != y.tv_sec)
        return x.tv_sec < y.tv_sec ? 1 : -1;
    return (x.tv_nsec < y.tv_nsec) - (x.tv_nsec > y.tv_nsec);
}

static file_list list_newest_first(arena *mem, DIR *folder)
{
    file_list files = {0};
    struct stat info;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (is_twin_name(entry->d_name) &&
            fstatat(dirfd(folder), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            is_own_file(&info))
            VEC_PUSH(
                mem, files,
                (cached_file){arena_printf(mem, "%s", entry->d_name), info.st_size, info.st_mtim});
    if (files.at)
        qsort(files.at, files.count, sizeof *files.at, compare_newest_first);
    return files;
}

static bool trim(const twin_cache *cache, uint64_t kept_bytes)
{
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return false;
    arena *mem = arena_create();
    file_list files = list_newest_first(mem, folder);
    VEC_EACH (file, files) {
        if (file->size_bytes <= kept_bytes)
            kept_bytes -= file->size_bytes;
        else
            unlinkat(dirfd(folder), file->name, 0);
    }
    arena_destroy(mem);
    closedir(folder);
    return true;
}

static bool make_room(twin_cache *cache, uint64_t size_bytes)
{
    if (size_bytes > cache->allowance_bytes) {
        uint64_t wanted_bytes = MAX(size_bytes, cache->limit_bytes / ALLOWANCE_SHARE);
        if (wanted_bytes > cache->limit_bytes || !trim(cache, cache->limit_bytes - wanted_bytes))
            return false;
        cache->allowance_bytes = wanted_bytes;
    }
    cache->allowance_bytes -= size_bytes;
    return true;
}

/* A write past the process's limit would end the program with SIGXFSZ. */
static bool system_has_room(const twin_cache *cache, uint64_t size_bytes)
{
    struct rlimit limit;
    struct statvfs disk;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size_bytes > limit.rlim_cur ||
        statvfs(cache->folder, &disk) != 0)
        return false;
    return !disk.f_blocks || disk.f_bavail * disk.f_frsize >= size_bytes + SPARED_DISK_BYTES;
}

void twin_cache_write(twin_cache *cache, twin_key key, str code)
{
    char path[PATH_MAX];
    uint64_t size_bytes = sizeof(twin_key) + code.length;
    if (!path_of(cache, key, path) || !make_room(cache, size_bytes) ||
        !system_has_room(cache, size_bytes))
        return;
    twin_key seal = seal_of(key, code);
    strbuf file = {0};
    diag ignored;
    strbuf_add(&file, (str){(const char *)&seal, sizeof seal});
    strbuf_add(&file, code);
    file_replace(path, (str){file.at, file.length}, &ignored);
    strbuf_free(&file);
}
