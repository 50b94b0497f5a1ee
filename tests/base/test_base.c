/* Arenas, containers, text and files. */
#include "base/file.h"
#include "base/map.h"
#include "base/pattern.h"
#include "base/vec.h"

#include <setjmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static arena *mem;

static void arena_blocks_are_zeroed_aligned_and_apart(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, 7, 16, 1000, 1 << 20, 3, 70000, 65536, 5};
    unsigned char *blocks[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        blocks[i] = arena_alloc(mem, sizes[i]);
        assert_int_equal((uintptr_t)blocks[i] % _Alignof(max_align_t), 0);
        for (size_t at = 0; at < sizes[i]; at++)
            assert_int_equal(blocks[i][at], 0);
        memset(blocks[i], (int)i + 1, sizes[i]);
    }
    for (size_t i = 1; i < COUNT_OF(sizes); i++)
        assert_true(blocks[i][0] == i + 1 && blocks[i][sizes[i] - 1] == i + 1);
}

static void vectors_keep_their_items_as_they_grow(void **state)
{
    (void)state;
    VEC(int) in_arena = {0}, on_heap = {0};
    VEC_PUSH(NULL, on_heap, 0);
    for (int i = 0; i < 1000; i++) {
        VEC_PUSH(mem, in_arena, i);
        VEC_PUSH(NULL, on_heap, VEC_LAST(on_heap) + 1);
    }
    int expected = 0;
    VEC_EACH (item, in_arena)
        assert_true(*item == expected++ && on_heap.at[*item] == *item);
    assert_int_equal(expected, 1000);
    assert_int_equal(VEC_POP(on_heap), 1000);
    VEC_FREE(on_heap);
}

static void strmap_keys_are_whole_byte_strings(void **state)
{
    (void)state;
    static const char zeros[300];
    static int values[COUNT_OF(zeros)];
    strmap map = {0};
    assert_null(strmap_get(&map, str_of("")));
    for (size_t length = 0; length < COUNT_OF(zeros); length++)
        strmap_put(mem, &map, (str){zeros, length}, values);
    for (size_t length = 0; length < COUNT_OF(zeros); length++)
        strmap_put(mem, &map, (str){zeros, length}, &values[length]);
    assert_int_equal(map.count, COUNT_OF(zeros));
    for (size_t length = 0; length < COUNT_OF(zeros); length++)
        assert_ptr_equal(strmap_get(&map, (str){zeros, length}), &values[length]);
    assert_null(strmap_get(&map, str_of("0")));
}

/* The keys look like addresses, and removals leave holes in runs of collisions. */
static void intmap_agrees_with_an_array(void **state)
{
    (void)state;
    enum { KEYS = 500 };
    void *model[KEYS] = {0};
    intmap map = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 100000; step++) {
        seed = seed * 6364136223846793005 + 1;
        uint64_t index = (seed >> 40) % KEYS, key = index << 21;
        assert_ptr_equal(intmap_get(&map, key), model[index]);
        if (seed >> 63) {
            intmap_put(&map, key, model[index] = &model[step % KEYS]);
        } else {
            assert_ptr_equal(intmap_remove(&map, key), model[index]);
            model[index] = NULL;
        }
    }
    intmap_free(&map);
}

static void text_of_any_length_is_built_or_cut_cleanly(void **state)
{
    (void)state;
    strbuf text = {0};
    for (int width = 1; width <= 200; width++)
        strbuf_printf(&text, "%*d", width, 7);
    assert_int_equal(text.length, 200 * 201 / 2);
    assert_string_equal(arena_printf(mem, "%s", text.at), text.at);
    diag d;
    assert_int_equal(DIAG(&d, ST_SYSTEM, "%s", text.at), ST_SYSTEM);
    assert_int_equal(strlen(d.message), sizeof d.message - 1);
    free(strbuf_take(&text));
    char *nothing = strbuf_take(&text);
    assert_string_equal(nothing, "");
    free(nothing);
}

static void files_are_private_and_replaced_whole(void **state)
{
    (void)state;
    char top[] = P_tmpdir "/warpsan-test-XXXXXX";
    assert_non_null(mkdtemp(top));
    const char *folder = arena_printf(mem, "%s/a/b", top),
               *path = arena_printf(mem, "%s/f", folder);
    str wanted = {"one\0two", 7}, got = {0};
    diag d;
    assert_int_equal(file_replace(path, wanted, &d), ST_NOT_FOUND);
    assert_int_equal(file_read(mem, path, &got, &d), ST_NOT_FOUND);
    assert_non_null(strstr(d.message, path));
    assert_int_equal(folder_create(folder, &d), ST_OK);
    assert_int_equal(file_replace(path, str_of("a longer text"), &d), ST_OK);
    assert_int_equal(file_replace(path, wanted, &d), ST_OK);
    assert_int_equal(file_read(mem, path, &got, &d), ST_OK);
    assert_true(str_equal(got, wanted));
    assert_int_equal(file_read(mem, folder, &got, &d), ST_SYSTEM);
    struct stat about;
    assert_true(!stat(path, &about) && !(about.st_mode & 077));
    assert_false(unlink(path) || rmdir(folder) || rmdir(arena_printf(mem, "%s/a", top)) ||
                 rmdir(top));
}

