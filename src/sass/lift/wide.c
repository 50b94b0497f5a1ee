/* Finds the 64-bit computation that a pair of words stands for.
 *
 * The high word is opened into terms. The low word's computation is then redone in 64 bits, and
 * each step takes from the terms what it adds to the high word. For `&p[i]` with 4-byte elements:
 *
 *     low  = 4 * i + p.low
 *     high = (i >> 30) + 4 * (i >>s 31) + p.high + carry(low)
 *
 * The sum takes its carry, the product takes i >> 30, i takes its sign four times and so becomes a
 * sign extension, and p.low takes p.high and becomes the argument. Terms that are left are added
 * 32 bits up. So the result is exact whatever is matched, and a poor match costs only roots and
 * proofs. */
#include "sass/lift/lifter.h"
#include "sass/lift/terms.h"

enum { MAX_DEPTH = 16, MAX_STEPS = 256, MAX_KINSHIP_DEPTH = 5 };

typedef struct {
    lifter *l;
    graph *g;
    int steps_left;
    unsigned depth;
} widening;

/* The other half of a word that comes from 64 bits in one piece; or NULL. */
static node *partner_of(widening *w, node *low)
{
    if (low->op == N_LOW && low->in[0]->op == N_SHR_U && low->in[0]->in[0]->op == N_PAIR)
        return make(w->g, N_SHR_U, low->in[0]->in[0]->in[1], low->in[0]->in[1]);
    if (low->op == N_LOW && low->in[0]->op == N_SHR_S && low->in[0]->in[0]->op == N_PAIR)
        return make(w->g, N_SHR_S, low->in[0]->in[0]->in[1], low->in[0]->in[1]);
    if (low->op == N_LOW)
        return make_unary(w->g, N_HIGH, low->in[0]);
    if (low->op == N_LOADED && low->value % 2 == 0 &&
        low->in[0]->access->size_bytes >= 2 * WORD_BYTES)
        return node_existing(w->g, N_LOADED, 32, low->value + 1, low->in[0], NULL);
    if (low->op != N_ARGUMENT || low->argument.size_bytes != WORD_BYTES)
        return NULL;
    uint32_t offset_bytes = low->argument.offset_bytes;
    if (offset_bytes % (2 * WORD_BYTES) ||
        !is_in_one_parameter(w->l, (argument_place){offset_bytes, 2 * WORD_BYTES}))
        return NULL;
    return argument_at_place(w->l, (argument_place){offset_bytes + WORD_BYTES, WORD_BYTES});
}

static node *whole_of(widening *w, const node *low)
{
    if (low->op == N_LOW)
        return low->in[0];
    if (low->op == N_LOADED)
        return node_shared(w->g, N_LOADED, 64, low->value / 2, low->in[0], NULL, NULL);
    return argument_at_place(w->l, (argument_place){low->argument.offset_bytes, 2 * WORD_BYTES});
}

static node *sign_of(widening *w, node *low)
{
    return make_with(w->g, N_SHR_S, low, 31);
}

static node *carry_of(widening *w, node *sum)
{
    return make_unary(w->g, N_BIT, make_carry(w->g, sum));
}

static bool is_bitwise(const node *x)
{
    return x->op == N_AND || x->op == N_OR || x->op == N_XOR;
}

/* As in `p & -16`. Another mask makes a number of an address. */
static bool is_alignment(const node *x)
{
    return node_has_constant(x, N_AND) && x->in[1]->value >> 16 == UINT16_MAX;
}

/* ---- Which terms belong to a low word ---- */

static bool is_kin(widening *w, node *low, const term_sum *s, unsigned depth);

static bool are_halves(widening *w, node *low, node *high, unsigned depth)
{
    term_sum s = {0};
    terms_add(w->g, &s, high, 1);
    return is_kin(w, low, &s, depth);
}

static bool is_parallel(const node *low, node *high)
{
    if (low->op == N_SELECT)
        return value_given(high, low->in[0], true) != high;
    return high != low && high->op == low->op && (low->op != N_PHI || high->home == low->home);
}

/* Of two phis, selects or bitwise operations. */
static bool have_kindred_inputs(widening *w, node *low, node *high, unsigned depth)
{
    for (uint32_t i = low->op == N_SELECT; i < low->count && w->steps_left > 0; i++) {
        node *beside = low->op == N_SELECT ? value_given(high, low->in[0], i == 1) : high->in[i];
        if (are_halves(w, low->in[i], beside, depth))
            return true;
    }
    return false;
}

