/* A kernel's values as a graph. A pure node exists once for its operation and inputs, and belongs
 * to no block until it is scheduled. So equal computations are equal pointers.
 *
 * Machine instructions make nodes of 1 and 32 bits only. Those of 64 are rebuilt from pairs. */
#ifndef WARPSAN_SASS_LIFT_GRAPH_H
#define WARPSAN_SASS_LIFT_GRAPH_H

#include "analysis/cfg.h"
#include "image/cubin.h"

typedef enum __attribute__((packed)) {
    /* These stay in their block. */
    N_UNKNOWN,   /* `value` is an unknown_kind, and the inputs serve only to recognise idioms */
    N_PHI,       /* an input for each predecessor */
    N_BROADCAST, /* in[0] of the warp's first lane */
    N_ACCESS,    /* `access`; the inputs are the guard, then the operands */

    N_CONSTANT, /* `value`, zero-extended */
    N_SPECIAL,  /* the PTX register `name` */
    N_SYMBOL,   /* the address of `symbol` */
    N_FUNCTION, /* the address of `function` */
    N_ARGUMENT, /* see argument_place */
    N_LOADED,   /* lane `value` of an access, in lanes of its own width */
    N_PAIR,     /* a low and a high half, until wide.c has found what they stand for */
    N_SELECT,   /* in[0] ? in[1] : in[2]; `value` is whether its origin makes that very choice */
    N_FIELD,    /* bit field of in[0] at in[1], of length in[2]; `value` is whether it is signed */
    N_GENERIC,  /* the generic address for one in the space `value` */
    N_GLOBAL,   /* in[0], which is sure to be a pointer */
    /* The steps of an estimated reciprocal. Only division.c knows what they mean. */
    N_AS_FLOAT, /* `value` is whether in[0] is signed */
    N_RECIPROCAL,
    N_AS_INTEGER,
    N_LOW,
    N_HIGH,
    N_RAISE, /* in[0] << 32 */
    N_BIT,   /* 1 if the predicate holds, else 0 */
    N_ZERO_EXTEND,
    N_SIGN_EXTEND,
    N_ADD,
    N_SUB,
    N_MUL,
    N_MUL_HIGH_U,
    N_MUL_HIGH_S,
    N_DIV_U,
    N_DIV_S,
    N_REM_U,
    N_REM_S,
    N_MIN_U,
    N_MIN_S,
    N_MAX_U,
    N_MAX_S,
    N_ABS,
    N_POPCOUNT,
    N_AND,
    N_OR,
    N_XOR,
    N_NOT,
    N_SHL, /* as in PTX, an amount past the width shifts all bits out */
    N_SHR_U,
    N_SHR_S,
    N_EQUAL,
    N_LESS_U,
    N_LESS_S,
    N_OP_COUNT
} node_op;

typedef enum {
    UNKNOWN_PLAIN,
    /* The two carries of a sum of three. Together they count as many as their two inputs do. */
    UNKNOWN_FIRST_CARRY,
    UNKNOWN_SECOND_CARRY,
    UNKNOWN_EITHER_CARRY, /* of a + b + 1, which carries at most once */
} unknown_kind;

typedef struct {
    uint32_t offset_bytes, size_bytes;
} argument_place;

typedef struct node node;
typedef VEC(node *) node_list;

struct node {
    node_op op;
    uint8_t bits;
    bool has_rank; /* it seems to be a shared address, with the block's rank in its top byte */
    bool is_needed;
    uint32_t count; /* of inputs */
    uint32_t origin;
    union {
        uint64_t value;
        const char *name;
        ptx_symbol *symbol;
        const cubin_symbol *function;
        argument_place argument;
        struct access *access;
    };
    node *same;           /* one that has replaced it; or NULL */
    node *next;           /* in its bucket */
    block *home, *latest; /* the first and the last block that it may be computed in */
    ptx_symbol *reg;      /* once it is emitted */
    node *in[];
};

typedef struct {
    arena *mem;
    node_list all; /* inputs come first, except those of phis */
    node **buckets;
    size_t bucket_count, shared_count;
    uint32_t origin; /* for new nodes */
    block *block;
    node *zero, *never, *always;
    bool is_in_division; /* the assembler's subroutine for 64 bits is being lifted */
    node *rank;          /* the top byte of the block's own shared addresses */
} graph;

void graph_start(graph *g, arena *mem, size_t expected_nodes);

/* A new node, whose inputs are yet to be set. */
node *node_create(graph *g, node_op op, unsigned bits, size_t count);
node *node_unknown(graph *g, unsigned bits);

/* The one node of this kind, as it is written. Inputs that it does not have are NULL. */
node *node_shared(graph *g, node_op op, unsigned bits, uint64_t value, node *a, node *b, node *c);
node *node_existing(const graph *g, node_op op, unsigned bits, uint64_t value, node *a, node *b);

/* Replaces each phi that has but one input beside itself, and joins the nodes that this makes
 * equal. */
void graph_drop_trivial_phis(graph *g);

static inline node *node_current(node *n)
{
    while (n->same)
        n = n->same;
    return n;
}

static inline bool node_is_pinned(const node *n)
{
    return n->op <= N_ACCESS;
}

static inline bool node_is(const node *n, uint64_t constant)
{
    return n->op == N_CONSTANT && n->value == constant;
}

static inline bool node_has_constant(const node *n, node_op op)
{
    return n->op == op && n->in[1]->op == N_CONSTANT;
}

static inline bool node_is_unknown(const node *n, unknown_kind kind)
{
    return n->op == N_UNKNOWN && n->value == kind;
}

/* fold.c: these simplify what they make, but never regroup a sum of 32 bits, since a carry is found
 * by the sum that it belongs to. */
node *make_constant(graph *g, unsigned bits, uint64_t value);
node *make_unary(graph *g, node_op op, node *a);
node *make(graph *g, node_op op, node *a, node *b);
node *make_with(graph *g, node_op op, node *a, uint64_t constant);
node *make_pair(graph *g, node *low, node *high);
node *make_field(graph *g, node *x, unsigned position, unsigned length, bool is_signed);
node *make_select(graph *g, node *condition, node *a, node *b, bool is_chosen_by_origin);
/* The carry out of `sum`, which is an N_ADD; or the borrow of an N_SUB. */
node *make_carry(graph *g, node *sum);
/* The high word of (high:low) << amount, for amounts up to 32. */
node *make_funnel(graph *g, node *low, node *high, unsigned amount);
/* The function of three inputs with this truth table. */
node *make_table(graph *g, uint8_t table, node *a, node *b, node *c);

static inline node *make_word(graph *g, uint32_t value)
{
    return make_constant(g, 32, value);
}

static inline node *make_not(graph *g, node *a)
{
    return make_unary(g, N_NOT, a);
}

/* The input of a commutative node beside `one`; or NULL. */
node *other_input(const node *x, node_op op, const node *one);

/* What x is, given that `condition` is as said. */
node *value_given(node *x, const node *condition, bool holds);

/* division.c: the quotient or the remainder that this choice completes; or NULL. */
node *division_behind(graph *g, node *condition, node *a, node *b);

#endif
