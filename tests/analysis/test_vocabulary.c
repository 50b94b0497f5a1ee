/* Holds what the analyses understand against the instructions in the toolkit's headers, and checks
 * that all else makes a site which no proof or check can vouch for. */
#include "analysis/program.h"
#include "base/file.h"
#include "ptx/parse.h"

#include <ftw.h>
#include <setjmp.h>

#include <cmocka.h>

static arena *mem;
static size_t seen_count;
static strbuf strangers;

/* These reach memory by rules that we do not model, so a launch that runs one is partial. */
static bool is_known_gap(const char *text)
{
    static const char *const parts[] = {"tcgen05.",   "multimem.", "tensormap.", "try_cancel",
                                        "cp_mask",    "::gather4", "::scatter4", "cta_group::2",
                                        "ignore_oob", "fabric.",   "discard."};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

/* An instruction in an asm statement starts a string, or follows a brace or a space in one, and is
 * followed by an operand. */
static void scan_string(const char *at, const char *end)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:";
    while (at < end) {
        size_t length = strspn(at, letters);
        const char *after = at + length + strspn(at + length, " ");
        bool is_name = length && *at >= 'a' && *at <= 'z' && memchr(at, '.', length) &&
                       at[-1] != '%' && at[length - 1] != '.' && after > at + length &&
                       (after[0] == '%' || after[0] == '[' || after[0] == '{') &&
                       (after[0] != '%' || (after[1] >= '0' && after[1] <= '9'));
        const ptx_mnemonic *name = is_name ? ptx_mnemonic_decode(mem, (str){at, length}) : NULL;
        seen_count += is_name;
        if (name && !name->is_understood && !is_known_gap(name->text))
            strbuf_printf(&strangers, "%s\n", name->text);
        at += MAX(length, 1) + (*at == '\\');
    }
}

static int scan_file(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)place;
    arena *scratch = arena_create();
    str text;
    diag d;
    if (type == FTW_F && file_read(scratch, path, &text, &d) == ST_OK && strstr(text.at, "asm"))
        for (const char *at = text.at; (at = strchr(at, '"'));) {
            const char *end = at + 1 + strcspn(at + 1, "\"\n");
            scan_string(at + 1, end);
            at = *end ? end + 1 : end;
        }
    arena_destroy(scratch);
    return 0;
}

static void the_toolkit_has_no_instruction_that_we_overlook(void **state)
{
    (void)state;
    assert_int_equal(nftw(CUDA_INCLUDE_DIR, scan_file, 16, 0), 0);
    assert_true(seen_count > 500);
    if (strangers.length)
        fail_msg("%s", strangers.at);
}

static const program *analyse(const char *head, const char *body)
{
    const char *text =
        arena_printf(mem,
                     ".version 9.0\n.target sm_100\n.address_size 64\n%s\n{\n"
                     ".reg .b64 %%a; .reg .b32 %%x, %%y; ld.param.u64 %%a, [p];\n%s\nret; }",
                     head, body);
    ptx_module *m = NULL;
    diag d;
    if (ptx_parse(mem, str_of(text), &m, &d) != ST_OK)
        fail_msg("%s", d.message);
    return program_analyse(m, NULL);
}

#define KERNEL ".entry k(.param .u64 p)"

static void what_is_not_understood_cannot_be_checked(void **state)
{
    (void)state;
    static const char *const bodies[] = {
        "scribble.all;",
        "st.global.twice.u32 [%a], 1;",
        "ld.global.v16.u32 %x, [%a];",
        "add.saturating.s32 %x, %x, 1;",
        "mov.u32 %x, [%a];",
        "tex.1d.v4.s32.s32 {%x, %x, %x, %y}, [%a, %a, {%x}];",
        "{ .param .b64 f; .param .b32 r; st.param.b64 [f], %a; call (r), vprintf, (f, f); }",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        const program *p = analyse(".extern .func (.param .b32 r) vprintf(.param .b64 f, "
                                   ".param .b64 b);\n" KERNEL,
                                   bodies[i]);
        assert_int_equal(p->site_count, 1);
        assert_int_equal(p->routines.at[0]->sites.at[0].extent, EXTENT_UNKNOWN);
    }
}

static void only_known_directives_pass(void **state)
{
    (void)state;
    assert_null(analyse(KERNEL " .reqntid 4 .reqnctapercluster 2 .blocksareclusters", "")
                    ->unknown_directive);
    assert_string_equal(analyse(KERNEL " .gridsareblocks", "")->unknown_directive,
                        "gridsareblocks");
    assert_non_null(analyse(KERNEL, ".pragma \"blocksareclusters\";")->unknown_directive);
}

static void a_widened_load_ends_with_its_last_used_byte(void **state)
{
    (void)state;
    const program *p = analyse(
        KERNEL, ".pragma \"used_bytes_mask 0xfff\"; ld.global.v4.u32 {%x, %x, %x, %y}, [%a];");
    const site *s = p->routines.at[0]->sites.at;
    assert_int_equal(s->width_bytes, 12);
    assert_int_equal(s->align_bytes, 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_toolkit_has_no_instruction_that_we_overlook),
        cmocka_unit_test(what_is_not_understood_cannot_be_checked),
        cmocka_unit_test(only_known_directives_pass),
        cmocka_unit_test(a_widened_load_ends_with_its_last_used_byte)};
    mem = arena_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    strbuf_free(&strangers);
    return failures;
}
