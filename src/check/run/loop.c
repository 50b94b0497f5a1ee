/* Runs a loop. A probe, with placeholders for all that an iteration may change, shows how things
 * change; then the body runs once more as iteration k, for any k that is reached. Short loops that
 * have no good summary are unrolled instead. */
#include "check/query/invariant.h"
#include "check/run/models/models.h"

enum {
    UNROLL_MAX = 64,
    UNROLL_WRITES_MAX = 32,
    UNROLL_LAUNCHES_MAX = 8,
    UNROLL_SHORT_MAX = 8,
    UNROLLED_COPIES_MAX = 256,
    INVARIANT_SEARCHES_MAX = 40,
};

static const char written_in_loop[] = "memory that a loop writes irregularly";

/* An object whose changes are not a few scalars. */
typedef struct {
    object *object;
    content *placeholder; /* for what earlier iterations left */
    const content *at_header;
} region;

typedef struct {
    machine *m;
    const loop *loop;
    edge entry;
    uint32_t first_object;
    size_t first_obligation, first_device_object;
    size_t first_node, nodes_max; /* of graphs; each pass numbers its own from the first */
    recurrence r;
    VEC(region) regions;
    bool writes_integers, writes_pointers, launches, calls_unknown;
} summary;

/* One run of the body. */
typedef struct {
    edge start, back; /* `back.to` is NULL if no path goes round again */
    edges exits;
    uint32_t first_id;
    uint64_t started;
    bool has_endings;
} pass;

static void run_pass(summary *s, pass *p)
{
    machine *m = s->m;
    edges back = {0};
    uint64_t endings = m->endings, launches = m->launches, unknown_calls = m->unknown_calls;
    p->started = ++m->time;
    run_region(m, s->loop, p->start, &back, &p->exits);
    p->back = back.count ? edges_merge(m, back, s->entry.to->phi_count) : (edge){0};
    p->has_endings = m->endings != endings;
    s->launches |= m->launches != launches;
    s->calls_unknown |= m->unknown_calls != unknown_calls;
    s->nodes_max = MAX(s->nodes_max, m->graph_nodes);
}

static void discard_pass(summary *s, pass *p)
{
    VEC_FREE(p->exits);
    s->m->trace->obligations.count = s->first_obligation;
    s->m->graph_nodes = s->first_node;
}

static void take_exits(pass *p, edges *out)
{
    VEC_EACH (e, p->exits)
        VEC_PUSH(NULL, *out, *e);
    VEC_FREE(p->exits);
}

static term *read_carried(const carried *v, size_t index, edge at)
{
    if (v->kind == CARRIED_PHI)
        return at.values[index];
    slot held = memory_get(at.state.memory, v->object);
    return v->kind == CARRIED_FREED ? held.freed
                                    : content_load(held.content, v->offset, v->bits / 8);
}

/* The state at the header, with each carried variable as its placeholder or its closed form. */
static edge header_state(summary *s, bool closed)
{
    edge start = s->entry;
    start.values = ARENA_ARRAY(s->m->mem, term *, start.to->phi_count + 1);
    VEC_EACH (each, s->regions) {
        slot held = memory_get(start.state.memory, each->object);
        each->placeholder = content_opaque(written_in_loop);
        bool knows_first = closed && !s->m->launch && s->launches;
        held.content = each->at_header =
            knows_first
                ? content_merge(term_ge(term_const(0), s->r.k), held.content, each->placeholder)
                : each->placeholder;
        start.state.memory = memory_put(start.state.memory, held);
    }
    for (size_t i = 0; i < s->r.variables.count; i++) {
        carried *v = &s->r.variables.at[i];
        term *value = closed ? v->closed : v->current;
        if (v->kind == CARRIED_PHI) {
            start.values[i] = value;
            continue;
        }
        slot held = memory_get(start.state.memory, v->object);
        if (v->kind == CARRIED_FREED)
            held.freed = value;
        else
            held.content = content_store(held.content, (effect){v->offset, term_const(v->bits / 8),
                                                                value, start.state.path});
        start.state.memory = memory_put(start.state.memory, held);
    }
    return start;
}

