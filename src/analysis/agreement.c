/* Finds the values and branches on which the threads of a block or a warp may differ, and sees
 * whether their ways always join before a meeting. A thread with none ahead no longer counts.
 *
 * Threads that load from one address are taken to get one value, as they do until the first race.
 */
#include "analysis/calls.h"
#include "analysis/meetings.h"
#include "analysis/memory_model.h"

enum { MAX_STEPS = 2000000 };

typedef struct {
    const routine *r;
    agreement_terms terms;
    meeting_map map;
    arena *mem;
    bool *differs;     /* by value */
    bool *is_followed; /* by block: its branch differs, and has been dealt with */
    uint32_t *region;  /* by block: 1 + the last branch whose search met it */
    bool has_changed;
    int64_t steps_left;
} agreement;

static bool special_differs(const agreement *g, const ptx_operand *x)
{
    if (x->special == SPECIAL_TID)
        return x->axis == 0 || !g->terms.has_whole_rows;
    return x->special == SPECIAL_LANEID || x->special == SPECIAL_OTHER;
}

static bool operand_differs(const agreement *g, const ptx_operand *x)
{
    for (uint32_t i = 0; i < x->count; i++)
        if (operand_differs(g, &x->items[i]))
            return true;
    if (x->kind == OPND_SPECIAL)
        return special_differs(g, x);
    return x->kind == OPND_REG && g->differs[x->ssa];
}

static bool is_common_load(const ptx_instr *instr)
{
    ptx_space space = instr->name->spaces[0];
    if (ptx_opcode(instr) != OP_LD || sync_kind_of(instr) != SYNC_NONE)
        return false;
    return space == SPACE_PARAM ? !call_of_result(instr)
                                : space != SPACE_GENERIC && space != SPACE_LOCAL;
}

static bool result_differs(const agreement *g, const ssa_value *v)
{
    const ptx_instr *instr = v->instr;
    if (v->is_clobber || operand_differs(g, &instr->guard) ||
        (v->previous && g->differs[v->previous->id]))
        return true;
    if (sync_kind_of(instr) == SYNC_BLOCK ||
        (g->terms.has_whole_rows && drops_lane(&g->r->ssa, g->differs, instr)))
        return false;
    if (!instr->name->is_understood || (!(instr->name->traits & OP_PURE) && !is_common_load(instr)))
        return true;
    for (uint32_t i = 1; i < instr->operand_count; i++)
        if (operand_differs(g, &instr->operands[i]))
            return true;
    return false;
}

static bool is_in_region(const agreement *g, const block *b, const block *branch)
{
    return branch && g->region[b->index] == branch->index + 1;
}

/* Whether threads that went different ways at a branch may bring different values to a phi. */
static bool ways_differ(const agreement *g, const ssa_value *phi, const block *branch)
{
    const ssa_value *first = NULL;
    for (size_t i = 0; i < phi->block->preds.count; i++) {
        const block *pred = phi->block->preds.at[i];
        if (pred != branch && !is_in_region(g, pred, branch))
            continue;
        if (first && first != ssa_skip_moves(phi->inputs[i]))
            return true;
        first = ssa_skip_moves(phi->inputs[i]);
    }
    return false;
}

static void mark_value(agreement *g, const ssa_value *v, bool differs)
{
    g->has_changed |= differs && !g->differs[v->id];
    g->differs[v->id] |= differs;
}

static void spread_through_values(agreement *g)
{
    for (size_t id = 1; id < g->r->ssa.values.count; id++, g->steps_left--) {
        const ssa_value *v = g->r->ssa.values.at[id];
        if (v->kind == VALUE_RESULT)
            mark_value(g, v, result_differs(g, v));
        for (size_t i = 0; v->kind == VALUE_PHI && i < v->block->preds.count; i++)
            mark_value(g, v, v->inputs[i] && g->differs[v->inputs[i]->id]);
    }
}

static bool may_part(const agreement *g, const block *to)
{
    return g->terms.allowed == PARTING_ANY ||
           (g->terms.allowed == PARTING_BY_RETURN && !g->map.is_bypass[to->index]);
}

