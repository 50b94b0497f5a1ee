/* Proves each function for all its callers, and then what is left for each call by itself. */
#include "ir/slice.h"
#include "prove/calls.h"

#include <assert.h>

enum { WORK_PER_PROOF = 2000000, WORK_PER_SITE = 4000, MAX_CALLS = 256, MAX_CALL_DEPTH = 12 };
enum { RESERVE_PER_SITE = 1000 }; /* for its address and alignment, which need no search */
enum { MAX_WORK = 40000000 };     /* for one function */
enum { VECTOR_BYTES = 16 };       /* before sm_100 */

const char *doubt_text(doubt why)
{
    static const char *const texts[] = {
        [DOUBT_NONE] = "proved",
        [DOUBT_DATA] = "the address depends on data that the kernel loads or computes",
        [DOUBT_RANGE] = "the index was not shown to stay inside the object",
        [DOUBT_ALIGNMENT] = "the address was not shown to be aligned",
        [DOUBT_NO_OBJECT] = "the argument points into no live object",
        [DOUBT_LOADED_POINTER] = "the pointer is not known until the kernel runs",
        [DOUBT_NO_ROOT] = "the address comes from no single pointer",
        [DOUBT_INSTRUCTION] = "this instruction's accesses cannot be checked",
        [DOUBT_EFFORT] = "the proof took too long",
        [DOUBT_DEPTH] = "the address takes more steps to compute than the proof follows",
        [DOUBT_RACE] = "two threads were not shown to keep apart",
    };
    return texts[why];
}

static void add_slot(prover *p, const routine *r, const ssa_value *v)
{
    argument_slot slot = {0};
    if (v->kind != VALUE_RESULT || !v->use_count ||
        !ptx_type_is_integer(v->instr->name->types[0]) ||
        !argument_offset(&r->ssa, v->instr, v->lane, &slot.offset_bytes))
        return;
    slot.width_bytes = ptx_type_bits(v->instr->name->types[0]) / 8;
    slot.may_point = slot.width_bytes == 8;
    if (slot.width_bytes <= 8 && find_input(p, slot.offset_bytes, slot.width_bytes) < 0)
        VEC_PUSH(p->program->module->mem, p->slots, slot);
}

static void add_box_slots(prover *p, const routine *r)
{
    VEC_EACH (s, r->sites)
        if (s->extent == EXTENT_BOX && find_input(p, s->map_offset_bytes, TENSOR_MAP_BYTES) < 0)
            VEC_PUSH(p->program->module->mem, p->slots,
                     (argument_slot){s->map_offset_bytes, TENSOR_MAP_BYTES});
}

static bool any_is_static_shared(const ptx_symbols *variables)
{
    VEC_EACH (v, *variables)
        if ((*v)->space == SPACE_SHARED && ptx_symbol_size(*v))
            return true;
    return false;
}

prover *prover_create(const program *analysed)
{
    prover *p = ARENA_NEW(analysed->module->mem, prover);
    p->program = analysed;
    p->useful_alignment = VECTOR_BYTES;
    p->has_static_shared =
        analysed->runtime_function || any_is_static_shared(&analysed->module->variables);
    size_t kernels = 0;
    VEC_EACH (r, analysed->routines) {
        p->has_static_shared |= any_is_static_shared(&(*r)->f->variables);
        p->has_children |= (*r)->f->is_child;
        kernels += (*r)->f->is_kernel;
    }
    p->knows_all_calls =
        kernels == 1 && !p->has_children && !ptx_uses_function_pointers(analysed->module);
    VEC_EACH (r, analysed->routines)
        for (size_t id = 1; (*r)->f->is_kernel && id < (*r)->ssa.values.count; id++)
            add_slot(p, *r, (*r)->ssa.values.at[id]);
    VEC_EACH (r, analysed->routines) {
        add_box_slots(p, *r);
        VEC_EACH (s, (*r)->sites) {
            p->has_matrices |= s->extent == EXTENT_MATRIX;
            if (s->space == SPACE_GLOBAL || s->space == SPACE_GENERIC)
                p->useful_alignment = MAX(p->useful_alignment, s->align_bytes);
        }
    }
    return p;
}

