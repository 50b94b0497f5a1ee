/* Makes pure nodes in a canonical form: constants are folded and come second, a shift to the left
 * is a product, and the high half of a product with a power of two is a shift to the right. The
 * many ways in which the assembler scales an index then look alike. */
#include "sass/lift/graph.h"

enum { MAX_IMPLICATION_DEPTH = 2, MAX_SKIPPED_SELECTS = 8 };

static uint64_t all_ones(unsigned bits)
{
    return UINT64_MAX >> (64 - bits);
}

static int64_t as_signed(const node *constant)
{
    unsigned spare = 64 - constant->bits;
    return (int64_t)(constant->value << spare) >> spare;
}

node *make_constant(graph *g, unsigned bits, uint64_t value)
{
    return node_shared(g, N_CONSTANT, bits, value & all_ones(bits), NULL, NULL, NULL);
}

/* ---- One input ---- */

static unsigned unary_bits(node_op op, const node *a)
{
    if (op == N_LOW || op == N_HIGH || op == N_BIT)
        return 32;
    return op == N_RAISE || op == N_ZERO_EXTEND || op == N_SIGN_EXTEND ? 64 : a->bits;
}

static uint64_t compute_unary(node_op op, const node *a)
{
    switch (op) {
    case N_HIGH:
        return a->value >> 32;
    case N_RAISE:
        return a->value << 32;
    case N_SIGN_EXTEND:
        return as_signed(a);
    case N_ABS:
        return as_signed(a) < 0 ? -a->value : a->value;
    case N_POPCOUNT:
        return __builtin_popcountll(a->value);
    case N_NOT:
        return ~a->value;
    default:
        return a->value;
    }
}

node *make_unary(graph *g, node_op op, node *a)
{
    if (a->op == N_CONSTANT)
        return make_constant(g, unary_bits(op, a), compute_unary(op, a));
    if (op == N_NOT && a->op == N_NOT)
        return a->in[0];
    if ((op == N_LOW || op == N_HIGH) && a->op == N_PAIR)
        return a->in[op == N_HIGH];
    return node_shared(g, op, unary_bits(op, a), 0, a, NULL, NULL);
}

/* ---- Two inputs ---- */

static bool is_commutative(node_op op)
{
    return op == N_ADD || op == N_MUL || op == N_MUL_HIGH_U || op == N_MUL_HIGH_S || op == N_AND ||
           op == N_OR || op == N_XOR;
}

static bool compute(node_op op, const node *a, const node *b, uint64_t *out)
{
    uint64_t x = a->value, y = b->value;
    switch (op) {
    case N_ADD:
    case N_SUB:
        *out = op == N_ADD ? x + y : x - y;
        return true;
    case N_MUL:
        *out = x * y;
        return true;
    case N_MUL_HIGH_U:
    case N_MUL_HIGH_S:
        *out = (op == N_MUL_HIGH_U ? x * y : (uint64_t)(as_signed(a) * as_signed(b))) >> 32;
        return true;
    case N_AND:
    case N_OR:
        *out = op == N_AND ? x & y : x | y;
        return true;
    case N_XOR:
        *out = x ^ y;
        return true;
    case N_SHR_U:
        *out = y < a->bits ? x >> y : 0;
        return true;
    case N_SHR_S:
        *out = as_signed(a) >> MIN(y, 63);
        return true;
    case N_EQUAL:
        *out = x == y;
        return true;
    case N_LESS_U:
    case N_LESS_S:
        *out = op == N_LESS_U ? x < y : as_signed(a) < as_signed(b);
        return true;
    default:
        return false;
    }
}

static node *fold_high_product(graph *g, node_op op, node *a, uint64_t factor)
{
    if (factor & (factor - 1) || (op == N_MUL_HIGH_S && factor > INT32_MAX))
        return NULL;
    if (!factor)
        return g->zero;
    return make_with(g, op == N_MUL_HIGH_U ? N_SHR_U : N_SHR_S, a, 32 - __builtin_ctzll(factor));
}

static node *fold_shift(graph *g, node_op op, node *a, uint64_t amount)
{
    if (!amount)
        return a;
    if (op == N_SHR_S && node_has_constant(a, N_SHR_S) && a->in[1]->value == a->bits - 1U)
        return a;
    if (amount >= a->bits)
        return op == N_SHR_S ? make_with(g, op, a, a->bits - 1) : make_constant(g, a->bits, 0);
    return op == N_SHL ? make_with(g, N_MUL, a, (uint64_t)1 << amount) : NULL;
}

