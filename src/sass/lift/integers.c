/* What integer instructions and moves compute. A uniform instruction means the same as its twin. */
#include "sass/lift/lifter.h"

enum { MAX_ADDENDS = 3, WARP_LANES = 32 };

static bool has(const lifter *l, const char *modifier)
{
    return sass_has(l->instr, modifier);
}

static unsigned count_numbers(const lifter *l)
{
    unsigned count = 0;
    while (count < l->use_count && !is_predicate_operand(l->uses[count]))
        count++;
    return count;
}

/* An operand without its negation. */
static node *plain(lifter *l, unsigned use, unsigned word)
{
    return use < l->use_count ? read_word(l, l->uses[use], word) : node_unknown(l->g, 32);
}

static bool is_negated(const lifter *l, unsigned use)
{
    return use < l->use_count && l->uses[use]->is_negated;
}

static unsigned result_words(const lifter *l)
{
    return l->def_count ? MAX(l->defs[0]->reg.count, 1) : 0;
}

/* ---- Sums ---- */

typedef struct {
    node *value;
    bool is_negated;
} addend;

typedef struct {
    node *value;
    node *carries[MAX_ADDENDS]; /* as many hold as the adder carries out */
    unsigned carry_count;
} total;

/* The adder subtracts x as ~x + 1, so it carries unless it borrows. */
static void accumulate(graph *g, total *t, addend x)
{
    node *before = t->value;
    t->value = make(g, x.is_negated ? N_SUB : N_ADD, before, x.value);
    if (x.is_negated && node_is(x.value, 0))
        t->carries[t->carry_count++] = g->always;
    else if (x.is_negated)
        t->carries[t->carry_count++] = make_not(g, make(g, N_LESS_U, before, x.value));
    else if (t->value->op == N_CONSTANT && !node_is(before, 0) && !node_is(x.value, 0))
        t->carries[t->carry_count++] = make(g, N_LESS_U, t->value, before);
    else if (!node_is(before, 0) && !node_is(x.value, 0))
        t->carries[t->carry_count++] = make_carry(g, t->value);
}

static total add_up(graph *g, const addend *addends, unsigned count)
{
    total t = {g->zero};
    for (unsigned negated = 0; negated < 2; negated++)
        for (unsigned i = 0; i < count; i++)
            if (addends[i].is_negated == negated)
                accumulate(g, &t, addends[i]);
    return t;
}

static node *add_carry(graph *g, node *sum, node *carry)
{
    if (carry->op != N_NOT)
        return make(g, N_ADD, sum, make_unary(g, N_BIT, carry));
    node *borrow = make_unary(g, N_BIT, carry->in[0]);
    return make(g, N_SUB, make_with(g, N_ADD, sum, 1), borrow);
}

/* Here a negation is a complement. Only the last carry ends the sum; see terms.h. */
static node *high_of_sum(graph *g, const addend *addends, unsigned count, const total *low)
{
    node *sum = g->zero, *last = g->never;
    for (unsigned i = 0; i < count; i++)
        sum = make(g, N_ADD, sum,
                   addends[i].is_negated ? make_not(g, addends[i].value) : addends[i].value);
    for (unsigned i = 0; i < low->carry_count; i++) {
        if (low->carries[i] != g->never) {
            sum = make(g, N_ADD, add_carry(g, g->zero, last), sum);
            last = low->carries[i];
        }
    }
    return add_carry(g, sum, last);
}

static node *partial_carry(graph *g, const total *t, unknown_kind kind)
{
    node *part = node_create(g, N_UNKNOWN, 1, 2);
    part->value = kind;
    for (unsigned i = 0; i < 2; i++)
        part->in[i] = i < t->carry_count ? t->carries[i] : g->never;
    return part;
}

/* From sm_100 on, those that are dropped are listed too. */
static unsigned count_carries(const lifter *l)
{
    unsigned count = l->def_count;
    while (count > 1 && !sass_is_real(l->defs[count - 1]->reg))
        count--;
    return count ? count - 1 : 0;
}

