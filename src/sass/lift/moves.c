/* What the instructions compute that choose a value, move it or convert it. */
#include "sass/lift/lifter.h"

enum { WARP_LANES = 32 };

static unsigned result_words(const lifter *l)
{
    return l->def_count ? MAX(l->defs[0]->reg.count, 1) : 0;
}

/* ---- Choices ---- */

static void lift_selection(lifter *l)
{
    if (l->use_count != 3 || is_negated(l, 0) || is_negated(l, 1))
        return;
    node *condition = read_predicate(l, l->uses[2]);
    for (unsigned word = 0; word < result_words(l); word++) {
        node *a = read_plain(l, 0, word), *b = read_plain(l, 1, word);
        write_result(l, word, make_select(l->g, condition, a, b, !sass_is_guarded(l->instr)));
    }
}

/* The predicate after the numbers asks for the minimum. */
static node *extremum(lifter *l, node *a, node *b)
{
    graph *g = l->g;
    bool is_unsigned = has_modifier(l, "U32") || has_modifier(l, "U64");
    node *wants_least = read_predicate(l, l->uses[count_numbers(l)]);
    node *least = make(g, is_unsigned ? N_MIN_U : N_MIN_S, a, b);
    node *most = make(g, is_unsigned ? N_MAX_U : N_MAX_S, a, b);
    node *x = make_select(g, wants_least, least, most, false);
    return has_modifier(l, "RELU") ? make_with(g, N_MAX_S, x, 0) : x;
}

/* From sm_100 on there may be a second predicate, which is false in all code that we know. */
static bool is_plain_extremum(lifter *l)
{
    unsigned count = count_numbers(l);
    unsigned known = has_modifier(l, "U32") + has_modifier(l, "S32") + has_modifier(l, "U64") +
                     has_modifier(l, "S64") + has_modifier(l, "RELU");
    if (l->instr->modifier_count != known || count < 2)
        return false;
    return l->use_count == count + 1 ||
           (l->use_count == count + 2 && read_predicate(l, l->uses[count + 1]) == l->g->never);
}

static void lift_wide_extremum(lifter *l)
{
    node *pairs[2];
    for (unsigned i = 0; i < 2; i++) {
        node *low = read_plain(l, i, 0);
        pairs[i] = make_pair(l->g, low, read_plain(l, i, 1));
    }
    node *x = extremum(l, pairs[0], pairs[1]);
    write_result(l, 0, make_unary(l->g, N_LOW, x));
    write_result(l, 1, make_unary(l->g, N_HIGH, x));
}

static void lift_extremum(lifter *l)
{
    if (!is_plain_extremum(l))
        return;
    if (has_modifier(l, "U64") || has_modifier(l, "S64")) {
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

static void lift_magnitude(lifter *l)
{
    write_result(l, 0, make_unary(l->g, N_ABS, read_number(l, 0)));
}

/* ---- Moves ---- */

static void lift_move(lifter *l)
{
    bool has_byte_mask = l->use_count > 1;
    for (unsigned word = 0; !has_byte_mask && !is_negated(l, 0) && word < result_words(l); word++)
        write_result(l, word, read_plain(l, 0, word));
}

/* Whichever thread it takes the value from, that thread would have used it. */
static void lift_move_to_uniform(lifter *l)
{
    if (!l->instr->modifier_count)
        write_result(l, 0, read_plain(l, 0, 0));
}

/* -0 * 0 + c moves the constant c through the unit for halves. */
static void lift_half_constant(lifter *l)
{
    const sass_field both_halves = {32, 32};
    if (l->use_count < 3 || l->uses[2]->kind != OPERAND_IMMEDIATE || !is_negated(l, 0) ||
        l->instr->modifier_count != has_modifier(l, "MMA"))
        return;
    for (unsigned i = 0; i < 2; i++)
        if (l->uses[i]->kind != OPERAND_REGISTER || sass_is_real(l->uses[i]->reg))
            return;
    write_result(l, 0, make_word(l->g, sass_get(l->instr->word, both_halves)));
}

/* SHFL.IDX p, d, a, 0, 31 is how a warp's number is made known to be the same in all lanes. */
static void lift_shuffle(lifter *l)
{
    if (has_modifier(l, "IDX") && node_is(read_plain(l, 1, 0), 0) &&
        node_is(read_plain(l, 2, 0), WARP_LANES - 1)) {
        node *x = node_create(l->g, N_BROADCAST, 32, 1);
        x->in[0] = read_plain(l, 0, 0);
        write_result(l, 0, x);
    }
}

/* ---- The steps that division.c looks for ---- */

static void write_step(lifter *l, node_op op, bool is_signed, node *input)
{
    if (result_words(l) == 1)
        write_result(l, 0, node_shared(l->g, op, 32, is_signed, input, NULL, NULL));
}

static void lift_to_float(lifter *l)
{
    bool is_signed = !has_modifier(l, "U32");
    if (has_modifier(l, "RP") && l->instr->modifier_count == 1 + !is_signed)
        write_step(l, N_AS_FLOAT, is_signed, read_number(l, 0));
}

static void lift_reciprocal(lifter *l)
{
    node *x = has_modifier(l, "RCP") ? read_number(l, 0) : NULL;
    if (x && x->op == N_AS_FLOAT)
        write_step(l, N_RECIPROCAL, false, x);
}

static void lift_to_integer(lifter *l)
{
    node *x = has_modifier(l, "U32") && has_modifier(l, "TRUNC") ? read_number(l, 0) : NULL;
    if (x && x->op == N_ADD && x->in[0]->op == N_RECIPROCAL)
        write_step(l, N_AS_INTEGER, false, x);
}

meaning *const move_meanings[SASS_OP_COUNT] = {
    [SASS_IABS] = lift_magnitude,
    [SASS_UIABS] = lift_magnitude,
    [SASS_SEL] = lift_selection,
    [SASS_USEL] = lift_selection,
    [SASS_IMNMX] = lift_extremum,
    [SASS_UIMNMX] = lift_extremum,
    [SASS_VIMNMX] = lift_extremum,
    [SASS_UVIMNMX] = lift_extremum,
    [SASS_VIMNMX3] = lift_extremum,
    [SASS_VIADDMNMX] = lift_extremum,
    [SASS_MOV] = lift_move,
    [SASS_UMOV] = lift_move,
    [SASS_S2R] = lift_move,
    [SASS_S2UR] = lift_move,
    [SASS_CS2R] = lift_move,
    [SASS_CS2UR] = lift_move,
    [SASS_R2UR] = lift_move_to_uniform,
    [SASS_HFMA2] = lift_half_constant,
    [SASS_SHFL] = lift_shuffle,
    [SASS_I2F] = lift_to_float,
    [SASS_UI2F] = lift_to_float,
    [SASS_MUFU] = lift_reciprocal,
    [SASS_F2I] = lift_to_integer,
    [SASS_UF2I] = lift_to_integer,
};
