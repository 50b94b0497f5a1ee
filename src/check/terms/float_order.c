/* Compares floating-point numbers. A comparison with a constant is carried back through monotone
 * operations to the number that they started from: for a double x, `fabsf((float)x) > 0.5f` is two
 * ranges of the rank of x, which bisection finds. */
#include "check/terms/float_order.h"

#include <math.h>
#include <stdio.h>

enum { CHAIN_MAX = 6 };

/* The bits of LLVM's predicates. */
enum { IF_EQUAL = 1, IF_GREATER = 2, IF_LESS = 4, IF_UNORDERED = 8 };

static const char not_modelled[] = "floating-point arithmetic";

static const struct {
    const char *name;
    float_trend trend;
} functions[] = {[FLOAT_OF_RANK] = {"input"},
#define X(id, name, trend, value) [FLOAT_##id] = {name, trend},
                 FLOAT_FUNCTIONS(X)
#undef X
};

wide float_encode(double number, unsigned bits)
{
    float single = (float)number;
    int32_t narrow;
    int64_t broad;
    memcpy(&narrow, &single, sizeof narrow);
    memcpy(&broad, &number, sizeof broad);
    return bits == 32 ? narrow : broad;
}

double float_number(wide encoding, unsigned bits)
{
    int64_t broad = (int64_t)encoding;
    int32_t narrow = (int32_t)broad;
    float single;
    double number;
    memcpy(&single, &narrow, sizeof single);
    memcpy(&number, &broad, sizeof number);
    return bits == 32 ? single : number;
}

static wide rank_of_infinity(unsigned bits)
{
    return float_encode(INFINITY, bits);
}

wide float_rank(double number, unsigned bits)
{
    if (isnan(number))
        return rank_of_infinity(bits) + 1;
    wide size = float_encode(fabs(number), bits);
    return number < 0 ? -size : size;
}

double float_of_rank(wide rank, unsigned bits)
{
    double size = float_number(wide_abs(rank), bits);
    return rank < 0 ? -size : size;
}

double float_evaluate(float_function function, const double x[FLOAT_OPERANDS_MAX])
{
    switch (function) {
#define X(id, name, trend, value) \
    case FLOAT_##id:              \
        return value;
        FLOAT_FUNCTIONS(X)
#undef X
    default:
        return NAN;
    }
}

static const float_operation *operation_of(const term *t)
{
    return t->op == T_VAR ? t->symbol->operation : NULL;
}

/* The float that `t` is a widening of, or NULL. */
static term *widened(const term *t)
{
    const float_operation *op = operation_of(t);
    return op && op->function == FLOAT_CONVERT && op->bits == 64 ? op->operand[0] : NULL;
}

term *float_result(const float_operation *op)
{
    if (op->function == FLOAT_CONVERT && widened(op->operand[0]))
        return widened(op->operand[0]);
    char name[32];
    snprintf(name, sizeof name, "%s %u", functions[op->function].name, op->bits);
    term *t =
        term_apply(name, op->operand, FLOAT_OPERANDS_MAX, SYM_OPAQUE, RANGE_ALL, not_modelled);
    if (!t->symbol->operation)
        t->symbol->operation = arena_copy(term_arena(), op, sizeof *op);
    return t;
}

term *float_input_rank(const char *source)
{
    wide largest = rank_of_infinity(64) - 1;
    term *rank = term_var(SYM_CHOICE, (range){-largest, largest}, source);
    rank->symbol->is_real = true;
    return rank;
}

term *float_input(term *rank)
{
    return float_result(&(float_operation){FLOAT_OF_RANK, {rank, rank, rank}, 64, 64});
}

static term *rank_of(term *t, unsigned bits)
{
    const float_operation *op = operation_of(t);
    if (term_is_const(t))
        return term_const(float_rank(float_number(t->value, bits), bits));
    if (op && op->function == FLOAT_OF_RANK && bits == 64)
        return op->operand[0];
    wide infinity = rank_of_infinity(bits);
    const char *why = term_opaque_reason(t);
    return term_apply(bits == 32 ? "rank of float" : "rank of double", &t, 1, SYM_OPAQUE,
                      (range){-infinity, infinity + 1}, why ? why : not_modelled);
}

/* The one operand that is no constant, if the result is monotone in it; else NULL. */
static term *moving_operand(const float_operation *op)
{
    term *moving = NULL;
    if (!op || functions[op->function].trend != TREND_MONOTONE)
        return NULL;
    bool is_binary = op->function == FLOAT_FMIN || op->function == FLOAT_FMAX ||
                     (op->function >= FLOAT_ADD && op->function <= FLOAT_DIVIDE);
    bool scales = op->function == FLOAT_MULTIPLY || op->function == FLOAT_DIVIDE;
    bool is_square = op->function == FLOAT_MULTIPLY && op->operand[0] == op->operand[1];
    for (size_t i = 0; i < (is_binary ? 2 : 1); i++) {
        term *t = op->operand[i];
        double number = float_number(t->value, op->operand_bits);
        if (term_is_const(t) ? !isfinite(number) || (scales && number == 0) : moving && !is_square)
            return NULL;
        moving = term_is_const(t) ? moving : t;
    }
    /* A divisor's zero has a sign that its rank does not show. */
    return op->function == FLOAT_DIVIDE && moving == op->operand[1] ? NULL : moving;
}