static void write_carries(lifter *l, const total *t)
{
    if (count_carries(l) == 1 && t->carry_count <= 1) {
        write_register(l, l->defs[1]->reg, 0, t->carry_count ? t->carries[0] : l->g->never);
    } else if (count_carries(l) == 2 && t->carry_count <= 2) {
        write_register(l, l->defs[1]->reg, 0, partial_carry(l->g, t, UNKNOWN_FIRST_CARRY));
        write_register(l, l->defs[2]->reg, 0, partial_carry(l->g, t, UNKNOWN_SECOND_CARRY));
    }
}

static bool are_both_carries(const node *p, const node *q)
{
    return p->op == N_UNKNOWN && q->op == N_UNKNOWN && p->origin == q->origin &&
           p->home == q->home && MIN(p->value, q->value) == UNKNOWN_FIRST_CARRY &&
           MAX(p->value, q->value) == UNKNOWN_SECOND_CARRY;
}

/* Under .X the last operands are carries. */
static node *extended_sum(lifter *l, const addend *addends, unsigned count)
{
    total low = {0};
    for (unsigned i = count_numbers(l); i < l->use_count && low.carry_count < MAX_ADDENDS; i++)
        low.carries[low.carry_count++] = read_predicate(l, l->uses[i]);
    if (low.carry_count == 2 && are_both_carries(low.carries[0], low.carries[1]))
        memcpy(low.carries, low.carries[0]->in, 2 * sizeof(node *));
    if (low.carry_count && node_is_unknown(low.carries[0], UNKNOWN_EITHER_CARRY) &&
        low.carry_count < MAX_ADDENDS) {
        low.carries[low.carry_count++] = low.carries[0]->in[1];
        low.carries[0] = low.carries[0]->in[0];
    }
    return high_of_sum(l->g, addends, count, &low);
}

/* IADD3.X d, p, a, b, RZ, PT, !PT is the low word of a + b + 1. */
static bool adds_one(lifter *l, const addend *addends, unsigned count)
{
    return count_carries(l) == 1 && count == 3 && l->use_count == 5 && !is_negated(l, 0) &&
           !is_negated(l, 1) && !is_negated(l, 2) && addends[2].value == l->g->zero &&
           read_predicate(l, l->uses[3]) == l->g->always &&
           read_predicate(l, l->uses[4]) == l->g->never;
}

static void write_sum(lifter *l, const addend *addends, unsigned count)
{
    if (has(l, "X") && adds_one(l, addends, count)) {
        total t = add_up(l->g, (addend[]){addends[0], addends[1], {make_word(l->g, 1)}}, 3);
        write_result(l, 0, t.value);
        write_register(l, l->defs[1]->reg, 0, partial_carry(l->g, &t, UNKNOWN_EITHER_CARRY));
        return;
    }
    if (has(l, "X")) {
        write_result(l, 0, extended_sum(l, addends, count));
        return;
    }
    total t = add_up(l->g, addends, count);
    write_result(l, 0, t.value);
    write_carries(l, &t);
}

static void lift_sum(lifter *l)
{
    addend lows[MAX_ADDENDS] = {0}, highs[MAX_ADDENDS] = {0};
    unsigned count = count_numbers(l);
    bool is_wide = has(l, "64");
    if (count > MAX_ADDENDS || l->instr->modifier_count > (is_wide || has(l, "X")))
        return;
    for (unsigned i = 0; i < count; i++)
        lows[i] = (addend){plain(l, i, 0), is_negated(l, i)};
    if (!is_wide) {
        write_sum(l, lows, count);
        return;
    }
    for (unsigned i = 0; i < count; i++)
        highs[i] = (addend){plain(l, i, 1), is_negated(l, i)};
    total low = add_up(l->g, lows, count);
    write_result(l, 0, low.value);
    write_result(l, 1, high_of_sum(l->g, highs, count, &low));
}

/* LEA d, a, b, amount is (a << amount) + b. LEA.HI d, a, b, c, amount takes the high word of
 * (c:a) << amount, and .SX32 has a's sign for c. A negation applies after the shift. */