static bool has_region(const summary *s, const object *o)
{
    VEC_EACH (each, s->regions)
        if (each->object == o)
            return true;
    return false;
}

static bool add_variable(summary *s, carried v)
{
    VEC_EACH (known, s->r.variables)
        if (known->kind == v.kind && known->object == v.object && known->offset == v.offset &&
            known->bits == v.bits)
            return false;
    v.first = read_carried(&v, 0, s->entry);
    VEC_PUSH(NULL, s->r.variables, v);
    return true;
}

static bool is_cell(const effect *e)
{
    return e->value && term_is_const(e->offset) && e->size->value <= 8;
}

/* A write of known extent that covers no more than a small struct, as scalars. One that ends the
 * pass as it began, as a count of references does, is not carried. */
static bool add_cells(summary *s, slot before, slot after, const effect *e, bool *news)
{
    enum { STRUCT_BYTES_MAX = 128 };
    if (!e->offset || !term_is_const(e->offset) || !term_is_const(e->size) ||
        e->size->value > STRUCT_BYTES_MAX || s->r.variables.count > 4 * STRUCT_BYTES_MAX)
        return false;
    wide unit =
        is_cell(e) ? e->size->value : wide_gcd(wide_gcd(e->offset->value, e->size->value), 8);
    for (wide at = 0; at < e->size->value; at += unit) {
        term *offset = term_plus(e->offset, at), *was = content_load(before.content, offset, unit);
        if (content_load(after.content, offset, unit) != was)
            *news |= add_variable(s, (carried){CARRIED_CELL, after.object, offset, 8 * unit});
    }
    return true;
}

/* Learns what the pass changed. Yields whether it relied on something that turns out to change. */
static bool learn_changes(summary *s, const pass *p, bool *learnt)
{
    slots changed = {0};
    memory_changes(p->back.state.memory, p->start.state.memory, s->first_object, &changed);
    size_t variables = s->r.variables.count;
    bool relied = false;
    VEC_EACH (after, changed) {
        object *o = after->object;
        slot before = memory_get(p->start.state.memory, o);
        bool news = false;
        if (after->freed != before.freed)
            news = add_variable(s, (carried){CARRIED_FREED, o, NULL, 64});
        effects done = {0};
        content_effects(after->content, before.content, &done);
        VEC_EACH (e, done) {
            if (has_region(s, o) || add_cells(s, before, *after, e, &news))
                continue;
            VEC_PUSH(NULL, s->regions, (region){o});
            news = true;
        }
        VEC_EACH (e, done) {
            bool is_element = e->value && !is_cell(e);
            s->writes_pointers |= is_element && e->value->flags & HAS_POINTER;
            s->writes_integers |=
                is_element && !(e->value->flags & HAS_OPAQUE) && e->value->op != T_RATIO;
        }
        VEC_FREE(done);
        *learnt |= news;
        relied |= news && o->read_at >= p->started;
    }
    VEC_FREE(changed);
    return relied || s->r.variables.count > variables;
}

/* Cells of an object that is also a region would hide the region's writes. */
static void drop_cells_of_regions(summary *s)
{
    size_t kept = 0;
    VEC_EACH (v, s->r.variables)
        if (v->kind != CARRIED_CELL || !has_region(s, v->object))
            s->r.variables.at[kept++] = *v;
    s->r.variables.count = kept;
}

static void create_placeholders(carried *v)
{
    term *t = term_opaque(RANGE_ALL, "a variable that a loop changes irregularly", NULL);
    t->flags |= HAS_ITERATION | (v->bits ? HAS_FREE : 0) | (v->first->flags & HAS_POINTER);
    v->current = t;
    v->moved = v->first->flags & HAS_POINTER ? term_opaque(RANGE_ALL, t->symbol->about, t) : NULL;
    if (v->moved) {
        v->moved->symbol->is_aligned = true;
        t->symbol->origin = term_add(v->first, v->moved);
    }
}

/* Probes until a run has relied on nothing that changes. With `shallow`, what it leaves is only a
 * safe guess at the state after the loop. */
