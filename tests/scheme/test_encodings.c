/* Each scheme's encodings against its paper's formulas and examples, and the schemes' options. */
#include "base/memory.h"
#include "scheme/cusafe.h"
#include "scheme/footprint.h"
#include "scheme/gasan.h"
#include "scheme/gpuarmor.h"
#include "scheme/lmi.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define BIT(n) (UINT64_C(1) << (n))

/* Section 4.2: the class is log2(size) - 3, so 16 bytes have 1 and 64 bytes have 3. */
TEST(cusafe_classes_are_logarithms)
{
    assert_int_equal(cusafe_class_of_slot(1), 1);
    assert_int_equal(cusafe_class_of_slot(16), 1);
    assert_int_equal(cusafe_class_of_slot(17), 2);
    assert_int_equal(cusafe_class_of_slot(64), 3);
    for (unsigned bits = 4; bits < 40; bits++)
        assert_int_equal(cusafe_slot_bits(cusafe_class_of_slot(BIT(bits))), bits);
    /* Figure 6: 20 bytes and their 8-byte size take 32. */
    assert_int_equal(cusafe_slot_bytes(20, 8), 32);
}

/* Figure 5. */
TEST(cusafe_tags_lie_in_the_papers_bits)
{
    assert_int_equal(cusafe_class(UINT64_C(9) << 41 | 0x1ffffffffff), 9);
    assert_false(cusafe_is_on_chip(UINT64_C(9) << 41));
    assert_int_equal(cusafe_class(0x7f1234567000), 0);
    assert_int_equal(cusafe_class(0), 0);
    assert_int_equal(cusafe_on_chip_tag(0, 0, 0), BIT(47));
    assert_int_equal(cusafe_on_chip_tag(63, 0, 0), 0x003f800000000000);
    assert_int_equal(cusafe_on_chip_tag(0, 31, 31), 0xffc0800000000000);
    assert_int_equal(cusafe_class(cusafe_on_chip_tag(3, 17, 30) | 0x7fff00001234), 3);
}

/* Figures 7 and 9: class n governs 2^(n + 3) bytes. */
TEST(cusafe_finds_the_size_and_validates_arithmetic)
{
    assert_int_equal(cusafe_slot_of(0x123f, 3), 0x1200);
    assert_false(cusafe_poisons(0x1208, 0x123f, 3));
    assert_true(cusafe_poisons(0x1208, 0x1240, 3));
    assert_true(cusafe_poisons(0x1208, 0x11ff, 3));
    assert_true(cusafe_poisons(0x1208, 0x1208 + BIT(41), 3));
    assert_true(span_fits(16, 4, 20));
    assert_false(span_fits(17, 4, 20));
    assert_false(span_fits(-4, 4, 20));
    assert_false(span_fits(0, 1, 0));
}

/* Section 4.3: both conditions, and the miss after exactly 32 calls. */
TEST(cusafe_epochs_end_with_their_frames)
{
    uint64_t pointer = cusafe_on_chip_tag(3, 2, 7);
    assert_true(cusafe_epoch_lasts(pointer, &(cusafe_epochs){2, {[2] = 7}}));
    assert_true(cusafe_epoch_lasts(pointer, &(cusafe_epochs){5, {[2] = 7}}));
    assert_false(cusafe_epoch_lasts(pointer, &(cusafe_epochs){1, {[2] = 7}}));
    for (unsigned calls = 1; calls <= 64; calls++)
        assert_int_equal(cusafe_epoch_lasts(pointer, &(cusafe_epochs){2, {[2] = 7 + calls}}),
                         calls % 32 == 0);
}

/* Section V-A: 256 bytes have extent 1, and 256 GiB have 31. */
TEST(lmi_extents_follow_the_equation)
{
    assert_int_equal(lmi_extent_of_size(1), 1);
    assert_int_equal(lmi_extent_of_size(256), 1);
    assert_int_equal(lmi_extent_of_size(BIT(38)), 31);
    for (unsigned bits = 8; bits < 38; bits++) {
        assert_int_equal(lmi_extent_of_size(BIT(bits) + 1), bits + 1 - 8 + 1);
        assert_int_equal(lmi_slot_bytes(BIT(bits)), BIT(bits));
        assert_int_equal(lmi_slot_bytes(BIT(bits) + 1), BIT(bits + 1));
    }
}

