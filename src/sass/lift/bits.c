/* What shifts, logic and the other instructions on bits compute. */
#include "sass/lift/lifter.h"

static node *shift_by_constant(graph *g, node *low, node *high, unsigned left, node_op right_op)
{
    /* The word of (high:low) whose lowest bit is bit 32 - left; zeros or the sign lie beyond. */
    int at = 32 - (int)left;
    if (at <= 0)
        return make_with(g, N_SHL, low, -at);
    return at >= 32 ? make_with(g, right_op, high, at - 32) : make_funnel(g, low, high, left);
}

/* SHF d, low, amount, high shifts 64 bits, and keeps the low word or with .HI the high one. */
static void lift_shift(lifter *l)
{
    graph *g = l->g;
    bool is_left = has_modifier(l, "L"), is_high = has_modifier(l, "HI"),
         is_wide = has_modifier(l, "U64") || has_modifier(l, "S64");
    node_op op = is_left                                            ? N_SHL
                 : has_modifier(l, "S32") || has_modifier(l, "S64") ? N_SHR_S
                                                                    : N_SHR_U;
    node *low = read_plain(l, 0, 0), *amount = read_plain(l, 1, 0), *high = read_plain(l, 2, 0);
    unsigned limit = is_wide ? 64 : 32;
    if (has_modifier(l, "W"))
        amount = make_with(g, N_AND, amount, limit - 1);
    if (is_left != is_high) {
        write_result(l, 0, make(g, op, is_left ? low : high, amount));
    } else if (amount->op == N_CONSTANT && amount->value < limit) {
        unsigned left = is_left ? amount->value : 32 - amount->value;
        write_result(l, 0, shift_by_constant(g, low, high, left, op));
    } else {
        amount = is_wide ? amount : make_with(g, N_MIN_U, amount, limit);
        node *shifted = make(g, op, make_pair(g, low, high), amount);
        write_result(l, 0, make_unary(g, is_high ? N_HIGH : N_LOW, shifted));
    }
}

/* LOP3 [p,] d, a, b, c, table, q also sets p to d != 0 or q. */
static void lift_logic(lifter *l)
{
    graph *g = l->g;
    if (count_numbers(l) != 4 || l->uses[3]->kind != OPERAND_IMMEDIATE || is_negated(l, 0) ||
        is_negated(l, 1) || is_negated(l, 2))
        return;
    node *a = read_plain(l, 0, 0), *b = read_plain(l, 1, 0), *c = read_plain(l, 2, 0);
    node *result = make_table(g, l->uses[3]->value, a, b, c);
    write_result(l, 0, result);
    if (l->def_count != 2)
        return;
    node *is_set = make_not(g, is_zero(g, result));
    node *other = read_predicate(l, l->uses[4]);
    write_register(l, l->defs[0]->reg, 0,
                   make(g, has_modifier(l, "PAND") ? N_AND : N_OR, is_set, other));
}

/* Each digit of the selector picks one of eight bytes, or with its top bit that byte's sign. */
static node *permute(graph *g, node *const words[2], unsigned selector)
{
    node *sum = g->zero;
    for (unsigned at = 0, length; at < WORD_BYTES; at += length) {
        unsigned digit = selector >> 4 * at & 15, byte = digit % 4, signs = 0;
        length = digit < 8;
        while (length && at + length < WORD_BYTES && byte + length < WORD_BYTES &&
               (selector >> 4 * (at + length) & 15) == digit + length)
            length++;
        unsigned sign_digit = 8 | (digit + MAX(length, 1) - 1);
        while (at + length + signs < WORD_BYTES &&
               (selector >> 4 * (at + length + signs) & 15) == sign_digit)
            signs++;
        node *source = words[digit / 4 % 2];
        node *run = length ? make_field(g, source, 8 * byte, 8 * length, signs)
                           : make_field(g, source, 8 * byte + 7, 1, true);
        length += signs;
        if (signs && at + length < WORD_BYTES)
            run = make_field(g, run, 0, 8 * length, false);
        sum = make(g, N_ADD, sum, make_with(g, N_SHL, run, 8 * at));
    }
    return sum;
}

static void lift_permutation(lifter *l)
{
    node *a = read_plain(l, 0, 0), *selector = read_plain(l, 1, 0), *b = read_plain(l, 2, 0);
    if (!l->instr->modifier_count && selector->op == N_CONSTANT)
        write_result(l, 0, permute(l->g, (node *[]){a, b}, selector->value));
}

static node *low_ones(graph *g, node *count)
{
    return make_with(g, N_ADD, make(g, N_SHL, make_word(g, 1), count), UINT32_MAX);
}

static void lift_extension(lifter *l)
{
    node *x = read_plain(l, 0, 0), *length = read_plain(l, 1, 0);
    if (length->op == N_CONSTANT && length->value < 32)
        write_result(l, 0, make_field(l->g, x, 0, length->value, !has_modifier(l, "U32")));
    else if (has_modifier(l, "U32") && !has_modifier(l, "W"))
        write_result(l, 0, make(l->g, N_AND, x, low_ones(l->g, length)));
}

/* BMSK d, position, length */
static void lift_mask(lifter *l)
{
    node *position = read_plain(l, 0, 0), *ones = low_ones(l->g, read_plain(l, 1, 0));
    if (!l->instr->modifier_count)
        write_result(l, 0, make(l->g, N_SHL, ones, position));
}

static void lift_bit_count(lifter *l)
{
    node *x = read_plain(l, 0, 0);
    write_result(l, 0, make_unary(l->g, N_POPCOUNT, is_negated(l, 0) ? make_not(l->g, x) : x));
}

/* Only its range is kept: the place of a bit, or -1 if there is none. */
static void lift_leading_one(lifter *l)
{
    node *count = make_with(l->g, N_MIN_U, node_unknown(l->g, 32), 32);
    write_result(l, 0, make_with(l->g, N_SUB, count, 1));
}

meaning *const bit_meanings[SASS_OP_COUNT] = {
    [SASS_SHF] = lift_shift,      [SASS_USHF] = lift_shift,       [SASS_LOP3] = lift_logic,
    [SASS_ULOP3] = lift_logic,    [SASS_PRMT] = lift_permutation, [SASS_UPRMT] = lift_permutation,
    [SASS_SGXT] = lift_extension, [SASS_USGXT] = lift_extension,  [SASS_BMSK] = lift_mask,
    [SASS_UBMSK] = lift_mask,     [SASS_FLO] = lift_leading_one,  [SASS_UFLO] = lift_leading_one,
    [SASS_POPC] = lift_bit_count, [SASS_UPOPC] = lift_bit_count,
};
