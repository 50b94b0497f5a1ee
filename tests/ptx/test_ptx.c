/* The parser and the printer: round trips, errors, joined units and slices. */
#include "base/file.h"
#include "ir/build.h"
#include "ir/clone.h"
#include "ir/slice.h"
#include "ptx/parse.h"
#include "ptx/print.h"

#include <setjmp.h>

#include <cmocka.h>

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"
/* The body starts at line 7. */
#define KERNEL(body)                                                                            \
    HEAD ".entry k(.param .u64 p)\n{\n.reg .b32 %r<4>; .reg .b64 %rd<2>; .reg .pred %p;\n" body \
         "\n}\n"

static const char *const samples[] = {SAMPLES};
enum { NVCC_SAMPLE = 2 };
static arena *mem;

static ptx_module *parse(str text)
{
    ptx_module *m = NULL;
    diag d;
    if (ptx_parse(mem, text, &m, &d) != ST_OK)
        fail_msg("%s in\n%.2000s", d.message, text.at);
    return m;
}

static str print(const ptx_module *m)
{
    strbuf text = {0};
    ptx_print(m, &text);
    str kept = str_of(arena_strndup(mem, text.at, text.length));
    strbuf_free(&text);
    return kept;
}

static str read_sample(size_t index)
{
    str text = {0};
    diag d;
    if (file_read(mem, samples[index], &text, &d) != ST_OK)
        fail_msg("%s", d.message);
    return text;
}

static void expect_same_position(const ptx_loc *a, const ptx_loc *b)
{
    for (; a && b; a = a->caller, b = b->caller) {
        assert_int_equal(a->file, b->file);
        assert_int_equal(a->line, b->line);
    }
    assert_true(!a && !b);
}

static void expect_same_body(const ptx_function *a, const ptx_function *b)
{
    const ptx_instr *x = a->first, *y = b->first;
    for (; x && y; x = x->next, y = y->next) {
        assert_string_equal(x->name->text, y->name->text);
        assert_int_equal(x->operand_count, y->operand_count);
        assert_int_not_equal(ptx_opcode(x), OP_UNKNOWN);
        if (ptx_ops[ptx_opcode(x)].width != WIDTH_NONE)
            expect_same_position(x->loc, y->loc);
    }
    assert_true(!x && !y);
}

static void each_compilers_ptx_round_trips(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const ptx_module *first = parse(read_sample(i)), *second = parse(print(first));
        assert_string_equal(print(first).at, print(second).at);
        assert_int_equal(first->variables.count, second->variables.count);
        VEC_EACH (f, first->functions)
            expect_same_body(*f, ptx_module_find(second, (*f)->symbol->name)->function);
    }
}

