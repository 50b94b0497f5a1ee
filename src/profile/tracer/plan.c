/* Turns the root analysis of a function into probes and watches. */
#include "profile/tracer/plan.h"

#include "scheme/arithmetic.h"

typedef struct {
    arena *mem;
    routine r;
    const bool *hints; /* by instruction, as the next two */
    exec_probe *probes;
    instr_plan *plans;
    uint32_t *root_rows;     /* by root; 0 if it is not followed */
    uint32_t *register_rows; /* by register; likewise */
    uint32_t row_count;
    root_list merges; /* those that are followed */
} planner;

/* ---- Rows ---- */

/* Variables and the stack have bounds that the compiler knows, and no record to look up. */
static uint32_t follow(planner *p, const root *r)
{
    if (!r || (r->kind != ROOT_ARGUMENT && r->kind != ROOT_LOADED && r->kind != ROOT_MERGE))
        return 0;
    if (!p->root_rows[r->id]) {
        p->root_rows[r->id] = p->row_count++;
        if (r->kind == ROOT_MERGE)
            VEC_PUSH(p->mem, p->merges, r);
    }
    return p->root_rows[r->id];
}

static uint32_t row_of(const planner *p, const root *r)
{
    return r ? p->root_rows[r->id] : 0;
}

static void follow_sites(planner *p)
{
    VEC_EACH (s, p->r.sites)
        if (s->root && (s->space == SPACE_GLOBAL || s->space == SPACE_GENERIC))
            p->plans[s->instr->index].root = follow(p, s->root);
}

static void follow_merges(planner *p)
{
    const roots *all = &p->r.roots;
    for (size_t i = 0; i < p->merges.count; i++) {
        const ssa_value *v = p->merges.at[i]->value;
        if (v->kind == VALUE_PHI) {
            for (size_t edge = 0; edge < v->block->preds.count; edge++)
                follow(p, root_of_value(all, v->inputs[edge]));
            if (!p->register_rows[v->reg->index])
                p->register_rows[v->reg->index] = p->row_count++;
        } else if (v->previous) {
            follow(p, root_of_value(all, v->previous));
            follow(p, root_of_write(all, v));
        } else {
            follow(p, root_of_operand(all, &v->instr->operands[1]));
            follow(p, root_of_operand(all, &v->instr->operands[2]));
        }
    }
}

/* ---- Moves ---- */

static void copy_before(planner *p, const ptx_instr *instr, uint32_t to, uint32_t from)
{
    VEC_PUSH(p->mem, p->plans[instr->index].copies, (root_move){MOVE_COPY, to, from});
}

static void move_after(planner *p, const ptx_instr *instr, root_move move, const ptx_operand *read)
{
    const void *note = arena_copy(p->mem, &move, sizeof move);
    VEC_PUSH(p->mem, p->probes[instr->index].watches, (exec_watch){note, read});
}

/* A phi takes the root that its register brought along, whichever edge that came by. */
static void plan_phis(planner *p)
{
    VEC_EACH (merge, p->merges) {
        const ssa_value *v = (*merge)->value;
        const ptx_instr *first = v->kind == VALUE_PHI ? v->block->first : NULL;
        while (first && ptx_opcode(first) == OP_LABEL)
            first = first->next;
        if (first)
            copy_before(p, first, row_of(p, *merge), p->register_rows[v->reg->index]);
    }
}

static bool loads_root(const ssa_value *v, const root *r)
{
    return r->kind == ROOT_ARGUMENT ? ptx_opcode(v->instr) == OP_LD
                                    : r->kind == ROOT_LOADED && r->value == v;
}

static void plan_merge(planner *p, const ssa_value *v, uint32_t row)
{
    const roots *all = &p->r.roots;
    const ptx_operand *x = v->instr->operands;
    if (v->previous) {
        copy_before(p, v->instr, row, row_of(p, root_of_value(all, v->previous)));
        move_after(p, v->instr, (root_move){MOVE_COPY, row, row_of(p, root_of_write(all, v))},
                   NULL);
    } else {
        root_move move = {MOVE_SELECT, row, row_of(p, root_of_operand(all, &x[1])),
                          row_of(p, root_of_operand(all, &x[2]))};
        move_after(p, v->instr, move, &x[3]);
    }
}

static void plan_result(ptx_operand *leaf, ptx_role role, void *context)
{
    planner *p = context;
    const ssa_value *v = role == USE ? NULL : ssa_of(&p->r.ssa, leaf);
    if (!v || v->kind != VALUE_RESULT)
        return;
    const root *written = root_of_write(&p->r.roots, v), *held = root_of_value(&p->r.roots, v);
    if (row_of(p, written) && loads_root(v, written))
        move_after(p, v->instr, (root_move){MOVE_LOAD, row_of(p, written)}, leaf);
    if (row_of(p, held) && held->kind == ROOT_MERGE && held->value == v)
        plan_merge(p, v, row_of(p, held));
    uint32_t carried = p->register_rows[v->reg->index];
    if (carried)
        move_after(p, v->instr, (root_move){MOVE_COPY, carried, row_of(p, held)}, NULL);
}

/* ---- Functions ---- */

static bool is_instruction(const ptx_instr *instr)
{
    return ptx_opcode(instr) < OP_LABEL || ptx_opcode(instr) > OP_CALLEES;
}

static void plan_instruction(planner *p, ptx_instr *instr)
{
    instr_plan *plan = &p->plans[instr->index];
    plan->is_instruction = is_instruction(instr);
    plan->is_hinted = p->hints[instr->index];
    if (plan->is_instruction || plan->copies.count)
        p->probes[instr->index].note = plan;
    ptx_visit_operands(instr, plan_result, p);
}

const exec_study *plan_function(arena *mem, ptx_function *f)
{
    planner p = {mem, {f}, .row_count = 1};
    arena *scratch = arena_create();
    cfg_build(scratch, f, NULL, &p.r.cfg);
    ssa_build(scratch, f, &p.r.cfg, NULL, &p.r.ssa);
    roots_build(scratch, f, &p.r.ssa, NULL, &p.r.roots);
    sites_find(scratch, &p.r.cfg, &p.r.roots, 0, &p.r.sites);
    p.hints = find_pointer_arithmetic(scratch, &p.r);
    p.probes = ARENA_ARRAY(mem, exec_probe, p.r.cfg.instr_count);
    p.plans = ARENA_ARRAY(mem, instr_plan, p.r.cfg.instr_count);
    p.root_rows = ARENA_ARRAY(scratch, uint32_t, p.r.roots.all.count);
    p.register_rows = ARENA_ARRAY(scratch, uint32_t, f->registers.count);

    follow_sites(&p);
    follow_merges(&p);
    plan_phis(&p);
    VEC_EACH (b, p.r.cfg.blocks)
        BLOCK_EACH_INSTR (instr, *b)
            plan_instruction(&p, instr);
    arena_destroy(scratch);
    exec_study study = {p.probes, p.row_count * sizeof(root_row)};
    return arena_copy(mem, &study, sizeof study);
}