TEST(lmi_extents_lie_in_five_bits)
{
    assert_int_equal(lmi_tagged(0x1200, 30), 0xf000000000001200);
    for (unsigned extent = 1; extent < 31; extent++) {
        assert_int_equal(lmi_extent(lmi_tagged(0x7f0012345600, extent)), extent);
        assert_int_equal(lmi_address(lmi_tagged(0x7f0012345600, extent)), 0x7f0012345600);
        assert_int_equal(lmi_extent((uint64_t)extent << 41), extent);
    }
    assert_int_equal(lmi_extent(0), LMI_INVALID);
    assert_int_equal(lmi_extent(lmi_tagged(0x7f0012345600, LMI_ENDED)), LMI_INVALID);
    assert_int_equal(lmi_extent(SCHEME_FOREIGN_POINTER), LMI_FOREIGN);
}

/* The example of section IV-A. */
TEST(lmi_unit_guards_the_unmodifiable_bits)
{
    uint64_t modifiable = lmi_modifiable(lmi_extent_of_size(256));
    assert_int_equal(0x12345678 & ~modifiable, 0x12345600);
    assert_false(lmi_overflows(0x12345678, 0x1234567f, modifiable));
    assert_false(lmi_overflows(0x12345678, 0x123456ff, modifiable));
    assert_true(lmi_overflows(0x12345678, 0x12345700, modifiable));
    assert_true(lmi_overflows(0x12345678, 0x123455ff, modifiable));
}

/* Algorithm 1, line 5. */
TEST(lmi_registers_what_has_no_page_of_its_own)
{
    unsigned both = LMI_LIVENESS | LMI_PAGE_INVALIDATION;
    assert_false(lmi_registers_buffer(0, 256));
    assert_true(lmi_registers_buffer(LMI_LIVENESS, BIT(30)));
    assert_true(lmi_registers_buffer(both, SCHEME_GRANULE_BYTES / 2));
    assert_false(lmi_registers_buffer(both, SCHEME_GRANULE_BYTES));
}

/* Sections 4.2 and 7.2. */
TEST(gpuarmor_has_seven_bit_tags_and_small_nodes)
{
    assert_int_equal(sizeof(gpuarmor_entry), 16);
    assert_int_equal(sizeof(gpuarmor_node), 32);
    assert_int_equal(GPUARMOR_LIVE_TAGS, BIT(GPUARMOR_TAG_BITS) - 2);
    for (unsigned tag = 0; tag <= 0x7f; tag++) {
        assert_int_equal(gpuarmor_tag(gpuarmor_tagged(0x3fffffff00, tag)), tag);
        assert_int_equal(gpuarmor_address(gpuarmor_tagged(0x3fffffff00, tag)), 0x3fffffff00);
    }
    assert_int_equal(gpuarmor_tag(SCHEME_FOREIGN_POINTER), GPUARMOR_NO_TAG);
}

/* Section 5.1. */
TEST(gpuarmor_memcheck_compares_bounds_and_tag)
{
    gpuarmor_entry entry = {gpuarmor_tagged(0x1000, 5), 100};
    assert_true(gpuarmor_allows(entry, gpuarmor_tagged(0x1000 + 96, 5), 4));
    assert_false(gpuarmor_allows(entry, gpuarmor_tagged(0x1000 + 100, 5), 1));
    assert_false(gpuarmor_allows(entry, gpuarmor_tagged(0x1000 - 1, 5), 1));
    for (unsigned tag = 0; tag <= 0x7f; tag++) {
        assert_true(gpuarmor_covers(entry, gpuarmor_tagged(0x1000, tag)));
        assert_int_equal(gpuarmor_allows(entry, gpuarmor_tagged(0x1000, tag), 1), tag == 5);
    }
}

/* Figures 1 and 2. */
TEST(gasan_shadow_bytes_count_accessible_bytes)
{
    assert_int_equal(gasan_encode(GASAN_128, 0), 0x00);
    assert_int_equal(gasan_encode(GASAN_128, 1), 0x01);
    assert_int_equal(gasan_encode(GASAN_128, 128), 0x80);
    assert_int_equal(gasan_encode(GASAN_256, 0), 0x00);
    assert_int_equal(gasan_encode(GASAN_256, 2), 0x01);
    assert_int_equal(gasan_encode(GASAN_256, 256), 0xff);
    assert_int_equal(gasan_encode(GASAN_8, 8), 8);
}

/* Exact for every block and access, but for GASan-256's extra byte (section 3.1.2). */
TEST(gasan_checks_are_exact)
{
    static const unsigned scales[] = {GASAN_8, GASAN_128, GASAN_256};
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        unsigned scale = scales[i], block_bytes = 1U << scale;
        for (unsigned bytes = 0; bytes <= block_bytes; bytes++) {
            unsigned allowed = scale == GASAN_256 && bytes == 1 ? 2 : bytes;
            for (unsigned width = 1; width <= 8; width *= 2)
                for (unsigned at = 0; at < block_bytes; at += width)
                    assert_int_equal(
                        gasan_allows(scale, gasan_encode(scale, bytes), GASAN_POOL + at, width),
                        at + width <= allowed);
        }
    }
}