static node *find_parallel(widening *w, node *low, const term_sum *s, unsigned depth)
{
    for (unsigned i = 0; depth && i < s->count; i++)
        if (is_parallel(low, s->terms[i].x) &&
            have_kindred_inputs(w, low, s->terms[i].x, depth - 1))
            return s->terms[i].x;
    return NULL;
}

/* Whether the terms hold something that only this word's high half would. */
static bool is_kin(widening *w, node *low, const term_sum *s, unsigned depth)
{
    graph *g = w->g;
    if (!s->count || low->op == N_CONSTANT || --w->steps_left < 0)
        return false;
    if (terms_factor(s, sign_of(w, low)) || terms_factor(s, partner_of(w, low)) ||
        (low->has_rank && terms_factor(s, shared_window_high(w->l))))
        return true;
    if (low->op == N_ADD || low->op == N_SUB)
        return terms_factor(s, carry_of(w, low)) || terms_holder(s, carry_of(w, low));
    if (low->op == N_MUL)
        return terms_factor(s, make(g, N_MUL_HIGH_U, low->in[0], low->in[1])) ||
               terms_factor(s, make(g, N_MUL_HIGH_S, low->in[0], low->in[1]));
    if (depth && (low->op == N_NOT || is_bitwise(low)) && is_kin(w, low->in[0], s, depth - 1))
        return low->op != N_AND || is_alignment(low);
    return (low->op == N_PHI || low->op == N_SELECT || is_bitwise(low)) &&
           find_parallel(w, low, s, depth);
}

/* ---- Redoing a computation ---- */

/* Each of these yields a node whose low word is `low`, and takes `times` its high word from s. */
static node *widen(widening *w, node *low, term_sum *s, uint32_t times);

static node *extended(widening *w, node *low, bool is_signed)
{
    return make_unary(w->g, is_signed ? N_SIGN_EXTEND : N_ZERO_EXTEND, low);
}

static bool is_sum(const node *x)
{
    return x->op == N_ADD || x->op == N_SUB;
}

/* An earlier address in a chain of them is taken whole, which keeps the work linear. */
static node *widen_known_sum(widening *w, node *low, term_sum *s, uint32_t times)
{
    node *holder = terms_holder(s, carry_of(w, low));
    if (!holder || w->depth == 1 || terms_factor(s, holder) != times)
        return NULL;
    if (s->count > 1 && w->depth < MAX_DEPTH && !node_existing(w->g, N_PAIR, 64, 0, low, holder))
        return NULL;
    terms_take(w->g, s, holder, times);
    return make_pair(w->g, low, holder);
}

static node *widen_sum(widening *w, node *low, term_sum *s, uint32_t times)
{
    node *known = widen_known_sum(w, low, s, times), *carry = carry_of(w, low), *in[2];
    if (known)
        return known;
    uint32_t factors[] = {times, low->op == N_ADD ? times : -times};
    terms_expose(w->g, s, carry);
    if (!terms_take(w->g, s, carry, factors[1]))
        return NULL;
    unsigned first = is_sum(low->in[0]) || low->in[0]->op == N_CONSTANT;
    in[first] = widen(w, low->in[first], s, factors[first]);
    in[!first] = widen(w, low->in[!first], s, factors[!first]);
    return make(w->g, low->op, in[0], in[1]);
}

/* A word is shifted down as (low >> n) + (high << (32 - n)). */
static node *widen_right_shift(widening *w, const node *low, term_sum *s, uint32_t times)
{
    for (unsigned side = 0; low->op == N_ADD && side < 2; side++) {
        const node *from_low = low->in[side], *from_high = low->in[!side];
        if (!node_has_constant(from_low, N_SHR_U) || !node_has_constant(from_high, N_MUL) ||
            from_high->in[1]->value << from_low->in[1]->value != (uint64_t)1 << 32)
            continue;
        node *high = from_high->in[0], *amount = from_low->in[1];
        node_op op = terms_factor(s, make(w->g, N_SHR_S, high, amount)) ? N_SHR_S : N_SHR_U;
        if (terms_take(w->g, s, make(w->g, op, high, amount), times))
            return make(w->g, op, make_pair(w->g, from_low->in[0], high), amount);
    }
    return NULL;
}

