/* Finds PTX in what the toolkit really writes (see make-images), whole and damaged. */
#include "image/fatbin.h"
#include "image/image.h"
#include "inputs.h"

#include <elf.h>

static status find(const void *data, unsigned sm, ptx_units *units)
{
    image img;
    status st = image_open(mem, data, &img, &why);
    return st == ST_OK ? image_ptx_for_device(mem, &img, sm, units, &why) : st;
}

static const char *ptx_of(const char *name, unsigned sm)
{
    ptx_units units = {0};
    assert_int_equal(find(load(name).at, sm, &units), ST_OK);
    assert_int_equal(units.count, 1);
    return units.count ? units.at[0].at : "";
}

static void expect_packing(const char *name, entry_packing packing)
{
    fatbin_entries entries = {0};
    assert_int_equal(fatbin_list(mem, load(name), &entries, &why), ST_OK);
    assert_int_equal(entries.count, 2);
    VEC_EACH (entry, entries)
        assert_int_equal(entry->packing, packing);
    assert_string_equal(ptx_of(name, 90), ptx_of("plain.fatbin", 90));
}

TEST(every_compression_gives_the_same_text)
{
    expect_text(ptx_of("plain.fatbin", 90), ".entry scale");
    expect_packing("plain.fatbin", PACKED_NOT);
    expect_packing("zstd.fatbin", PACKED_ZSTD);
    expect_packing("lz4.fatbin", PACKED_LZ4);
}

TEST(entries_that_are_compressed_together_are_found)
{
    fatbin_entries entries = {0};
    assert_int_equal(fatbin_list(mem, load("concat.fatbin"), &entries, &why), ST_OK);
    assert_int_equal(entries.count, 6);
    expect_text(ptx_of("concat.fatbin", 86), ".target sm_80\n");
    assert_null(strstr(ptx_of("concat.fatbin", 86), "sm_90"));
    expect_text(ptx_of("concat.fatbin", 90), ".target sm_90a\n");
    expect_text(ptx_of("concat.fatbin", 100), ".target sm_90\n");
}

TEST(text_is_taken_as_it_is)
{
    assert_string_equal(ptx_of("75.ptx", 90), load("75.ptx").at);
}

TEST(the_choice_is_the_drivers)
{
    expect_text(ptx_of("several.fatbin", 75), ".target sm_75\n");
    expect_text(ptx_of("several.fatbin", 86), ".target sm_80\n");
    expect_text(ptx_of("several.fatbin", 90), ".target sm_90\n");
    expect_text(ptx_of("several.fatbin", 120), ".target sm_90\n");
    expect_text(ptx_of("specific.fatbin", 90), ".target sm_90a\n");
    expect_text(ptx_of("specific.fatbin", 100), ".target sm_90\n");
    expect_text(ptx_of("older.fatbin", 90), ".target sm_75\n");
}

TEST(ptx_of_other_machine_code_is_refused)
{
    ptx_units units;
    assert_int_equal(find(load("unrelated.fatbin").at, 90, &units), ST_NOT_FOUND);
    expect_text(why.message, "-gencode arch=compute_90,code=compute_90");
    assert_int_equal(find(load("90.cubin").at, 90, &units), ST_NOT_FOUND);
    assert_int_equal(find(load("zstd.fatbin").at, 80, &units), ST_NOT_FOUND);
    expect_text(why.message, "-arch=sm_80");
}

/* The .loc in force at the first use of an instruction. */
static const char *place_of(const char *ptx, const char *instruction)
{
    const char *use = strstr(ptx, instruction), *last = "";
    for (const char *loc = ptx; (loc = strstr(loc, ".loc ")) && loc < use; loc++)
        last = loc;
    return arena_strndup(mem, last, strcspn(last, "\n"));
}

TEST(a_cubin_gives_its_ptx_with_lines)
{
    const char *ptx = ptx_of("lineinfo.cubin", 90);
    expect_text(ptx, "scale.cu\"");
    expect_text(place_of(ptx, "ld.global"), ".loc 1 2 ");
    expect_text(place_of(ptx, "ld.global"), "inlined_at 1 11 ");
    expect_text(place_of(ptx, "st.global"), ".loc 1 12 ");
    assert_string_equal(ptx_of("lineinfo.fatbin", 90), ptx);
}

static size_t count_units_with(const char *program, const char *text, size_t *widest)
{
    image_list images;
    assert_int_equal(image_list_file(mem, load(program), &images, &why), ST_OK);
    size_t count = 0;
    VEC_EACH (img, images) {
        ptx_units units;
        if (image_ptx_for_device(mem, img, 90, &units, &why) != ST_OK)
            continue;
        *widest = MAX(*widest, units.count);
        VEC_EACH (unit, units)
            count += strstr(unit->at, text) != NULL;
    }
    return count;
}

TEST(an_executable_gives_its_modules)
{
    size_t widest = 0;
    assert_int_equal(count_units_with("whole", ".entry scale", &widest), 1);
    assert_int_equal(widest, 1);
    assert_int_equal(count_units_with("linked", "_Z5twicef", &widest), 2);
    assert_int_equal(widest, 2);

    image_list images;
    str host_only;
    assert_int_equal(file_read(mem, "/proc/self/exe", &host_only, &why), ST_OK);
    assert_int_equal(image_list_file(mem, host_only, &images, &why), ST_NOT_FOUND);
}