static pass probe(summary *s, bool shallow)
{
    for (;;) {
        drop_cells_of_regions(s);
        pass p = {.first_id = s->r.first_id = term_next_id()};
        VEC_EACH (v, s->r.variables)
            create_placeholders(v);
        p.start = header_state(s, false);
        s->m->probing++;
        run_pass(s, &p);
        s->m->probing--;
        bool learnt = false;
        if (!p.back.to || (!learn_changes(s, &p, &learnt) && !(shallow && learnt)))
            return p;
        discard_pass(s, &p);
    }
}

static bool walks_command_line(const summary *s, uint64_t options_before)
{
    term *argc = s->m->trace->arguments.count;
    if (s->m->launch || s->launches || !argc)
        return false;
    terms conditions = {0};
    term_conjuncts(s->r.goes_on, &conditions);
    bool counts_arguments = false;
    VEC_EACH (c, conditions)
        counts_arguments |= (*c)->op == T_GE && term_is(poly_coefficient((*c)->arg[0], argc), 1);
    VEC_FREE(conditions);
    return counts_arguments || s->m->options_read != options_before;
}

static void solve(summary *s, const pass *probed, uint64_t options_before)
{
    drop_cells_of_regions(s);
    for (size_t i = 0; i < s->r.variables.count; i++) {
        carried *v = &s->r.variables.at[i];
        v->next = read_carried(v, i, probed->back);
    }
    s->r.goes_on = path_since(probed->back.state.path, s->entry.state.path);
    s->r.on_host = !s->m->launch;
    s->r.reads_options = walks_command_line(s, options_before);
    s->r.is_selfish = false;
    recurrence_solve(&s->r);
}

/* As when it goes through a few owners of buffers, and lets go of each. */
static bool changes_memory_irregularly(const recurrence *r)
{
    VEC_EACH (v, r->variables)
        if (v->kind != CARRIED_PHI && !v->is_exact)
            return true;
    return false;
}

static unsigned unroll_limit(const summary *s)
{
    const recurrence *r = &s->r;
    if (term_is(r->second_reached, 0))
        return 1;
    if (r->is_fixed && DOUBLINGS_MAX * s->m->unrolled <= UNROLLED_COPIES_MAX)
        return DOUBLINGS_MAX + 1;
    bool has_count = r->count && term_is_const(r->count);
    wide count = has_count ? MAX(r->count->value, 0) : UNROLL_MAX;
    if (!has_count && r->on_host && r->k->range.hi <= UNROLL_SHORT_MAX) {
        has_count = true;
        count = r->k->range.hi;
    }
    bool starts_known = true;
    VEC_EACH (v, r->variables)
        starts_known &=
            v->is_exact || !term_mentions(r->goes_on, v->current) || term_is_const(v->first);
    wide worthwhile = 1;
    bool only_adds_nodes = has_count && s->nodes_max > s->first_node && !s->launches;
    if (only_adds_nodes || (r->is_selfish && (has_count || (starts_known && !r->is_counted))))
        worthwhile = UNROLL_MAX;
    else if (has_count && r->on_host && s->writes_pointers)
        worthwhile = UNROLLED_COPIES_MAX;
    else if (has_count && r->on_host && s->writes_integers)
        worthwhile = UNROLL_WRITES_MAX;
    else if (has_count && r->on_host && (s->calls_unknown || changes_memory_irregularly(r)))
        worthwhile = UNROLL_SHORT_MAX;
    if (s->launches && has_count && !s->writes_pointers)
        worthwhile = MIN(worthwhile, r->is_selfish ? UNROLL_MAX : UNROLL_LAUNCHES_MAX);
    bool affordable = count * s->m->unrolled <= UNROLLED_COPIES_MAX;
    return count <= worthwhile && affordable ? (unsigned)count + 1 : 0;
}

static bool unroll(summary *s, unsigned limit, edges *out)
{
    pass p = {.back = s->entry};
    unsigned outer = s->m->unrolled;
    s->m->unrolled *= MAX(limit - 1, 1);
    for (unsigned i = 0; i < limit && p.back.to; i++) {
        p.start = p.back;
        run_pass(s, &p);
    }
    s->m->unrolled = outer;
    if (p.back.to)
        discard_pass(s, &p);
    else
        take_exits(&p, out);
    return !p.back.to;
}