/* The factor whose high word is all that stands multiplied with `other`. */
static node *widen_factor(widening *w, node *factor, const node *other, term_sum *s, uint32_t times)
{
    node *high = w->g->zero;
    for (unsigned i = s->count; i--;) {
        node *x = s->terms[i].x;
        if (x->op == N_MUL && s->terms[i].factor == times &&
            (x->in[0] == other || x->in[1] == other)) {
            high = make(w->g, N_ADD, high, x->in[x->in[0] == other]);
            terms_take(w->g, s, x, times);
        }
    }
    return high == w->g->zero ? extended(w, factor, false) : make_pair(w->g, factor, high);
}

/* A factor with its top bit set is negative if the other's low word is taken from the high one. */
static node *widen_multiple(widening *w, node *x, node *factor, term_sum *s, uint32_t times)
{
    term_sum if_negative = *s;
    if (factor->value > INT32_MAX)
        terms_add(w->g, &if_negative, x, times);
    bool is_negative = if_negative.count < s->count;
    *s = is_negative ? if_negative : *s;
    x = widen(w, x, s, times * (uint32_t)factor->value);
    return make(w->g, N_MUL, x, extended(w, factor, is_negative));
}

static node *widen_product(widening *w, const node *low, term_sum *s, uint32_t times)
{
    graph *g = w->g;
    node *a = low->in[0], *b = low->in[1];
    if (terms_take(g, s, make(g, N_MUL_HIGH_S, a, b), times)) {
        a = extended(w, a, true);
        return make(g, N_MUL, a, extended(w, b, true));
    }
    if (!terms_take(g, s, make(g, N_MUL_HIGH_U, a, b), times))
        return NULL;
    if (b->op == N_CONSTANT)
        return widen_multiple(w, a, b, s, times);
    node *wide_a = widen_factor(w, a, b, s, times);
    return make(g, N_MUL, wide_a, widen_factor(w, b, a, s, times));
}

/* A shift by an amount that is not constant has its high word from SHF.L.U64.HI. */
static node *widen_left_shift(widening *w, const node *low, term_sum *s, uint32_t times)
{
    for (unsigned i = 0; i < s->count; i++) {
        node *high = s->terms[i].x, *shift = high->op == N_HIGH ? high->in[0] : high;
        if (shift != high && shift->op == N_SHL && shift->in[1] == low->in[1] &&
            shift->in[0]->op == N_PAIR && shift->in[0]->in[0] == low->in[0] &&
            terms_take(w->g, s, high, times))
            return shift;
    }
    return NULL;
}

static node *join_parallel(widening *w, node *low, node *high)
{
    graph *g = w->g;
    if (low->op == N_PHI) {
        node *phi = node_create(g, N_PHI, 64, low->count);
        phi->home = low->home;
        for (uint32_t i = 0; i < low->count; i++)
            phi->in[i] = make_pair(g, low->in[i], high->in[i]);
        return phi;
    }
    if (low->op != N_SELECT) {
        node *a = make_pair(g, low->in[0], high->in[0]);
        return make(g, low->op, a, make_pair(g, low->in[1], high->in[1]));
    }
    node *a = make_pair(g, low->in[1], value_given(high, low->in[0], true));
    node *b = make_pair(g, low->in[2], value_given(high, low->in[0], false));
    return make_select(g, low->in[0], a, b, low->value);
}

static node *widen_parallel(widening *w, node *low, term_sum *s, uint32_t times)
{
    node *high = find_parallel(w, low, s, MAX_KINSHIP_DEPTH);
    if (!high || !terms_take(w->g, s, high, times))
        return NULL;
    return low->op == N_PHI || low->op == N_SELECT ? make_pair(w->g, low, high)
                                                   : join_parallel(w, low, high);
}

/* One that changes only the low word, as aligning does. */
static node *widen_low_bits(widening *w, node *low, term_sum *s, uint32_t times)
{
    for (unsigned side = 0; side < 2 && (low->op != N_AND || is_alignment(low)); side++) {
        if (!is_kin(w, low->in[side], s, MAX_KINSHIP_DEPTH))
            continue;
        node *x = widen(w, low->in[side], s, times);
        return make(w->g, low->op, x, extended(w, low->in[!side], low->op == N_AND));
    }
    return NULL;
}

static node *widen_operation(widening *w, node *low, term_sum *s, uint32_t times)
{
    node *x = NULL;
    switch (low->op) {
    case N_ADD:
    case N_SUB:
        x = widen_sum(w, low, s, times);
        return x ? x : widen_right_shift(w, low, s, times);
    case N_MUL:
        return widen_product(w, low, s, times);
    case N_SHL:
        return widen_left_shift(w, low, s, times);
    case N_NOT:
        s->constant += times;
        return make_not(w->g, widen(w, low->in[0], s, -times));
    case N_AND:
    case N_OR:
    case N_XOR:
        x = widen_parallel(w, low, s, times);
        return x ? x : widen_low_bits(w, low, s, times);
    case N_PHI:
    case N_SELECT:
        return widen_parallel(w, low, s, times);
    default:
        return terms_take(w->g, s, partner_of(w, low), times) ? whole_of(w, low) : NULL;
    }
}