static void lift_scaled_sum(lifter *l)
{
    graph *g = l->g;
    unsigned count = count_numbers(l);
    node *a = plain(l, 0, 0), *amount = plain(l, count - 1, 0), *shifted;
    if (amount->op != N_CONSTANT || amount->value >= 32)
        return;
    if (has(l, "SX32"))
        shifted = make_with(g, N_SHR_S, a, 32 - amount->value);
    else if (has(l, "HI"))
        shifted = make_funnel(g, a, plain(l, 2, 0), amount->value);
    else
        shifted = make(g, N_SHL, a, amount);
    write_sum(l, (addend[]){{shifted, is_negated(l, 0)}, {plain(l, 1, 0), is_negated(l, 1)}}, 2);
}

/* ---- Products ---- */

/* IMAD.WIDE adds 64 bits to the whole product, and IMAD.HI keeps the high word of that. */
static void lift_wide_product(lifter *l)
{
    graph *g = l->g;
    if (has(l, "X") || is_negated(l, 0) || is_negated(l, 1))
        return;
    node *a = plain(l, 0, 0), *b = plain(l, 1, 0);
    addend lows[] = {{make(g, N_MUL, a, b)}, {g->zero}}, highs[] = {{NULL}, {g->zero}};
    highs[0].value = make(g, has(l, "U32") ? N_MUL_HIGH_U : N_MUL_HIGH_S, a, b);
    if (l->use_count > 2) {
        lows[1] = (addend){plain(l, 2, 0), is_negated(l, 2)};
        highs[1] = (addend){plain(l, 2, 1), is_negated(l, 2)};
    }
    total low = add_up(g, lows, 2);
    write_result(l, 0, has(l, "WIDE") ? low.value : high_of_sum(g, highs, 2, &low));
    if (has(l, "WIDE"))
        write_result(l, 1, high_of_sum(g, highs, 2, &low));
}

static void lift_product(lifter *l)
{
    if (has(l, "WIDE") || has(l, "HI")) {
        lift_wide_product(l);
        return;
    }
    if (has(l, "X") && (is_negated(l, 0) || is_negated(l, 1)))
        return;
    node *a = read_number(l, 0), *product = make(l->g, N_MUL, a, read_number(l, 1));
    node *c = l->use_count > 2 ? plain(l, 2, 0) : l->g->zero;
    write_sum(l, (addend[]){{product}, {c, is_negated(l, 2)}}, 2);
}

/* ---- Bits ---- */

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
    bool is_left = has(l, "L"), is_high = has(l, "HI"), is_wide = has(l, "U64") || has(l, "S64");
    node_op op = is_left ? N_SHL : has(l, "S32") || has(l, "S64") ? N_SHR_S : N_SHR_U;
    node *low = plain(l, 0, 0), *amount = plain(l, 1, 0), *high = plain(l, 2, 0);
    unsigned limit = is_wide ? 64 : 32;
    if (has(l, "W"))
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
    node *a = plain(l, 0, 0), *b = plain(l, 1, 0), *c = plain(l, 2, 0);
    node *result = make_table(g, l->uses[3]->value, a, b, c);
    write_result(l, 0, result);
    if (l->def_count != 2)
        return;
    node *is_set = make_not(g, is_zero(g, result));
    node *other = read_predicate(l, l->uses[4]);
    write_register(l, l->defs[0]->reg, 0, make(g, has(l, "PAND") ? N_AND : N_OR, is_set, other));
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
    node *a = plain(l, 0, 0), *selector = plain(l, 1, 0), *b = plain(l, 2, 0);
    if (!l->instr->modifier_count && selector->op == N_CONSTANT)
        write_result(l, 0, permute(l->g, (node *[]){a, b}, selector->value));
}

static void lift_extension(lifter *l)
{
    node *x = plain(l, 0, 0), *length = plain(l, 1, 0);
    if (length->op == N_CONSTANT && length->value < 32)
        write_result(l, 0, make_field(l->g, x, 0, length->value, !has(l, "U32")));
}

