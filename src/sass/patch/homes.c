/* Gives each shadow a home, by colouring: those that are never live together share one, and a
 * shadow prefers the home of one that it is copied from or to. The busiest choose first. */
#include "sass/patch/patcher.h"

enum { NO_HOME = UINT32_MAX };

typedef struct {
    uint64_t words[MAX_SHADOWS / 64];
} shadow_set;

typedef struct {
    uint32_t shadow;
    uint64_t weight;
    shadow_set conflicts, copies;
} shadow_node;

typedef struct {
    const patcher *p;
    shadow_node *nodes;
    shadow_set *live_in; /* by block */
} colouring;

static bool set_has(const shadow_set *s, uint32_t shadow)
{
    return s->words[shadow / 64] >> shadow % 64 & 1;
}

static void set_put(shadow_set *s, uint32_t shadow, bool is_in)
{
    s->words[shadow / 64] &= ~(UINT64_C(1) << shadow % 64);
    s->words[shadow / 64] |= (uint64_t)is_in << shadow % 64;
}

static void set_join(shadow_set *s, const shadow_set *other)
{
    for (size_t i = 0; i < COUNT_OF(s->words); i++)
        s->words[i] |= other->words[i];
}

static void note_use(colouring *c, const step *s, const bounds_origin *from, shadow_set *live)
{
    if (from->kind != FROM_HOLDER || from->holder.kind != HELD_SHADOW)
        return;
    set_put(live, from->holder.index, true);
    set_put(&c->nodes[s->shadow].copies, from->holder.index, true);
}

/* Goes backwards over the steps from `first` up to `end`, which happen at once. */
static void pass_together(colouring *c, const step *first, const step *end, shadow_set *live)
{
    for (const step *s = first; s != end; s = s->next)
        set_put(live, s->shadow, true);
    for (const step *s = first; s != end; s = s->next)
        set_join(&c->nodes[s->shadow].conflicts, live);
    for (const step *s = first; s != end; s = s->next)
        set_put(live, s->shadow, false);
    for (const step *s = first; s != end; s = s->next) {
        note_use(c, s, &s->chosen, live);
        note_use(c, s, &s->otherwise, live);
    }
}

static void pass_in_turn(colouring *c, const step *first, shadow_set *live)
{
    for (const step *end = NULL, *s; end != first; end = s) {
        for (s = first; s->next != end;)
            s = s->next;
        pass_together(c, s, end, live);
    }
}

static shadow_set live_after(colouring *c, const sass_block *b)
{
    const sass_code *code = c->p->code;
    const addition *last = &c->p->additions[b->end - 1];
    const sass_operand *aim = target_of(&code->instrs[b->end - 1]);
    shadow_set live = {0};
    VEC_EACH (next, b->successors) {
        uint32_t first = code->blocks.at[*next].first;
        bool is_taken = aim && aim->value == (int64_t)first * SASS_INSTR_BYTES;
        shadow_set on_edge = c->live_in[*next];
        if (is_taken || first == b->end)
            pass_together(c, is_taken ? last->taken : last->fallen, NULL, &on_edge);
        set_join(&live, &on_edge);
    }
    return live;
}

static bool pass_block(colouring *c, size_t index)
{
    const sass_block *b = &c->p->code->blocks.at[index];
    shadow_set live = live_after(c, b);
    for (uint32_t at = b->end; at-- > b->first;) {
        const addition *added = &c->p->additions[at];
        pass_in_turn(c, added->after, &live);
        for (const check *k = added->checks; k; k = k->next)
            if (k->holder.kind == HELD_SHADOW)
                set_put(&live, k->holder.index, true);
        pass_in_turn(c, added->before, &live);
    }
    bool changed = memcmp(&live, &c->live_in[index], sizeof live) != 0;
    c->live_in[index] = live;
    return changed;
}

static int compare_weights(const void *a, const void *b)
{
    const shadow_node *x = a, *y = b;
    return x->weight != y->weight ? (x->weight < y->weight) - (x->weight > y->weight)
                                  : (int)x->shadow - (int)y->shadow;
}

static uint32_t choose_home(const patcher *p, const shadow_node *nodes, const shadow_node *own)
{
    shadow_set taken = {0}, liked = {0};
    for (const shadow_node *other = nodes; other < own; other++) {
        uint32_t home = p->homes[other->shadow];
        if (set_has(&own->conflicts, other->shadow) || set_has(&other->conflicts, own->shadow))
            set_put(&taken, home, true);
        if (set_has(&own->copies, other->shadow) || set_has(&other->copies, own->shadow))
            set_put(&liked, home, true);
    }
    uint32_t best = NO_HOME;
    for (uint32_t home = 0; home <= p->home_count; home++) {
        if (home < p->home_count && set_has(&taken, home))
            continue;
        if (home < p->home_count && set_has(&liked, home))
            return home;
        best = MIN(best, home);
    }
    return best;
}

void homes_assign(patcher *p)
{
    size_t count = p->shadow_roots.count;
    if (!count)
        return;
    colouring c = {p, ARENA_ARRAY(p->mem, shadow_node, count),
                   ARENA_ARRAY(p->mem, shadow_set, p->code->blocks.count)};
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = p->code->blocks.count; i--;)
            changed |= pass_block(&c, i);
    }
    for (uint32_t shadow = 0; shadow < count; shadow++)
        c.nodes[shadow].shadow = shadow;
    for (uint32_t at = 0; at < p->code->count; at++)
        for (const check *k = p->additions[at].checks; k; k = k->next)
            if (k->holder.kind == HELD_SHADOW)
                c.nodes[k->holder.index].weight += weight_of(k);
    qsort(c.nodes, count, sizeof *c.nodes, compare_weights);
    p->homes = ARENA_ARRAY(p->mem, uint32_t, count);
    for (const shadow_node *node = c.nodes; node < c.nodes + count; node++) {
        p->homes[node->shadow] = choose_home(p, c.nodes, node);
        p->home_count = MAX(p->home_count, p->homes[node->shadow] + 1);
    }
}
