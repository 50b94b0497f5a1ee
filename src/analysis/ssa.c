/* Places phis on dominance frontiers and renames along the dominator tree (Cytron and others).
 * Most registers are written once, before all their uses, and need no phi. */
#include "analysis/ssa.h"

enum { STEPS_PER_PHI = 24, STEPS_PER_EDGE = 3 }; /* in proportion to their memory */

typedef VEC(ssa_value *) value_list;

typedef struct {
    block_list writers;
    const ptx_instr *only_write; /* while there has been just one, and it has no guard */
    bool needs_phis;
    uint32_t last_reader; /* a block's index */
    ssa_value *current, *entry;
} register_state;

typedef struct {
    register_state *reg;
    ssa_value *value;
    uint32_t until; /* the last block, in preorder, that sees the newer value */
} shadowed;

typedef struct {
    arena *mem;
    const cfg *g;
    analysis_budget *budget;
    ssa *out;
    register_state *registers;
    value_list *phis; /* by block */
    VEC(shadowed) undo;
    block *block;
    ptx_instr *instr;
} builder;

static void note_write(ptx_operand *leaf, ptx_role role, void *context)
{
    builder *b = context;
    if (leaf->kind != OPND_REG || role == USE)
        return;
    register_state *r = &b->registers[leaf->symbol->index];
    r->only_write = r->writers.count || ptx_may_keep_results(b->instr) ? NULL : b->instr;
    VEC_PUSH(b->mem, r->writers, b->block);
}

static void note_read(ptx_operand *leaf, ptx_role role, void *context)
{
    builder *b = context;
    if (leaf->kind != OPND_REG || (role == DEF && !ptx_may_keep_results(b->instr)))
        return;
    register_state *r = &b->registers[leaf->symbol->index];
    r->last_reader = b->block->index;
    if (!r->only_write)
        r->needs_phis = true;
    else if (r->writers.at[0] == b->block)
        r->needs_phis |= r->only_write->index >= b->instr->index;
    else
        r->needs_phis |= !block_dominates(r->writers.at[0], b->block);
}

static void visit_function(builder *b, ptx_visitor *visit)
{
    VEC_EACH (at, b->g->blocks) {
        b->block = *at;
        BLOCK_EACH_INSTR (instr, *at) {
            b->instr = instr;
            ptx_visit_operands(instr, visit, b);
        }
    }
}

static block_list *find_frontiers(arena *mem, const cfg *g, analysis_budget *budget)
{
    block_list *frontiers = ARENA_ARRAY(mem, block_list, g->blocks.count);
    VEC_EACH (join, g->blocks) {
        VEC_EACH (pred, (*join)->preds) {
            for (block *b = *pred; b != (*join)->dominator; b = b->dominator) {
                block_list *frontier = &frontiers[b->index];
                if (frontier->count && VEC_LAST(*frontier) == *join)
                    break;
                if (!budget_spend(budget, STEPS_PER_EDGE))
                    return NULL;
                VEC_PUSH(mem, *frontier, *join);
            }
        }
    }
    return frontiers;
}

static ssa_value *new_value(builder *b, ssa_kind kind, ptx_symbol *reg, block *home)
{
    ssa_value *v = ARENA_NEW(b->mem, ssa_value);
    *v = (ssa_value){.kind = kind, .reg = reg, .block = home};
    return v;
}

/* By block: the first, in reverse postorder, that control may go on to. */
static uint32_t *find_earliest(arena *mem, const cfg *g)
{
    uint32_t *earliest = ARENA_ARRAY(mem, uint32_t, g->blocks.count);
    for (uint32_t i = 0; !g->is_irreducible && i < g->blocks.count; i++) {
        const block *at = g->blocks.at[i];
        const loop *around = block_is_header(at) ? at->loop->parent : at->loop;
        earliest[i] = around ? earliest[around->header->index] : i;
    }
    return earliest;
}

/* There is none at a join from which no read of the register can be reached. */
static bool place_phis(builder *b, const ptx_function *f)
{
    block_list *frontiers = find_frontiers(b->mem, b->g, b->budget);
    const uint32_t *earliest = find_earliest(b->mem, b->g);
    if (!frontiers)
        return false;
    VEC_EACH (reg, f->registers) {
        register_state *r = &b->registers[(*reg)->index];
        while (r->needs_phis && r->writers.count) {
            const block_list *frontier = &frontiers[VEC_POP(r->writers)->index];
            VEC_EACH (join, *frontier) {
                value_list *phis = &b->phis[(*join)->index];
                bool is_needless = earliest[(*join)->index] > r->last_reader ||
                                   (phis->count && VEC_LAST(*phis)->reg == *reg);
                int64_t steps = STEPS_PER_PHI + STEPS_PER_EDGE * (int64_t)(*join)->preds.count;
                if (!budget_spend(b->budget, is_needless ? 1 : steps))
                    return false;
                if (is_needless)
                    continue;
                ssa_value *phi = new_value(b, VALUE_PHI, *reg, *join);
                phi->inputs = ARENA_ARRAY(b->mem, ssa_value *, (*join)->preds.count);
                VEC_PUSH(b->mem, *phis, phi);
                VEC_PUSH(b->mem, r->writers, *join);
            }
        }
    }
    return true;
}