static node *fold_constant_operand(graph *g, node_op op, node *a, node *b)
{
    bool is_zero = !b->value, is_full = b->value == all_ones(b->bits);
    switch (op) {
    case N_ADD:
        if (a->bits == 64 && node_has_constant(a, N_ADD))
            return make_with(g, N_ADD, a->in[0], a->in[1]->value + b->value);
        return is_zero ? a : NULL;
    case N_SUB:
        return is_zero || a->bits == 64 ? make_with(g, N_ADD, a, -b->value) : NULL;
    case N_MUL:
        return is_zero ? b : b->value == 1 ? a : NULL;
    case N_MUL_HIGH_U:
    case N_MUL_HIGH_S:
        return fold_high_product(g, op, a, b->value);
    case N_AND:
        return is_zero ? b : is_full ? a : NULL;
    case N_OR:
        return is_zero ? a : is_full ? b : NULL;
    case N_XOR:
        return is_zero ? a : is_full ? make_not(g, a) : NULL;
    case N_SHL:
    case N_SHR_U:
    case N_SHR_S:
        return fold_shift(g, op, a, b->value);
    default:
        return NULL;
    }
}

node *other_input(const node *x, node_op op, const node *one)
{
    if (x->op != op || (x->in[0] != one && x->in[1] != one))
        return NULL;
    return x->in[x->in[0] == one];
}

/* Two registers are swapped with three exclusive ors. */
static node *fold_equal_inputs(node_op op, node *a, node *b)
{
    if (op != N_XOR)
        return a == b && (op == N_AND || op == N_OR) ? a : NULL;
    node *rest = other_input(a, N_XOR, b);
    return rest ? rest : other_input(b, N_XOR, a);
}

static bool keeps_rank(node_op op, const node *a, const node *b)
{
    if (op == N_AND)
        return a->has_rank && (b->op != N_CONSTANT || b->value >> 24 == UINT8_MAX);
    if (op == N_SUB)
        return a->has_rank && !b->has_rank;
    return (op == N_ADD || op == N_OR || op == N_XOR) && (a->has_rank || b->has_rank);
}

node *make(graph *g, node_op op, node *a, node *b)
{
    unsigned bits = op >= N_EQUAL ? 1 : a->bits;
    uint64_t value;
    if (a->op == N_CONSTANT && b->op == N_CONSTANT && compute(op, a, b, &value))
        return make_constant(g, bits, value);
    if (a->op == N_CONSTANT && is_commutative(op))
        return make(g, op, b, a);
    node *n = b->op == N_CONSTANT ? fold_constant_operand(g, op, a, b) : NULL;
    if (n || (n = fold_equal_inputs(op, a, b)))
        return n;
    n = is_commutative(op) ? node_existing(g, op, bits, 0, b, a) : NULL;
    n = n ? n : node_shared(g, op, bits, 0, a, b, NULL);
    n->has_rank |= keeps_rank(op, a, b);
    return n;
}

node *make_with(graph *g, node_op op, node *a, uint64_t constant)
{
    bool is_shift = op == N_SHL || op == N_SHR_U || op == N_SHR_S;
    return make(g, op, a, make_constant(g, is_shift ? 32 : a->bits, constant));
}

node *make_pair(graph *g, node *low, node *high)
{
    if (low->op == N_CONSTANT && high->op == N_CONSTANT)
        return make_constant(g, 64, high->value << 32 | low->value);
    return node_shared(g, N_PAIR, 64, 0, low, high, NULL);
}

node *make_field(graph *g, node *x, unsigned position, unsigned length, bool is_signed)
{
    if (position + length >= 32)
        return make_with(g, is_signed ? N_SHR_S : N_SHR_U, x, position);
    if (!is_signed || !length)
        return make_with(g, N_AND, make_with(g, N_SHR_U, x, position), ((uint64_t)1 << length) - 1);
    node *at = make_word(g, position);
    return node_shared(g, N_FIELD, 32, true, x, at, make_word(g, length));
}

node *make_carry(graph *g, node *sum)
{
    return sum->op == N_ADD ? make(g, N_LESS_U, sum, sum->in[0])
                            : make(g, N_LESS_U, sum->in[0], sum->in[1]);
}

node *make_funnel(graph *g, node *low, node *high, unsigned amount)
{
    node *from_low = make_with(g, N_SHR_U, low, 32 - amount);
    return make(g, N_ADD, from_low, make_with(g, N_SHL, high, amount));
}

/* ---- Choices ---- */

typedef enum { TRUTH_FALSE, TRUTH_TRUE, TRUTH_UNKNOWN } truth;

static truth opposite(truth t)
{
    return t == TRUTH_UNKNOWN ? t : !t;
}

