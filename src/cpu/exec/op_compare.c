/* Comparison and selection: setp, set, selp, slct and testp. */
#include "cpu/exec/real.h"

#include <math.h>

#define HOLDS(x, y, mode)                                                 \
    (((x) < (y) ? (mode)&CMP_LT : 0) | ((x) == (y) ? (mode)&CMP_EQ : 0) | \
     ((x) > (y) ? (mode)&CMP_GT : 0) | ((x) != (x) || (y) != (y) ? (mode)&CMP_NAN : 0))

TEST_STEP(step_equal, ((a ^ b) & f.mask) == 0)
TEST_STEP(step_unequal, ((a ^ b) & f.mask) != 0)
TEST_STEP(step_less, int_key(f, a) < int_key(f, b))
TEST_STEP(step_at_most, int_key(f, a) <= int_key(f, b))
TEST_STEP(step_compare_f32, HOLDS(f32_of(a), f32_of(b), mode))
TEST_STEP(step_compare_f64, HOLDS(f64_of(a), f64_of(b), (uint64_t)mode))

slot emit_equals(decoder *dc, slot value, ptx_type type, uint64_t literal)
{
    return TEST_AS(dc, step_equal, type, 0, value, constant(dc, literal));
}

unsigned modifier_comparison(decoder *dc)
{
    const ptx_mnemonic *name = dc->instr->name;
    for (unsigned i = 0; i < name->modifier_count; i++)
        if (ptx_comparison_named(name->modifiers[i]) && modifier(dc, name->modifiers[i]))
            return ptx_comparison_named(name->modifiers[i]);
    decode_reject_type(dc);
    return CMP_EQ;
}

static slot compare_integers(decoder *dc, unsigned outcomes, ptx_type type, slot a, slot b)
{
    if (!ptx_type_is_integer(type) || outcomes > CMP_GE)
        decode_reject_type(dc);
    if (outcomes == CMP_EQ || outcomes == CMP_NE)
        return TEST_AS(dc, outcomes == CMP_EQ ? step_equal : step_unequal, type, 0, a, b);
    uop_step *step = outcomes & CMP_EQ ? step_at_most : step_less;
    return outcomes & CMP_LT ? TEST_AS(dc, step, type, 0, a, b) : TEST_AS(dc, step, type, 0, b, a);
}

static slot compare(decoder *dc, unsigned outcomes, ptx_type type, slot a, slot b)
{
    if (ptx_type_classify(type) != CLASS_FLOAT)
        return compare_integers(dc, outcomes, type, a, b);
    if (modifier(dc, "ftz") && type != TY_F64) {
        a = emit_flush(dc, a, type);
        b = emit_flush(dc, b, type);
    }
    if (type == TY_F64)
        return TEST_AS(dc, step_compare_f64, type, outcomes, a, b);
    a = emit_to_f32(dc, a, type);
    b = emit_to_f32(dc, b, type);
    return TEST_AS(dc, step_compare_f32, type, outcomes, a, b);
}

/* Compares one element of operands 1 and 2, and combines the outcome with operand 3 if asked. */
static slot test_element(decoder *dc, ptx_type type, unsigned element, bool negate)
{
    unsigned first_bit = element * ptx_type_bits(real_element(type));
    slot a = emit_field(dc, input_as(dc, 1, type), first_bit);
    slot b = emit_field(dc, input_as(dc, 2, type), first_bit);
    slot holds = compare(dc, modifier_comparison(dc), real_element(type), a, b);
    unsigned own = negate ? ~LOGIC_A : LOGIC_A;
    const unsigned tables[] = {own & LOGIC_B, own | LOGIC_B, own ^ LOGIC_B};
    int combination = MODIFIER_AMONG(dc, "and", "or", "xor");
    if (combination >= 0)
        return emit_logic(dc, tables[combination], holds, input_as(dc, 3, TY_PRED));
    return negate ? emit_logic(dc, own, holds, 0) : holds;
}

static void decode_setp(decoder *dc)
{
    const ptx_operand *results = operand(dc, 0);
    bool is_packed = real_element(dc->type) != dc->type;
    slot first = test_element(dc, dc->type, 0, false);
    if (results->kind == OPND_PAIR) {
        slot second = test_element(dc, dc->type, is_packed, !is_packed);
        emit_assign(dc, target(dc, pair_side(results, 1), BANK_PREDICATE), second);
    }
    emit_assign(dc, target(dc, pair_side(results, 0), BANK_PREDICATE), first);
}

static void decode_set(decoder *dc)
{
    ptx_type to = real_element(dc->type), from = dc->instr->name->types[1];
    uint64_t truth = to == TY_F32                           ? f32_bits(1)
                     : ptx_type_classify(to) == CLASS_FLOAT ? minifloat_from_real(to, 1, 0)
                                                            : UINT64_MAX;
    slot result = emit_select(dc, test_element(dc, from, 0, false), constant(dc, truth), 0);
    if (real_element(from) != from) {
        slot upper = emit_select(dc, test_element(dc, from, 1, false), constant(dc, truth), 0);
        result = emit_pack(dc, result, upper, 16);
    }
    set_result(dc, result);
}

void decode_compare(decoder *dc)
{
    if (dc->op == OP_SETP)
        decode_setp(dc);
    else
        decode_set(dc);
}

void decode_select(decoder *dc)
{
    ptx_type tested = dc->instr->name->types[1];
    slot choice = dc->op == OP_SELP
                      ? input_as(dc, 3, TY_PRED)
                      : compare(dc, CMP_GT | CMP_EQ, tested, input_as(dc, 3, tested), 0);
    slot if_true = input(dc, 1), if_false = input(dc, 2);
    set_result(dc, emit_select(dc, choice, if_true, if_false));
}

/* Whether the magnitude of a lies from b to c. */
TEST_STEP(step_magnitude, (a & (f.mask >> 1)) - b <= c - b)

void decode_testp(decoder *dc)
{
    uint64_t infinity = dc->type == TY_F64 ? f64_bits(INFINITY) : f32_bits(INFINITY);
    uint64_t least_normal = infinity & -infinity;
    const uint64_t ranges[][2] = {{0, infinity - 1},     {infinity, infinity},
                                  {0, infinity},         {infinity + 1, UINT64_MAX},
                                  {1, least_normal - 1}, {least_normal, infinity - 1}};
    int found =
        MODIFIER_AMONG(dc, "finite", "infinite", "number", "notanumber", "subnormal", "normal");
    if (found < 0) {
        decode_reject_type(dc);
        return;
    }
    slot value = input(dc, 1);
    slot holds = TEST_AS(dc, step_magnitude, dc->type, 0, value, constant(dc, ranges[found][0]),
                         constant(dc, ranges[found][1]));
    if (modifier(dc, "normal")) /* the ISA counts zero as normal */
        holds = emit_logic(dc, LOGIC_A | LOGIC_B, holds,
                           TEST_AS(dc, step_magnitude, dc->type, 0, value, 0, 0));
    set_result(dc, holds);
}