static void errors_name_their_line(void **state)
{
    (void)state;
    static const struct {
        const char *text, *message;
    } cases[] = {
        {KERNEL("mov.u32 %r1, 1"), "line 8: expected ';' but found '}'"},
        {KERNEL("ret;\n\nmov.u32 %r1, r4;"), "line 9: 'r4' is not declared"},
        {KERNEL("/* two\nlines */ bra nowhere;"), "line 8: 'nowhere' is not declared"},
        {KERNEL("@%r1 ret;"), "line 7: a guard must be a predicate register"},
        {KERNEL("a:\na: ret;"), "line 8: 'a' is declared twice"},
        {KERNEL("mov.u32 %r1, 1 / 0;"), "line 7: division by zero"},
        {KERNEL("ld.global.u32 %r1, %rd1;"), "line 7: 'ld.global.u32' has the wrong operands"},
        {KERNEL("add.u32 %r1, %r2;"), "line 7: 'add.u32' has the wrong operands"},
        {KERNEL("st.u8 [%rd1+1<<63], 0;"), "line 7: 'st.u8' has the wrong operands"},
        {KERNEL("selp.b32 %r1, 1, 2, %r2;"), "line 7: 'selp.b32' has the wrong operands"},
        {KERNEL("mov.u32 4, %r2;"), "line 7: 'mov.u32' has the wrong operands"},
        {KERNEL("mov.u64 %rd1, 99999999999999999999;"), "line 7: expected a number"},
        {KERNEL("mov.b32 %r1, 0f3f80;"), "line 7: expected a number"},
        {KERNEL("mov.b32 %r1, 1.5 + 2;"), "line 7: '+' needs two integers or two doubles"},
        {HEAD ".entry k() .maxntid 9223372036854775808 {}", "line 4: the number does not fit"},
        {KERNEL("{ .local .u32 %x; } mov.u32 %r1, %x.y;"), "line 7: '%x' is not declared here"},
        {HEAD ".global .u32 a.b;", "line 4: 'a.b' is no valid name"},
        {HEAD ".shared .u32 x = 1;", "line 4: 'x' cannot have an initialiser"},
        {KERNEL("ret; \x01"), "line 7: expected"},
        {HEAD ".entry k()\n{\nret;\n", "line 5: this '{' is never closed"},
        {HEAD ".global .align 3 .b8 x[4];", "line 4: an alignment must be a power of two"},
        {HEAD "\n.global .u32 x[2] = {1, 2, 3};", "line 5: too many initialisers for 'x'"},
        {HEAD ".global .u64 x = y;", "line 4: 'y' is not declared"},
        {".version 8.0\n.target sm_90\n.address_size 32\n", "line 3: only 64-bit addresses"},
        {".version 0df00f300000000000", "line 1: expected a version such as 9.0"},
        {"", "line 1: expected"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ptx_module *m;
        diag d = {0};
        if (ptx_parse(mem, str_of(cases[i].text), &m, &d) == ST_OK ||
            !text_starts_with(d.message, cases[i].message))
            fail_msg("wanted \"%s\", got \"%s\"", cases[i].message, d.message);
    }
}

static void an_unknown_instruction_passes_through(void **state)
{
    (void)state;
    const ptx_module *m =
        parse(str_of(KERNEL("@!%p novel.sync::all.b32 {%r1, _}, [%rd1+-4], 0x10;")));
    assert_int_equal(ptx_opcode(m->functions.at[0]->first), OP_UNKNOWN);
    assert_non_null(strstr(print(m).at, "@!%p novel.sync::all.b32 {%r1, _}, [%rd1+-4], 16;"));
}

static void shorthands_are_spelled_out(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {KERNEL(".shared .u16 a[8]; ld.u16 %r1, a[%r2+1];"),
         "\tadd.s32 %_part, %r2, 1;\n\tcvt.u64.u32 %_part$1, %_part;\n"
         "\tcvta.shared.u64 %_part$2, a;\n\tmul.lo.s64 %_part$3, %_part$1, 2;\n"
         "\tadd.s64 %_part$4, %_part$2, %_part$3;\n\tld.u16 %r1, [%_part$4];\n"},
        {KERNEL("@!%is_explicit_cluster ret;"),
         "\tmov.pred %_part, %is_explicit_cluster;\n\t@!%_part ret;\n"},
        {KERNEL("ld.global.u32 %r1, [%rd1+4].unified;"), "[%rd1+4].unified;"},
        {HEAD ".func .attribute(.unified(1, 2)) f() { ret; }", ".attribute(.unified(1, 2)) f("},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        str text = print(parse(str_of(cases[i][0])));
        if (!strstr(text.at, cases[i][1]))
            fail_msg("%s", text.at);
    }
}

static void text_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    str clean = read_sample(NVCC_SAMPLE);
    strbuf saved = {0};
    strbuf_puts(&saved, "\xef\xbb\xbf\r\n \t\r\n");
    for (const char *at = clean.at; *at; at++)
        strbuf_add(&saved, *at == '\n' ? str_of(" \r\n\r\n") : (str){at, 1});
    ptx_module *first = parse(clean), *second = parse(str_of(saved.at));
    first->sections.count = second->sections.count = 0; /* they are kept verbatim */
    assert_string_equal(print(first).at, print(second).at);
    strbuf_free(&saved);
    const ptx_module *m = parse(str_of(HEAD ".file 1 \"/my \\303\\251t\u00e9/k.cu\""));
    assert_string_equal(ptx_module_file(parse(print(m)), 1), "/my \u00e9t\u00e9/k.cu");
}

static void made_names_differ_from_those_in_the_text(void **state)
{
    (void)state;
    const ptx_module *m = parse(str_of(KERNEL(".reg .b32 %_ws<9>; mov.b32 %_ws0, %_ws7;")));
    assert_string_equal(ir_register(&(ir_builder){m->functions.at[0]}, TY_B32).symbol->name,
                        "%_ws8");
}

static void a_linked_initialiser_follows_what_it_names(void **state)
{
    (void)state;
    str units[] = {str_of(HEAD ".extern .global .u64 head;"),
                   str_of(HEAD ".global .u32 node;\n.visible .global .u64 head = node;")};
    ptx_module *m = NULL;
    diag d;
    assert_int_equal(ptx_parse_units(mem, units, COUNT_OF(units), &m, &d), ST_OK);
    assert_non_null(
        strstr(print(m).at, "64\n\n.global .u32 node;\n.visible .global .u64 head = node;"));
}

static void a_lazy_parse_confines_an_error_to_its_function(void **state)
{
    (void)state;
    ptx_module *m = NULL;
    diag d;
    str text = str_of(KERNEL("mov.u32 %r1, r9;") ".entry good() { ret; }");
    assert_int_equal(ptx_parse_lazily(mem, text, &m, &d), ST_OK);
    assert_int_equal(ptx_parse_body(ptx_module_find(m, "good")->function, &d), ST_OK);
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_int_equal(ptx_parse_body(ptx_module_find(m, "k")->function, &d), ST_BAD_INPUT);
        assert_string_equal(d.message, "line 7: 'r9' is not declared");
    }
}