/* Memory at the start of iteration k is what the iterations before it left. */
static void summarise_regions(summary *s, const pass *p, repetition runs)
{
    VEC_EACH (each, s->regions) {
        effects done = {0};
        content_effects(memory_get(p->back.state.memory, each->object).content, each->at_header,
                        &done);
        const content *before = memory_get(s->entry.state.memory, each->object).content;
        content_redirect(each->placeholder, content_repeated(before, done, runs, written_in_loop));
        VEC_FREE(done);
    }
}

static void define_symbols(summary *s, term *t, uint32_t first_id, term *fact)
{
    terms symbols = term_symbols(t, first_id);
    VEC_PUSH(NULL, symbols, s->r.k);
    VEC_EACH (each, symbols) {
        symbol *sym = (*each)->symbol;
        if (sym->var->id < first_id || (sym->definition && sym->definition->time == s->m->time))
            continue;
        definition added = {fact, s->m->time, sym->definition};
        sym->definition = arena_copy(term_arena(), &added, sizeof added);
    }
    VEC_FREE(symbols);
}

/* After the loop, k is the iteration that left. That is a fact about k and no condition on the
 * path, unless some iteration may have ended the program. */
static void leave(summary *s, pass *p, const path *body, edges *out)
{
    const path *rest = s->entry.state.path;
    term *any_exit = term_bool(false);
    VEC_EACH (e, p->exits)
        any_exit = term_or(any_exit, path_since(e->state.path, body));
    term *count = p->exits.count == 1 && !p->has_endings && s->r.count
                      ? term_max(s->r.count, term_const(0))
                      : NULL;
    term *left = term_and(s->r.reached, any_exit);
    s->m->time++;
    if (p->has_endings)
        rest = path_extend(rest, left, false);
    else
        define_symbols(s, left, p->first_id,
                       count ? term_eq(s->r.k, count) : term_implies(path_since(rest, NULL), left));
    for (size_t i = 0; i < p->exits.count; i++) {
        edge e = p->exits.at[i];
        term *taken = i + 1 < p->exits.count ? path_since(e.state.path, body) : term_bool(true);
        e.state.path = path_extend(rest, taken, false);
        rest = path_extend(rest, term_not(taken), false);
        for (size_t j = 0; count && e.to && j < e.to->phi_count; j++)
            e.values[j] = term_substitute(e.values[j], s->r.k, count);
        VEC_PUSH(NULL, *out, e);
    }
    VEC_FREE(p->exits);
}

static void find_invariants(summary *s)
{
    machine *m = s->m;
    bool matters = false;
    VEC_EACH (v, s->r.variables)
        matters |= v->arbitrary != NULL;
    if (matters && !m->probing && (m->launch || s->launches) &&
        m->invariant_searches++ < INVARIANT_SEARCHES_MAX)
        invariants_find(&s->r, s->entry.state.path, m->time);
}

/* Runs iteration k. Fails if that changes something that the probe did not. */
static bool run_summarised(summary *s, edges *out)
{
    find_invariants(s);
    pass p = {.first_id = s->r.k->id, .start = header_state(s, true)};
    const path *body = p.start.state.path = path_mark(s->entry.state.path, s->r.reached);
    run_pass(s, &p);
    bool learnt = false;
    if (p.back.to)
        learn_changes(s, &p, &learnt);
    if (learnt) {
        discard_pass(s, &p);
        return false;
    }
    repetition runs = {s->r.k, s->r.k, .first_id = p.first_id, .path = body,
                       .completed = p.back.state.path};
    if (p.back.to && !s->m->launch)
        screenings_record(runs, p.started);
    /* Only what follows the loop reads these summaries. */
    runs.count = p.exits.count == 1 && !p.has_endings ? s->r.count : NULL;
    runs.limit = runs.count ? runs.count : runs.limit;
    if (p.back.to)
        summarise_regions(s, &p, runs);
    leave(s, &p, body, out);
    return true;
}

