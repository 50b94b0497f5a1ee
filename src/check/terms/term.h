/* Symbolic values: shared, simplified expressions over the mathematical integers.
 *
 * A machine integer of width w is any term that equals it modulo 2^w. Sums and products therefore
 * never wrap; an explicit WRAP appears only where the program observes a value (a comparison, a
 * widening, a division). Arithmetic is kept as polynomials over atoms, so equal forms are the same
 * pointer. A pointer is an ADDRESS atom plus an offset. Terms live until the process ends. */
#ifndef WARPSAN_CHECK_TERMS_TERM_H
#define WARPSAN_CHECK_TERMS_TERM_H

#include "base/map.h"
#include "base/vec.h"
#include "check/terms/range.h"

typedef enum {
    T_CONST,
    T_SUM,     /* value + coef[0] * arg[0] + ...; each arg is an atom or a PRODUCT */
    T_PRODUCT, /* of two or more atoms */

    T_VAR,
    T_READ,    /* the element arg[0] of the sequence `symbol` */
    T_ADDRESS, /* the base of `object` */
    T_TAG,     /* zero; confines a pointer to `window` */
    T_ITE,
    T_WRAP,      /* arg[0] brought into the range of a `value`-bit type; negative for signed */
    T_DIV,       /* rounds towards zero */
    T_REM,       /* has the sign of arg[0] */
    T_FLOOR_DIV, /* by a positive constant */
    T_FLOOR_MOD,
    T_BIT_AND, /* of non-negative values */
    T_CONCAT,  /* `value` bytes of arg[0], then arg[1] */
    T_RATIO,   /* the floating-point number arg[0] / arg[1] */

    T_GE, /* arg[0] >= 0 */
    T_EQ, /* arg[0] == 0 */
    T_NOT,
    T_AND,
} term_op;

typedef enum {
    SYM_INPUT,     /* the user chooses it */
    SYM_CHOICE,    /* can take any value, but is not worth showing */
    SYM_THREAD,    /* a thread index */
    SYM_BLOCK,     /* a block index */
    SYM_ITERATION, /* counts a loop's iterations from zero */
    SYM_OPAQUE,    /* stands for something that is not modelled; never part of a witness */
} symbol_kind;

enum {
    HAS_POINTER = 1, /* the value itself, not just a condition in it */
    HAS_FREE = 2,    /* depends on a symbol that a witness would fix */
    HAS_OPAQUE = 4,
    HAS_THREAD = 8, /* depends on a thread or block index */
    HAS_INPUT = 16,
    HAS_ITERATION = 32, /* depends on an iteration */
    HAS_FAILURE = 64,   /* depends on whether a CUDA call fails */
};

typedef struct term term;
typedef VEC(term *) terms;

/* What a loop's end tells of a symbol. Each loop around it adds one, at a later time. */
typedef struct definition {
    term *fact;
    uint64_t time; /* it holds for accesses from then on */
    const struct definition *earlier;
} definition;

typedef struct symbol {
    symbol_kind kind;
    term *var;
    const char *about; /* where an input comes from; why a value is opaque */
    term *origin;      /* what limits an index, or where a pointer started */
    const definition *definition;
    term *invariant;              /* of the loop that carries it */
    bool assumes_no_overflow;     /* the invariant does */
    struct screening *screenings; /* what loops have tested of every element */
    bool is_failure;              /* a choice: 1 if the CUDA call that `about` names fails */
    bool is_fallback;             /* opaque, but seldom what a value really is */
    bool is_aligned;      /* how far a loop has moved a pointer: a multiple of what it points to */
    uint64_t screened_at; /* when it was tested in a way that `screenings` does not hold; or 0 */
    unsigned element_bytes; /* if it is read by byte offset, not by index */
    bool is_data;           /* an input that is not a size: may be negative */
    bool is_real;           /* a choice that is the rank of a double; see float.h */
    bool is_of_text;        /* a view of the command line and the environment, read by position */
    bool is_of_device;      /* an input that the user chooses by choosing a GPU */
    const struct tensor *tensor;             /* that it describes; or NULL */
    const struct float_operation *operation; /* of which it is the result; or NULL */
} symbol;

struct term {
    term_op op;
    uint32_t id;     /* in order of creation */
    uint32_t newest; /* the id of the latest symbol or address in it */
    uint32_t flags, count;
    range range;
    wide value;
    term **arg;
    wide *coef;
    union {
        symbol *symbol;
        struct object *object;
        struct window *window;
        void *payload;
    };
    const char *name; /* the user's name for an input */
    term *negation, *next_in_bucket;
};

