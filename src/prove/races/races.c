/* Goes through the pairs of sites that may touch the same memory, one of them to write it. */
#include "prove/races/races.h"

#include "prove/races/pairs.h"

/* The memory that a site may touch is a set of these, in global and in shared memory. */
typedef uint64_t object_set;
#define ANY_OBJECT UINT64_MAX

enum { WORK_PER_PAIR = 1, MAX_FAILURES = 4 };

struct race_facts {
    const site_strength *strengths;
    const routine *kernel;
    const barrier_interval *intervals;
};

typedef struct {
    prover prover;
    const race_facts *facts;
    const slot_alias *aliases;
} race_prover;

typedef struct {
    const site *site;
    site_strength strength;
    object_set global, shared;
    bool is_evaluated;
    thread_access access; /* with no address if that is not known */
    uint32_t shape, path; /* the same in sites whose addresses differ by a constant; and facts */
} candidate;

typedef struct {
    evaluator *e;
    const race_prover *prover;
    VEC(candidate) candidates;
    strmap numbers, answers;
    second_thread in_block, in_grid;
    uint8_t failures[2][64];
} race_search;

const race_facts *race_facts_find(const program *p)
{
    race_facts *facts = ARENA_NEW(p->module->mem, race_facts);
    facts->strengths = strengths_find(p->module->mem, p);
    VEC_EACH (r, p->routines)
        if ((*r)->f->is_kernel && !(*r)->f->is_child)
            facts->kernel = *r;
    facts->intervals = intervals_find(p->module->mem, p, facts->kernel);
    return facts;
}

const routine *race_routine(const race_facts *facts)
{
    return facts->kernel;
}

const site_strength *race_strengths(const race_facts *facts)
{
    return facts->strengths;
}

/* Numbers equal keys alike, from 1. */
static uint32_t number_of(race_search *s, const void *key, size_t size_bytes)
{
    uintptr_t number = (uintptr_t)strmap_get(&s->numbers, (str){key, size_bytes});
    if (!number) {
        arena *mem = s->e->a->mem;
        number = s->numbers.count + 1;
        strmap_put(mem, &s->numbers, (str){arena_copy(mem, key, size_bytes), size_bytes},
                   (void *)number); /* NOLINT(performance-no-int-to-ptr) */
    }
    return number;
}

/* ---- Objects ---- */

static bool is_dynamic_shared(const root *r)
{
    return r->kind == ROOT_VARIABLE && r->symbol->space == SPACE_SHARED && !r->size_bytes;
}

/* Objects may share a bit. All dynamic shared variables are one. */
static object_set object_of_root(race_search *s, const root *r)
{
    enum { OF_DYNAMIC = 1, OTHER_BITS = 63 };
    if (r->kind == ROOT_ARGUMENT) {
        int input = find_input(s->e->prover, r->offset_bytes, sizeof(uint64_t));
        const slot_alias *alias = input < 0 ? NULL : &s->prover->aliases[input - GRID_INPUTS];
        if (!alias || !alias->is_pointer || alias->is_in_variable)
            return ANY_OBJECT;
        return 2ULL << alias->first % OTHER_BITS;
    }
    if (is_dynamic_shared(r))
        return OF_DYNAMIC;
    return 2ULL << (OTHER_BITS - 1 - number_of(s, &r->symbol, sizeof(void *)) % OTHER_BITS);
}

static void find_objects(race_search *s, candidate *c, bool is_in_kernel)
{
    const site *at = c->site;
    root_list fixed = {0};
    c->global = site_may_be_global(at) ? ANY_OBJECT : 0;
    c->shared = site_may_be_shared(at) ? ANY_OBJECT : 0;
    if (!at->root || (!is_in_kernel && at->root->kind != ROOT_VARIABLE))
        return;
    if (root_is_fixed(at->root))
        VEC_PUSH(s->e->a->mem, fixed, at->root);
    else if (!collect_fixed_roots(s->e, at->root, &fixed))
        return;
    object_set global = 0, shared = 0;
    VEC_EACH (r, fixed) {
        if (!(*r)->symbol || (*r)->symbol->space == SPACE_GLOBAL)
            global |= object_of_root(s, *r);
        else if ((*r)->symbol->space == SPACE_SHARED)
            shared |= object_of_root(s, *r);
    }
    c->global &= global;
    c->shared &= shared;
}