static bool holds_new_object(const summary *s, term *t)
{
    intmap seen = {0};
    terms parts = {0};
    term_collect(t, s->r.first_id, &seen, &parts);
    bool found = false;
    VEC_EACH (part, parts)
        found |= (*part)->op == T_ADDRESS;
    intmap_free(&seen);
    VEC_FREE(parts);
    return found;
}

/* Whether it makes a buffer or a graph on first use, and keeps that for later iterations. */
static bool creates_lazily(const summary *s)
{
    if (s->m->device_objects.count == s->first_device_object && s->nodes_max == s->first_node)
        return false;
    VEC_EACH (v, s->r.variables)
        if (!v->is_constant && term_mentions(v->next, v->current) && holds_new_object(s, v->next))
            return true;
    return false;
}

static void run_iterations(machine *m, const loop *l, edge entry, bool may_peel, edges *out);

/* Runs the first iteration on its own, so that what it creates is older than the rest. */
static void peel(summary *s, edges *out)
{
    pass p = {.start = s->entry};
    run_pass(s, &p);
    take_exits(&p, out);
    if (p.back.to)
        run_iterations(s->m, s->loop, p.back, false, out);
}

static void summarise(summary *s, bool may_peel, edges *out)
{
    machine *m = s->m;
    uint64_t options_before = m->options_read;
    /* Inside another loop's probe, little more matters than what this one touches. */
    bool shallow = m->probing > 1 || (m->probing && s->loop->has_inner);
    for (bool first = true;; first = false) {
        pass probed = probe(s, shallow);
        if (shallow) {
            /* Loops end, so their only way out is taken whatever its test makes of the guesses. */
            if (probed.exits.count == 1 && !probed.has_endings)
                probed.exits.at->state.path = s->entry.state.path;
            take_exits(&probed, out);
            return;
        }
        discard_pass(s, &probed);
        if (!probed.back.to) {
            probed.start = s->entry;
            run_pass(s, &probed);
            take_exits(&probed, out);
            return;
        }
        solve(s, &probed, options_before);
        unsigned limit = first ? unroll_limit(s) : 0;
        if (limit && unroll(s, limit, out))
            return;
        if (may_peel && creates_lazily(s)) {
            peel(s, out);
            return;
        }
        if (run_summarised(s, out))
            return;
    }
}

static void run_iterations(machine *m, const loop *l, edge entry, bool may_peel, edges *out)
{
    summary s = {m,
                 l,
                 entry,
                 m->next_dynamic_id,
                 m->trace->obligations.count,
                 m->device_objects.count,
                 m->graph_nodes,
                 m->graph_nodes};
    LLVMValueRef phi = LLVMGetFirstInstruction(entry.to->ir);
    for (size_t i = 0; i < entry.to->phi_count; i++, phi = LLVMGetNextInstruction(phi))
        VEC_PUSH(
            NULL, s.r.variables,
            (carried){CARRIED_PHI, .bits = type_bits(LLVMTypeOf(phi)), .first = entry.values[i]});
    summarise(&s, may_peel, out);
    m->graph_nodes = MAX(m->graph_nodes, s.nodes_max);
    VEC_FREE(s.r.variables);
    VEC_FREE(s.regions);
}

void run_loop(machine *m, const loop *l, edge entry, edges *out)
{
    size_t exits = out->count;
    uint64_t endings = m->endings, launches = m->launches, unknown_frees = m->unknown_frees;
    m->loops++;
    run_iterations(m, l, entry, !m->launch, out);
    m->loops--;
    /* No probe can tell such a free from one of a pointer that it has yet to work out. */
    for (size_t i = exits; m->unknown_frees != unknown_frees && i < out->count; i++) {
        m->now = out->at[i].state;
        allow_for_unknown_free(m);
        out->at[i].state = m->now;
    }
    /* Only another thread, or a signal, can end such a loop. */
    bool waits = out->count == exits && m->endings == endings && m->launches == launches;
    m->now = entry.state;
    if (waits && !thread_is_held_up(m))
        require_unknown(m, "what follows a loop that waits for another thread");
}