typedef struct {
    bool is_wanted;    /* it, or a function below it, has sites that are not proved */
    bool is_abandoned; /* one of its calls was not followed */
} routine_state;

/* The proofs for single calls. What they need is the most that any of them needs. */
typedef struct {
    const program *program;
    routine_state *routines;
    site_needs *needs;
    uint8_t *doubts;
    unsigned calls_left;
} call_tree;

static void start_routine(evaluator *e, const routine *r)
{
    arena *mem = e->a->mem;
    e->routine = r;
    e->values = ARENA_ARRAY(mem, value_memo, r->ssa.values.count);
    e->trial_values = r->cfg.loops.count ? ARENA_ARRAY(mem, value_memo, r->ssa.values.count) : NULL;
    e->blocks = ARENA_ARRAY(mem, block_memo, r->cfg.blocks.count);
    e->loops = ARENA_ARRAY(mem, loop_memo, r->cfg.loops.count);
    e->bases = ARENA_ARRAY(mem, const form *, r->roots.all.count);
    e->a->work_left -= (int64_t)r->ssa.values.count;
}

static bool find_wanted(call_tree *tree, const proof *so_far)
{
    const program *p = tree->program;
    bool any = false;
    for (size_t i = 0; i < p->routines.count; i++) {
        VEC_EACH (at, p->routines.at[i]->sites)
            tree->routines[i].is_wanted |=
                so_far->needs[at->id] && !p->routines.at[i]->f->is_kernel;
        any |= tree->routines[i].is_wanted;
    }
    /* More rounds would mean a chain of calls that is too long to follow. */
    bool changed = any;
    for (unsigned round = 0; changed; round++) {
        if (round > MAX_CALL_DEPTH)
            return false;
        changed = false;
        for (size_t i = 0; i < p->routines.count; i++) {
            PTX_EACH_INSTR (instr, p->routines.at[i]->f) {
                int callee = tree->routines[i].is_wanted ? -1 : callee_of(p, instr);
                if (callee >= 0 && tree->routines[callee].is_wanted)
                    changed = tree->routines[i].is_wanted = true;
            }
        }
    }
    return any;
}

static void abandon(arena *mem, call_tree *tree, int first)
{
    VEC(int) pending = {0};
    VEC_PUSH(mem, pending, first);
    while (pending.count) {
        int index = VEC_POP(pending);
        if (tree->routines[index].is_abandoned)
            continue;
        tree->routines[index].is_abandoned = true;
        PTX_EACH_INSTR (instr, tree->program->routines.at[index]->f)
            if (callee_of(tree->program, instr) >= 0)
                VEC_PUSH(mem, pending, callee_of(tree->program, instr));
    }
}

typedef struct {
    int callee;
    const call_frame *frame;
} pending_call;

static void follow_calls(call_tree *tree, evaluator *e, unsigned depth);

static void follow_call(call_tree *tree, const evaluator *caller, pending_call call, unsigned depth)
{
    if (call.frame->facts && call.frame->facts->is_contradiction)
        return;
    if (!tree->calls_left || depth == MAX_CALL_DEPTH || caller->a->work_left <= 0) {
        abandon(caller->a->mem, tree, call.callee);
        return;
    }
    tree->calls_left--;
    /* Nothing that is known so far changes while the callee runs. */
    VEC_EACH (known, caller->a->atoms)
        known->born = 0;
    evaluator *e = arena_copy(caller->a->mem, caller, sizeof *caller);
    e->frame = call.frame;
    start_routine(e, tree->program->routines.at[call.callee]);
    prove_sites(e, tree->needs, tree->doubts);
    follow_calls(tree, e, depth + 1);
}