/* Pointers into one object get forms whose difference is known. */
static void relate_bases(const race_search *s)
{
    evaluator *e = s->e;
    const form *dynamic = NULL;
    VEC_EACH (r, e->routine->roots.all)
        if (is_dynamic_shared(*r))
            dynamic = e->bases[(*r)->id] = dynamic ? dynamic : base_of_root(e, *r);
    for (size_t slot = 0; e->launch && slot < e->prover->slots.count; slot++) {
        slot_alias alias = s->prover->aliases[slot];
        if (!alias.is_distance_known || alias.first == slot)
            continue;
        argument_slot first = e->prover->slots.at[alias.first];
        e->inputs[GRID_INPUTS + slot] =
            form_offset(e->a, evaluate_argument(e, first.offset_bytes, first.width_bytes),
                        alias.distance_bytes);
    }
}

static void find_candidates(race_search *s)
{
    VEC_EACH (r, s->e->prover->program->routines) {
        VEC_EACH (at, (*r)->sites) {
            candidate c = {at, s->prover->facts->strengths[at->id]};
            if (!is_watchable(c.strength))
                continue;
            find_objects(s, &c, *r == s->e->routine);
            c.is_evaluated = *r != s->e->routine;
            VEC_PUSH(s->e->a->mem, s->candidates, c);
        }
    }
}

/* Drops those that touch only what nothing writes. */
static void keep_written(race_search *s)
{
    object_set global = 0, shared = 0;
    VEC_EACH (c, s->candidates) {
        global |= c->site->role == ADDR_READ ? 0 : c->global;
        shared |= c->site->role == ADDR_READ ? 0 : c->shared;
    }
    size_t kept = 0;
    VEC_EACH (c, s->candidates)
        if ((c->global & global) || (c->shared & shared))
            s->candidates.at[kept++] = *c;
    s->candidates.count = kept;
}

/* ---- Addresses ---- */

static const form *evaluate_address(evaluator *e, const site *at, unsigned bits)
{
    const form *address =
        form_offset(e->a, evaluate_operand(e, at->address->items, bits), at->address->value);
    if (at->space == SPACE_GENERIC && site_may_be_shared(at))
        return form_subtract(e->a, address, window_of_space(e, SPACE_SHARED));
    return address;
}

static void number_access(race_search *s, candidate *c)
{
    const thread_access *a = &c->access;
    const ptx_operand *guard = &c->site->instr->guard;
    int64_t shape[2 * FORM_MAX_TERMS + 5] = {a->address_bits, a->width_bytes,
                                             (int64_t)a->interval.starts,
                                             (int64_t)a->interval.early, (int64_t)a->interval.late};
    size_t count = 5;
    for (uint32_t i = 0; i < a->address->count; i++) {
        shape[count++] = a->address->terms[i].atom;
        shape[count++] = a->address->terms[i].factor;
    }
    c->shape = number_of(s, shape, count * sizeof *shape);
    uint32_t path[] = {c->site->block->index, guard->kind ? guard->ssa : 0, guard->negated};
    c->path = number_of(s, path, sizeof path);
}

static void evaluate_candidate(race_search *s, candidate *c)
{
    evaluator *e = s->e;
    const site *at = c->site;
    if (c->is_evaluated)
        return;
    const ptx_operand *base = at->address->items;
    thread_access *a = &c->access;
    a->facts = facts_of_instruction(e, at->block, at->instr);
    a->interval = s->prover->facts->intervals[at - e->routine->sites.at];
    if (a->facts && a->facts->is_contradiction)
        c->global = c->shared = 0;
    bool is_fixed_size = at->extent == EXTENT_FIXED || at->extent == EXTENT_ROWS;
    if (!is_fixed_size || c->strength == STRENGTH_ASYNC || !at->root || !root_is_fixed(at->root))
        return;
    a->address_bits = base->kind == OPND_REG ? MIN(ptx_type_bits(base->symbol->type), 64) : 64;
    a->width_bytes = at->width_bytes;
    if ((a->address = evaluate_address(e, at, a->address_bits)))
        number_access(s, c);
}

/* ---- Pairs ---- */

static bool are_morally_strong(const candidate *one, const candidate *other)
{
    if (one->strength != STRENGTH_STRONG || other->strength != STRENGTH_STRONG)
        return false;
    bool is_in_own_block = !(one->global & other->global) && one->site->space == SPACE_SHARED &&
                           other->site->space == SPACE_SHARED;
    return is_in_own_block ||
           MIN(scope_of(one->site->instr), scope_of(other->site->instr)) == MODEL_DEVICE;
}

