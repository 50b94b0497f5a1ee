/* What compare.py cannot ask nvdisasm: fields, widths, new targets, and the flow of kernels. */
#include "sass/flow.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define WORD(high, low) ((sass_word)(high) << 64 | (low))
#define CODE(...) (const sass_word[]){__VA_ARGS__}, COUNT_OF(((sass_word[]){__VA_ARGS__}))

/* For sm_90. Targets are set by `aimed`. */
#define NOP WORD(0, 0x7918)
#define EXIT WORD(0x3800000, 0x794d)
#define TRAP WORD(0x300000, 0x40000795c)
#define BRA WORD(0x3800000, 0x7947)
#define BRA_ON_P1 WORD(0x0800000, 0x7947)
#define BRA_DIV WORD(0xb800000, 0x204007947)
#define BRX WORD(0x3800000, 0x4007949)
#define BSSY WORD(0x3800000, 0x37945)
#define BSYNC WORD(0x3800000, 0x37941)
#define BREAK WORD(0x3800000, 0x37942)
#define CALL WORD(0x3c00000, 0x7944)
#define CALL_POINTER WORD(0x3c00000, 0x2007344)
#define CALL_OUTSIDE WORD(0x3c00000, 0x2007343)
#define RET WORD(0x3c00000, 0x2007950)
#define LEPC WORD(0, 0x14794e)
#define COLLECTIVE WORD(0x3c00000, 0x4007348)
#define UNKNOWN WORD(0, 0x71ff)
#define IF_P0(word) sass_put(word, SASS_GUARD, 0)

static arena *mem;
static diag why;

static sass_instr decoded(unsigned sm, sass_word word, uint32_t offset_bytes)
{
    sass_instr instr;
    assert_true(sass_decode(sm, word, offset_bytes, &instr));
    return instr;
}

static void expect_text(sass_word word, const char *expected)
{
    sass_instr instr = decoded(90, word, 0);
    strbuf text = {0};
    sass_print(&instr, &text);
    assert_string_equal(text.at, expected);
    strbuf_free(&text);
}

static void add_register(sass_register reg, bool is_def, void *text)
{
    strbuf_printf(text, " %c%s%u*%u", is_def ? '^' : 'v', sass_file_name(reg.file), reg.number,
                  reg.count);
}

static void expect_registers(sass_word word, const char *expected)
{
    sass_instr instr = decoded(90, word, 0);
    strbuf text = {0};
    sass_visit_registers(&instr, add_register, &text);
    assert_string_equal(text.at + 1, expected);
    strbuf_free(&text);
}

#define LOAD WORD(0x0c1e1b00, 0xfffff80602041981) /* @P1 LDG.E.64 R4, desc[UR6][R2.64+-0x8] */

static void an_access_has_its_width_and_its_fields(void **state)
{
    (void)state;
    sass_instr load = decoded(90, LOAD, 0);
    const sass_operand *address = &load.operands[1];
    assert_int_equal(load.access_bytes, 8);
    assert_int_equal(address->value, -8);
    expect_registers(LOAD, "vP1*1 ^R4*2 vR2*2 vUR6*2");
    sass_word changed = sass_put(sass_put(LOAD, address->descriptor.field, 40), address->field, 16);
    expect_text(changed, "@P1 LDG.E.64 R4, desc[UR40][R2.64+0x10]");
}

static void a_constant_has_its_width_and_its_fields(void **state)
{
    (void)state;
    const sass_word product = WORD(0x078e0205, 0x0000840004027625);
    expect_text(product, "IMAD.WIDE R2, R4, R5, c[0x0][0x210]");
    const sass_operand constant = decoded(90, product, 0).operands[3];
    assert_int_equal(constant.size_bytes, 8);
    expect_text(sass_put(sass_put(product, constant.field, 0x18), SASS_BANK, 3),
                "IMAD.WIDE R2, R4, R5, c[0x3][0x18]");
}

