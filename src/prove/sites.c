/* Turns each site into goals for the solver: its offset from its root stays within the room on
 * both sides, and its address is a multiple of its alignment. */
#include "analysis/async_sites.h"
#include "prove/evaluator.h"

enum { RECENT_QUERIES = 32, MAX_FAILURES = 3 };
enum { NEGATIVE_START_UNITS = 1024 }; /* the constant part of a start may lie this far below 0 */

/* Neighbouring accesses differ by a constant, so one query answers for them all. */
typedef struct {
    const block *block;
    ptx_operand guard, size;
    const form *terms;
    wide bound, missed_goal; /* both without the constant */
} query;

typedef struct {
    evaluator *e;
    query recent[RECENT_QUERIES];
    unsigned query_count;
    interval offsets; /* that the last site reaches from its root, if its bounds were proved */
} site_prover;

static bool is_same_value(ptx_operand x, ptx_operand y)
{
    return x.kind == y.kind && x.ssa == y.ssa && x.negated == y.negated && x.value == y.value &&
           x.name == y.name;
}

static query *find_query(site_prover *s, const site *at, const form *x)
{
    ptx_operand guard = at->instr->guard;
    ptx_operand size = at->extent == EXTENT_OPERAND ? *at->size : (ptx_operand){.value = at->rows};
    for (query *q = s->recent; q < s->recent + MIN(s->query_count, RECENT_QUERIES); q++)
        if (q->block == at->block && is_same_value(q->guard, guard) &&
            is_same_value(q->size, size) && form_terms_equal(q->terms, x))
            return q;
    query *q = &s->recent[s->query_count++ % RECENT_QUERIES];
    *q = (query){at->block, guard, size, x, CONSTANT_LIMIT, -CONSTANT_LIMIT};
    return q;
}

/* The most steps for which x is shown to stay at most `goal`; -1 if it is not even without any. */
static wide count_safe_steps(const evaluator *e, const fact_list *facts, const form *x, wide goal)
{
    algebra *a = e->a;
    const fact_list *missed = facts_add(a, facts, cond_below(a, form_constant(a, goal), x));
    wide unsafe = e->result->steps, safe = MIN(solve_range(a, missed, e->step).lo - 1, unsafe);
    if (safe > 0)
        return safe;
    safe = -1;
    for (wide tried = 0; safe + 1 < unsafe; tried = MIN(8 * safe + 8, (safe + unsafe) / 2)) {
        const cond *early = cond_at_most(a, e->step, form_constant(a, tried));
        *(solve_upper(a, facts_add(a, facts, early), x, goal) <= goal ? &safe : &unsafe) = tried;
    }
    return safe;
}

/* Gives up the launch's later steps, if that keeps x at most `goal`. What is proved stays so. */
static bool shorten_drift(evaluator *e, const fact_list *facts, const form *x, wide goal)
{
    wide safe = e->step && e->result->steps ? count_safe_steps(e, facts, x, goal) : -1;
    if (safe < 0)
        return false;
    atom_of(e->a, e->step->terms[0].atom)->range.hi = safe;
    e->result->steps = (int64_t)safe;
    return true;
}

/* Unrolled code asks the same of loaded data again and again, each time under another guard. */
static bool keeps_failing(const site_prover *s, const form *x)
{
    unsigned failures = 0;
    for (const query *q = s->recent; q < s->recent + MIN(s->query_count, RECENT_QUERIES); q++)
        failures += q->missed_goal > -CONSTANT_LIMIT && form_terms_equal(q->terms, x);
    return failures >= MAX_FAILURES && form_is_data(s->e->a, x);
}

static wide search_bound(algebra *a, const fact_list *facts, const form *x, wide goal)
{
    wide found = threads_range(a, x).hi;
    if (found > goal)
        found = solve_upper(a, facts, x, goal);
    return found > goal ? MIN(found, threads_range_given(a, facts, x).hi) : found;
}

static wide upper_bound(site_prover *s, const site *at, const fact_list *facts, const form *x,
                        wide goal)
{
    if (!x || x->range.hi <= goal)
        return x ? x->range.hi : CONSTANT_LIMIT;
    if (keeps_failing(s, x))
        return x->range.hi;
    query *q = find_query(s, at, x);
    goal -= x->constant;
    if (q->bound > goal && goal > q->missed_goal) {
        wide found = search_bound(s->e->a, facts, x, goal + x->constant) - x->constant;
        if (found > goal && shorten_drift(s->e, facts, x, goal + x->constant))
            found = goal;
        q->bound = MIN(q->bound, found);
        q->missed_goal = found > goal ? goal : q->missed_goal;
    }
    return q->bound + x->constant;
}

static bool is_predicate(const ptx_operand *x)
{
    return x->kind == OPND_REG && x->symbol->type == TY_PRED;
}