bool float_follows_input(term *t)
{
    for (int steps = 0; steps < CHAIN_MAX && moving_operand(operation_of(t)); steps++)
        t = moving_operand(operation_of(t));
    return operation_of(t) && operation_of(t)->function == FLOAT_OF_RANK;
}

static wide result_rank(const float_operation *op, wide operand_rank)
{
    double x[FLOAT_OPERANDS_MAX];
    for (size_t i = 0; i < FLOAT_OPERANDS_MAX; i++)
        x[i] = term_is_const(op->operand[i]) ? float_number(op->operand[i]->value, op->operand_bits)
                                             : float_of_rank(operand_rank, op->operand_bits);
    return float_rank(float_evaluate(op->function, x), op->bits);
}

/* The first rank in `among` at which the result, times `sign`, reaches `wanted`; it only rises. */
static wide first_reaching(const float_operation *op, range among, int sign, wide wanted)
{
    wide low = among.lo, high = among.hi + 1;
    while (low < high) {
        wide middle = low + (high - low) / 2;
        if (sign * result_rank(op, middle) >= wanted)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static range ranks_leading_to(const float_operation *op, range among, range results)
{
    int sign = result_rank(op, among.lo) <= result_rank(op, among.hi) ? 1 : -1;
    results = range_scale(results, sign);
    return (range){first_reaching(op, among, sign, results.lo),
                   first_reaching(op, among, sign, results.hi + 1) - 1};
}

static term *has_rank_in(term *t, unsigned bits, range ranks, int steps)
{
    if (ranks.lo > ranks.hi)
        return term_bool(false);
    const float_operation *op = operation_of(t);
    term *moving = steps < CHAIN_MAX && op && op->bits == bits ? moving_operand(op) : NULL;
    if (!moving)
        return term_between(term_const(ranks.lo), rank_of(t, bits), term_const(ranks.hi + 1));
    wide infinity = rank_of_infinity(op->operand_bits);
    const range pieces[] = {{-infinity, -1}, {0, infinity}, {infinity + 1, infinity + 1}};
    term *any = term_bool(false);
    range open = {0, -1};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        range found = ranks_leading_to(op, pieces[i], ranks);
        if (found.lo > found.hi)
            continue;
        if (open.lo <= open.hi && open.hi + 1 == found.lo)
            found.lo = open.lo;
        else
            any = term_or(any, has_rank_in(moving, op->operand_bits, open, steps + 1));
        open = found;
    }
    return term_or(any, has_rank_in(moving, op->operand_bits, open, steps + 1));
}

static term *compare_with_constant(unsigned test, term *a, double constant, unsigned bits)
{
    wide rank = float_rank(constant, bits), infinity = rank_of_infinity(bits);
    if (isnan(constant))
        return term_bool(test & IF_UNORDERED);
    if ((test & IF_LESS) && (test & IF_GREATER) && !(test & IF_EQUAL))
        return term_or(has_rank_in(a, bits, (range){-infinity, rank - 1}, 0),
                       has_rank_in(a, bits, (range){rank + 1, infinity}, 0));
    wide strictly = test & IF_EQUAL ? 0 : 1;
    range ranks = {test & IF_LESS ? -infinity : rank + strictly,
                   test & IF_GREATER ? infinity : rank - strictly};
    return has_rank_in(a, bits, ranks, 0);
}

term *float_compare_integers(LLVMRealPredicate test, term *a, term *b)
{
    term *no = term_bool(false);
    term *greater = test & IF_GREATER ? term_lt(b, a) : no;
    term *differs = term_or(greater, test & IF_LESS ? term_lt(a, b) : no);
    return term_or(test & IF_EQUAL ? term_eq(a, b) : no, differs);
}

term *float_compare(LLVMRealPredicate test, term *a, term *b, unsigned bits)
{
    /* As the negation of an ordered test, so that `x != 0` is plainly the opposite of `x == 0`. */
    if (test & IF_UNORDERED)
        return term_not(float_compare(~test & LLVMRealORD, a, b, bits));
    if (widened(a) && widened(b))
        return float_compare(test, widened(a), widened(b), 32);
    if (term_is_const(b))
        return compare_with_constant(test, a, float_number(b->value, bits), bits);
    if (term_is_const(a)) {
        unsigned mirrored = test & IF_EQUAL;
        mirrored |= (test & IF_LESS ? IF_GREATER : 0) | (test & IF_GREATER ? IF_LESS : 0);
        return float_compare(mirrored, b, a, bits);
    }
    range numbers = {-rank_of_infinity(bits), rank_of_infinity(bits)};
    term *are_numbers = has_rank_in(a, bits, numbers, 0);
    are_numbers = term_and(are_numbers, has_rank_in(b, bits, numbers, 0));
    term *left = rank_of(a, bits);
    return term_and(are_numbers, float_compare_integers(test, left, rank_of(b, bits)));
}
