/* What comparisons and the logic of predicates compute, and when a branch is taken. */
#include "sass/lift/lifter.h"

enum { PREDICATES = 7, MAX_SAVED_STEPS = 128 };
enum { LARGE_FLOAT = 0x47800000, INFINITE_FLOAT = 0x7f800000 };   /* 2^16, and infinity */
enum { LARGE_DOUBLE = 0x40f00000, INFINITE_DOUBLE = 0x7ff00000 }; /* their high words */

/* Every comparison is `a == b` or `a < b`, with its sides swapped or its result negated. */
static const struct comparison {
    const char *name;
    bool is_order, swaps, negates;
} comparisons[] = {
    {"EQ"},
    {"NE", .negates = true},
    {"LT", .is_order = true},
    {"GE", .is_order = true, .negates = true},
    {"GT", .is_order = true, .swaps = true},
    {"LE", .is_order = true, .swaps = true, .negates = true},
};

static const struct comparison *comparison_of(const sass_instr *instr)
{
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (sass_has(instr, comparisons[i].name))
            return &comparisons[i];
    return NULL;
}

/* The predicate that was saved in a bit of x; or NULL. */
static node *saved_bit(graph *g, const node *x, uint64_t bit, int *steps_left)
{
    if (x->op == N_CONSTANT)
        return x->value & bit ? g->always : g->never;
    if (x->op == N_BIT)
        return bit == 1 ? x->in[0] : g->never;
    if (node_has_constant(x, N_MUL) && x->in[0]->op == N_BIT)
        return x->in[1]->value & bit ? x->in[0]->in[0] : g->never;
    if (--*steps_left < 0)
        return NULL;
    if (x->op == N_SELECT && node_has_constant(x->in[1], N_OR) && x->in[1]->in[0] == x->in[2]) {
        node *before = saved_bit(g, x->in[2], bit, steps_left);
        return before && x->in[1]->in[1]->value & bit ? make(g, N_OR, before, x->in[0]) : before;
    }
    if (x->op != N_AND && x->op != N_OR)
        return NULL;
    node *right = saved_bit(g, x->in[1], bit, steps_left);
    if (!right || right == (x->op == N_AND ? g->never : g->always))
        return right;
    node *left = saved_bit(g, x->in[0], bit, steps_left);
    return left ? make(g, x->op, left, right) : NULL;
}

node *is_zero(graph *g, node *x)
{
    uint64_t mask = x->op == N_BIT ? 1 : 0;
    if (node_has_constant(x, N_AND) || (node_has_constant(x, N_MUL) && x->in[0]->op == N_BIT))
        mask = x->in[1]->value;
    node *saved =
        mask && !(mask & (mask - 1)) ? saved_bit(g, x, mask, &(int){MAX_SAVED_STEPS}) : NULL;
    return saved ? make_not(g, saved) : make(g, N_EQUAL, x, g->zero);
}

static node *compare_pairs(graph *g, node_op op, node *const lows[2], node *const highs[2])
{
    node *a = make_pair(g, lows[0], highs[0]);
    return make(g, op, a, make_pair(g, lows[1], highs[1]));
}

/* .EX compares the high words, and where they are equal gives the result for the low ones. */
static node *compare_extended(graph *g, node_op op, node *a, node *b, node *of_lows)
{
    if (of_lows->op == (op == N_EQUAL ? N_EQUAL : N_LESS_U) && of_lows->in[0]->bits == 32)
        return compare_pairs(g, op, of_lows->in, (node *[]){a, b});
    if (op != N_EQUAL && of_lows->op == N_NOT && of_lows->in[0]->op == N_LESS_U)
        return make_not(g, compare_extended(g, op, b, a, of_lows->in[0]));
    node *decided_by_lows = make(g, N_AND, make(g, N_EQUAL, a, b), of_lows);
    return op == N_EQUAL ? decided_by_lows : make(g, N_OR, make(g, op, a, b), decided_by_lows);
}