static void an_offset_has_a_sign_only_beside_an_index(void **state)
{
    (void)state;
    const sass_word fixed = WORD(0x800, 0x00e32800ff077b82);
    const sass_word indexed = sass_put(fixed, (sass_field){24, 8}, 2);
    expect_text(fixed, "LDC R7, c[0x3][-0x7360]");
    assert_int_equal(decoded(90, fixed, 0).operands[1].value, 0x8ca0);
    assert_int_equal(decoded(90, indexed, 0).operands[1].value, -0x7360);
}

static void barriers_and_sets_of_predicates_are_registers(void **state)
{
    (void)state;
    expect_registers(BSSY, "^B3*1");
    expect_registers(BSYNC, "vB3*1");
    expect_registers(BREAK, "vB3*1 ^B3*1");
    expect_registers(RET, "vR2*2");
    expect_registers(BRA_DIV, "vUR4*1");
    expect_registers(LEPC, "^R20*2");
    expect_registers(WORD(0, 0x8509007804), "^P0*1 ^P2*1 vR9*1");
    expect_registers(WORD(0, 0x42ff177803), "^R23*1 vP1*1 vP6*1");
}

static void what_is_not_understood_is_refused(void **state)
{
    (void)state;
    sass_instr instr;
    assert_false(sass_decode(90, UNKNOWN, 0, &instr));
    assert_int_equal(instr.op, SASS_UNKNOWN);
    assert_false(sass_decode(70, NOP, 0, &instr));
    assert_false(sass_decode(90, LOAD | (sass_word)1 << 95, 0, &instr));
    assert_false(sass_decode(90, sass_put(LOAD, (sass_field){16, 8}, 254), 0, &instr));
}

