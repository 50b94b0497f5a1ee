/* What the tests of images share: an arena, the last message, and the files from make-images. */
#ifndef WARPSAN_TESTS_IMAGE_INPUTS_H
#define WARPSAN_TESTS_IMAGE_INPUTS_H

#include "base/file.h"

#include <setjmp.h>
#include <stdint.h>

#include <cmocka.h>

static arena *mem;
static diag why;

#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline str load(const char *name)
{
    str contents;
    assert_int_equal(file_read(mem, arena_printf(mem, IMAGES "/%s", name), &contents, &why), ST_OK);
    return contents;
}

static inline void expect_text(const char *whole, const char *part)
{
    if (!strstr(whole, part))
        fail_msg("no '%s' in:\n%s", part, whole);
}

#endif
