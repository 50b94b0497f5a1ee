/* Compares the analyses of NAME.ptx with NAME.want. */
#include "analysis/describe.h"
#include "base/file.h"
#include "ptx/parse.h"

#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

typedef struct {
    const char *name;
    describer *describe;
} example;

static str read_example(arena *mem, const example *e, const char *suffix)
{
    str text = {0};
    diag d;
    if (file_read(mem, arena_printf(mem, "%s.%s", e->name, suffix), &text, &d) != ST_OK)
        fail_msg("%s", d.message);
    return text;
}

static void gives_what_is_wanted(void **state)
{
    const example *e = *state;
    arena *mem = arena_create();
    ptx_module *m = NULL;
    diag d;
    if (ptx_parse(mem, read_example(mem, e, "ptx"), &m, &d) != ST_OK)
        fail_msg("%s.ptx: %s", e->name, d.message);
    const program *p = program_analyse(m, NULL);
    strbuf got = {0};
    VEC_EACH (r, p->routines) {
        strbuf_printf(&got, "== %s\n", (*r)->f->symbol->name);
        e->describe(*r, &got);
    }
    if (!str_equal(read_example(mem, e, "want"), (str){got.at, got.length})) {
        fprintf(stderr, "%.*s", STR_ARG(got));
        fail_msg("%s.want differs from the above", e->name);
    }
    strbuf_free(&got);
    arena_destroy(mem);
}

int main(void)
{
    static example examples[] = {{"flow", describe_flow},
                                 {"phis", describe_phis},
                                 {"roots", describe_sites},
                                 {"exchange", describe_sites},
                                 {"extents", describe_sites}};
    struct CMUnitTest tests[COUNT_OF(examples)];
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        tests[i] = (struct CMUnitTest){examples[i].name, gives_what_is_wanted,
                                       .initial_state = &examples[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