static const form *evaluate_size(evaluator *e, const site *at)
{
    return wrap_to_type(e, evaluate_operand(e, at->size, 32), 32, false, at->block);
}

/* A copy of no bytes touches nothing, which is how a masked load is written. */
static const cond *touches_memory(evaluator *e, const site *at)
{
    if (at->extent == EXTENT_ROWS)
        return cond_below(e->a, evaluate_special(e, SPECIAL_LANEID, 0),
                          form_constant(e->a, at->rows));
    if (at->extent != EXTENT_OPERAND)
        return &cond_true;
    if (is_predicate(at->size))
        return evaluate_predicate(e, at->size, false);
    return cond_below(e->a, form_constant(e->a, 0), evaluate_size(e, at));
}

/* The bytes from the address to the end of the access. */
static const form *evaluate_extent(evaluator *e, const site *at)
{
    if (at->extent == EXTENT_BOX)
        return evaluate_argument(e, at->map_offset_bytes, TENSOR_MAP_BYTES);
    const form *width = form_constant(e->a, at->width_bytes);
    if (!at->size || is_predicate(at->size))
        return width;
    const form *size = evaluate_size(e, at);
    /* The source size of a cp.async is at most its width, and often just that or nothing. */
    if (at->extent == EXTENT_OPERAND && at->width_bytes &&
        (size->range.hi > at->width_bytes || form_is_multiple(size, at->width_bytes)))
        return width;
    if (at->extent == EXTENT_OPERAND)
        return size;
    const form *skipped = form_scale(e->a, size, (wide)(at->rows - 1) * at->element_bits);
    return form_add(e->a, form_quotient(e->a, form_offset(e->a, skipped, 7), 8), width);
}

static ptx_space space_of_root(const root *r)
{
    return r->symbol ? variable_space(r->symbol) : SPACE_GLOBAL;
}

/* The bytes that an access may use, and what each step of the launch adds to them. */
typedef struct {
    reach bytes, drift;
} allowance;

static bool room_of_root(const evaluator *e, const root *r, allowance *room)
{
    if (r->kind != ROOT_ARGUMENT) {
        *room = (allowance){{0, (int64_t)r->size_bytes}};
        if (!r->size_bytes && r->symbol->space == SPACE_SHARED && e->launch)
            *room = (allowance){{0, e->launch->shared_bytes}, {0, e->launch->shared_drift}};
        return true;
    }
    int index = e->launch ? find_input(e->prover, r->offset_bytes, 8) : -1;
    if (index < 0)
        return false;
    const proof_input *input = &e->launch->inputs[index];
    e->result->uses[index].was_read = true;
    *room = (allowance){input->room, input->room_drift};
    return input->is_pointer;
}

static reach least_reach(reach a, reach b)
{
    return (reach){MIN(a.before, b.before), MIN(a.after, b.after)};
}

/* The room that every root has, if they all lie in a space that the site can reach. */
static doubt common_room(const evaluator *e, const site *at, const root_list *fixed,
                         allowance *room)
{
    *room = (allowance){{INT64_MAX, INT64_MAX}, {INT64_MAX, INT64_MAX}};
    VEC_EACH (r, *fixed) {
        allowance own;
        ptx_space space = space_of_root(*r);
        if (!room_of_root(e, *r, &own))
            return DOUBT_NO_OBJECT;
        if (space != space_of_root(fixed->at[0]) ||
            (at->space != SPACE_GENERIC && at->space != space &&
             (at->space != SPACE_CLUSTER || space != SPACE_SHARED)))
            return DOUBT_NO_ROOT;
        *room =
            (allowance){least_reach(room->bytes, own.bytes), least_reach(room->drift, own.drift)};
    }
    return DOUBT_NONE;
}

static void note_reach(const evaluator *e, const root_list *fixed, interval offsets, doubt why)
{
    VEC_EACH (r, *fixed) {
        if ((*r)->kind != ROOT_ARGUMENT)
            continue;
        input_use *use = &e->result->uses[find_input(e->prover, (*r)->offset_bytes, 8)];
        use->was_too_small |= why == DOUBT_RANGE;
        if (why == DOUBT_NONE)
            use->reached = (reach){(int64_t)MAX(use->reached.before, -offsets.lo),
                                   (int64_t)MAX(use->reached.after, offsets.hi)};
    }
}

static doubt doubt_about(const evaluator *e, const form *offset)
{
    if (e->a->work_left <= e->a->work_reserved)
        return DOUBT_EFFORT;
    atom parts = {0};
    atom_inherit(e->a, &parts, offset);
    if (parts.is_cut_short)
        return DOUBT_DEPTH;
    return !offset || parts.is_data ? DOUBT_DATA : DOUBT_RANGE;
}