/* term.c: the store, symbols, conditions */
arena *term_arena(void);
uint32_t term_next_id(void);
term *term_intern(const term *shape);
term *term_node(term_op op, wide value, term *a, term *b, term *c);
term *term_const(wide value);
term *term_var(symbol_kind kind, range values, const char *about);
/* `from` is what it was computed from, or NULL. */
term *term_opaque(range values, const char *why, const term *from);
/* The result of a pure function that is not modelled: one symbol for equal names and arguments. */
term *term_apply(const char *function, term *const *arguments, size_t count, symbol_kind kind,
                 range values, const char *about);
term *term_read(symbol *sequence, term *index);
term *term_address(struct object *object);
term *term_tag(struct window *window);

term *term_bool(bool value);
term *term_choice(void); /* a new condition that may go either way */
term *term_ge(term *a, term *b);
term *term_lt(term *a, term *b);
term *term_eq(term *a, term *b);
term *term_not(term *a);
term *term_and(term *a, term *b);
term *term_or(term *a, term *b);
term *term_implies(term *a, term *b);
term *term_between(term *low, term *a, term *limit); /* low <= a < limit */
term *term_ite(term *condition, term *a, term *b);
term *term_flag(term *condition); /* 1 or 0 */
term *term_nonzero(term *a);
/* Whether both are either 0 or `*other`, as one condition decides. */
bool terms_are_flags(term *a, term *b, wide *other);
void term_conjuncts(term *condition, terms *out); /* `out` grows on the heap */
/* Whether it is a choice among a few constants. */
bool term_is_table(const term *t);

static inline bool term_is_const(const term *t)
{
    return t->op == T_CONST;
}

static inline bool term_is(const term *t, wide value)
{
    return t->op == T_CONST && t->value == value;
}

/* poly.c: sums and products */
typedef struct {
    term *monomial;
    wide coef;
} addend;

size_t poly_count(const term *t);
addend poly_at(term *t, size_t i);
wide poly_constant(const term *t);
wide poly_content(term *t); /* the greatest common divisor of the coefficients */
size_t monomial_degree(const term *monomial);
term *monomial_factor(term *monomial, size_t i);
term *monomial_without(term *monomial, const term *atom); /* NULL if it is not a factor */
term *poly_coefficient(term *t, const term *atom);        /* c, where t = c * atom + the rest */
term *poly_common(term *a, term *b);                      /* the addends that both have */
term *poly_divide(term *t, term *divisor);                /* NULL unless it is plainly exact */
term *poly_quotient(term *t, term *divisor);              /* without what is left over */
term *term_add(term *a, term *b);
term *term_sub(term *a, term *b);
term *term_mul(term *a, term *b);
term *term_scale(term *a, wide factor);
term *term_plus(term *a, wide constant);

/* bits.c: machine integers */
term *term_wrap(term *a, unsigned bits, bool is_signed);
term *term_unwrap(term *a, unsigned bits); /* a simpler term, equal modulo 2^bits */
term *term_div(term *a, term *b);
term *term_rem(term *a, term *b);
term *term_floor_div(term *a, wide divisor);
term *term_floor_mod(term *a, wide divisor);
term *term_bit_and(term *a, term *b, unsigned bits);
term *term_shift_left(term *a, term *amount, unsigned bits);
term *term_shift_right(term *a, term *amount, unsigned bits); /* `a` is already wrapped */
term *term_min(term *a, term *b);
term *term_max(term *a, term *b);
term *term_concat(term *low, uint64_t low_bytes, term *high);
term *term_join(term *a); /* an integer that was put together from parts, as a sum */
term *term_extract(term *a, uint64_t offset_bytes, uint64_t size_bytes);
/* The range of an operation, given those of its arguments. */
range term_range_from(const term *t, range (*of)(void *context, term *), void *context);

/* rewrite.c: traversal and substitution */
typedef struct rewriter {
    /* Either may be NULL. `before` returns a replacement, or NULL to look inside. `after` receives
     * the term and its rebuilt form. */
    term *(*before)(struct rewriter *, term *);
    term *(*after)(struct rewriter *, term *old, term *rebuilt);
    void *context;
    uint32_t from_id; /* terms with nothing this new in them are kept */
    intmap done;      /* the caller frees it */
} rewriter;

term *term_rewrite(rewriter *r, term *t);
void rewriter_set(rewriter *r, term *from, term *to);
term *term_substitute(term *t, term *var, term *value);
term *term_if_calls_succeed(term *t);
bool term_mentions(term *t, term *var);
/* Appends each part of `t` that is not yet in `seen`, arguments first. `out` grows on the heap. */
void term_collect(term *t, uint32_t from_id, intmap *seen, terms *out);
/* The VARs and READs in `t` that hold something as new as `from_id`. The caller frees them. */
terms term_symbols(term *t, uint32_t from_id);
/* Applies `f` to each value that `t` chooses among, and makes the same choice among the results. */
term *term_over_choices(term *t, term *(*f)(void *context, term *), void *context);
/* Why `t` is not known exactly, or NULL. */
const char *term_opaque_reason(term *t);

/* print.c */
void term_print(strbuf *out, const term *t);

#endif