static void every_target_can_be_aimed_anew(void **state)
{
    (void)state;
    const struct {
        unsigned sm;
        sass_word word;
    } cases[] = {
        {75, BRA},  {80, BRA_DIV}, {80, RET}, {90, BRA}, {90, BRA_DIV}, {90, BSSY},
        {90, CALL}, {90, LEPC},    {90, RET}, {90, BRX}, {120, BRA},    {90, COLLECTIVE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sass_instr instr = decoded(cases[i].sm, cases[i].word, 0);
        for (uint32_t target = 0; target < 1 << 24; target = target * 7 + SASS_INSTR_BYTES) {
            instr = decoded(cases[i].sm, sass_aim(cases[i].sm, &instr, 0x1230, target), 0x1230);
            assert_int_equal(instr.operands[instr.operand_count - 1].value, target);
        }
        assert_true(sass_aim(cases[i].sm, &instr, 0, SASS_INSTR_BYTES) == cases[i].word);
    }
}

/* Flow. Places are counted in instructions. */

static sass_word aimed(sass_word word, uint32_t from, uint32_t to)
{
    sass_instr instr = decoded(90, word, 0);
    return sass_aim(90, &instr, from * SASS_INSTR_BYTES, to * SASS_INSTR_BYTES);
}

/* Each block as "first-last>successor,...", with a successor named by its first instruction; or why
 * the kernel is refused. */
static const char *flow_of(cubin_kernel kernel, const sass_word *words, size_t count)
{
    kernel.file = &(cubin){.sm = 90};
    kernel.code = (str){(const char *)words, count * SASS_INSTR_BYTES};
    sass_code code;
    if (sass_read_kernel(mem, &kernel, &code, &why) != ST_OK)
        return why.message;
    const char *text = "";
    VEC_EACH (block, code.blocks) {
        assert_int_equal(code.block_of[block->first], block - code.blocks.at);
        text = arena_printf(mem, "%s %u-%u", text, block->first, block->end - 1);
        VEC_EACH (next, block->successors)
            text = arena_printf(mem, "%s%c%u", text, next == block->successors.at ? '>' : ',',
                                code.blocks.at[*next].first);
    }
    return text + 1;
}

static const cubin_kernel plain;

static void branches_end_blocks_and_convergence_does_not(void **state)
{
    (void)state;
    assert_string_equal(flow_of(plain, CODE(aimed(BSSY, 0, 5), aimed(IF_P0(BRA), 1, 4), BREAK,
                                            CALL_OUTSIDE, BSYNC, IF_P0(EXIT), TRAP, UNKNOWN)),
                        "0-1>4,2 2-3>4 4-5>6 6-6");
    assert_string_equal(
        flow_of(plain, CODE(aimed(BRA_ON_P1, 0, 3), aimed(BRA_DIV, 1, 0), aimed(BRA, 2, 2), EXIT)),
        "0-0>3,1 1-1>0,2 2-2>2 3-3");
}

static void a_return_leads_past_the_calls_of_its_own_routine(void **state)
{
    (void)state;
    assert_string_equal(flow_of(plain, CODE(aimed(CALL, 0, 4), aimed(CALL, 1, 6), aimed(CALL, 2, 7),
                                            UNKNOWN, aimed(CALL, 4, 6), RET, RET, TRAP)),
                        "0-0>4 1-1>6 2-2>7 4-4>6 5-5>1 6-6>5,2 7-7");
}

static void a_call_may_be_a_long_jump(void **state)
{
    (void)state;
    assert_string_equal(
        flow_of(plain, CODE(aimed(IF_P0(CALL), 0, 2), aimed(CALL, 1, 0), EXIT, UNKNOWN)),
        "0-0>2,1 1-1>0 2-2");
    cubin_kernel kernel = {0};
    VEC_PUSH(mem, kernel.subroutines, ((cubin_subroutine){.code = {0x20, 0x30}}));
    assert_string_equal(
        flow_of(kernel, CODE(aimed(CALL, 0, 2), EXIT, aimed(CALL, 2, 4), UNKNOWN, RET)),
        "0-0>2 1-1 2-2>4 4-4>1");
}

static void a_table_gives_the_targets_of_an_indirect_branch(void **state)
{
    (void)state;
    cubin_kernel kernel = {0};
    cubin_jump jump = {.offset_bytes = 0};
    VEC_PUSH(mem, jump.targets, 0x30);
    VEC_PUSH(mem, jump.targets, 0x20);
    VEC_PUSH(mem, jump.targets, 0x30);
    VEC_PUSH(mem, kernel.jumps, jump);
    assert_string_equal(flow_of(kernel, CODE(BRX, UNKNOWN, NOP, EXIT)), "0-0>3,2 2-2>3 3-3");
    assert_string_equal(flow_of(kernel, CODE(BRX, NOP, EXIT)),
                        "the instruction at 0x0 leads out of the code");
}

static void what_cannot_be_followed_is_refused_with_a_reason(void **state)
{
    (void)state;
    assert_string_equal(flow_of(plain, CODE(NOP, UNKNOWN, EXIT)),
                        "the instruction at 0x10 is not known");
    assert_string_equal(flow_of(plain, CODE(NOP, IF_P0(EXIT))),
                        "the instruction at 0x10 leads out of the code");
    assert_string_equal(flow_of(plain, CODE(aimed(CALL, 0, 9), EXIT)),
                        "the instruction at 0x0 leads out of the code");
    assert_string_equal(flow_of(plain, CODE(BRX, EXIT)),
                        "the instruction at 0x0 jumps to places that are not listed");
    assert_string_equal(flow_of(plain, CODE(CALL_POINTER, EXIT)),
                        "the instruction at 0x0 calls a function through a pointer");
    assert_string_equal(flow_of(plain, CODE(NOP, RET)),
                        "the instruction at 0x10 returns, though nothing has called it");
    assert_string_equal(flow_of((cubin_kernel){.unresolved = "it is not linked"}, CODE(EXIT)),
                        "it is not linked");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_access_has_its_width_and_its_fields),
        cmocka_unit_test(a_constant_has_its_width_and_its_fields),
        cmocka_unit_test(an_offset_has_a_sign_only_beside_an_index),
        cmocka_unit_test(barriers_and_sets_of_predicates_are_registers),
        cmocka_unit_test(what_is_not_understood_is_refused),
        cmocka_unit_test(every_target_can_be_aimed_anew),
        cmocka_unit_test(branches_end_blocks_and_convergence_does_not),
        cmocka_unit_test(a_return_leads_past_the_calls_of_its_own_routine),
        cmocka_unit_test(a_call_may_be_a_long_jump),
        cmocka_unit_test(a_table_gives_the_targets_of_an_indirect_branch),
        cmocka_unit_test(what_cannot_be_followed_is_refused_with_a_reason),
    };
    mem = arena_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    return failures;
}