TEST(a_linked_wrapper_outlives_its_buffers)
{
    str linked = load("90.cubin"), first = load("zstd.fatbin"), second = load("lz4.fatbin");
    const void *list[] = {first.at, second.at, NULL};
    fatbin_wrapper wrapper = {0x466243b1, FATBIN_WRAPPER_LINKED, linked.at, list};
    image img;
    assert_int_equal(image_open(mem, &wrapper, &img, &why), ST_OK);
    image_retain(mem, &img);
    memset((char *)first.at, 0, first.length);
    ptx_units units;
    assert_int_equal(image_ptx_for_device(mem, &img, 90, &units, &why), ST_OK);
    assert_int_equal(units.count, 2);
    assert_string_equal(units.at[0].at, units.at[1].at);
}

TEST(what_is_no_image_is_refused)
{
    image img;
    fatbin_wrapper empty = {0x466243b1, FATBIN_WRAPPER_PLAIN}, future = {0x466243b1, 9};
    assert_int_equal(image_open(mem, NULL, &img, &why), ST_BAD_INPUT);
    assert_int_equal(image_open(mem, "", &img, &why), ST_BAD_INPUT);
    assert_int_equal(image_open(mem, "hello", &img, &why), ST_BAD_INPUT);
    assert_int_equal(image_open(mem, &empty, &img, &why), ST_BAD_INPUT);
    assert_int_equal(image_open(mem, &future, &img, &why), ST_UNSUPPORTED);
}

/* Works on an exact heap copy, so that ASan sees any read past its end. */
static status read_copy(str original, size_t length, size_t damage_at)
{
    arena *scratch = arena_create();
    char *copy = memcpy(heap_alloc(length), original.at, length);
    if (damage_at < length)
        copy[damage_at] ^= (char)(damage_at % 2 ? 0xff : 0x10);
    image_list images;
    ptx_units units;
    why.message[0] = '\0';
    status st = image_list_file(scratch, (str){copy, length}, &images, &why);
    for (size_t i = 0; st == ST_OK && i < images.count; i++)
        st = image_ptx_for_device(scratch, &images.at[i], 90, &units, &why);
    assert_true(st == ST_OK || why.message[0]);
    free(copy);
    arena_destroy(scratch);
    return st;
}

static const char *const victims[] = {"zstd.fatbin", "lz4.fatbin", "concat.fatbin",
                                      "lineinfo.cubin"};

TEST(a_cut_image_is_refused)
{
    for (size_t i = 0; i < COUNT_OF(victims); i++) {
        str whole = load(victims[i]);
        for (size_t length = 1; length < whole.length; length += 7)
            assert_int_not_equal(read_copy(whole, length, SIZE_MAX), ST_OK);
    }
}

TEST(a_damaged_image_is_read_safely)
{
    for (size_t i = 0; i < COUNT_OF(victims); i++) {
        str whole = load(victims[i]);
        size_t refused = 0;
        for (size_t at = 0; at < whole.length; at += at < 128 ? 1 : 3)
            refused += read_copy(whole, whole.length, at) != ST_OK;
        assert_true(refused > 0);
    }
}

TEST(a_decompression_bomb_is_refused_unopened)
{
    /* A zstd frame that states 1 GiB, and has room for the blocks that would give it. */
    static const char frame[64 << 10] = "\x28\xb5\x2f\xfd\xa0\0\0\0\x40";
    fatbin_entry bomb = {ENTRY_PTX, 90, .packing = PACKED_ZSTD, .stored = {frame, sizeof frame},
                         .plain_bytes = 1 << 30};
    str plain;
    assert_int_equal(fatbin_unpack(mem, &bomb, &plain, &why), ST_UNSUPPORTED);
    expect_text(why.message, "from 64 KiB to 1024 MiB, which is past the limit");
    bomb.stored.length = 100;
    assert_int_equal(fatbin_unpack(mem, &bomb, &plain, &why), ST_BAD_INPUT);
}

TEST(sections_that_all_claim_the_whole_file_are_refused)
{
    str cubin = load("lineinfo.cubin");
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)cubin.at;
    Elf64_Shdr *sections = (Elf64_Shdr *)(cubin.at + header->e_shoff);
    for (size_t i = 1; i < header->e_shnum; i++)
        sections[i] = (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_size = cubin.length};
    assert_int_equal(read_copy(cubin, cubin.length, SIZE_MAX), ST_BAD_INPUT);
}

TEST(ptx_may_be_saved_as_utf16)
{
    static const uint16_t wide[] = u"\ufeff.version 8.0\r\n";
    image_list images;
    str text = text_decode(mem, (str){(const char *)wide, sizeof wide});
    assert_int_equal(image_list_file(mem, text, &images, &why), ST_OK);
    assert_true(str_is(images.at[0].bytes, ".version 8.0\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_compression_gives_the_same_text),
        cmocka_unit_test(entries_that_are_compressed_together_are_found),
        cmocka_unit_test(text_is_taken_as_it_is),
        cmocka_unit_test(the_choice_is_the_drivers),
        cmocka_unit_test(ptx_of_other_machine_code_is_refused),
        cmocka_unit_test(a_cubin_gives_its_ptx_with_lines),
        cmocka_unit_test(an_executable_gives_its_modules),
        cmocka_unit_test(a_linked_wrapper_outlives_its_buffers),
        cmocka_unit_test(what_is_no_image_is_refused),
        cmocka_unit_test(a_cut_image_is_refused),
        cmocka_unit_test(a_damaged_image_is_read_safely),
        cmocka_unit_test(a_decompression_bomb_is_refused_unopened),
        cmocka_unit_test(sections_that_all_claim_the_whole_file_are_refused),
        cmocka_unit_test(ptx_may_be_saved_as_utf16),
    };
    mem = arena_create();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    return failed;
}
