/* The twin cache, in folders that are damaged, full, read-only, foreign or busy. */
#include "runtime/code/twin_cache.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

enum { CODE_BYTES = 1000, LIMIT_BYTES = 20 * CODE_BYTES, NOBODY = 65534 };

static arena *mem;
static twin_cache cache;

/* The linker sends the cache's writes through here. */
static size_t disk_room_bytes;
ssize_t __real_write(int fd, const void *bytes, size_t count);
ssize_t __wrap_write(int fd, const void *bytes, size_t count)
{
    count = MIN(count, disk_room_bytes);
    disk_room_bytes -= count;
    errno = ENOSPC;
    return count ? __real_write(fd, bytes, count) : -1;
}

static twin_key key_of(int id)
{
    twin_key key = {0};
    twin_key_add(&key, &id, sizeof id);
    return key;
}

static str code_of(int id)
{
    return str_of(arena_printf(mem, "%0*d", CODE_BYTES, id));
}

static void store(int id)
{
    twin_cache_write(&cache, key_of(id), code_of(id));
}

/* Wrong code is worse than none, wherever it is met. */
static bool holds(int id)
{
    str code;
    bool is_found = twin_cache_read(&cache, mem, key_of(id), &code);
    if (is_found && !str_equal(code, code_of(id)))
        abort();
    return is_found;
}

typedef struct {
    size_t count, size_bytes;
    const char **paths;
} listing;

static listing list_folder(void)
{
    glob_t found = {0};
    glob(arena_printf(mem, "%s/*", cache.folder), 0, NULL, &found);
    listing all = {found.gl_pathc, 0, ARENA_ARRAY(mem, const char *, found.gl_pathc + 1)};
    for (size_t i = 0; i < all.count; i++) {
        struct stat info;
        all.paths[i] = arena_printf(mem, "%s", found.gl_pathv[i]);
        all.size_bytes += lstat(all.paths[i], &info) == 0 ? info.st_size : 0;
    }
    globfree(&found);
    return all;
}

static const char *store_first(void)
{
    store(1);
    assert_true(holds(1));
    listing all = list_folder();
    assert_int_equal(all.count, 1);
    return all.paths[0];
}

static void put(const char *path, str contents)
{
    diag d;
    assert_int_equal(file_replace(path, contents, &d), ST_OK);
}

static void make_old(const char *path)
{
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{1}, {1}}, 0), 0);
}

static int create_folder(__attribute__((unused)) void **state)
{
    mem = arena_create();
    disk_room_bytes = SIZE_MAX;
    cache = (twin_cache){mkdtemp(arena_printf(mem, "/tmp/warpsan-cache-XXXXXX")), LIMIT_BYTES};
    return !cache.folder;
}

static int remove_folder(__attribute__((unused)) void **state)
{
    listing all = list_folder();
    for (size_t i = 0; i < all.count; i++)
        remove(all.paths[i]);
    rmdir(cache.folder);
    arena_destroy(mem);
    return 0;
}

TEST(keys_tell_parts_and_their_order_apart)
{
    static const char *const parts[][2] = {{"ab", "c"}, {"a", "bc"}, {"c", "ab"}, {"abc", ""}};
    twin_key keys[COUNT_OF(parts)] = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        twin_key_add(&keys[i], parts[i][0], strlen(parts[i][0]));
        twin_key_add(&keys[i], parts[i][1], strlen(parts[i][1]));
        for (size_t j = 0; j < i; j++)
            assert_memory_not_equal(&keys[i], &keys[j], sizeof keys[i]);
    }
}

TEST(every_cut_and_changed_byte_is_a_miss)
{
    const char *path = store_first();
    str good;
    diag d;
    assert_int_equal(file_read(mem, path, &good, &d), ST_OK);
    for (size_t at = 0; at < good.length; at += at < 32 ? 1 : 41) {
        put(path, (str){good.at, at});
        assert_false(holds(1));
        char *bad = arena_copy(mem, good.at, good.length);
        bad[at] ^= 1;
        put(path, (str){bad, good.length});
        assert_false(holds(1));
    }
    assert_int_equal(truncate(path, 1LL << 36), 0);
    assert_false(holds(1));
    store_first();
}

TEST(a_sound_file_under_another_name_is_a_miss)
{
    store_first();
    store(2);
    listing all = list_folder();
    assert_int_equal(rename(all.paths[0], all.paths[1]), 0);
    assert_false(holds(1) || holds(2));
}

TEST(what_is_not_a_plain_file_is_a_miss)
{
    const char *path = store_first(), *moved = arena_printf(mem, "%s/moved", cache.folder);
    assert_true(rename(path, moved) == 0 && symlink(moved, path) == 0);
    assert_false(holds(1));
    assert_true(remove(path) == 0 && mkfifo(path, 0600) == 0);
    assert_false(holds(1));
    assert_true(remove(path) == 0 && mkdir(path, 0700) == 0);
    store(1);
    assert_false(holds(1));
    assert_int_equal(list_folder().count, 2);
}

