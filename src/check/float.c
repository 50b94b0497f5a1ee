/* Floating point, as far as sizes need it: constants are computed, and a quotient of integers such
 * as ceil((float)n / 256) is taken as exact. A constant is held as its bits. */
#include "check/machine.h"

#include <math.h>

static const char not_modelled[] = "floating-point arithmetic";

typedef struct {
    term *numerator, *denominator;
} ratio;

term *float_constant(double value, LLVMTypeRef type)
{
    float single = (float)value;
    int32_t narrow;
    int64_t broad;
    memcpy(&narrow, &single, sizeof narrow);
    memcpy(&broad, &value, sizeof broad);
    if (LLVMGetTypeKind(type) == LLVMFloatTypeKind)
        return term_const(narrow);
    if (LLVMGetTypeKind(type) == LLVMDoubleTypeKind)
        return term_const(broad);
    return term_opaque(RANGE_ALL, not_modelled, NULL);
}

static bool as_number(const term *t, LLVMTypeRef type, double *out)
{
    int64_t broad = (int64_t)t->value;
    int32_t narrow = (int32_t)broad;
    float single;
    memcpy(&single, &narrow, sizeof single);
    memcpy(out, &broad, sizeof *out);
    if (LLVMGetTypeKind(type) == LLVMFloatTypeKind)
        *out = single;
    return term_is_const(t) && (LLVMGetTypeKind(type) == LLVMFloatTypeKind ||
                                LLVMGetTypeKind(type) == LLVMDoubleTypeKind);
}

