/* Floating point. Constants are computed, and held as their bits. A quotient of integers such as
 * ceil((float)n / 256) is taken as exact. Any other result is an opaque symbol that remembers its
 * operation, and is compared by its rank. */
#include "check/terms/float_order.h"

#include "check/run/models/models.h"

#include <math.h>

static const char not_modelled[] = "floating-point arithmetic";

typedef struct {
    term *numerator, *denominator;
} ratio;

unsigned float_bits(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMFloatTypeKind)
        return 32;
    return LLVMGetTypeKind(type) == LLVMDoubleTypeKind ? 64 : 0;
}

term *float_constant(double value, LLVMTypeRef type)
{
    return float_bits(type) ? term_const(float_encode(value, float_bits(type)))
                            : term_opaque(RANGE_ALL, not_modelled, NULL);
}

static bool as_ratio(term *t, unsigned bits, ratio *out)
{
    enum { FRACTION_BITS_MAX = 10 };
    if (t->op == T_RATIO) {
        *out = (ratio){t->arg[0], t->arg[1]};
        return true;
    }
    double number = float_number(t->value, bits);
    if (!term_is_const(t) || !(fabs(number) < 0x1p40))
        return false;
    for (int shift = 0; shift <= FRACTION_BITS_MAX; shift++) {
        double scaled = ldexp(number, shift);
        if (scaled == floor(scaled)) {
            term *numerator = term_const((wide)scaled);
            *out = (ratio){numerator, term_const(POW2(shift))};
            return true;
        }
    }
    return false;
}

static term *ratio_term(term *numerator, term *denominator)
{
    return term_node(T_RATIO, 0, numerator, denominator, NULL);
}

static term *ratio_floor(ratio r)
{
    if (term_is_const(r.denominator) && r.denominator->value > 0)
        return term_floor_div(r.numerator, r.denominator->value);
    term *rest = term_mul(term_rem(r.numerator, r.denominator), r.denominator);
    term *rounded_up = term_flag(term_lt(rest, term_const(0)));
    return term_sub(term_div(r.numerator, r.denominator), rounded_up);
}

static term *on_ratios(float_function function, ratio a, ratio b)
{
    term *left = term_mul(a.numerator, b.denominator),
         *right = term_mul(b.numerator, a.denominator);
    term *below = term_mul(a.denominator, b.denominator);
    switch (function) {
    case FLOAT_ADD:
        return ratio_term(term_add(left, right), below);
    case FLOAT_SUBTRACT:
        return ratio_term(term_sub(left, right), below);
    case FLOAT_MULTIPLY:
        return ratio_term(term_mul(a.numerator, b.numerator), below);
    case FLOAT_DIVIDE:
        return ratio_term(left, right);
    case FLOAT_CONVERT:
        return ratio_term(a.numerator, a.denominator);
    case FLOAT_CEIL:
    case FLOAT_FLOOR: {
        wide sign = function == FLOAT_CEIL ? -1 : 1;
        term *whole = ratio_floor((ratio){term_scale(a.numerator, sign), a.denominator});
        return ratio_term(term_scale(whole, sign), term_const(1));
    }
    default:
        return NULL;
    }
}

static bool as_ratios(term *a, term *b, unsigned bits, ratio *p, ratio *q)
{
    return as_ratio(a, bits, p) && as_ratio(b, bits, q) &&
           poly_count(p->numerator) + poly_count(p->denominator) < 8;
}

/* The operands are plain values by now, or choices that were too many to go through. */
static term *operate(const float_operation *op)
{
    double x[FLOAT_OPERANDS_MAX];
    bool all_constant = true;
    for (size_t i = 0; i < FLOAT_OPERANDS_MAX; i++) {
        all_constant &= term_is_const(op->operand[i]);
        x[i] = float_number(op->operand[i]->value, op->operand_bits);
    }
    if (all_constant)
        return term_const(float_encode(float_evaluate(op->function, x), op->bits));
    ratio p, q;
    term *exact = as_ratios(op->operand[0], op->operand[1], op->operand_bits, &p, &q)
                      ? on_ratios(op->function, p, q)
                      : NULL;
    return exact ? exact : float_result(op);
}

typedef struct {
    float_operation op;
    size_t next; /* the operand whose choices are being gone through */
    term *(*finish)(const float_operation *op);
} partial_operation;