static void parameters_and_initialisers_are_laid_out(void **state)
{
    (void)state;
    const ptx_module *m = parse(str_of(
        HEAD ".global .s16 grid[2][2] = {{1}, {-2, 3}};\n.global .u64 at = generic(grid) + 4;\n"
             ".entry k(.param .u8 a, .param .align 16 .b8 b[20], .param .u64 c) { ret; }"));
    const ptx_symbol *grid = ptx_module_find(m, "grid");
    assert_int_equal(ptx_symbol_size(grid), 8);
    assert_memory_equal(grid->initial, ((int16_t[]){1, 0, -2, 3}), 8);
    ptx_relocation r = ptx_module_find(m, "at")->relocations.at[0];
    assert_true(r.target == grid && r.generic && r.addend == 4 && r.size_bytes == 8);
    static const uint32_t offsets[] = {0, 16, 40, 48};
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        assert_int_equal(ptx_param_offset(m->functions.at[0], i), offsets[i]);
}

#define UNIT(own) \
    HEAD ".global .u32 private;\n.weak .func common() { st.global.u32 [private], 1; ret; }\n" own

static void units_are_joined_as_by_a_linker(void **state)
{
    (void)state;
    str units[] = {
        str_of(UNIT(".extern .func other();\n.visible .entry k() { call other; ret; }")),
        str_of(UNIT(".visible .func other() { st.global.u32 [private], 2; call common; ret; }"))};
    ptx_module *m = NULL;
    diag d;
    assert_int_equal(ptx_parse_units(mem, units, COUNT_OF(units), &m, &d), ST_OK);
    assert_int_equal(ptx_parse_bodies(m, &d), ST_OK);
    m = parse(print(m));
    assert_int_equal(m->functions.count, 3);
    assert_int_equal(m->variables.count, 2);
    const ptx_instr *first = ptx_module_find(m, "common")->function->first,
                    *second = ptx_module_find(m, "other")->function->first;
    assert_ptr_not_equal(first->operands[0].items[0].symbol, second->operands[0].items[0].symbol);
}

static void a_slice_holds_what_its_kernel_reaches(void **state)
{
    (void)state;
    static const struct {
        const char *kernel, *kept, *dropped;
        bool uses_pointers;
    } cases[] = {{"_Z4blurPKfP4quadi", "_Z6scaled4quadPKf", "counters", false},
                 {"_Z8dispatch4viewPih", "counters", "weights", true}};
    ptx_module *m = parse(read_sample(NVCC_SAMPLE)), slice;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ptx_symbol *kernel = ptx_module_find(m, cases[i].kernel);
        diag d;
        assert_int_equal(ptx_slice(mem, m, &kernel, 1, &slice, &d), ST_OK);
        const ptx_module *alone = parse(print(&slice));
        assert_non_null(ptx_module_find(alone, cases[i].kept));
        assert_null(ptx_module_find(alone, cases[i].dropped));
        assert_int_equal(ptx_uses_function_pointers(alone), cases[i].uses_pointers);
    }
}

static void rename_symbol(ptx_operand *leaf, ptx_role role, void *context)
{
    (void)role;
    const ptx_function *f = context;
    assert_true(!leaf->symbol->owner || leaf->symbol->owner == f);
    assert_true(!leaf->symbol->function || leaf->symbol->function->module == f->module);
    leaf->symbol->name = "renamed";
}

static void a_clone_is_the_same_and_shares_no_symbol(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        const ptx_module *m = parse(read_sample(i));
        str text = print(m);
        ptx_module *copy = ptx_clone(mem, m);
        assert_string_equal(print(copy).at, text.at);
        VEC_EACH (f, copy->functions)
            assert_ptr_equal(ptx_module_find(copy, (*f)->symbol->name)->function, *f);
        VEC_EACH (f, copy->functions)
            PTX_EACH_INSTR (instr, *f)
                ptx_visit_operands(instr, rename_symbol, *f);
        assert_string_equal(print(m).at, text.at);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_compilers_ptx_round_trips),
        cmocka_unit_test(errors_name_their_line),
        cmocka_unit_test(shorthands_are_spelled_out),
        cmocka_unit_test(text_reads_the_same_however_it_was_saved),
        cmocka_unit_test(made_names_differ_from_those_in_the_text),
        cmocka_unit_test(a_linked_initialiser_follows_what_it_names),
        cmocka_unit_test(an_unknown_instruction_passes_through),
        cmocka_unit_test(a_lazy_parse_confines_an_error_to_its_function),
        cmocka_unit_test(parameters_and_initialisers_are_laid_out),
        cmocka_unit_test(units_are_joined_as_by_a_linker),
        cmocka_unit_test(a_slice_holds_what_its_kernel_reaches),
        cmocka_unit_test(a_clone_is_the_same_and_shares_no_symbol),
    };
    mem = arena_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    return failures;
}