/* Unrolled code asks the same again and again. The answer often needs no facts about the paths. */
static bool ask(race_search *s, const candidate *one, const candidate *other, bool has_facts)
{
    static const bool yes = true, no = false;
    int64_t key[] = {one->shape, other->shape, has_facts ? one->path : 0,
                     has_facts ? other->path : 0,
                     (int64_t)(one->access.address->constant - other->access.address->constant)};
    const bool *known = strmap_get(&s->answers, (str){(const char *)key, sizeof key});
    if (known)
        return *known;
    thread_access first = one->access, second = other->access;
    if (!has_facts) {
        first.facts = second.facts = NULL;
        first.address = form_widen(s->e->a, first.address);
        second.address = form_widen(s->e->a, second.address);
    }
    bool is_apart = first.address && second.address &&
                    pair_is_apart(one->shared ? &s->in_block : &s->in_grid, &first, &second);
    arena *mem = s->e->a->mem;
    strmap_put(mem, &s->answers, (str){arena_copy(mem, key, sizeof key), sizeof key},
               (void *)(is_apart ? &yes : &no));
    return is_apart;
}

/* Whether an access to shared memory is to its own block's, and over by the next barrier. */
static bool is_bound_to_interval(const candidate *c)
{
    return c->access.interval.starts && c->strength != STRENGTH_ASYNC &&
           (c->site->space == SPACE_SHARED || c->shared != ANY_OBJECT);
}

static uint8_t *failures_of(race_search *s, const candidate *c)
{
    return &s->failures[!c->shared][__builtin_ctzll(c->shared ? c->shared : c->global)];
}

static bool may_race(race_search *s, const candidate *one, const candidate *other)
{
    object_set global = one->global & other->global;
    if ((!global && !(one->shared & other->shared)) || are_morally_strong(one, other))
        return false;
    if (!global && is_bound_to_interval(one) && is_bound_to_interval(other) &&
        !(one->access.interval.starts & other->access.interval.starts))
        return false;
    if (!one->access.address || !other->access.address || s->e->a->work_left <= 0 ||
        *failures_of(s, one) == MAX_FAILURES)
        return true;
    if (ask(s, one, other, false) || ask(s, one, other, true))
        return false;
    ++*failures_of(s, one);
    return true;
}

static void doubt_site(const race_search *s, const candidate *c)
{
    const evaluator *e = s->e;
    bool is_data = !c->access.address || form_is_data(e->a, c->access.address);
    e->result->needs[c->site->id] = NEEDS_ALL;
    e->result->doubts[c->site->id] = is_data ? DOUBT_DATA : DOUBT_RANGE;
}

static void judge_pairs(race_search *s)
{
    const site_needs *needs = s->e->result->needs;
    VEC_EACH (writer, s->candidates) {
        if (writer->site->role == ADDR_READ)
            continue;
        VEC_EACH (other, s->candidates) {
            if (s->e->a->work_left <= 0)
                return;
            s->e->a->work_left -= WORK_PER_PAIR;
            if ((other < writer && other->site->role != ADDR_READ) ||
                (needs[writer->site->id] && needs[other->site->id]) || !may_race(s, writer, other))
                continue;
            doubt_site(s, writer);
            doubt_site(s, other);
        }
    }
}

static void judge_kernel(evaluator *e)
{
    race_search s = {e, (const race_prover *)e->prover};
    relate_bases(&s);
    find_candidates(&s);
    keep_written(&s);
    VEC_EACH (c, s.candidates)
        evaluate_candidate(&s, c);
    s.in_block = second_thread_create(e, true);
    s.in_grid = second_thread_create(e, false);
    judge_pairs(&s);
    VEC_EACH (c, s.candidates) {
        if (e->a->work_left <= 0) {
            e->result->needs[c->site->id] = NEEDS_ALL;
            e->result->doubts[c->site->id] = DOUBT_EFFORT;
        }
    }
    second_thread_free(&s.in_block);
    second_thread_free(&s.in_grid);
}

prover *race_prover_create(arena *mem, const prover *bounds, const race_facts *facts,
                           const slot_alias *aliases)
{
    race_prover *p = ARENA_NEW(mem, race_prover);
    *p = (race_prover){*bounds, facts, aliases};
    p->prover.judge = judge_kernel;
    return &p->prover;
}
