/* There is no instruction that divides integers. The assembler multiplies by a reciprocal that it
 * takes from the floating-point unit, and gets a quotient that may be too small by two:
 *
 *     e = integer(bits(1 / float(d)) + 0x0ffffffe)      a little under 2^32 / d
 *     q = high((e + high(e * (-e * d))) * n)
 *     r = n - q * d
 *     twice: if r >= d then r -= d, q += 1
 *
 * Signed division does this with magnitudes, and then chooses the sign. */
#include "sass/lift/graph.h"

enum { RECIPROCAL_BIAS = 0x0ffffffe };

typedef struct {
    node *rest, *divisor;
    node *kept, *corrected;
} correction;

typedef struct {
    node *dividend, *quotient;
} estimate;

/* ---- 32 bits ---- */

static bool is_negation(const node *x, const node *of)
{
    if (of->op == N_CONSTANT)
        return node_is(x, (uint32_t)-of->value);
    return x->op == N_SUB && node_is(x->in[0], 0) && x->in[1] == of;
}

static bool is_negated_product(const node *x, const node *a, const node *b)
{
    const node *beside_a = other_input(x, N_MUL, a), *beside_b = other_input(x, N_MUL, b);
    if ((beside_a && is_negation(beside_a, b)) || (beside_b && is_negation(beside_b, a)))
        return true;
    return x->op == N_SUB && node_is(x->in[0], 0) && other_input(x->in[1], N_MUL, a) == b;
}

static bool is_rough_reciprocal(const node *x, const node *divisor)
{
    if (x->op != N_AS_INTEGER)
        return false;
    const node *biased = x->in[0];
    if (biased->op != N_ADD || !node_is(biased->in[1], RECIPROCAL_BIAS) ||
        biased->in[0]->op != N_RECIPROCAL)
        return false;
    const node *as_float = biased->in[0]->in[0];
    return as_float->op == N_AS_FLOAT && as_float->in[0] == divisor;
}

static bool is_reciprocal(const node *x, const node *divisor)
{
    for (unsigned side = 0; x->op == N_ADD && side < 2; side++) {
        const node *rough = x->in[side], *error = other_input(x->in[!side], N_MUL_HIGH_U, rough);
        if (error && is_rough_reciprocal(rough, divisor) &&
            is_negated_product(error, rough, divisor))
            return true;
    }
    return false;
}

/* With a power of two for a dividend, the product has become a shift. */
static bool is_estimate(estimate e, const node *divisor)
{
    const node *reciprocal = other_input(e.quotient, N_MUL_HIGH_U, e.dividend);
    if (node_has_constant(e.quotient, N_SHR_U) &&
        node_is(e.dividend, (uint64_t)1 << (32 - e.quotient->in[1]->value)))
        reciprocal = e.quotient->in[0];
    return reciprocal && is_reciprocal(reciprocal, divisor);
}

/* Whether `rest` is n - q * d for the estimated quotient. */
static bool find_estimate(const node *rest, const node *divisor, estimate *out)
{
    for (unsigned i = 0; rest->op == N_ADD && i < 4; i++) {
        const node *product = rest->in[i / 2];
        if (product->op != N_MUL)
            continue;
        node *factor = product->in[i % 2];
        *out = (estimate){rest->in[!(i / 2)], factor->op == N_SUB ? factor->in[1] : factor};
        if (is_negated_product(product, out->quotient, divisor) && is_estimate(*out, divisor))
            return true;
    }
    return false;
}

static bool as_correction(const node *condition, node *a, node *b, correction *out)
{
    if (condition->op == N_NOT)
        return as_correction(condition->in[0], b, a, out);
    if (condition->op != N_LESS_U)
        return false;
    *out = (correction){condition->in[0], condition->in[1], a, b};
    return true;
}

static bool is_correction(const node *x, correction *out)
{
    return x->op == N_SELECT && as_correction(x->in[0], x->in[1], x->in[2], out);
}

static bool corrects_rest(correction c)
{
    const node *x = c.corrected, *addend = other_input(x, N_ADD, c.rest);
    if (c.kept != c.rest)
        return false;
    return addend ? is_negation(addend, c.divisor)
                  : x->op == N_SUB && x->in[0] == c.rest && x->in[1] == c.divisor;
}