#define BYTES(literal) ((str){literal, sizeof(literal) - 1})

static void text_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    const str saved[] = {
        BYTES("a\n\u00e9\U0001f600\n"),
        BYTES("a\r\n\u00e9\U0001f600\r\n"),
        BYTES("a\r\u00e9\U0001f600\r"),
        BYTES("\xef\xbb\xbf\x61\n\u00e9\U0001f600\r\n"),
        BYTES("\xff\xfe\x61\0\r\0\n\0\xe9\0\x3d\xd8\0\xde\n\0"),
        BYTES("\xfe\xff\0\x61\0\n\0\xe9\xd8\x3d\xde\0\0\n"),
    };
    for (size_t i = 0; i < COUNT_OF(saved); i++)
        assert_string_equal(text_normalise(mem, saved[i]).at, saved[0].at);
    assert_string_equal(text_normalise(mem, BYTES("\xff\xfe\x3d\xd8x\0y")).at, "\ufffdx");
}

static void a_huge_file_is_refused_unread(void **state)
{
    (void)state;
    char path[] = "/tmp/warpsan-test-XXXXXX";
    int fd = mkstemp(path);
    assert_false(fd < 0 || ftruncate(fd, (off_t)9 << 30) || close(fd));
    str contents;
    diag d;
    status st = file_read(mem, path, &contents, &d);
    unlink(path);
    assert_int_equal(st, ST_UNSUPPORTED);
    assert_non_null(strstr(d.message, "larger than the limit of 8192 MiB"));
}

static bool matches(const char *pattern, const char *text)
{
    bool found = false;
    diag d;
    assert_int_equal(pattern_match(pattern, text, &found, &d), ST_OK);
    return found;
}

static void no_pattern_exhausts_the_matcher(void **state)
{
    (void)state;
    assert_true(matches("^_Z[0-9]+(gemm|scan)_.*$", "_Z12scan_blocks"));
    assert_false(matches("^_Z[0-9]+(gemm|scan)_.*$", "_Z12sort_blocks"));
    assert_true(matches("^a{1,100}[]{[:alpha:]]*$", "aa]{b"));
    assert_true(matches("\\bk\\b", "ns::k(int)") && !matches("\\bk\\b", "kk"));
    assert_true(matches("^(?:\\d+|x)$", "12") && matches(".*?x", "ax") && matches("(a.*)?", ""));
    /* To backtrack would take 2^200 steps before the second choice is tried. */
    assert_true(matches("^((0|0)*)*x|0$", arena_printf(mem, "%0200d", 0)));
    bool found;
    diag d;
    assert_int_equal(pattern_match("((a{999}){999}){999}", "", &found, &d), ST_BAD_INPUT);
    assert_int_equal(pattern_match("(a)\\1", "", &found, &d), ST_UNSUPPORTED);
    assert_int_equal(pattern_match("(a", "", &found, &d), ST_BAD_INPUT);
}

static void toolchain_headers_are_told_from_the_users(void **state)
{
    (void)state;
    assert_true(path_is_toolchain("/opt/cuda-13/bin/../include/cuda_fp16.hpp"));
    assert_true(path_is_toolchain("/usr/include/c++/12/bits/stl_vector.h"));
    assert_false(path_is_toolchain("/home/me/project/include/kernels.cuh"));
    assert_false(path_is_toolchain("/home/me/cuda/saxpy.cu"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
        cmocka_unit_test(vectors_keep_their_items_as_they_grow),
        cmocka_unit_test(strmap_keys_are_whole_byte_strings),
        cmocka_unit_test(intmap_agrees_with_an_array),
        cmocka_unit_test(text_of_any_length_is_built_or_cut_cleanly),
        cmocka_unit_test(files_are_private_and_replaced_whole),
        cmocka_unit_test(text_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_huge_file_is_refused_unread),
        cmocka_unit_test(no_pattern_exhausts_the_matcher),
        cmocka_unit_test(toolchain_headers_are_told_from_the_users),
    };
    mem = arena_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    return failures;
}