/* BMSK d, position, length */
static void lift_mask(lifter *l)
{
    graph *g = l->g;
    if (l->instr->modifier_count)
        return;
    node *position = plain(l, 0, 0), *beyond = make(g, N_SHL, make_word(g, 1), plain(l, 1, 0));
    write_result(l, 0, make(g, N_SHL, make_with(g, N_ADD, beyond, UINT32_MAX), position));
}

/* ---- Choices ---- */

static void lift_selection(lifter *l)
{
    if (l->use_count != 3 || is_negated(l, 0) || is_negated(l, 1))
        return;
    node *condition = read_predicate(l, l->uses[2]);
    for (unsigned word = 0; word < result_words(l); word++) {
        node *a = plain(l, 0, word), *b = plain(l, 1, word);
        write_result(l, word, make_select(l->g, condition, a, b, !sass_is_guarded(l->instr)));
    }
}

/* The predicate after the numbers asks for the minimum. */
static node *extremum(lifter *l, node *a, node *b)
{
    graph *g = l->g;
    bool is_unsigned = has(l, "U32") || has(l, "U64");
    node *wants_least = read_predicate(l, l->uses[count_numbers(l)]);
    node *least = make(g, is_unsigned ? N_MIN_U : N_MIN_S, a, b);
    node *most = make(g, is_unsigned ? N_MAX_U : N_MAX_S, a, b);
    node *x = make_select(g, wants_least, least, most, false);
    return has(l, "RELU") ? make_with(g, N_MAX_S, x, 0) : x;
}

/* From sm_100 on there may be a second predicate, which is false in all code that we know. */
static bool is_plain_extremum(lifter *l)
{
    unsigned count = count_numbers(l);
    unsigned known = has(l, "U32") + has(l, "S32") + has(l, "U64") + has(l, "S64") + has(l, "RELU");
    if (l->instr->modifier_count != known || count < 2)
        return false;
    return l->use_count == count + 1 ||
           (l->use_count == count + 2 && read_predicate(l, l->uses[count + 1]) == l->g->never);
}

static void lift_wide_extremum(lifter *l)
{
    node *pairs[2];
    for (unsigned i = 0; i < 2; i++) {
        node *low = plain(l, i, 0);
        pairs[i] = make_pair(l->g, low, plain(l, i, 1));
    }
    node *x = extremum(l, pairs[0], pairs[1]);
    write_result(l, 0, make_unary(l->g, N_LOW, x));
    write_result(l, 1, make_unary(l->g, N_HIGH, x));
}

static void lift_extremum(lifter *l)
{
    if (!is_plain_extremum(l))
        return;
    if (has(l, "U64") || has(l, "S64")) {
        if (count_numbers(l) == 2 && !is_negated(l, 0) && !is_negated(l, 1))
            lift_wide_extremum(l);
        return;
    }
    node *x = read_number(l, 0);
    for (unsigned i = 1; i < count_numbers(l); i++) {
        node *next = read_number(l, i);
        x = l->instr->op == SASS_VIADDMNMX && i == 1 ? make(l->g, N_ADD, x, next)
                                                     : extremum(l, x, next);
    }
    write_result(l, 0, x);
}

/* ---- Moves ---- */

static void lift_move(lifter *l)
{
    bool has_byte_mask = l->use_count > 1;
    for (unsigned word = 0; !has_byte_mask && !is_negated(l, 0) && word < result_words(l); word++)
        write_result(l, word, plain(l, 0, word));
}

/* Whichever thread it takes the value from, that thread would have used it. */
static void lift_move_to_uniform(lifter *l)
{
    if (!l->instr->modifier_count)
        write_result(l, 0, plain(l, 0, 0));
}

/* -0 * 0 + c moves the constant c through the unit for halves. */
static void lift_half_constant(lifter *l)
{
    const sass_field both_halves = {32, 32};
    if (l->use_count < 3 || l->uses[2]->kind != OPERAND_IMMEDIATE || !is_negated(l, 0) ||
        l->instr->modifier_count != has(l, "MMA"))
        return;
    for (unsigned i = 0; i < 2; i++)
        if (l->uses[i]->kind != OPERAND_REGISTER || sass_is_real(l->uses[i]->reg))
            return;
    write_result(l, 0, make_word(l->g, sass_get(l->instr->word, both_halves)));
}