static bool as_ratio(term *t, LLVMTypeRef type, ratio *out)
{
    enum { FRACTION_BITS_MAX = 10 };
    double number;
    if (t->op == T_RATIO) {
        *out = (ratio){t->arg[0], t->arg[1]};
        return true;
    }
    if (!as_number(t, type, &number) || !(fabs(number) < 0x1p40))
        return false;
    for (int bits = 0; bits <= FRACTION_BITS_MAX; bits++) {
        double scaled = ldexp(number, bits);
        if (scaled == floor(scaled)) {
            term *numerator = term_const((wide)scaled);
            *out = (ratio){numerator, term_const(POWER_OF_2(bits))};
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

/* Whether it comes from memory or from nowhere, and not from the program's own arithmetic. */
static bool is_data(term *t)
{
    if (t->op == T_RATIO || (t->op == T_VAR && t->flags & HAS_OPAQUE))
        return false;
    if (!(t->flags & HAS_FREE))
        return true;
    terms symbols = term_symbols(t, 0);
    bool reads_memory = false;
    VEC_EACH (s, symbols)
        reads_memory |= (*s)->op == T_READ && (*s)->symbol->kind == SYM_OPAQUE;
    VEC_FREE(symbols);
    return reads_memory || t->op == T_READ;
}

/* On the host, data does not count as something that a witness would have to agree with. */
static term *unknown_result(machine *m, LLVMTypeRef type, term *a, term *b)
{
    term from = {.flags = a->flags | b->flags};
    return unknown_value(m, type, not_modelled,
                         m->launch || !is_data(a) || !is_data(b) ? &from : NULL);
}

/* Bits of a predicate: equal, greater, less, unordered. */
static term *compare(LLVMRealPredicate test, term *equal, term *greater, term *less)
{
    term *no = term_bool(false);
    term *differs = term_or(test & 2 ? greater : no, test & 4 ? less : no);
    return term_flag(term_or(test & 1 ? equal : no, differs));
}

static term *on_numbers(LLVMOpcode op, LLVMValueRef instruction, double a, double b)
{
    LLVMTypeRef type = LLVMTypeOf(instruction);
    switch (op) {
    case LLVMFAdd:
        return float_constant(a + b, type);
    case LLVMFSub:
        return float_constant(a - b, type);
    case LLVMFMul:
        return float_constant(a * b, type);
    case LLVMFDiv:
        return float_constant(a / b, type);
    case LLVMFNeg:
        return float_constant(-a, type);
    case LLVMFPExt:
    case LLVMFPTrunc:
        return float_constant(a, type);
    case LLVMFPToSI:
    case LLVMFPToUI:
        return fabs(a) < 0x1p63 ? term_const((wide)a) : NULL;
    case LLVMFCmp:
        if (isnan(a) || isnan(b))
            return NULL;
        return compare(LLVMGetFCmpPredicate(instruction), term_bool(a == b), term_bool(a > b),
                       term_bool(a < b));
    default:
        return NULL;
    }
}

static term *on_ratios(LLVMOpcode op, LLVMValueRef instruction, ratio a, ratio b)
{
    term *left = term_mul(a.numerator, b.denominator),
         *right = term_mul(b.numerator, a.denominator);
    term *below = term_mul(a.denominator, b.denominator);
    switch (op) {
    case LLVMFAdd:
        return ratio_term(term_add(left, right), below);
    case LLVMFSub:
        return ratio_term(term_sub(left, right), below);
    case LLVMFMul:
        return ratio_term(term_mul(a.numerator, b.numerator), below);
    case LLVMFDiv:
        return ratio_term(left, right);
    case LLVMFPExt:
    case LLVMFPTrunc:
        return ratio_term(a.numerator, a.denominator);
    case LLVMFPToSI:
    case LLVMFPToUI:
        return term_div(a.numerator, a.denominator);
    case LLVMFCmp: {
        if (below->range.lo <= 0)
            return NULL;
        term *equal = term_eq(left, right), *greater = term_lt(right, left);
        return compare(LLVMGetFCmpPredicate(instruction), equal, greater, term_lt(left, right));
    }
    default:
        return NULL;
    }
}

term *float_operator(machine *m, LLVMOpcode op, LLVMValueRef instruction)
{
    LLVMValueRef first = LLVMGetOperand(instruction, 0);
    LLVMTypeRef type = LLVMTypeOf(instruction), source = LLVMTypeOf(first);
    term *a = value_of(m, first), *result = NULL;
    term *b = LLVMGetNumOperands(instruction) > 1 ? value_of(m, LLVMGetOperand(instruction, 1)) : a;
    double x, y;
    ratio p, q;
    if ((op == LLVMSIToFP || op == LLVMUIToFP) && type_bits(source)) {
        a = term_wrap(a, type_bits(source), op == LLVMSIToFP);
        if (term_is_const(a))
            return float_constant((double)a->value, type);
        result = a->flags & HAS_OPAQUE ? NULL : ratio_term(a, term_const(1));
    } else if (as_number(a, source, &x) && as_number(b, source, &y)) {
        result = on_numbers(op, instruction, x, y);
    } else if (as_ratio(a, source, &p) && as_ratio(b, source, &q) &&
               poly_count(p.numerator) + poly_count(p.denominator) < 8) {
        result = on_ratios(op, instruction, p, q);
    }
    return result ? result : unknown_result(m, type, a, b);
}

/* id, the function's names without their 'f' suffix, and its value for a and b */
#define FUNCTIONS(X)            \
    X(CEIL, "ceil", ceil(a))    \
    X(FLOOR, "floor", floor(a)) \
    X(ROUND, "round", round(a)) \
    X(SQRT, "sqrt", sqrt(a))    \
    X(LOG2, "log2", log2(a))    \
    X(LOG10, "log10", log10(a)) \
    X(LOG, "log", log(a))       \
    X(EXP2, "exp2", exp2(a))    \
    X(POW, "pow", pow(a, b))    \
    X(FABS, "fabs", fabs(a))    \
    X(FMULADD, "fmuladd", a *b + z)

enum {
#define X(id, name, value) FUNCTION_##id,
    FUNCTIONS(X)
#undef X
};

static double evaluate(int function, double a, double b, double z)
{
    switch (function) {
#define X(id, name, value) \
    case FUNCTION_##id:    \
        return value;
        FUNCTIONS(X)
#undef X
    default:
        return NAN;
    }
}

static term *run_math(machine *m, const call *c)
{
    LLVMTypeRef type = LLVMTypeOf(c->instruction);
    term *second = c->arg[MIN(c->count - 1, 1)], *last = c->arg[c->count - 1];
    double a, b, z;
    ratio r;
    if (as_number(c->arg[0], type, &a) && as_number(second, type, &b) && as_number(last, type, &z))
        return float_constant(evaluate(c->variant, a, b, z), type);
    bool rounds = c->variant == FUNCTION_CEIL || c->variant == FUNCTION_FLOOR;
    if (rounds && as_ratio(c->arg[0], type, &r)) {
        wide sign = c->variant == FUNCTION_CEIL ? -1 : 1;
        term *whole = ratio_floor((ratio){term_scale(r.numerator, sign), r.denominator});
        return ratio_term(term_scale(whole, sign), term_const(1));
    }
    return unknown_result(m, type, c->arg[0], second);
}

const model float_models[] = {
#define X(id, name, value)                                                      \
    {name, run_math, 1, FUNCTION_##id}, {name "f", run_math, 1, FUNCTION_##id}, \
        {"__nv_" name, run_math, 1, FUNCTION_##id},                             \
        {"__nv_" name "f", run_math, 1, FUNCTION_##id},                         \
        {"llvm." name ".*", run_math, 1, FUNCTION_##id},
    FUNCTIONS(X)
#undef X
        {NULL},
};