static term *take_operand(void *context, term *value)
{
    partial_operation rest = *(partial_operation *)context;
    term *choice = rest.op.operand[rest.next];
    for (size_t i = rest.next; i < FLOAT_OPERANDS_MAX; i++)
        rest.op.operand[i] = rest.op.operand[i] == choice ? value : rest.op.operand[i];
    if (++rest.next == FLOAT_OPERANDS_MAX)
        return rest.finish(&rest.op);
    return term_over_choices(rest.op.operand[rest.next], take_operand, &rest);
}

/* A default and an option, as in `argc > 1 ? atof(argv[1]) : 0.5`, are worked on apart. What
 * threads and loops compute is not worth that. */
static term *for_each_choice(float_operation op, term *(*finish)(const float_operation *))
{
    size_t choices = 0;
    uint32_t flags = 0;
    for (size_t i = 0; i < FLOAT_OPERANDS_MAX; i++) {
        term *t = op.operand[i];
        flags |= t->flags;
        choices += (t->op == T_SUM || t->op == T_ITE) && (!i || t != op.operand[i - 1]);
    }
    bool is_arithmetic = finish == operate && op.function != FLOAT_CONVERT;
    if (!choices || flags & HAS_THREAD || (is_arithmetic && (choices > 1 || flags & HAS_ITERATION)))
        return finish(&op);
    return term_over_choices(op.operand[0], take_operand, &(partial_operation){op, 0, finish});
}

static term *compare(const float_operation *op)
{
    term *a = op->operand[0], *b = op->operand[1];
    ratio p, q;
    bool are_ratios =
        (a->op == T_RATIO || b->op == T_RATIO) && as_ratios(a, b, op->operand_bits, &p, &q);
    if (!are_ratios || term_mul(p.denominator, q.denominator)->range.lo <= 0)
        return term_flag(float_compare(op->test, a, b, op->operand_bits));
    term *left = term_mul(p.numerator, q.denominator);
    return term_flag(float_compare_integers(op->test, left, term_mul(q.numerator, p.denominator)));
}

/* Of any other number, the integer part is known only by its sign. */
static term *to_integer(const float_operation *op)
{
    term *a = op->operand[0];
    unsigned bits = op->operand_bits;
    double number = float_number(a->value, bits);
    if (a->op == T_RATIO)
        return term_div(a->arg[0], a->arg[1]);
    if (term_is_const(a) && fabs(number) < 0x1p63)
        return term_const((wide)number);
    const char *name = arena_printf(term_arena(), "integer part %u %u", bits, op->bits);
    range values = range_of_type(op->bits, true);
    term *whole = term_apply(name, &a, 1, SYM_OPAQUE, values, not_modelled);
    if (!float_follows_input(a) || op->bits < 32)
        return whole;
    term *is_fraction =
        term_and(float_compare(LLVMRealOLT, a, term_const(float_encode(1, bits)), bits),
                 float_compare(LLVMRealOGT, a, term_const(float_encode(-1, bits)), bits));
    term *is_positive = float_compare(LLVMRealOGT, a, term_const(0), bits);
    term *signed_whole =
        term_ite(is_positive, term_max(whole, term_const(1)), term_min(whole, term_const(-1)));
    return term_ite(is_fraction, term_const(0), signed_whole);
}

static term *from_integer(term *a, unsigned bits)
{
    if (term_is_const(a))
        return term_const(float_encode((double)a->value, bits));
    if (!(a->flags & HAS_OPAQUE))
        return ratio_term(a, term_const(1));
    return term_apply(bits == 32 ? "(float)" : "(double)", &a, 1, SYM_OPAQUE, RANGE_ALL,
                      not_modelled);
}

term *float_convert(term *value, unsigned from_bits, unsigned bits)
{
    float_operation op = {FLOAT_CONVERT, {value, value, value}, from_bits, bits};
    return from_bits == bits ? value : for_each_choice(op, operate);
}

