/* nvcc's command line, and the mending of its dialect. */
#include "front/respell.h"
#include "front/source.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

static arena *mem;

static void expect_words(words got, const char *wanted)
{
    const char *text = "";
    VEC_EACH (word, got)
        text = arena_printf(mem, "%s[%s]", text, *word);
    assert_string_equal(text, wanted);
}

static nvcc_args parse(const char *command)
{
    nvcc_args args = {0};
    diag d;
    assert_int_equal(nvcc_args_parse(mem, words_split(mem, command), NULL, &args, &d), ST_OK);
    return args;
}

static void words_are_split_as_a_shell_would(void **state)
{
    (void)state;
    expect_words(words_split(mem, " a\\ b -DX=\\\"s\\\" 'c \"d' \"e\\n\" \"\""),
                 "[a b][-DX=\"s\"][c \"d][e\\n][]");
}

static void a_cmake_command_is_sorted(void **state)
{
    (void)state;
    nvcc_args args =
        parse("-forward-unknown-to-host-compiler -DA=1,2 -I a,b -isystem=/s -O3 -std=c++17 "
              "\"--generate-code=arch=compute_90a,code=[sm_90a]\" -Xcompiler=-fPIC,-DB "
              "-lineinfo -lm -x cu -rdc=true -c k.cpp -o k.o --no-such");
    expect_words(args.language, "[-DA=1,2][-Ia][-Ib][-isystem/s][-std=c++17][-DB]");
    expect_words(args.host, "[-O3][-fPIC]");
    expect_words(args.link, "[-lm]");
    expect_words(args.inputs, "[k.cpp]");
    expect_words(args.unknown, "[--no-such]");
    assert_string_equal(args.arch, "sm_90a");
    assert_string_equal(args.output, "k.o");
    assert_true(args.compile_only && args.relocatable);
    assert_int_equal(source_language_of("k.cpp", &args), LANGUAGE_CUDA);
}

static void a_missing_value_is_named(void **state)
{
    (void)state;
    nvcc_args args = {0};
    diag d;
    assert_int_equal(nvcc_args_parse(mem, words_split(mem, "a.cu -I"), NULL, &args, &d),
                     ST_BAD_INPUT);
    assert_string_equal(d.message, "option '-I' needs a value");
}

/* Reads "--name <value>   (-short)" and gives each spelling a value, if it takes one. */
static void expect_option_known(const char *line)
{
    words parts = words_split(mem, line);
    const char *last = VEC_LAST(parts);
    const char *names[] = {parts.at[0],
                           *last == '(' ? arena_strndup(mem, last + 1, strlen(last) - 2) : last};
    /* The help shows no value for these two. */
    bool has_value = parts.count > 2 || strstr(line, "(-MF)") || strstr(line, "(-qpp-config)");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = strstr(line, "(-optf)") ? "/dev/null" : "true";
        nvcc_args args = parse(arena_printf(mem, "%s %s a.cu", names[i], has_value ? value : ""));
        expect_words(args.unknown, "");
        expect_words(args.inputs, "[a.cu]");
        /* -ltoir is no library, and -optix-ir no output. */
        assert_true(!args.output || strstr(line, "(-o)"));
        assert_true(!args.link.count || strstr(line, "--li") || strstr(line, "--shared"));
    }
}

static void every_option_in_nvccs_help_is_known(void **state)
{
    (void)state;
    FILE *help = popen("\"$NVCC\" --help", "r"); /* NOLINT(cert-env33-c) */
    assert_non_null(help);
    size_t count = 0;
    for (char line[512]; fgets(line, sizeof line, help);) {
        if (text_starts_with(line, "--")) {
            expect_option_known(line);
            count++;
        }
    }
    assert_int_equal(pclose(help), 0);
    assert_true(count > 100);
}

static void werror_may_be_the_host_compilers(void **state)
{
    (void)state;
    expect_words(parse("-Werror a.cu -Werror all-warnings -Werror -c b.cu -Werror").inputs,
                 "[a.cu][b.cu]");
}

static void only_registers_in_templates_are_escaped(void **state)
{
    (void)state;
    strbuf out = {0};
    asm_escape_registers(str_of("printf(\"%d\"); asm(\".reg .pred %p;\"); /* asm */ "
                                "asm volatile(\"mov %0, %laneid; %%tid\" : \"=r\"(x)); f(\"%s\");"),
                         &out);
    assert_string_equal(out.at,
                        "printf(\"%d\"); asm(\".reg .pred %p;\"); /* asm */ "
                        "asm volatile(\"mov %0, %%laneid; %%tid\" : \"=r\"(x)); f(\"%s\");");
    strbuf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_split_as_a_shell_would),
        cmocka_unit_test(a_cmake_command_is_sorted),
        cmocka_unit_test(a_missing_value_is_named),
        cmocka_unit_test(every_option_in_nvccs_help_is_known),
        cmocka_unit_test(werror_may_be_the_host_compilers),
        cmocka_unit_test(only_registers_in_templates_are_escaped),
    };
    mem = arena_create();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    return failed;
}
