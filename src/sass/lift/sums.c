/* What sums and products compute, with their carries. */
#include "sass/lift/lifter.h"

enum { MAX_ADDENDS = 3 };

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
    if (has_modifier(l, "X") && adds_one(l, addends, count)) {
        total t = add_up(l->g, (addend[]){addends[0], addends[1], {make_word(l->g, 1)}}, 3);
        write_result(l, 0, t.value);
        write_register(l, l->defs[1]->reg, 0, partial_carry(l->g, &t, UNKNOWN_EITHER_CARRY));
        return;
    }
    if (has_modifier(l, "X")) {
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
    bool is_wide = has_modifier(l, "64");
    if (count > MAX_ADDENDS || l->instr->modifier_count > (is_wide || has_modifier(l, "X")))
        return;
    for (unsigned i = 0; i < count; i++)
        lows[i] = (addend){read_plain(l, i, 0), is_negated(l, i)};
    if (!is_wide) {
        write_sum(l, lows, count);
        return;
    }
    for (unsigned i = 0; i < count; i++)
        highs[i] = (addend){read_plain(l, i, 1), is_negated(l, i)};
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
    node *a = read_plain(l, 0, 0), *amount = read_plain(l, count - 1, 0), *shifted;
    if (amount->op != N_CONSTANT || amount->value >= 32)
        return;
    if (has_modifier(l, "SX32"))
        shifted = make_with(g, N_SHR_S, a, 32 - amount->value);
    else if (has_modifier(l, "HI"))
        shifted = make_funnel(g, a, read_plain(l, 2, 0), amount->value);
    else
        shifted = make(g, N_SHL, a, amount);
    write_sum(l, (addend[]){{shifted, is_negated(l, 0)}, {read_plain(l, 1, 0), is_negated(l, 1)}},
              2);
}

/* ---- Products ---- */

/* IMAD.WIDE adds 64 bits to the whole product, and IMAD.HI keeps the high word of that. */
static void lift_wide_product(lifter *l)
{
    graph *g = l->g;
    if (has_modifier(l, "X") || is_negated(l, 0) || is_negated(l, 1))
        return;
    node *a = read_plain(l, 0, 0), *b = read_plain(l, 1, 0);
    addend lows[] = {{make(g, N_MUL, a, b)}, {g->zero}}, highs[] = {{NULL}, {g->zero}};
    highs[0].value = make(g, has_modifier(l, "U32") ? N_MUL_HIGH_U : N_MUL_HIGH_S, a, b);
    if (l->use_count > 2) {
        lows[1] = (addend){read_plain(l, 2, 0), is_negated(l, 2)};
        highs[1] = (addend){read_plain(l, 2, 1), is_negated(l, 2)};
    }
    total low = add_up(g, lows, 2);
    write_result(l, 0, has_modifier(l, "WIDE") ? low.value : high_of_sum(g, highs, 2, &low));
    if (has_modifier(l, "WIDE"))
        write_result(l, 1, high_of_sum(g, highs, 2, &low));
}

static void lift_product(lifter *l)
{
    if (has_modifier(l, "WIDE") || has_modifier(l, "HI")) {
        lift_wide_product(l);
        return;
    }
    if (has_modifier(l, "X") && (is_negated(l, 0) || is_negated(l, 1)))
        return;
    node *a = read_number(l, 0), *product = make(l->g, N_MUL, a, read_number(l, 1));
    node *c = l->use_count > 2 ? read_plain(l, 2, 0) : l->g->zero;
    write_sum(l, (addend[]){{product}, {c, is_negated(l, 2)}}, 2);
}

meaning *const sum_meanings[SASS_OP_COUNT] = {
    [SASS_IADD] = lift_sum,        [SASS_IADD3] = lift_sum,    [SASS_UIADD3] = lift_sum,
    [SASS_VIADD] = lift_sum,       [SASS_UVIADD] = lift_sum,   [SASS_LEA] = lift_scaled_sum,
    [SASS_ULEA] = lift_scaled_sum, [SASS_IMAD] = lift_product, [SASS_UIMAD] = lift_product,
    [SASS_IMUL] = lift_product,
};