static node *compare(lifter *l, const struct comparison *c)
{
    graph *g = l->g;
    const sass_instr *instr = l->instr;
    bool is_unsigned = sass_has(instr, "U32") || sass_has(instr, "U64");
    node_op op = !c->is_order ? N_EQUAL : is_unsigned ? N_LESS_U : N_LESS_S;
    const sass_operand *left = l->uses[c->swaps], *right = l->uses[!c->swaps];
    node *a = read_word(l, left, 0), *b = read_word(l, right, 0), *holds;
    if (sass_has(instr, "U64") || sass_has(instr, "S64")) {
        node *a_high = read_word(l, left, 1), *b_high = read_word(l, right, 1);
        holds = compare_pairs(g, op, (node *[]){a, b}, (node *[]){a_high, b_high});
    } else if (sass_has(instr, "EX")) {
        node *of_lows = read_predicate(l, l->uses[3]);
        holds = compare_extended(g, op, a, b, c->negates ? make_not(g, of_lows) : of_lows);
    } else {
        holds = op == N_EQUAL && b == g->zero ? is_zero(g, a) : make(g, op, a, b);
    }
    return c->negates ? make_not(g, holds) : holds;
}

/* ISETP p, q, a, b, c joins the comparison with c for p, and its opposite for q. */
static void write_comparison(lifter *l, node *holds)
{
    node_op join = has_modifier(l, "OR") ? N_OR : has_modifier(l, "XOR") ? N_XOR : N_AND;
    node *other = read_predicate(l, l->uses[2]);
    for (unsigned i = 0; i < l->def_count; i++)
        if (sass_is_real(l->defs[i]->reg))
            write_register(l, l->defs[i]->reg, 0,
                           make(l->g, join, i ? make_not(l->g, holds) : holds, other));
}

static void lift_comparison(lifter *l)
{
    const struct comparison *c = comparison_of(l->instr);
    if (c && l->use_count >= 3 && !l->uses[0]->is_negated && !l->uses[1]->is_negated)
        write_comparison(l, compare(l, c));
}

/* Magnitudes are ordered as their bits are, with NaN on top. So `|x| >= c` bounds the exponent of
 * x, by which sin and cos index their tables. Only a large c is worth following; of a double it is
 * the high word, and the low one is 0. */
static node *compare_magnitude(lifter *l)
{
    const sass_operand *x = l->uses[0], *limit = l->uses[1];
    bool is_double = l->instr->op == SASS_DSETP;
    bool is_at_least = has_modifier(l, "GE") || has_modifier(l, "GEU");
    bool is_below = has_modifier(l, "LT") || has_modifier(l, "LTU");
    if (x->kind != OPERAND_REGISTER || !x->is_absolute || x->is_negated ||
        limit->kind != OPERAND_IMMEDIATE ||
        limit->value < (is_double ? LARGE_DOUBLE : LARGE_FLOAT) ||
        limit->value >= (is_double ? INFINITE_DOUBLE : INFINITE_FLOAT) ||
        (!is_at_least && !is_below))
        return NULL;
    graph *g = l->g;
    node *size = make_with(g, N_AND, read_register(l, x->reg, is_double), INT32_MAX);
    node *is_small = make_with(g, N_LESS_U, size, limit->value);
    if (has_modifier(l, "GE") || has_modifier(l, "LTU"))
        is_small = make(g, N_OR, is_small, node_unknown(g, 1)); /* or no number */
    return is_below ? is_small : make_not(g, is_small);
}

static void lift_float_comparison(lifter *l)
{
    node *holds = l->use_count == 3 ? compare_magnitude(l) : NULL;
    if (holds)
        write_comparison(l, holds);
}

/* An input of PLOP3 may be a register, which stands for its sign. */
static node *read_truth(lifter *l, const sass_operand *x)
{
    if (is_predicate_operand(x) || x->kind != OPERAND_REGISTER || x->is_negated)
        return read_predicate(l, x);
    return make(l->g, N_LESS_S, read_register(l, x->reg, 0), l->g->zero);
}

/* PLOP3 p, q, a, b, c, table of p, table of q */
static void lift_table(lifter *l)
{
    if (l->use_count != 5 || l->def_count != 2)
        return;
    node *a = read_truth(l, l->uses[0]), *b = read_truth(l, l->uses[1]);
    node *c = read_truth(l, l->uses[2]);
    for (unsigned i = 0; i < 2; i++)
        write_register(l, l->defs[i]->reg, 0, make_table(l->g, l->uses[3 + i]->value, a, b, c));
}