/* Sections 3.2.2 and 3.3. */
TEST(gasan_sizes_follow_the_formulas)
{
    assert_int_equal(gasan_shadow_bytes(GASAN_128, BIT(20)), BIT(13));
    assert_int_equal(gasan_shadow_bytes(GASAN_256, BIT(20)), BIT(12));
    assert_int_equal(gasan_shadow_bytes(GASAN_256, BIT(20) + 256), BIT(13));
    assert_int_equal(gasan_red_zone_bytes(100, 50, 256), 256);
    assert_int_equal(gasan_red_zone_bytes(4000, 50, 256), 2000);
    assert_int_equal(gasan_red_zone_bytes(4001, 10, 256), 401);
}

static scheme_config configured(const char *name, const char *options)
{
    scheme_config config;
    assert_int_equal(scheme_configure(name, options, &config, &(diag){0}), ST_OK);
    return config;
}

static uint64_t added(const char *name, const char *options, uint64_t size_bytes)
{
    scheme_config config = configured(name, options);
    return scheme_added_bytes(&config, size_bytes);
}

TEST(footprints_follow_the_papers)
{
    assert_int_equal(added("cusafe", "", BIT(30)), CUSAFE_HEADER_BYTES);
    assert_int_equal(added("lmi", "", BIT(30)), 0);
    assert_int_equal(added("lmi", "", BIT(30) + 256), BIT(30) - 256);
    assert_int_equal(added("gpuarmor", "", BIT(30)), 32);
    assert_int_equal(added("gasan-256", "", BIT(30)), BIT(29) + 3 * BIT(29) / 256);
    assert_int_equal(added("gasan-128", "shadow=8,red-zone-percent=0,red-zone-bytes=0", BIT(30)),
                     BIT(30) / 8);
}

TEST(options_vary_the_published_settings)
{
    assert_int_equal(configured("cusafe", "").thinning, THIN_ALL);
    assert_int_equal(configured("cusafe", "no-loop,no-recurring").thinning, THIN_NEIGHBOURING);
    assert_int_equal(configured("lmi", "liveness").variant, LMI_LIVENESS);
    assert_int_equal(configured("gpuarmor", "structure=table,structure=list").variant,
                     GPUARMOR_LIST);
    assert_true(configured("gpuarmor-hwonly", "").is_hardware_only);
    assert_int_equal(configured("gasan-128", "").red_zone_percent, 50);
    assert_int_equal(configured("gasan-128", "").least_red_zone_bytes, 256);
    assert_int_equal(configured("gasan-256", "red-zone-percent=10").red_zone_percent, 10);
}

TEST(bad_options_are_refused_by_name)
{
    static const char *const bad[] = {"liveness",         "shadow=16",
                                      "red-zone-bytes=",  "red-zone-bytes=-1",
                                      "red-zone-bytes=N", "red-zone-percent=99999999999999999999",
                                      "red-zone",         ",shadow=8"};
    scheme_config config;
    diag d;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(scheme_configure("gasan-128", bad[i], &config, &d), ST_BAD_INPUT);
    assert_non_null(strstr(d.message, "it has shadow=8"));
    assert_int_equal(scheme_configure("asan", "", &config, &d), ST_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cusafe_classes_are_logarithms),
        cmocka_unit_test(cusafe_tags_lie_in_the_papers_bits),
        cmocka_unit_test(cusafe_finds_the_size_and_validates_arithmetic),
        cmocka_unit_test(cusafe_epochs_end_with_their_frames),
        cmocka_unit_test(lmi_extents_follow_the_equation),
        cmocka_unit_test(lmi_extents_lie_in_five_bits),
        cmocka_unit_test(lmi_unit_guards_the_unmodifiable_bits),
        cmocka_unit_test(lmi_registers_what_has_no_page_of_its_own),
        cmocka_unit_test(gpuarmor_has_seven_bit_tags_and_small_nodes),
        cmocka_unit_test(gpuarmor_memcheck_compares_bounds_and_tag),
        cmocka_unit_test(gasan_shadow_bytes_count_accessible_bytes),
        cmocka_unit_test(gasan_checks_are_exact),
        cmocka_unit_test(gasan_sizes_follow_the_formulas),
        cmocka_unit_test(footprints_follow_the_papers),
        cmocka_unit_test(options_vary_the_published_settings),
        cmocka_unit_test(bad_options_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
