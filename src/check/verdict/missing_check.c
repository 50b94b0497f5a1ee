/* Tells a fault of an operator from one of its caller. If an access leaves a tensor only because
 * two inputs disagree that the operator never compares, what is wrong is that a check is missing.
 *
 * `out[i]` with i < x.size(0): the demand is {x.size(0)} and the supply {out.size(0)}. After
 * TORCH_CHECK(out.size(0) == x.size(0)) they are one group, and any fault is the operator's own. */
#include "check/verdict/verdict.h"

typedef struct {
    terms symbols;
    intmap seen;
} group;

/* What decides the size of a value: not the conditions of its choices, nor where it was read. */
static void add_symbols(group *g, term *t)
{
    if (term_is_const(t) || intmap_get(&g->seen, t->id))
        return;
    intmap_put(&g->seen, t->id, t);
    if (t->op == T_VAR || t->op == T_READ)
        VEC_PUSH(NULL, g->symbols, t);
    else
        for (size_t i = t->op == T_ITE; i < t->count; i++)
            add_symbols(g, t->arg[i]);
}

static void group_free(group *g)
{
    VEC_FREE(g->symbols);
    intmap_free(&g->seen);
}

static bool is_input(const term *t)
{
    bool is_flag = t->range.hi <= 1;
    return t->symbol->kind == SYM_INPUT && !t->symbol->is_of_device && !is_flag;
}

static bool is_index(const term *t)
{
    return t->symbol->kind != SYM_INPUT;
}

static bool touches(const group *g, term *comparison, bool (*is_link)(const term *))
{
    group own = {0};
    add_symbols(&own, comparison);
    bool found = false;
    VEC_EACH (each, own.symbols)
        found |= is_link(*each) && intmap_get(&g->seen, (*each)->id);
    group_free(&own);
    return found;
}

/* Adds all that the facts compare, directly or not, with a link in the group. */
static void spread(group *g, terms facts, bool (*is_link)(const term *))
{
    intmap seen = {0};
    terms parts = {0};
    VEC_EACH (fact, facts)
        term_collect(*fact, 0, &seen, &parts);
    for (size_t before = 0; before != g->symbols.count;) {
        before = g->symbols.count;
        VEC_EACH (part, parts)
            if (((*part)->op == T_GE || (*part)->op == T_EQ) && touches(g, *part, is_link))
                add_symbols(g, *part);
    }
    intmap_free(&seen);
    VEC_FREE(parts);
}

/* The first input of `own` that no test ties to anything in `other`, or NULL. */
static term *unrelated_input(const query *q, const group *own, const group *other)
{
    group related = {0};
    VEC_EACH (each, other->symbols)
        add_symbols(&related, *each);
    spread(&related, q->tested, is_input);
    term *found = NULL;
    VEC_EACH (each, own->symbols) {
        range values = bounds_of((bounds *)&q->known, *each);
        if (!found && is_input(*each) && values.lo < values.hi &&
            !intmap_get(&related.seen, (*each)->id))
            found = *each;
    }
    group_free(&related);
    return found;
}

static const char *name_of(const term *input)
{
    return input->symbol->tensor || !input->name ? input->symbol->about : input->name;
}

static const char *about_data(arena *mem, const group *demand)
{
    VEC_EACH (t, demand->symbols)
        if ((*t)->op == T_READ && is_input(*t) && (*t)->symbol->var->name)
            return arena_printf(mem, "that the values in %s are in range", (*t)->symbol->var->name);
    return NULL;
}

/* An element type enters a size only through the conditions of its choices. */
static const char *about_type(arena *mem, const query *q, const tensor *held, term *limit)
{
    if (!held || !term_mentions(limit, held->element_type))
        return NULL;
    VEC_EACH (fact, q->tested)
        if (term_mentions(*fact, held->element_type))
            return NULL;
    return arena_printf(mem, "of %s", name_of(held->element_type));
}

static const char *about_sizes(arena *mem, const query *q, const group *demand, const group *supply)
{
    const term *loose_supply = unrelated_input(q, supply, demand), *any_supply = NULL;
    const term *loose_demand = unrelated_input(q, demand, supply);
    VEC_EACH (each, supply->symbols)
        any_supply = !any_supply && is_input(*each) ? *each : any_supply;
    if (loose_demand && any_supply)
        return arena_printf(mem, "that relates %s to %s",
                            name_of(loose_supply ? loose_supply : any_supply),
                            name_of(loose_demand));
    return loose_supply ? arena_printf(mem, "that %s is large enough", name_of(loose_supply))
                        : NULL;
}

const char *missing_check_of(arena *mem, const query *q, const object *accessed, term *offset,
                             term *limit)
{
    group demand = {0}, supply = {0};
    add_symbols(&demand, offset);
    spread(&demand, q->facts, is_index);
    add_symbols(&supply, limit);
    const char *missing = about_data(mem, &demand);
    if (!missing)
        missing = about_sizes(mem, q, &demand, &supply);
    if (!missing)
        missing = about_type(mem, q, accessed ? accessed->tensor : NULL, limit);
    group_free(&demand);
    group_free(&supply);
    return missing;
}

static bool has_size_in(const tensor *t, term *where)
{
    for (wide i = 0; i < t->rank->value; i++)
        if (term_mentions(where, t->sizes[i]))
            return true;
    return false;
}

/* More dimensions make a tensor no smaller, so the one that is accessed is the last suspect. */
const char *missing_rank_check(arena *mem, const trace *t, const obligation *o, term *bad)
{
    term *deciding = term_and(bad, path_since(o->path, NULL));
    const tensor *accessed = o->target.object ? o->target.object->tensor : NULL;
    size_t chosen = 0;
    int best = 0;
    for (size_t i = 0; i < t->tensors.count; i++) {
        const tensor *each = t->tensors.at[i];
        wide excess = each->rank->value - t->expected_ranks[i];
        int suspicion = !excess                              ? 0
                        : !has_size_in(each, deciding)       ? 1
                        : (each == accessed) == (excess < 0) ? 3
                                                             : 2;
        chosen = suspicion > best ? i : chosen;
        best = MAX(best, suspicion);
    }
    return arena_printf(mem, "that %s.dim() is %u", t->tensors.at[chosen]->name,
                        t->expected_ranks[chosen]);
}