static truth truth_given(const node *p, const node *condition, bool holds, unsigned depth)
{
    if (condition->op == N_NOT)
        return truth_given(p, condition->in[0], !holds, depth);
    if (p->op == N_NOT)
        return opposite(truth_given(p->in[0], condition, holds, depth));
    if (p == condition || !depth)
        return p == condition ? (truth)holds : TRUTH_UNKNOWN;
    for (unsigned i = 0; i < 2 && condition->op == (holds ? N_AND : N_OR); i++) {
        truth by_part = truth_given(p, condition->in[i], holds, depth - 1);
        if (by_part != TRUTH_UNKNOWN)
            return by_part;
    }
    truth deciding = p->op == N_OR ? TRUTH_TRUE : TRUTH_FALSE;
    for (unsigned i = 0; i < 2 && (p->op == N_AND || p->op == N_OR); i++)
        if (truth_given(p->in[i], condition, holds, depth - 1) == deciding)
            return deciding;
    return TRUTH_UNKNOWN;
}

node *value_given(node *x, const node *condition, bool holds)
{
    for (unsigned i = 0; i < MAX_SKIPPED_SELECTS && x->op == N_SELECT; i++) {
        truth chosen = truth_given(x->in[0], condition, holds, MAX_IMPLICATION_DEPTH);
        if (chosen == TRUTH_UNKNOWN)
            break;
        x = x->in[chosen == TRUTH_TRUE ? 1 : 2];
    }
    return x;
}

node *make_select(graph *g, node *condition, node *a, node *b, bool is_chosen_by_origin)
{
    a = value_given(a, condition, true);
    b = value_given(b, condition, false);
    if (condition->op == N_CONSTANT || a == b)
        return condition == g->never ? b : a;
    node *n = a->bits == 32 ? division_behind(g, condition, a, b) : NULL;
    if (n)
        return n;
    n = node_create(g, N_SELECT, a->bits, 3);
    n->value = is_chosen_by_origin && !g->is_in_division;
    n->has_rank = a->has_rank || b->has_rank;
    memcpy(n->in, (node *[]){condition, a, b}, 3 * sizeof(node *));
    return n;
}

/* ---- Truth tables ---- */

/* The table of each input by itself. */
static const uint8_t input_tables[] = {0xf0, 0xcc, 0xaa};

static uint8_t fix_input(uint8_t table, unsigned input, bool value)
{
    unsigned distance = 4 >> input;
    uint8_t kept = table & (value ? input_tables[input] : ~input_tables[input]);
    return kept | (value ? kept >> distance : kept << distance);
}

static bool depends_on(uint8_t table, unsigned input)
{
    return fix_input(table, input, false) != fix_input(table, input, true);
}

static node *build_table(graph *g, uint8_t table, node *const in[3]);

/* As one input, or its opposite, joined with a function of the others; or NULL. */
static node *split_off(graph *g, uint8_t table, node *const in[3], unsigned input)
{
    uint8_t clear = fix_input(table, input, false), set = fix_input(table, input, true);
    if (!clear || !set)
        return make(g, N_AND, build_table(g, clear | set, in),
                    set ? in[input] : make_not(g, in[input]));
    if (clear == UINT8_MAX || set == UINT8_MAX)
        return make(g, N_OR, build_table(g, clear & set, in),
                    set == UINT8_MAX ? in[input] : make_not(g, in[input]));
    return (clear ^ set) == UINT8_MAX ? make(g, N_XOR, build_table(g, clear, in), in[input]) : NULL;
}

static node *build_table(graph *g, uint8_t table, node *const in[3])
{
    if (!table || table == UINT8_MAX)
        return make_constant(g, in[0]->bits, table ? UINT64_MAX : 0);
    for (unsigned input = 3; input--;) {
        node *n = depends_on(table, input) ? split_off(g, table, in, input) : NULL;
        if (n)
            return n;
    }
    unsigned mask = in[1]->op == N_CONSTANT ? 1 : 2;
    node *set = make(g, N_AND, build_table(g, fix_input(table, mask, true), in), in[mask]);
    node *clear = build_table(g, fix_input(table, mask, false), in);
    return make(g, N_OR, set, make(g, N_AND, clear, make_not(g, in[mask])));
}

node *make_table(graph *g, uint8_t table, node *a, node *b, node *c)
{
    node *const in[] = {a, b, c};
    for (unsigned i = 0; i < 3; i++)
        if (node_is(in[i], 0) || node_is(in[i], all_ones(a->bits)))
            table = fix_input(table, i, in[i]->value);
    return build_table(g, table, in);
}