/* The first bit of the byte that B1, B2 or B3 names; without a name, 0. */
static unsigned first_bit(const char *name)
{
    return name && name[0] == 'B' ? 8 * ((name[1] - '0') % WORD_BYTES) : 0;
}

/* P2R d, PR, a, mask puts predicates in the place of some of a's bits. */
static void lift_saving(lifter *l)
{
    graph *g = l->g;
    if (l->use_count != 3)
        return;
    unsigned at = first_bit(l->instr->modifier_count ? l->instr->modifiers[0] : NULL);
    node *mask = read_word(l, l->uses[2], 0);
    if (mask->op != N_CONSTANT || mask->value >> PREDICATES)
        return;
    node *word = make_with(g, N_AND, read_word(l, l->uses[1], 0), ~(mask->value << at));
    for (unsigned i = 0; i < PREDICATES; i++) {
        if (mask->value >> i & 1) {
            node *p = read_register(l, (sass_register){l->uses[0]->reg.file, i, 1}, 0);
            word = make(g, N_OR, word, make_with(g, N_SHL, make_unary(g, N_BIT, p), at + i));
        }
    }
    write_result(l, 0, word);
}

/* R2P PR, a, mask */
static void lift_restoring(lifter *l)
{
    graph *g = l->g;
    if (l->def_count != 1 || !l->use_count)
        return;
    node *word = read_register(l, l->uses[0]->reg, 0);
    unsigned at = first_bit(l->uses[0]->suffix);
    if (l->use_count > 1 && l->uses[1]->kind != OPERAND_IMMEDIATE)
        return;
    for (unsigned i = 0; i < PREDICATES; i++) {
        if (l->defs[0]->value >> i & 1) {
            node *is_clear = is_zero(g, make_with(g, N_AND, word, 1U << (at + i)));
            write_register(l, (sass_register){l->defs[0]->reg.file, i, 1}, 0,
                           make_not(g, is_clear));
        }
    }
}

/* A thread's own predicate is one of those that a vote counts. A vote is also how a predicate gets
 * into a uniform register, or into two, which must then be known to agree. */
static node *voted(lifter *l, node *own)
{
    bool is_any = has_modifier(l, "ANY");
    if (!is_any && !has_modifier(l, "ALL"))
        return node_unknown(l->g, 1);
    node_op join = is_any ? N_OR : N_AND;
    if (!l->last_vote || !other_input(l->last_vote, join, own))
        l->last_vote = make(l->g, join, own, node_unknown(l->g, 1));
    return l->last_vote;
}

static void lift_vote(lifter *l)
{
    for (unsigned i = 0; i < l->def_count && l->use_count == 1 && l->guard == l->g->always; i++)
        if (is_predicate_operand(l->defs[i]))
            write_register(l, l->defs[i]->reg, 0, voted(l, read_predicate(l, l->uses[0])));
}

static bool is_plain_branch(const sass_instr *instr)
{
    if (instr->op != SASS_BRA)
        return instr->op == SASS_EXIT || instr->op == SASS_CALL || instr->op == SASS_RET;
    return instr->modifier_count == sass_has(instr, "U");
}

node *branch_condition(lifter *l)
{
    node *condition = l->guard;
    for (unsigned i = 0; i < l->use_count; i++)
        if (is_predicate_operand(l->uses[i]))
            condition = make(l->g, N_AND, condition, read_predicate(l, l->uses[i]));
    return is_plain_branch(l->instr) ? condition : node_unknown(l->g, 1);
}

meaning *const predicate_meanings[SASS_OP_COUNT] = {
    [SASS_ISETP] = lift_comparison,
    [SASS_UISETP] = lift_comparison,
    [SASS_PLOP3] = lift_table,
    [SASS_UPLOP3] = lift_table,
    [SASS_P2R] = lift_saving,
    [SASS_UP2UR] = lift_saving,
    [SASS_R2P] = lift_restoring,
    [SASS_UR2UP] = lift_restoring,
    [SASS_VOTE] = lift_vote,
    [SASS_VOTEU] = lift_vote,
    [SASS_FSETP] = lift_float_comparison,
    [SASS_DSETP] = lift_float_comparison,
};