static node *widen(widening *w, node *low, term_sum *s, uint32_t times)
{
    if (low->op == N_CONSTANT) {
        s->constant += low->value > INT32_MAX ? times : 0;
        return extended(w, low, true);
    }
    bool may_descend = ++w->depth <= MAX_DEPTH && --w->steps_left > 0;
    node *x = may_descend ? widen_operation(w, low, s, times) : NULL;
    w->depth--;
    if (x)
        return x;
    return extended(w, low, terms_take(w->g, s, sign_of(w, low), times));
}

/* ---- Whole pairs ---- */

/* The low word of an argument or a loaded value whose high word this is; or NULL. */
static node *low_beside(widening *w, const node *high)
{
    node *low = NULL;
    if (high->op == N_LOADED && high->value % 2)
        low = node_shared(w->g, N_LOADED, 32, high->value - 1, high->in[0], NULL, NULL);
    else if (high->op == N_ARGUMENT && high->argument.offset_bytes % (2 * WORD_BYTES) == WORD_BYTES)
        low = argument_at_place(
            w->l, (argument_place){high->argument.offset_bytes - WORD_BYTES, WORD_BYTES});
    return low && partner_of(w, low) == high ? low : NULL;
}

/* A pointer whose low word was not found is still in the sum: high << 32 is whole - low. The
 * low word of the window on the block's own shared memory is its rank. */
static node *add_rest(widening *w, node *x, term_sum *s)
{
    graph *g = w->g;
    for (unsigned i = s->count; i--;) {
        term t = s->terms[i];
        node *low = t.factor == 1 || t.factor == UINT32_MAX ? low_beside(w, t.x) : NULL;
        if (low && terms_take(g, s, t.x, t.factor))
            x = make(g, t.factor == 1 ? N_ADD : N_SUB, x,
                     make(g, N_SUB, whole_of(w, low), extended(w, low, false)));
    }
    if (terms_factor(s, shared_window_high(w->l)) == 1) {
        terms_take(g, s, shared_window_high(w->l), 1);
        x = make(g, N_SUB, x, extended(w, g->rank, false));
        x = make(g, N_ADD, window_of(w->l, SPACE_SHARED), x);
    }
    return make(g, N_ADD, x, make_unary(g, N_RAISE, terms_total(g, s)));
}

/* Atomics on bytes work on the word around them, at p - (p & 3). The assembler regroups that sum,
 * and the analysis must see it: the word may reach past the object. */
static node *show_rounding(widening *w, node *low, node *x)
{
    term_sum s = {0};
    terms_add(w->g, &s, low, 1);
    for (unsigned i = 0; i < s.count; i++) {
        node *below = s.terms[i].x;
        if (s.terms[i].factor != UINT32_MAX || !node_has_constant(below, N_AND) ||
            (below->in[1]->value | 1) != WORD_BYTES - 1)
            continue;
        term_sum difference = s;
        terms_take(w->g, &difference, below, UINT32_MAX);
        terms_add(w->g, &difference, below->in[0], UINT32_MAX);
        if (terms_are_multiples(&difference, WORD_BYTES))
            return make_with(w->g, N_AND, make(w->g, N_ADD, x, extended(w, below, false)),
                             ~below->in[1]->value);
    }
    return x;
}

void resolve_pair(lifter *l, node *pair)
{
    widening w = {l, l->g, MAX_STEPS};
    node *low = pair->in[0], *high = pair->in[1];
    l->g->origin = low->origin;
    if ((low->op == N_PHI || low->op == N_SELECT) && is_parallel(low, high)) {
        pair->same = join_parallel(&w, low, high);
        return;
    }
    term_sum s = {0};
    terms_add(l->g, &s, high, 1);
    bool is_small = !s.count && !s.constant && low->op != N_CONSTANT;
    node *x = is_small ? extended(&w, low, false) : widen(&w, low, &s, 1);
    x = show_rounding(&w, low, add_rest(&w, x, &s));
    if (node_current(x) == pair)
        x = make(l->g, N_ADD, extended(&w, low, false), make_unary(l->g, N_RAISE, high));
    pair->same = x;
}