/* SHFL.IDX p, d, a, 0, 31 is how a warp's number is made known to be the same in all lanes. */
static void lift_shuffle(lifter *l)
{
    if (has(l, "IDX") && node_is(plain(l, 1, 0), 0) && node_is(plain(l, 2, 0), WARP_LANES - 1)) {
        node *x = node_create(l->g, N_BROADCAST, 32, 1);
        x->in[0] = plain(l, 0, 0);
        write_result(l, 0, x);
    }
}

static void lift_division_step(lifter *l, unknown_kind kind, bool is_step)
{
    if (!is_step || is_negated(l, 0) || result_words(l) != 1 || has(l, "U64") || has(l, "S64"))
        return;
    node *input = plain(l, 0, 0), *step = node_create(l->g, N_UNKNOWN, 32, 1);
    step->value = kind;
    step->in[0] = input;
    write_result(l, 0, step);
}

static void lift_to_float(lifter *l)
{
    lift_division_step(l, UNKNOWN_AS_FLOAT, has(l, "RP"));
}

static void lift_reciprocal(lifter *l)
{
    lift_division_step(l, UNKNOWN_RECIPROCAL, has(l, "RCP"));
}

static void lift_to_integer(lifter *l)
{
    lift_division_step(l, UNKNOWN_AS_INTEGER, has(l, "U32") && has(l, "TRUNC"));
}

static void lift_magnitude(lifter *l)
{
    write_result(l, 0, make_unary(l->g, N_ABS, read_number(l, 0)));
}

static void lift_bit_count(lifter *l)
{
    node *x = plain(l, 0, 0);
    write_result(l, 0, make_unary(l->g, N_POPCOUNT, is_negated(l, 0) ? make_not(l->g, x) : x));
}

/* clang-format off */
meaning *const integer_meanings[SASS_OP_COUNT] = {
    [SASS_IADD] = lift_sum, [SASS_IADD3] = lift_sum, [SASS_UIADD3] = lift_sum,
    [SASS_VIADD] = lift_sum, [SASS_UVIADD] = lift_sum,
    [SASS_LEA] = lift_scaled_sum, [SASS_ULEA] = lift_scaled_sum,
    [SASS_IMAD] = lift_product, [SASS_UIMAD] = lift_product,
    [SASS_IMUL] = lift_product,
    [SASS_SHF] = lift_shift, [SASS_USHF] = lift_shift,
    [SASS_LOP3] = lift_logic, [SASS_ULOP3] = lift_logic,
    [SASS_PRMT] = lift_permutation, [SASS_UPRMT] = lift_permutation,
    [SASS_SGXT] = lift_extension, [SASS_USGXT] = lift_extension,
    [SASS_BMSK] = lift_mask, [SASS_UBMSK] = lift_mask,
    [SASS_IABS] = lift_magnitude, [SASS_UIABS] = lift_magnitude,
    [SASS_POPC] = lift_bit_count, [SASS_UPOPC] = lift_bit_count,
    [SASS_SEL] = lift_selection, [SASS_USEL] = lift_selection,
    [SASS_IMNMX] = lift_extremum, [SASS_UIMNMX] = lift_extremum,
    [SASS_VIMNMX] = lift_extremum, [SASS_UVIMNMX] = lift_extremum,
    [SASS_VIMNMX3] = lift_extremum, [SASS_VIADDMNMX] = lift_extremum,
    [SASS_MOV] = lift_move, [SASS_UMOV] = lift_move, [SASS_S2R] = lift_move,
    [SASS_S2UR] = lift_move, [SASS_CS2R] = lift_move, [SASS_CS2UR] = lift_move,
    [SASS_R2UR] = lift_move_to_uniform,
    [SASS_HFMA2] = lift_half_constant,
    [SASS_SHFL] = lift_shuffle,
    [SASS_I2F] = lift_to_float, [SASS_UI2F] = lift_to_float,
    [SASS_MUFU] = lift_reciprocal,
    [SASS_F2I] = lift_to_integer, [SASS_UF2I] = lift_to_integer,
};
/* clang-format on */
