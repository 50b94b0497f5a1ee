/* Keeps the terms of a sum. */
#include "sass/lift/terms.h"

enum { MAX_OPENED_DEPTH = 8, MAX_CARRIES = 3 };

static bool ends_with_carry(const node *x)
{
    return (x->op == N_ADD || x->op == N_SUB) && x->in[1]->op == N_BIT;
}

static node *multiple(graph *g, term t)
{
    return make_with(g, N_MUL, t.x, t.factor);
}

static void add_term(graph *g, term_sum *s, term t)
{
    unsigned at = 0;
    while (at < s->count && s->terms[at].x != t.x)
        at++;
    if (at == MAX_TERMS) {
        node *last = multiple(g, s->terms[at - 1]);
        s->terms[at - 1] = (term){make(g, N_ADD, last, multiple(g, t)), 1};
        return;
    }
    if (at == s->count)
        s->terms[s->count++] = (term){t.x};
    s->terms[at].factor += t.factor;
    if (!s->terms[at].factor) {
        s->count--;
        memmove(&s->terms[at], &s->terms[at + 1], (s->count - at) * sizeof t);
    }
}

static void add_opened(graph *g, term_sum *s, node *x, uint32_t factor, unsigned depth)
{
    bool may_open = depth < MAX_OPENED_DEPTH && s->count + 1 < MAX_TERMS && !ends_with_carry(x);
    if (x->op == N_CONSTANT) {
        s->constant += factor * (uint32_t)x->value;
    } else if (may_open && (x->op == N_ADD || x->op == N_SUB)) {
        add_opened(g, s, x->in[0], factor, depth + 1);
        add_opened(g, s, x->in[1], x->op == N_ADD ? factor : -factor, depth + 1);
    } else if (may_open && x->op == N_NOT) {
        s->constant -= factor;
        add_opened(g, s, x->in[0], -factor, depth + 1);
    } else if (may_open && node_has_constant(x, N_MUL)) {
        add_opened(g, s, x->in[0], factor * (uint32_t)x->in[1]->value, depth + 1);
    } else {
        add_term(g, s, (term){x, factor});
    }
}

void terms_add(graph *g, term_sum *s, node *x, uint32_t factor)
{
    add_opened(g, s, x, factor, 0);
}

uint32_t terms_factor(const term_sum *s, const node *x)
{
    for (unsigned i = 0; i < s->count; i++)
        if (s->terms[i].x == x)
            return s->terms[i].factor;
    return 0;
}

bool terms_take(graph *g, term_sum *s, node *x, uint32_t factor)
{
    if (!terms_factor(s, x))
        return false;
    add_term(g, s, (term){x, -factor});
    return true;
}

static bool is_carry_itself(const node *x, const node *carry)
{
    return x == carry || (ends_with_carry(x) && x->in[1] == carry && x->in[0]->op == N_CONSTANT);
}

/* A sum with two carries is (first + addends) + second. */
static bool holds_carry(const node *x, const node *carry)
{
    if (!ends_with_carry(x) || x->in[1] == carry)
        return ends_with_carry(x);
    x = x->op == N_SUB && node_has_constant(x->in[0], N_ADD) ? x->in[0]->in[0] : x->in[0];
    return is_carry_itself(x->op == N_ADD ? x->in[0] : x, carry);
}

node *terms_holder(const term_sum *s, const node *carry)
{
    for (unsigned i = 0; i < s->count; i++)
        if (holds_carry(s->terms[i].x, carry))
            return s->terms[i].x;
    return NULL;
}

void terms_expose(graph *g, term_sum *s, const node *carry)
{
    for (unsigned i = 0; i < MAX_CARRIES && !terms_factor(s, carry); i++) {
        node *holder = terms_holder(s, carry);
        if (!holder)
            return;
        uint32_t factor = terms_factor(s, holder);
        add_term(g, s, (term){holder, -factor});
        add_term(g, s, (term){holder->in[1], holder->op == N_ADD ? factor : -factor});
        terms_add(g, s, holder->in[0], factor);
    }
}

bool terms_are_multiples(const term_sum *s, uint32_t power_of_two)
{
    uint32_t all = s->constant;
    for (unsigned i = 0; i < s->count; i++)
        all |= s->terms[i].factor;
    return all % power_of_two == 0;
}

node *terms_total(graph *g, const term_sum *s)
{
    node *sum = g->zero;
    for (unsigned i = 0; i < s->count; i++)
        sum = make(g, N_ADD, sum, multiple(g, s->terms[i]));
    return make_with(g, N_ADD, sum, s->constant);
}
