/* A 32-bit value as a sum of multiples of nodes, modulo 2^32. */
#ifndef WARPSAN_SASS_LIFT_TERMS_H
#define WARPSAN_SASS_LIFT_TERMS_H

#include "sass/lift/graph.h"

enum { MAX_TERMS = 16 };

typedef struct {
    node *x;
    uint32_t factor;
} term;

typedef struct {
    term terms[MAX_TERMS];
    unsigned count;
    uint32_t constant;
} term_sum;

/* Adds factor * x. Sums and multiples in x are opened, but not a sum that ends with a carry: that
 * is the high word of some other value, and is best kept whole. */
void terms_add(graph *g, term_sum *s, node *x, uint32_t factor);

uint32_t terms_factor(const term_sum *s, const node *x); /* 0 if it is not there */

/* Takes factor * x away, if x is there at all. */
bool terms_take(graph *g, term_sum *s, node *x, uint32_t factor);

/* The sum that ends with this carry, which is an N_BIT; or NULL. */
node *terms_holder(const term_sum *s, const node *carry);
/* Opens such sums until the carry is a term. */
void terms_expose(graph *g, term_sum *s, const node *carry);

bool terms_are_multiples(const term_sum *s, uint32_t power_of_two);
node *terms_total(graph *g, const term_sum *s);

#endif
