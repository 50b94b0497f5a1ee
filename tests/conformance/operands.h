/* The kinds of operand that forms take, and the values that they are given. Changing a value means
 * recording the results again. */
#ifndef WARPSAN_TESTS_CONFORMANCE_OPERANDS_H
#define WARPSAN_TESTS_CONFORMANCE_OPERANDS_H

#include "base/str.h"

#include <stdint.h>

/* The first half pairs every edge value of two operands; the second is random. */
enum { EDGE_VALUES = 32, CASES = 2 * EDGE_VALUES * EDGE_VALUES };

typedef enum {
    DRAW_INTEGER,
    DRAW_COUNT, /* mostly near the width of a register */
    DRAW_FLOAT,
    DRAW_MILD, /* floats of similar size, whose sums keep bits of every term */
    DRAW_ANGLE,
} draw_rule;

typedef struct {
    const char *name;
    const char *register_type;
    draw_rule rule;
    unsigned bits; /* of each element */
    unsigned elements;
    unsigned fraction_bits; /* floats only */
} operand_kind;

const operand_kind *operand_kind_named(str name); /* or NULL */

/* The value of a form's input number `position` in case `index`. */
uint64_t operand_value(const operand_kind *kind, unsigned position, unsigned index);

/* What one element of a float stands for. */
double operand_real(const operand_kind *kind, uint64_t value, unsigned element);

#endif
