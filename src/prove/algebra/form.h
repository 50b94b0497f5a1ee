/* Linear forms over the integers, and conditions on them. Whatever is not linear is an atom: an
 * unknown with a range and with facts that tie it to others.
 *
 * Forms are immutable. NULL stands for one that grew too large, and every operation passes it on.
 * The limits below keep any sum of terms inside 128 bits. */
#ifndef WARPSAN_PROVE_ALGEBRA_FORM_H
#define WARPSAN_PROVE_ALGEBRA_FORM_H

#include "base/map.h"
#include "base/vec.h"
#include "base/wide.h"

#define FACTOR_LIMIT POW2(56)
#define ATOM_LIMIT POW2(65)
#define CONSTANT_LIMIT POW2(100)
enum { FORM_MAX_TERMS = 24 };

typedef struct {
    wide lo, hi;
} interval;

typedef uint32_t atom_id;

typedef struct {
    atom_id atom;
    int64_t factor;
} form_term;

typedef struct {
    wide constant;
    /* Holds wherever the value that the form was made for is available, and so may be narrower
     * than its atoms allow. */
    interval range;
    uint32_t count;
    form_term terms[]; /* sorted by atom */
} form;

typedef enum { COND_TRUE, COND_FALSE, COND_NONNEGATIVE, COND_NONZERO, COND_AND, COND_OR } cond_kind;

/* Conditions are only ever assumed, so "true" is a safe stand-in for one that we cannot express. */
typedef struct cond {
    cond_kind kind;
    uint32_t size; /* in nodes */
    const form *form;
    const struct cond *left, *right;
} cond;

typedef enum { ATOM_PLAIN, ATOM_QUOTIENT, ATOM_PRODUCT, ATOM_THREAD } atom_kind;

typedef struct {
    atom_kind kind;
    interval range;    /* holds everywhere */
    const cond *facts; /* hold if the atom's value has been computed; or NULL */
    uint32_t born;     /* the last block, in reverse postorder, whose execution can change it */
    bool is_data;      /* it depends on memory, or on an instruction that we do not model */
    bool is_cut_short; /* it depends on a value that lay too deep to be evaluated */

    const form *dividend; /* a quotient is floor(dividend / divisor) */
    int64_t divisor;      /* also how many threads lie between one index and the next */
    atom_id factors[2];

    const int32_t *by_thread; /* see threads.h; NULL until it is needed */
    bool has_no_table;
} atom;

typedef struct {
    arena *mem;
    VEC(atom) atoms;
    strmap results;    /* of operations that are not linear, by their operands */
    int64_t work_left; /* in rough units of ten nanoseconds; the solver gives up at zero */
    /* So that a few hard goals do not starve the rest: searches are brief once those that failed
     * have cost more than they have left to all others, and none starts within the reserve. */
    int64_t work_wasted, work_reserved;
    struct tableau *tableau; /* the solver's scratch space, on the heap; or NULL */
    unsigned thread_count;   /* in a block; 0 if that is not known */
    struct thread_scratch *scratch;
} algebra;

static inline bool interval_within(interval inner, interval outer)
{
    return outer.lo <= inner.lo && inner.hi <= outer.hi;
}

static inline interval interval_hull(interval a, interval b)
{
    return (interval){MIN(a.lo, b.lo), MAX(a.hi, b.hi)};
}

interval interval_product(interval a, interval b); /* saturates at CONSTANT_LIMIT */

static inline atom *atom_of(const algebra *a, atom_id id)
{
    return &a->atoms.at[id];
}

const form *form_constant(algebra *a, wide value);
const form *form_of_atom(algebra *a, atom_id id);
/* A form of one new atom. The atom is never replaced by a constant, even if its range is one. */
const form *form_new_atom(algebra *a, atom model);

/* x + factor * y */
const form *form_combine(algebra *a, const form *x, wide factor, const form *y);
const form *form_add(algebra *a, const form *x, const form *y);
const form *form_subtract(algebra *a, const form *x, const form *y);
const form *form_offset(algebra *a, const form *x, wide addend);
const form *form_scale(algebra *a, const form *x, wide factor);
const form *form_narrow(algebra *a, const form *x, interval known);
const form *form_widen(algebra *a, const form *x); /* forgets what form_narrow added */

/* The terms whose factors are multiples of `divisor`, divided by it, without the constant. */
const form *form_multiples(algebra *a, const form *x, wide divisor);

static inline bool form_is_constant(const form *x)
{
    return x && !x->count;
}

int64_t form_factor(const form *x, atom_id id); /* 0 if the atom does not occur */
wide form_term_gcd(const form *x);              /* 0 for a constant */
bool form_is_multiple(const form *x, wide divisor);
bool form_terms_equal(const form *x, const form *y);

/* The range that its atoms allow, whatever the context. */
interval form_static_range(algebra *a, const form *x);

/* Passes `born`, `is_data` and `is_cut_short` from the atoms of x on to `to`. */
void atom_inherit(const algebra *a, atom *to, const form *x);
bool form_is_data(const algebra *a, const form *x);
uint32_t form_birth(const algebra *a, const form *x);

extern const cond cond_true, cond_false;

const cond *cond_at_most(algebra *a, const form *x, const form *y);
const cond *cond_below(algebra *a, const form *x, const form *y);
const cond *cond_equal(algebra *a, const form *x, const form *y);
const cond *cond_nonnegative(algebra *a, const form *x);
const cond *cond_nonzero(algebra *a, const form *x);
const cond *cond_and(algebra *a, const cond *p, const cond *q);
const cond *cond_or(algebra *a, const cond *p, const cond *q);

#endif
