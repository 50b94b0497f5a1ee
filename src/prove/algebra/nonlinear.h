/* Operations that are not linear, expressed through atoms. They are exact over the integers;
 * wrap-around is the caller's business. */
#ifndef WARPSAN_PROVE_ALGEBRA_NONLINEAR_H
#define WARPSAN_PROVE_ALGEBRA_NONLINEAR_H

#include "prove/algebra/form.h"

/* Both round down, and need divisor > 0. */
const form *form_quotient(algebra *a, const form *x, wide divisor);
const form *form_remainder(algebra *a, const form *x, wide divisor);

/* floor(n * m / divisor), where that is how a compiler divides n by a constant; NULL otherwise. */
const form *form_undo_reciprocal(algebra *a, const form *n, wide m, wide divisor);

/* For x >= 0 and y > 0; NULL otherwise. */
const form *form_divide(algebra *a, const form *x, const form *y);

const form *form_product(algebra *a, const form *x, const form *y);
const form *form_minimum(algebra *a, const form *x, const form *y);
const form *form_maximum(algebra *a, const form *x, const form *y);

/* All ones up to the highest bit of a value that is not negative. */
wide fill_bits(wide value);

/* The bits that x and y share, in two's complement. */
const form *form_bitwise_and(algebra *a, const form *x, const form *y);

typedef struct {
    const cond *when;
    const form *value;
} form_case;

/* One of the cases holds. `born` is the block in which that is decided. */
const form *form_choice(algebra *a, const form_case *cases, size_t count, uint32_t born);

#endif