TEST(files_are_private_and_others_are_not_trusted)
{
    mode_t before = umask(0);
    const char *path = store_first();
    umask(before);
    struct stat info;
    assert_true(stat(path, &info) == 0 && (info.st_mode & 0777) == 0600);
    assert_int_equal(chmod(path, 0620), 0);
    assert_false(holds(1));
    assert_int_equal(chmod(path, 0600), 0);
    if (chown(path, NOBODY, -1) == 0 && geteuid() != NOBODY)
        assert_false(holds(1));
}

TEST(a_read_only_folder_still_serves)
{
    bool is_root = !geteuid() && chown(cache.folder, NOBODY, -1) == 0 && seteuid(NOBODY) == 0;
    store(1);
    chmod(cache.folder, 0500);
    store(2);
    bool holds_old = holds(1), holds_new = holds(2), is_refused = geteuid() != 0;
    chmod(cache.folder, 0700);
    assert_true(!is_root || seteuid(0) == 0);
    assert_true(holds_old);
    assert_int_equal(holds_new, !is_refused);
}

TEST(a_folder_that_was_deleted_is_empty)
{
    assert_true(remove(store_first()) == 0 && rmdir(cache.folder) == 0);
    store(1);
    assert_false(holds(1));
}

TEST(a_full_disk_leaves_no_part)
{
    store_first();
    disk_room_bytes = CODE_BYTES / 2;
    store(2);
    store(1);
    assert_true(holds(1) && !holds(2));
    assert_int_equal(list_folder().count, 1);
}

TEST(a_limit_on_file_size_raises_no_signal)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){CODE_BYTES / 2, before.rlim_max});
    store(1);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(list_folder().count, 0);
}

TEST(the_size_is_bounded_and_what_is_in_use_stays)
{
    store_first();
    for (int id = 2; id < 60; id++) {
        listing all = list_folder();
        for (size_t i = 0; i < all.count; i++)
            make_old(all.paths[i]);
        assert_true(holds(1));
        store(id);
        assert_true(holds(id));
        assert_in_range(list_folder().size_bytes, 0, LIMIT_BYTES);
    }
    assert_in_range(list_folder().size_bytes, LIMIT_BYTES * 3 / 4, LIMIT_BYTES);
    twin_cache_write(&cache, key_of(0), (str){arena_alloc(mem, LIMIT_BYTES), LIMIT_BYTES});
    assert_true(holds(1) && !holds(0));
}

TEST(only_twins_and_their_remains_are_removed)
{
    const char *remains = arena_printf(mem, "%s.a1B2c3", store_first());
    const char *notes = arena_printf(mem, "%s/notes.twin", cache.folder);
    put(remains, code_of(1));
    put(notes, code_of(1));
    make_old(remains);
    make_old(notes);
    for (int id = 2; id < 40; id++)
        store(id);
    assert_true(access(remains, F_OK) != 0 && access(notes, F_OK) == 0);
}

TEST(concurrent_runs_read_only_whole_twins)
{
    enum { PROCESSES = 4, ROUNDS = 200, TWINS = 30 };
    for (int process = 0; process < PROCESSES; process++) {
        if (fork() != 0)
            continue;
        int hits = 0;
        for (int round = 0; round < ROUNDS; round++) {
            store((round + process) % TWINS);
            hits += holds((round + process) % TWINS) + holds(round * 7 % TWINS);
        }
        _exit(hits == 0);
    }
    for (int process = 0, result; process < PROCESSES; process++)
        assert_true(wait(&result) > 0 && result == 0);
    store(TWINS);
    assert_in_range(list_folder().size_bytes, 1, LIMIT_BYTES);
}

int main(void)
{
#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, create_folder, remove_folder)
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_tell_parts_and_their_order_apart),
        IN_FOLDER(every_cut_and_changed_byte_is_a_miss),
        IN_FOLDER(a_sound_file_under_another_name_is_a_miss),
        IN_FOLDER(what_is_not_a_plain_file_is_a_miss),
        IN_FOLDER(files_are_private_and_others_are_not_trusted),
        IN_FOLDER(a_read_only_folder_still_serves),
        IN_FOLDER(a_folder_that_was_deleted_is_empty),
        IN_FOLDER(a_full_disk_leaves_no_part),
        IN_FOLDER(a_limit_on_file_size_raises_no_signal),
        IN_FOLDER(the_size_is_bounded_and_what_is_in_use_stays),
        IN_FOLDER(only_twins_and_their_remains_are_removed),
        IN_FOLDER(concurrent_runs_read_only_whole_twins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
