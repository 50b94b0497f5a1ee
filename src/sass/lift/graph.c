/* Makes nodes, and keeps the table in which pure ones are found again. */
#include "sass/lift/graph.h"

enum { MAX_INPUTS = 3, MAX_PHI_ROUNDS = 8 };

typedef struct {
    node_op op;
    unsigned bits;
    uint64_t value;
    node *in[MAX_INPUTS];
} node_key;

static node_key key_of(const node *n)
{
    node_key key = {n->op, n->bits, n->value};
    memcpy(key.in, n->in, n->count * sizeof(node *));
    return key;
}

static node **bucket_of(const graph *g, const node_key *key)
{
    const uint64_t mixer = 0x9e3779b97f4a7c15;
    uint64_t hash = (key->value + ((uint64_t)key->op << 40) + key->bits) * mixer;
    for (unsigned i = 0; i < MAX_INPUTS; i++)
        hash = (hash + (uintptr_t)key->in[i]) * mixer;
    return &g->buckets[(hash >> 32) & (g->bucket_count - 1)];
}

static node *find(const graph *g, const node_key *key)
{
    for (node *n = *bucket_of(g, key); n; n = n->next)
        if (n->op == key->op && n->bits == key->bits && n->value == key->value &&
            !memcmp(n->in, key->in, n->count * sizeof(node *)))
            return n;
    return NULL;
}

static void insert(graph *g, node *n)
{
    node_key key = key_of(n);
    node **bucket = bucket_of(g, &key);
    n->next = *bucket;
    *bucket = n;
}

/* A select stands for one instruction's choice, which a patch may have to follow. */
static bool is_shared(const node *n)
{
    return !node_is_pinned(n) && n->op != N_SELECT;
}

static void grow_table(graph *g)
{
    node **old = g->buckets;
    size_t old_count = g->bucket_count;
    g->bucket_count *= 4;
    g->buckets = ARENA_ARRAY(g->mem, node *, g->bucket_count);
    for (size_t i = 0; i < old_count; i++) {
        for (node *n = old[i], *next; n; n = next) {
            next = n->next;
            insert(g, n);
        }
    }
}

void graph_start(graph *g, arena *mem, size_t expected_nodes)
{
    *g = (graph){.mem = mem, .bucket_count = 64, .origin = 1};
    while (g->bucket_count < expected_nodes)
        g->bucket_count *= 2;
    g->buckets = ARENA_ARRAY(mem, node *, g->bucket_count);
    g->zero = make_word(g, 0);
    g->never = make_constant(g, 1, 0);
    g->always = make_constant(g, 1, 1);
}

node *node_create(graph *g, node_op op, unsigned bits, size_t count)
{
    node *n = arena_alloc(g->mem, sizeof *n + count * sizeof(node *));
    n->op = op;
    n->bits = bits;
    n->count = count;
    n->origin = g->origin;
    n->home = node_is_pinned(n) ? g->block : NULL;
    VEC_PUSH(g->mem, g->all, n);
    return n;
}

node *node_unknown(graph *g, unsigned bits)
{
    return node_create(g, N_UNKNOWN, bits, 0);
}

node *node_shared(graph *g, node_op op, unsigned bits, uint64_t value, node *a, node *b, node *c)
{
    node_key key = {op, bits, value, {a, b, c}};
    node *n = find(g, &key);
    if (n)
        return n;
    n = node_create(g, op, bits, (a != NULL) + (b != NULL) + (c != NULL));
    n->value = value;
    memcpy(n->in, key.in, n->count * sizeof(node *));
    insert(g, n);
    if (++g->shared_count > 2 * g->bucket_count)
        grow_table(g);
    return n;
}

node *node_existing(const graph *g, node_op op, unsigned bits, uint64_t value, node *a, node *b)
{
    return find(g, &(node_key){op, bits, value, {a, b}});
}

static node *only_input(node *phi)
{
    node *only = NULL;
    for (uint32_t i = 0; i < phi->count; i++) {
        node *input = node_current(phi->in[i]);
        if (input != phi && only && input != only)
            return NULL;
        only = input == phi ? only : input;
    }
    return only;
}

static bool is_shift_of(node *phi, node *other, const node *amount)
{
    for (uint32_t i = 0; i < phi->count; i++) {
        const node *input = node_current(phi->in[i]);
        if (input->op != N_SHR_U || input->in[1] != amount ||
            node_current(input->in[0]) != node_current(other->in[i]))
            return false;
    }
    return true;
}

/* `for (n = size / 2; n; n /= 2)` may keep both n and the n before it. The prover follows one value
 * through a loop, so the first is said in terms of the second. A block's phis stand together. */
static node *as_shifted_phi(graph *g, size_t index)
{
    node *phi = g->all.at[index], *first = node_current(phi->in[0]);
    if (phi->bits != 32 || !block_is_header(phi->home) || !node_has_constant(first, N_SHR_U))
        return NULL;
    while (g->all.at[index - 1]->op == N_PHI && g->all.at[index - 1]->home == phi->home)
        index--;
    for (; index < g->all.count && g->all.at[index]->op == N_PHI; index++) {
        node *other = g->all.at[index];
        g->origin = phi->origin;
        if (other != phi && other->home == phi->home && !other->same &&
            is_shift_of(phi, other, first->in[1]))
            return make(g, N_SHR_U, other, first->in[1]);
    }
    return NULL;
}

static bool replace_trivial_phis(graph *g)
{
    bool any = false;
    for (size_t i = 0; i < g->all.count; i++) {
        node *n = g->all.at[i];
        if (n->op == N_PHI && !n->same) {
            node *only = only_input(n);
            n->same = only ? only : as_shifted_phi(g, i);
            any |= n->same != NULL;
        }
    }
    return any;
}

static void update_inputs(node *n)
{
    for (uint32_t i = 0; i < n->count; i++)
        n->in[i] = node_current(n->in[i]);
}

/* A phi may have hidden that a loop divides with a reciprocal from before it. */
static void renew(graph *g, node *n)
{
    update_inputs(n);
    g->origin = n->origin;
    if (n->op == N_SELECT && n->bits == 32) {
        n->same = division_behind(g, n->in[0], n->in[1], n->in[2]);
    } else if (is_shared(n) && !n->same) {
        node_key key = key_of(n);
        if (!(n->same = find(g, &key)))
            insert(g, n);
    }
}

void graph_drop_trivial_phis(graph *g)
{
    unsigned rounds = 0;
    while (rounds < MAX_PHI_ROUNDS && replace_trivial_phis(g))
        rounds++;
    if (!rounds)
        return;
    memset(g->buckets, 0, g->bucket_count * sizeof(node *));
    for (size_t i = 0, count = g->all.count; i < count; i++)
        renew(g, g->all.at[i]);
    VEC_EACH (n, g->all)
        update_inputs(*n);
}
