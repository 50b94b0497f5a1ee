/* Reads instructions as the PTX ISA has them, but for two idioms that it would misjudge. */
#include "analysis/memory_model.h"

#include "analysis/async_sites.h"

enum { MAX_TRACED_VALUES = 24 };

/* bar{.cta}.sync a{, b}; bar{.cta}.arrive a, b; bar{.cta}.red d, a{, b}, c */
static sync_kind kind_of_barrier(const ptx_instr *instr)
{
    if (ptx_has(instr, "warp"))
        return SYNC_WARP;
    if (ptx_has(instr, "cluster"))
        return ptx_has(instr, "arrive") ? SYNC_CLUSTER_ARRIVAL : SYNC_CLUSTER_WAIT;
    if (ptx_has(instr, "arrive"))
        return SYNC_GROUP_ARRIVAL;
    uint32_t uncounted = ptx_operand_role(instr, 0) == DEF ? 3 : 1;
    return instr->operand_count > uncounted ? SYNC_GROUP : SYNC_BLOCK;
}

static bool is_strong_access(const ptx_instr *instr)
{
    static const char *const marks[] = {"volatile", "relaxed", "acquire", "release", "cv"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (ptx_has(instr, marks[i]))
            return instr->name->spaces[0] != SPACE_LOCAL;
    return false;
}

/* The others order a thread's own accesses through different proxies. */
static bool orders_threads(const ptx_instr *fence)
{
    return !strstr(fence->name->text, ".proxy") && !ptx_has(fence, "mbarrier_init");
}

sync_kind sync_kind_of(const ptx_instr *instr)
{
    switch (ptx_opcode(instr)) {
    case OP_BAR:
    case OP_BARRIER:
    case OP_BAR_RED:
    case OP_BAR_CTA_RED:
    case OP_BARRIER_RED:
    case OP_BARRIER_CTA_RED:
        return kind_of_barrier(instr);
    case OP_LDMATRIX:
    case OP_STMATRIX:
    case OP_WMMA_LOAD:
    case OP_WMMA_STORE:
        return SYNC_COLLECTIVE;
    case OP_MBARRIER_ARRIVE:
    case OP_MBARRIER_ARRIVE_DROP:
    case OP_MBARRIER_COMPLETE_TX:
    case OP_CP_ASYNC_ARRIVE:
        return SYNC_ARRIVAL;
    case OP_MBARRIER_TEST_WAIT:
    case OP_MBARRIER_TRY_WAIT:
        return SYNC_WAIT;
    case OP_CP_ASYNC_COMMIT:
    case OP_CP_BULK_COMMIT:
        return SYNC_COMMIT;
    case OP_CP_ASYNC_WAIT:
    case OP_CP_ASYNC_WAIT_ALL:
    case OP_CP_BULK_WAIT:
        return SYNC_COPY_WAIT;
    case OP_FENCE:
    case OP_MEMBAR:
        return orders_threads(instr) ? SYNC_FENCE : SYNC_NONE;
    case OP_ATOM:
    case OP_RED:
        return SYNC_STRONG;
    case OP_LD:
    case OP_ST:
        return is_strong_access(instr) ? SYNC_STRONG : SYNC_NONE;
    case OP_CALL:
        return SYNC_CALL;
    case OP_UNKNOWN:
    case OP_TCGEN05:
    case OP_MULTIMEM:
    case OP_MULTIMEM_LD:
    case OP_TRY_CANCEL:
        return SYNC_UNKNOWN;
    default:
        return barrier_operand(instr) ? SYNC_COMPLETION : SYNC_NONE;
    }
}

model_scope scope_of(const ptx_instr *instr)
{
    if (ptx_has(instr, "cta"))
        return MODEL_BLOCK;
    return ptx_has(instr, "cluster") ? MODEL_CLUSTER : MODEL_DEVICE;
}

/* SPACE_GENERIC if it is not known. */
static ptx_space space_of_site(const site *s)
{
    if (s->space != SPACE_GENERIC || !s->root)
        return s->space;
    if (s->root->kind == ROOT_ALLOCA)
        return SPACE_LOCAL;
    if (s->root->kind == ROOT_ARGUMENT)
        return SPACE_GLOBAL;
    return root_is_fixed(s->root) ? s->root->symbol->space : SPACE_GENERIC;
}

bool site_may_be_shared(const site *s)
{
    ptx_space space = space_of_site(s);
    return space == SPACE_GENERIC || space == SPACE_SHARED || space == SPACE_CLUSTER;
}

bool site_may_be_global(const site *s)
{
    return space_of_site(s) == SPACE_GENERIC || space_of_site(s) == SPACE_GLOBAL;
}

static bool is_on_barrier(const site *s)
{
    return ptx_ops[ptx_opcode(s->instr)].width == WIDTH_BARRIER ||
           (s->address && s->address == barrier_operand(s->instr));
}

static site_strength declared_strength(const site *s)
{
    ptx_op op = ptx_opcode(s->instr);
    if (is_on_barrier(s) || s->extent == EXTENT_HANDLE || s->extent == EXTENT_STRING ||
        op == OP_CALL || (!site_may_be_shared(s) && !site_may_be_global(s)))
        return STRENGTH_NONE;
    if (s->extent == EXTENT_UNKNOWN || s->extent == EXTENT_MATRIX)
        return STRENGTH_UNKNOWN;
    if (s->role == ADDR_UPDATE || sync_kind_of(s->instr) == SYNC_STRONG)
        return s->rounding ? STRENGTH_NONE : STRENGTH_STRONG;
    bool is_async = op == OP_CP_ASYNC || op == OP_CP_BULK || op == OP_CP_REDUCE_BULK ||
                    op == OP_CP_TENSOR || op == OP_CP_REDUCE_TENSOR || op == OP_ST_ASYNC;
    return is_async ? STRENGTH_ASYNC : STRENGTH_PLAIN;
}

/* The values that go into one, through phis and pure instructions. */
typedef struct {
    const ssa *ssa;
    const ssa_value *seen[MAX_TRACED_VALUES];
    size_t count;
} trace;

static void trace_value(trace *t, const ssa_value *v)
{
    for (size_t i = 0; i < t->count; i++)
        if (t->seen[i] == v)
            return;
    if (v && t->count < MAX_TRACED_VALUES)
        t->seen[t->count++] = v;
}

static void trace_operand(ptx_operand *leaf, ptx_role role, void *context)
{
    trace *t = context;
    if (role == USE)
        trace_value(t, ssa_of(t->ssa, leaf));
}

static trace trace_inputs(const ssa *values, const ptx_operand *x, bool through_arithmetic)
{
    trace t = {values};
    trace_value(&t, ssa_of(values, x));
    for (size_t i = 0; i < t.count; i++) {
        const ssa_value *v = t.seen[i];
        for (size_t edge = 0; v->inputs && edge < v->block->preds.count; edge++)
            trace_value(&t, v->inputs[edge]);
        if (v->instr && (v->instr->name->traits & OP_PURE) &&
            (through_arithmetic || ptx_opcode(v->instr) == OP_MOV))
            ptx_visit_operands(v->instr, trace_operand, &t);
    }
    return t;
}

/* `old = *p; do { seen = old; old = atomicCAS(p, seen, f(seen)); } while (old != seen);` starts
 * with a plain load, but only for a guess. */
static void excuse_first_guess(const routine *r, const site *swap, site *const *loads,
                               site_strength *all)
{
    trace t = trace_inputs(&r->ssa, &swap->instr->operands[2], false);
    for (size_t i = 0; i < t.count; i++) {
        const site *load = t.seen[i]->instr ? loads[t.seen[i]->instr->index] : NULL;
        if (load && all[load->id] == STRENGTH_PLAIN)
            all[load->id] = STRENGTH_NONE;
    }
}

static bool is_volatile_shared(const site *s)
{
    return s && ptx_has(s->instr, "volatile") && space_of_site(s) == SPACE_SHARED;
}

/* `s[i] += s[i + 16]` on volatile shared memory is strong, and so no race by the letter. But it
 * counts on lanes that move in step, which they need not. */
static void expose_lockstep(const routine *r, const site *store, site *const *loads,
                            site_strength *all)
{
    trace t = trace_inputs(&r->ssa, &store->instr->operands[1], true);
    for (size_t i = 0; i < t.count; i++) {
        const site *load = t.seen[i]->instr ? loads[t.seen[i]->instr->index] : NULL;
        if (is_volatile_shared(load) && load->root == store->root)
            all[load->id] = all[store->id] = STRENGTH_PLAIN;
    }
}

/* Whether a strong load may decide how long a loop runs. */
static bool may_poll(const routine *r)
{
    VEC_EACH (b, r->cfg.blocks) {
        if (!(*b)->loop || !(*b)->last || (*b)->succs.count < 2)
            continue;
        trace t = trace_inputs(&r->ssa, &(*b)->last->guard, true);
        for (size_t i = 0; i < t.count; i++)
            if (t.seen[i]->instr && sync_kind_of(t.seen[i]->instr) >= SYNC_STRONG)
                return true;
    }
    return false;
}

static void apply_idioms(arena *mem, const routine *r, site_strength *all)
{
    site **loads = ARENA_ARRAY(mem, site *, r->cfg.instr_count);
    bool polls = may_poll(r);
    VEC_EACH (s, r->sites)
        if (ptx_opcode(s->instr) == OP_LD)
            loads[s->instr->index] = s;
    VEC_EACH (s, r->sites) {
        if (ptx_opcode(s->instr) == OP_ATOM && ptx_has(s->instr, "cas"))
            excuse_first_guess(r, s, loads, all);
        else if (ptx_opcode(s->instr) == OP_ST && is_volatile_shared(s) && !polls)
            expose_lockstep(r, s, loads, all);
    }
}

site_strength *strengths_find(arena *mem, const program *p)
{
    site_strength *all = ARENA_ARRAY(mem, site_strength, p->site_count + 1);
    VEC_EACH (r, p->routines) {
        VEC_EACH (s, (*r)->sites)
            all[s->id] = declared_strength(s);
        apply_idioms(mem, *r, all);
    }
    return all;
}