/* False if a way parts for good that may not. */
static bool widen_front(const agreement *g, const block *from, const block *branch,
                        block_list *front)
{
    VEC_EACH (next, from->succs) {
        bool counts = g->map.leads_to_one[(*next)->index];
        if (!counts && !may_part(g, *next))
            return false;
        bool is_new = counts && !is_in_region(g, *next, branch);
        VEC_EACH (known, *front)
            is_new &= *known != *next;
        if (is_new)
            VEC_PUSH(g->mem, *front, *next);
    }
    return true;
}

static bool is_behind(const block *b, const block *other)
{
    unsigned depth = b->loop ? b->loop->depth : 0;
    unsigned other_depth = other->loop ? other->loop->depth : 0;
    return depth == other_depth ? b->index < other->index : depth > other_depth;
}

static const block *take_hindmost(block_list *front)
{
    block **hindmost = front->at;
    VEC_EACH (b, *front)
        hindmost = is_behind(*b, *hindmost) ? b : hindmost;
    const block *taken = *hindmost;
    *hindmost = VEC_POP(*front);
    return taken;
}

/* Advances the ways from a branch until they are one. False if a meeting comes first, or if some of
 * them go round a loop that holds the place where they meet. */
static bool follow_branch(agreement *g, const block *branch)
{
    block_list front = {0};
    VEC(const loop *) rounded = {0};
    if (!widen_front(g, branch, branch, &front))
        return false;
    if (front.count < 2)
        return true;
    while (front.count > 1) {
        g->steps_left -= (int64_t)front.count;
        const block *b = take_hindmost(&front);
        if (g->map.has_one[b->index] || g->steps_left < 0)
            return false;
        g->region[b->index] = branch->index + 1;
        if (block_is_header(b))
            VEC_PUSH(g->mem, rounded, b->loop);
        if (!widen_front(g, b, branch, &front))
            return false;
    }
    VEC_EACH (l, rounded)
        if (loop_contains(*l, front.at[0]))
            return false;
    for (size_t id = 1; id < g->r->ssa.values.count; id++) {
        const ssa_value *v = g->r->ssa.values.at[id];
        if (v->kind == VALUE_PHI)
            mark_value(g, v,
                       is_in_region(g, v->block, branch) ||
                           (v->block == front.at[0] && ways_differ(g, v, branch)));
    }
    g->steps_left -= (int64_t)g->r->ssa.values.count / 16;
    return true;
}

static bool branch_differs(const agreement *g, const block *b)
{
    return b->succs.count > 1 &&
           (operand_differs(g, &b->last->guard) ||
            (ptx_opcode(b->last) == OP_BRX && operand_differs(g, b->last->operands)));
}

static bool must_agree_on_guard(const agreement *g, const ptx_instr *instr)
{
    bool ends = ptx_opcode(instr) == OP_RET || ptx_opcode(instr) == OP_EXIT;
    return ends ? g->terms.allowed == PARTING_NONE : is_meeting(instr, g->terms.scope);
}

static bool has_meeting_ahead(const agreement *g, const block *b)
{
    VEC_EACH (next, b->succs)
        if (g->map.leads_to_one[(*next)->index])
            return true;
    return false;
}

static bool block_agrees(agreement *g, const block *b)
{
    if (g->map.leads_to_one[b->index])
        BLOCK_EACH_INSTR (instr, b)
            if (must_agree_on_guard(g, instr) && operand_differs(g, &instr->guard))
                return false;
    if (g->is_followed[b->index] || !has_meeting_ahead(g, b) || !branch_differs(g, b))
        return true;
    g->is_followed[b->index] = true;
    return follow_branch(g, b);
}

bool meetings_agree(const routine *kernel, agreement_terms terms)
{
    arena *mem = arena_create();
    size_t blocks = kernel->cfg.blocks.count;
    agreement g = {.r = kernel,
                   .mem = mem,
                   .differs = ARENA_ARRAY(mem, bool, kernel->ssa.values.count),
                   .terms = terms,
                   .map = meetings_map(mem, kernel, terms.scope, false),
                   .is_followed = ARENA_ARRAY(mem, bool, blocks),
                   .region = ARENA_ARRAY(mem, uint32_t, blocks),
                   .steps_left = MAX_STEPS};
    bool agrees = true;
    do {
        g.has_changed = false;
        spread_through_values(&g);
        VEC_EACH (b, kernel->cfg.blocks)
            agrees = agrees && g.steps_left > 0 && block_agrees(&g, *b);
    } while (agrees && g.has_changed);
    arena_destroy(mem);
    return agrees;
}