static void number(builder *b, ssa_value *v)
{
    v->id = b->out->values.count;
    VEC_PUSH(b->mem, b->out->values, v);
}

static ssa_value *read_register(builder *b, ptx_symbol *reg)
{
    register_state *r = &b->registers[reg->index];
    if (!r->current && !r->entry)
        number(b, r->entry = new_value(b, VALUE_ENTRY, reg, b->g->blocks.at[0]));
    ssa_value *v = r->current ? r->current : r->entry;
    v->use_count++;
    return v;
}

static void write_register(builder *b, ssa_value *v)
{
    register_state *r = &b->registers[v->reg->index];
    VEC_PUSH(b->mem, b->undo, (shadowed){r, r->current, b->block->tree_last});
    r->current = v;
    number(b, v);
}

static void rename_read(ptx_operand *leaf, ptx_role role, void *context)
{
    if (leaf->kind == OPND_REG && role == USE)
        leaf->ssa = read_register(context, leaf->symbol)->id;
}

static const ssa_value *source_of_move(const builder *b, const ssa_value *v)
{
    const ptx_instr *instr = ssa_definition(v);
    if (!instr || ptx_opcode(instr) != OP_MOV || instr->operand_count != 2 ||
        instr->operands[0].kind != OPND_REG || instr->operands[1].negated)
        return NULL;
    return ssa_skip_moves(ssa_of(b->out, &instr->operands[1]));
}

static void rename_write(ptx_operand *leaf, ptx_role role, void *context)
{
    builder *b = context;
    if (leaf->kind != OPND_REG || role == USE)
        return;
    ssa_value *v = new_value(b, VALUE_RESULT, leaf->symbol, b->block);
    const ptx_operand *results = &b->instr->operands[0];
    v->instr = b->instr;
    v->is_clobber = role == CLOBBER;
    for (uint32_t i = 0; i < results->count; i++)
        if (&results->items[i] == leaf)
            v->lane = i;
    if (ptx_may_keep_results(b->instr))
        v->previous = read_register(b, leaf->symbol);
    v->source = source_of_move(b, v);
    write_register(b, v);
    leaf->ssa = v->id;
}

/* Predecessors are in the order of blocks. */
static size_t find_edge(const block *from, const block *to)
{
    size_t first = 0, last = to->preds.count - 1;
    while (first < last) {
        size_t middle = (first + last) / 2;
        if (to->preds.at[middle]->index < from->index)
            first = middle + 1;
        else
            last = middle;
    }
    return first;
}

static void rename_block(builder *b, block *at)
{
    while (b->undo.count && VEC_LAST(b->undo).until < at->tree_first) {
        shadowed old = VEC_POP(b->undo);
        old.reg->current = old.value;
    }
    b->block = at;
    VEC_EACH (phi, b->phis[at->index])
        write_register(b, *phi);
    BLOCK_EACH_INSTR (instr, at) {
        b->instr = instr;
        ptx_visit_operands(instr, rename_read, b);
        ptx_visit_operands(instr, rename_write, b);
    }
    VEC_EACH (succ, at->succs) {
        size_t edge = find_edge(at, *succ);
        VEC_EACH (phi, b->phis[(*succ)->index])
            (*phi)->inputs[edge] = read_register(b, (*phi)->reg);
    }
}

bool ssa_build(arena *mem, ptx_function *f, const cfg *g, analysis_budget *budget, ssa *out)
{
    builder b = {.mem = mem,
                 .g = g,
                 .budget = budget,
                 .out = out,
                 .registers = ARENA_ARRAY(mem, register_state, f->registers.count),
                 .phis = ARENA_ARRAY(mem, value_list, g->blocks.count)};
    *out = (ssa){0};
    VEC_PUSH(mem, out->values, NULL);
    visit_function(&b, note_write);
    visit_function(&b, note_read);
    if (!place_phis(&b, f))
        return false;
    block **preorder = ARENA_ARRAY(mem, block *, g->blocks.count);
    VEC_EACH (at, g->blocks)
        preorder[(*at)->tree_first] = *at;
    for (size_t i = 0; i < g->blocks.count; i++)
        rename_block(&b, preorder[i]);
    return true;
}