term *float_operator(machine *m, LLVMOpcode opcode, LLVMValueRef instruction)
{
    static const float_function functions[] = {
        [LLVMFAdd] = FLOAT_ADD,      [LLVMFSub] = FLOAT_SUBTRACT,   [LLVMFMul] = FLOAT_MULTIPLY,
        [LLVMFDiv] = FLOAT_DIVIDE,   [LLVMFRem] = FLOAT_FMOD,       [LLVMFNeg] = FLOAT_NEGATE,
        [LLVMFPExt] = FLOAT_CONVERT, [LLVMFPTrunc] = FLOAT_CONVERT,
    };
    LLVMValueRef first = LLVMGetOperand(instruction, 0);
    LLVMTypeRef type = LLVMTypeOf(instruction), source = LLVMTypeOf(first);
    term *a = value_of(m, first);
    term *b = LLVMGetNumOperands(instruction) > 1 ? value_of(m, LLVMGetOperand(instruction, 1)) : a;
    float_operation op = {.operand = {a, b, b}, float_bits(source), float_bits(type)};
    if ((opcode == LLVMSIToFP || opcode == LLVMUIToFP) && type_bits(source) && op.bits)
        return from_integer(term_wrap(a, type_bits(source), opcode == LLVMSIToFP), op.bits);
    if (op.operand_bits && opcode == LLVMFCmp) {
        op.test = LLVMGetFCmpPredicate(instruction);
        return for_each_choice(op, compare);
    }
    if (op.operand_bits && (opcode == LLVMFPToSI || opcode == LLVMFPToUI) && type_bits(type)) {
        op.bits = type_bits(type);
        return for_each_choice(op, to_integer);
    }
    op.function = opcode < COUNT_OF(functions) ? functions[opcode] : FLOAT_NONE;
    if (op.operand_bits && op.bits && op.function)
        return for_each_choice(op, operate);
    return unknown_value(m, type, not_modelled, &(term){.flags = a->flags | b->flags});
}

static term *run_math(machine *m, const call *c)
{
    (void)m;
    unsigned bits = float_bits(LLVMTypeOf(c->instruction));
    term *second = c->arg[MIN(c->count - 1, 1)], *last = c->arg[c->count - 1];
    float_operation op = {(float_function)c->variant, {c->arg[0], second, last}, bits, bits};
    return bits ? for_each_choice(op, operate) : NULL;
}

/* LLVM's classes are bits: two for NaN, then eight from minus infinity upwards. */
enum { NOT_A_NUMBER = 3, INFINITE = 0x204, FINITE = 0x1f8 };

static term *run_classify(machine *m, const call *c)
{
    (void)m;
    unsigned bits = float_bits(LLVMTypeOf(LLVMGetOperand(c->instruction, 0)));
    wide classes = c->variant ? c->variant : c->arg[c->count - 1]->value;
    if (!bits || (classes != NOT_A_NUMBER && classes != INFINITE && classes != FINITE))
        return NULL;
    term *a = c->arg[0];
    term *size = for_each_choice((float_operation){FLOAT_FABS, {a, a, a}, bits, bits}, operate);
    term *infinity = term_const(float_encode(INFINITY, bits));
    float_operation op = {.operand = {size, infinity, infinity}, bits, .test = LLVMRealUNO};
    if (classes != NOT_A_NUMBER)
        op.test = classes == FINITE ? LLVMRealOLT : LLVMRealOEQ;
    return for_each_choice(op, compare);
}

const model float_models[] = {
#define X(id, name, trend, value)                                                             \
    {name, run_math, 1, FLOAT_##id}, {name "f", run_math, 1, FLOAT_##id},                     \
        {"__nv_" name, run_math, 1, FLOAT_##id}, {"__nv_" name "f", run_math, 1, FLOAT_##id}, \
        {"llvm." name ".*", run_math, 1, FLOAT_##id},
    FLOAT_LIBRARY_FUNCTIONS(X)
#undef X
        {"llvm.minnum.*", run_math, 2, FLOAT_FMIN},
    {"llvm.maxnum.*", run_math, 2, FLOAT_FMAX},
    {"llvm.is.fpclass.*", run_classify, 2},
    {"__nv_isnanf", run_classify, 1, NOT_A_NUMBER},
    {"__nv_isnand", run_classify, 1, NOT_A_NUMBER},
    {"__nv_isinff", run_classify, 1, INFINITE},
    {"__nv_isinfd", run_classify, 1, INFINITE},
    {"__nv_finitef", run_classify, 1, FINITE},
    {"__nv_isfinited", run_classify, 1, FINITE},
    {NULL},
};
