/* The order of floating-point numbers. A number's *rank* is its place among those of its type: 0
 * for both zeros, and one more for each next number. So a comparison is one of integers, and all
 * tests of one value agree. NaN ranks just above infinity. */
#ifndef WARPSAN_CHECK_TERMS_FLOAT_ORDER_H
#define WARPSAN_CHECK_TERMS_FLOAT_ORDER_H

#include "check/terms/term.h"

#include <llvm-c/Core.h>

enum { FLOAT_OPERANDS_MAX = 3 };

/* How a result changes with one operand while the others are finite constants. */
typedef enum {
    TREND_NONE,
    TREND_MONOTONE, /* among the numbers of either sign */
} float_trend;

/* id, its name in C without the suffix 'f', its trend, and its value for the operands x */
#define FLOAT_LIBRARY_FUNCTIONS(X)                    \
    X(CEIL, "ceil", TREND_MONOTONE, ceil(x[0]))       \
    X(FLOOR, "floor", TREND_MONOTONE, floor(x[0]))    \
    X(ROUND, "round", TREND_MONOTONE, round(x[0]))    \
    X(TRUNC, "trunc", TREND_MONOTONE, trunc(x[0]))    \
    X(FABS, "fabs", TREND_MONOTONE, fabs(x[0]))       \
    X(FMIN, "fmin", TREND_MONOTONE, fmin(x[0], x[1])) \
    X(FMAX, "fmax", TREND_MONOTONE, fmax(x[0], x[1])) \
    X(SQRT, "sqrt", TREND_MONOTONE, sqrt(x[0]))       \
    X(FMOD, "fmod", TREND_NONE, fmod(x[0], x[1]))     \
    X(LOG2, "log2", TREND_NONE, log2(x[0]))           \
    X(LOG10, "log10", TREND_NONE, log10(x[0]))        \
    X(LOG, "log", TREND_NONE, log(x[0]))              \
    X(EXP2, "exp2", TREND_NONE, exp2(x[0]))           \
    X(POW, "pow", TREND_NONE, pow(x[0], x[1]))        \
    X(FMULADD, "fmuladd", TREND_NONE, x[0] * x[1] + x[2])

#define FLOAT_FUNCTIONS(X)                        \
    X(ADD, "+", TREND_MONOTONE, x[0] + x[1])      \
    X(SUBTRACT, "-", TREND_MONOTONE, x[0] - x[1]) \
    X(MULTIPLY, "*", TREND_MONOTONE, x[0] * x[1]) \
    X(DIVIDE, "/", TREND_MONOTONE, x[0] / x[1])   \
    X(NEGATE, "negate", TREND_MONOTONE, -x[0])    \
    X(CONVERT, "convert", TREND_MONOTONE, x[0])   \
    FLOAT_LIBRARY_FUNCTIONS(X)

typedef enum {
    FLOAT_NONE,
    FLOAT_OF_RANK, /* an input: its operand is its rank */
#define X(id, name, trend, value) FLOAT_##id,
    FLOAT_FUNCTIONS(X)
#undef X
} float_function;

typedef struct float_operation {
    float_function function;
    term *operand[FLOAT_OPERANDS_MAX]; /* the last one is repeated */
    unsigned operand_bits, bits;
    LLVMRealPredicate test; /* if it is a comparison */
} float_operation;

/* Widths are 32 or 64. */
wide float_encode(double number, unsigned bits);
double float_number(wide encoding, unsigned bits);
wide float_rank(double number, unsigned bits);
double float_of_rank(wide rank, unsigned bits);
double float_evaluate(float_function function, const double x[FLOAT_OPERANDS_MAX]);

term *float_result(const float_operation *op); /* the same symbol for the same operation */
term *float_input_rank(const char *source);    /* a new input: that of any finite double */
term *float_input(term *rank);                 /* a double */
/* Whether its comparisons with constants are comparisons of an input. */
bool float_follows_input(term *t);

term *float_compare(LLVMRealPredicate test, term *a, term *b, unsigned bits);
term *float_compare_integers(LLVMRealPredicate test, term *a, term *b);

#endif