static doubt prove_bounds(site_prover *s, const site *at, const fact_list *facts,
                          const form *address, const form *extent)
{
    evaluator *e = s->e;
    root_list fixed = {0};
    allowance room;
    if (!at->root)
        return DOUBT_NO_ROOT;
    if (!collect_fixed_roots(e, at->root, &fixed) || !fixed.count)
        return DOUBT_LOADED_POINTER;
    doubt why = common_room(e, at, &fixed, &room);
    if (why)
        return why;
    const form *offset = form_subtract(e->a, address, base_of_root(e, at->root));
    if (at->space == SPACE_GENERIC)
        offset = form_subtract(e->a, offset, window_of_space(e, space_of_root(fixed.at[0])));
    const form *end = form_add(e->a, offset, extent);
    const form *above = add_drift(e, end, -room.drift.after);
    const form *below = add_drift(e, form_scale(e->a, offset, -1), -room.drift.before);
    interval offsets = {-CONSTANT_LIMIT, upper_bound(s, at, facts, above, room.bytes.after)};
    if (offsets.hi <= room.bytes.after)
        offsets.lo = -upper_bound(s, at, facts, below, room.bytes.before);
    why = -offsets.lo <= room.bytes.before ? DOUBT_NONE : doubt_about(e, offset);
    note_reach(e, &fixed, offsets, why);
    s->offsets = why ? s->offsets : offsets;
    return why;
}

/* All of a descriptor but its start is taken to be the constant that it appears to be. If what is
 * left then lies inside a variable, it fits the start's field, and so the guess was right. */
static doubt prove_matrix(site_prover *s, const site *at, const fact_list *facts)
{
    algebra *a = s->e->a;
    const form *descriptor = evaluate_operand(s->e, &at->address->items[0], 64);
    if (!descriptor || !at->root || !base_of_root(s->e, at->root) || !s->e->rank)
        return DOUBT_DATA;
    wide fields = (descriptor->constant + NEGATIVE_START_UNITS) & -POW2(DESCRIPTOR_FIELD_BITS);
    const form *start = form_offset(a, descriptor, -fields);
    return prove_bounds(s, at, facts, form_combine(a, s->e->rank, DESCRIPTOR_UNIT_BYTES, start),
                        form_constant(a, matrix_bytes(at, (uint64_t)fields)));
}

static site_needs prove_site(site_prover *s, const site *at, uint8_t *why)
{
    evaluator *e = s->e;
    const fact_list *facts = facts_of_instruction(e, at->block, at->instr);
    facts = facts_add(e->a, facts, touches_memory(e, at));
    if (facts && facts->is_contradiction)
        return 0;
    if (at->extent == EXTENT_STRING) {
        *why = DOUBT_DATA;
        return NEEDS_BOUNDS;
    }
    if (at->extent == EXTENT_UNKNOWN || at->extent == EXTENT_MATRIX) {
        *why = at->extent == EXTENT_MATRIX ? prove_matrix(s, at, facts) : DOUBT_INSTRUCTION;
        return *why ? NEEDS_ALL : 0;
    }
    const ptx_operand *base = &at->address->items[0];
    unsigned bits = base->kind == OPND_REG ? MIN(ptx_type_bits(base->symbol->type), 64) : 64;
    const form *address = form_offset(e->a, evaluate_operand(e, base, bits), at->address->value);
    doubt of_bounds = prove_bounds(s, at, facts, address, evaluate_extent(e, at));
    bool is_aligned = at->align_bytes == 1 || form_is_multiple(address, at->align_bytes);
    if (of_bounds == DOUBT_RANGE && solve_refutes(e->a, facts))
        return 0; /* dead code, for reasons that have nothing to do with the address */
    *why = of_bounds || is_aligned ? of_bounds : DOUBT_ALIGNMENT;
    return (of_bounds ? NEEDS_BOUNDS : 0) | (is_aligned ? 0 : NEEDS_ALIGNMENT);
}

static void note_picked(proof *result, const site *at, interval offsets)
{
    if (at->space != SPACE_PARAM || at->width_bytes < sizeof(uint64_t) || offsets.lo > offsets.hi)
        return;
    result->picked_start =
        (uint32_t)MIN(result->picked_end ? result->picked_start : UINT32_MAX, offsets.lo);
    result->picked_end = (uint32_t)MAX(result->picked_end, offsets.hi);
}

void prove_sites(evaluator *e, site_needs *needs, uint8_t *doubts)
{
    site_prover *s = ARENA_NEW(e->a->mem, site_prover);
    s->e = e;
    VEC_EACH (at, e->routine->sites) {
        uint8_t why = DOUBT_NONE;
        s->offsets = (interval){1, 0};
        site_needs needed = prove_site(s, at, &why);
        note_picked(e->result, at, needed & NEEDS_BOUNDS ? (interval){0, UINT32_MAX} : s->offsets);
        needs[at->id] |= needed;
        doubts[at->id] = why ? why : doubts[at->id];
    }
}
