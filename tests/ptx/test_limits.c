/* The parser's limits, and that its cost grows no faster than its input. */
#include "ir/slice.h"
#include "ptx/parse.h"
#include "ptx/print.h"

#include <setjmp.h>
#include <time.h>

#include <cmocka.h>

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"
#define BODY HEAD ".entry k() {\n.reg .b32 %r<2000000000>;\n"

/* In `repeated`, each # becomes the number of the repetition. */
typedef struct {
    const char *start, *repeated, *end;
} pattern;

static str expand(arena *mem, pattern p, unsigned count)
{
    strbuf text = {0};
    strbuf_puts(&text, p.start);
    for (unsigned i = 0; i < count; i++) {
        const char *at = p.repeated;
        for (const char *mark; (mark = strchr(at, '#')); at = mark + 1)
            strbuf_printf(&text, "%.*s%u", (int)(mark - at), at, i);
        strbuf_puts(&text, at);
    }
    strbuf_puts(&text, p.end);
    str kept = {arena_copy(mem, text.at, text.length), text.length};
    strbuf_free(&text);
    return kept;
}

static void what_passes_a_limit_is_refused(void **state)
{
    (void)state;
    static const struct {
        pattern text;
        const char *message;
    } cases[] = {
        {{HEAD ".global .u32 x = ", "(", ""}, "nested more than 200 deep"},
        {{HEAD ".global .u32 x = ", "- ", ""}, "nested more than 200 deep"},
        {{HEAD ".global .u32 x = ", "1 ? 1 : ", ""}, "nested more than 200 deep"},
        {{HEAD ".global .u32 x[1] = ", "{", ""}, "expected a number"},
        {{BODY "mov.b32 %r1, ", "[%r1, ", "}"}, "nested more than 200 deep"},
        {{HEAD ".global .u32 x", "[1]", ";"}, "more than 8 dimensions"},
        {{HEAD ".entry k(", ".param .u8 p#, ", ""}, "more than 32768 parameters"},
        {{HEAD ".global .u32 x[0x100000][0x100000];", "", ""}, "larger than the limit of 1 TiB"},
        {{HEAD ".global .u32 x<2000000000>;", "", ""}, "stand for more than 262144 items"},
        {{BODY "t: .branchtargets L<2000000000>; }", "", ""}, "stand for more than 262144 items"},
        {{HEAD ".global .u8 x[2][1 << 30] = {{1}, {1}};", "", ""},
         "stand for more than 262144 items"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        arena *mem = arena_create();
        ptx_module *m;
        diag d = {0};
        if (ptx_parse(mem, expand(mem, cases[i].text, 40000), &m, &d) == ST_OK ||
            !strstr(d.message, cases[i].message))
            fail_msg("wanted \"%s\", got \"%s\"", cases[i].message, d.message);
        arena_destroy(mem);
    }
}

/* What a run does that launches every kernel of the module. */
static double cpu_seconds_for(pattern p, unsigned count)
{
    arena *mem = arena_create();
    str text = expand(mem, p, count);
    clock_t start = clock();
    ptx_module *m, slice;
    diag d;
    if (ptx_parse_lazily(mem, text, &m, &d) != ST_OK)
        fail_msg("%s", d.message);
    VEC_EACH (f, m->functions) {
        strbuf printed = {0};
        if (ptx_slice(mem, m, &(*f)->symbol, 1, &slice, &d) != ST_OK)
            fail_msg("%s", d.message);
        ptx_print(&slice, &printed);
        strbuf_free(&printed);
    }
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    arena_destroy(mem);
    return seconds;
}

/* Sixteen times the input may cost four times as much apiece. A quadratic cost shows each time. */
static void cost_is_linear(void **state)
{
    (void)state;
    static const pattern shapes[] = {
        {BODY, "add.s32 %r#, %r1, #;\n", "}"},
        {BODY, "L#: bra L0;\n", "}"},
        {BODY, "{ .reg .b32 t; mov.b32 t, 0; }\n", "}"},
        {BODY, ".loc 1 1 1, function_name f, inlined_at 1 1 1\n", "ret; }"},
        {HEAD ".global .u8 x[] = {", "1, ", "1};"},
        {HEAD ".func f() { ret; }", ".func g#(); .alias g#, f;\n", ""},
        {HEAD, ".file # \"a.cu\"\n.global .u8 v#;\n.entry k#() { .loc # 1 1 st.u8 [v#], 0; }\n",
         ""},
    };
    enum { SMALL = 500, FACTOR = 16, TRIES = 3 };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int tries = 0;
        while (tries < TRIES && cpu_seconds_for(shapes[i], FACTOR * SMALL) >
                                    4 * FACTOR * cpu_seconds_for(shapes[i], SMALL))
            tries++;
        if (tries == TRIES)
            fail_msg("repeating this is not linear: %s", shapes[i].repeated);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_passes_a_limit_is_refused),
        cmocka_unit_test(cost_is_linear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