/* The caller is done with before a callee begins, as atoms then forget where they were born. */
static void follow_calls(call_tree *tree, evaluator *e, unsigned depth)
{
    VEC(pending_call) calls = {0};
    VEC_EACH (b, e->routine->cfg.blocks) {
        BLOCK_EACH_INSTR (instr, *b) {
            int callee = callee_of(tree->program, instr);
            if (callee >= 0 && tree->routines[callee].is_wanted)
                VEC_PUSH(e->a->mem, calls, ((pending_call){callee, describe_call(e, *b, instr)}));
        }
    }
    VEC_EACH (call, calls)
        follow_call(tree, e, *call, depth);
}

static void prove_calls(evaluator *kernel, proof *out)
{
    const program *p = kernel->prover->program;
    arena *mem = kernel->a->mem;
    call_tree tree = {p, ARENA_ARRAY(mem, routine_state, p->routines.count),
                      ARENA_ARRAY(mem, site_needs, p->site_count),
                      ARENA_ARRAY(mem, uint8_t, p->site_count), MAX_CALLS};
    if (!find_wanted(&tree, out))
        return;
    follow_calls(&tree, kernel, 0);
    for (size_t i = 0; i < p->routines.count; i++) {
        if (p->routines.at[i] == kernel->routine || tree.routines[i].is_abandoned)
            continue;
        VEC_EACH (at, p->routines.at[i]->sites) {
            out->needs[at->id] &= tree.needs[at->id];
            out->doubts[at->id] = out->needs[at->id] ? tree.doubts[at->id] : DOUBT_NONE;
        }
    }
}

static void prove_routine(const prover *p, const routine *r, const proof_launch *launch, proof *out)
{
    bool has_callees =
        launch && r->f->is_kernel && p->knows_all_calls && p->program->routines.count > 1;
    if (p->judge ? !r->f->is_kernel : !r->sites.count && !has_callees)
        return;
    int64_t budget = MIN(WORK_PER_PROOF + WORK_PER_SITE * (int64_t)r->sites.count, MAX_WORK);
    if (launch && launch->work_limit)
        budget = MIN(budget, launch->work_limit - out->work);
    algebra a = {.mem = arena_create(), .work_left = budget};
    a.work_reserved = MIN(RESERVE_PER_SITE * (int64_t)r->sites.count, budget / 8);
    uint64_t threads =
        launch ? (uint64_t)launch->block[0] * launch->block[1] * launch->block[2] : 0;
    a.thread_count = threads <= MAX_BLOCK_THREADS ? (unsigned)threads : 0;
    evaluator e = {.a = &a,
                   .prover = p,
                   .launch = launch,
                   .result = out,
                   .inputs = ARENA_ARRAY(a.mem, const form *, GRID_INPUTS + p->slots.count)};
    start_routine(&e, r);
    if (p->judge)
        p->judge(&e);
    else
        prove_sites(&e, out->needs, out->doubts);
    assert(!e.trial && !e.depth); /* no hypothesis outlives its trial */
    if (has_callees && !p->judge)
        prove_calls(&e, out);
    out->work += budget - a.work_left;
    free(a.tableau);
    arena_destroy(a.mem);
}

void prove(const prover *p, const proof_launch *launch, proof *out)
{
    launch = p->program->unknown_directive ? NULL : launch;
    *out = (proof){.needs = heap_alloc(p->program->site_count + 1),
                   .doubts = heap_alloc(p->program->site_count + 1),
                   .uses = heap_alloc((GRID_INPUTS + p->slots.count) * sizeof(input_use)),
                   .steps = launch ? launch->steps : 0};
    VEC_EACH (r, p->program->routines)
        if (!(*r)->f->is_kernel)
            prove_routine(p, *r, p->has_children ? NULL : launch, out);
    VEC_EACH (r, p->program->routines)
        if ((*r)->f->is_kernel)
            prove_routine(p, *r, (*r)->f->is_child ? NULL : launch, out);
    for (uint32_t i = 0; i < p->program->site_count; i++)
        out->unproved_count += out->needs[i] != 0;
}

void proof_free(proof *result)
{
    free(result->needs);
    free(result->doubts);
    free(result->uses);
    *result = (proof){0};
}
