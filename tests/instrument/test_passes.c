/* The pipeline, with passes that are made up for it. */
#include "instrument/rewriter.h"
#include "ptx/parse.h"

#include <setjmp.h>

#include <cmocka.h>

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"

typedef struct {
    twin_pass pass;
    void (*emit)(ir_builder *b);
} made_up_pass;

static status plan_nothing(twin_pass *pass, twin_builder *t, diag *d)
{
    (void)pass, (void)t, (void)d;
    return ST_OK;
}

static void emit_at_start(twin_pass *pass, rewriter *w)
{
    ir_builder b = builder_before(w, w->start);
    ((made_up_pass *)pass)->emit(&b);
}

static void finish_nothing(twin_pass *pass, twin_builder *t)
{
    (void)pass, (void)t;
}

/* The twin's text; or why there is none. */
static char *run_both(void (*first)(ir_builder *b), void (*second)(ir_builder *b))
{
    twin_pass steps = {.runtime_ptx = HEAD ".visible .const .u64 " TWIN_LINK_NAME ";\n",
                       .plan = plan_nothing,
                       .rewrite = emit_at_start,
                       .finish = finish_nothing};
    made_up_pass one = {steps, first}, other = {steps, second};
    arena *mem = arena_create();
    ptx_module *m;
    strbuf text = {0};
    diag d;
    assert_int_equal(ptx_parse(mem, str_of(HEAD ".entry k()\n{\nret;\n}\n"), &m, &d), ST_OK);
    if (instrument(program_analyse(m, NULL), (twin_pass *[]){&one.pass, &other.pass, NULL},
                   &(instrument_options){0}, &(twin_layout){0}, &text, &d) != ST_OK)
        strbuf_puts(&text, d.message);
    arena_destroy(mem);
    return text.at;
}

static void emit_sum(ir_builder *b)
{
    IR_OP(b, TY_B32, "add.s32", ir_imm(1), ir_imm(2));
}

static void emit_difference(ir_builder *b)
{
    IR_OP(b, TY_B32, "sub.s32", ir_imm(1), ir_imm(2));
}

static void emit_wrong_type(ir_builder *b)
{
    IR_OP(b, TY_B32, "add.s64", ir_imm(1), ir_imm(2));
}

static void emit_undefined_use(ir_builder *b)
{
    IR_OP(b, TY_B32, "not.b32", ir_register(b, TY_B32));
}

static void passes_run_in_their_order(void **state)
{
    (void)state;
    char *text = run_both(emit_sum, emit_difference);
    const char *sum = strstr(text, "add.s32");
    assert_true(sum && strstr(sum, "sub.s32"));
    free(text);
}

static void a_pass_that_breaks_the_ir_is_found_out(void **state)
{
    (void)state;
    char *text = run_both(emit_sum, emit_wrong_type);
    assert_string_equal(text, "'add.s64' has a register of the wrong type");
    free(text);
    text = run_both(emit_undefined_use, emit_sum);
    assert_string_equal(text, "'not.b32' reads a register that its function does not define");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_run_in_their_order),
        cmocka_unit_test(a_pass_that_breaks_the_ir_is_found_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