static bool corrects_quotient(correction c)
{
    const node *addend = other_input(c.corrected, N_ADD, c.kept);
    return addend && node_is(addend, 1);
}

static node *unsigned_division(graph *g, correction second)
{
    correction first, of_quotient;
    estimate e;
    if (!is_correction(second.rest, &first) || first.divisor != second.divisor ||
        !corrects_rest(first) || !find_estimate(first.rest, first.divisor, &e))
        return NULL;
    if (corrects_rest(second))
        return make(g, N_REM_U, e.dividend, first.divisor);
    if (!corrects_quotient(second) || !is_correction(second.kept, &of_quotient) ||
        of_quotient.rest != first.rest || of_quotient.divisor != first.divisor ||
        of_quotient.kept != e.quotient || !corrects_quotient(of_quotient))
        return NULL;
    return make(g, N_DIV_U, e.dividend, first.divisor);
}

/* ---- 64 bits ---- */

/* The high word of n - q * d is n.high + ~x + 1 - borrow. */
static node *high_of_dividend(graph *g, const node *rest)
{
    if (rest->op != N_SUB || rest->in[1]->op != N_BIT || !node_has_constant(rest->in[0], N_ADD) ||
        !node_is(rest->in[0]->in[1], 1))
        return NULL;
    const node *sum = rest->in[0]->in[0];
    if (sum->op != N_ADD)
        return sum->op == N_NOT ? g->zero : NULL;
    bool is_first = sum->in[0]->op != N_NOT;
    return is_first == (sum->in[1]->op == N_NOT) ? sum->in[!is_first] : NULL;
}

static node *wide_dividend(graph *g, correction first)
{
    if (first.rest->op != N_PAIR)
        return NULL;
    const node *low = first.rest->in[0];
    node *high = high_of_dividend(g, first.rest->in[1]);
    bool is_rest =
        low->op == N_SUB && other_input(low->in[1], N_MUL, make_unary(g, N_LOW, first.divisor));
    return is_rest && high ? make_pair(g, low->in[0], high) : NULL;
}

/* The subroutine's name vouches for its estimate. The second correction chooses each half of the
 * remainder or the quotient. */
static node *half_of_division(graph *g, correction second)
{
    correction first;
    if (second.rest->op != N_PAIR || !is_correction(second.rest->in[0], &first) ||
        first.divisor != second.divisor)
        return NULL;
    node *n = wide_dividend(g, first);
    const node *step = other_input(second.corrected, N_ADD, second.kept);
    if (n && (second.kept == second.rest->in[0] || second.kept == second.rest->in[1]))
        return make_unary(g, second.kept == second.rest->in[0] ? N_LOW : N_HIGH,
                          make(g, N_REM_U, n, first.divisor));
    if (!n || !step || (!node_is(step, 1) && step->op != N_BIT))
        return NULL;
    return make_unary(g, step->op == N_BIT ? N_HIGH : N_LOW, make(g, N_DIV_U, n, first.divisor));
}

/* ---- Signs ---- */

/* `negative` if `sign` is below 0, else `positive`. */
static node *signed_division(graph *g, const node *sign, const node *negative, const node *positive)
{
    if ((positive->op != N_DIV_U && positive->op != N_REM_U) || !is_negation(negative, positive) ||
        positive->in[0]->op != N_ABS || positive->in[1]->op != N_ABS)
        return NULL;
    node *n = positive->in[0]->in[0], *d = positive->in[1]->in[0];
    if (positive->op == N_REM_U)
        return sign == n ? make(g, N_REM_S, n, d) : NULL;
    return other_input(sign, N_XOR, n) == d ? make(g, N_DIV_S, n, d) : NULL;
}

node *division_behind(graph *g, node *condition, node *a, node *b)
{
    correction last;
    if (condition->op == N_NOT)
        return division_behind(g, condition->in[0], b, a);
    if (condition->op == N_LESS_S && node_is(condition->in[1], 0))
        return signed_division(g, condition->in[0], a, b);
    if (!as_correction(condition, a, b, &last))
        return NULL;
    if (last.rest->bits == 32)
        return unsigned_division(g, last);
    return g->is_in_division ? half_of_division(g, last) : NULL;
}
