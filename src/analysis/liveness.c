/* Walks back from each register's reads to its writes, so that the cost is that of the answer. */
#include "analysis/liveness.h"

typedef struct {
    block_list readers; /* those that read it before they write it */
    block_list writers;
} register_uses;

typedef struct {
    arena *mem;
    register_uses *uses;
    block *block;
    const ptx_instr *instr;
} scan;

static bool ends_with(const block_list *list, const block *b)
{
    return list->count && VEC_LAST(*list) == b;
}

static void note_read(ptx_operand *leaf, ptx_role role, void *context)
{
    scan *s = context;
    if (leaf->kind != OPND_REG || role == DEF)
        return;
    register_uses *r = &s->uses[leaf->symbol->index];
    if (!ends_with(&r->writers, s->block) && !ends_with(&r->readers, s->block))
        VEC_PUSH(s->mem, r->readers, s->block);
}

static void note_write(ptx_operand *leaf, ptx_role role, void *context)
{
    scan *s = context;
    if (leaf->kind != OPND_REG || role != DEF || leaf->name || ptx_may_keep_results(s->instr))
        return;
    register_uses *r = &s->uses[leaf->symbol->index];
    if (!ends_with(&r->writers, s->block))
        VEC_PUSH(s->mem, r->writers, s->block);
}

static register_uses *find_uses(arena *mem, const ptx_function *f, const cfg *g)
{
    scan s = {mem, ARENA_ARRAY(mem, register_uses, f->registers.count)};
    VEC_EACH (at, g->blocks) {
        s.block = *at;
        BLOCK_EACH_INSTR (instr, *at) {
            s.instr = instr;
            ptx_visit_operands(instr, note_read, &s);
            ptx_visit_operands(instr, note_write, &s);
        }
    }
    return s.uses;
}

ptx_symbols *liveness_at_starts(arena *mem, const ptx_function *f, const cfg *g,
                                analysis_budget *budget)
{
    register_uses *uses = find_uses(mem, f, g);
    ptx_symbols *live = ARENA_ARRAY(mem, ptx_symbols, g->blocks.count);
    const ptx_symbol **written = ARENA_ARRAY(mem, const ptx_symbol *, g->blocks.count);
    VEC_EACH (reg, f->registers) {
        register_uses *r = &uses[(*reg)->index];
        VEC_EACH (writer, r->writers)
            written[(*writer)->index] = *reg;
        while (r->readers.count) {
            const block *b = VEC_POP(r->readers);
            ptx_symbols *at_start = &live[b->index];
            if (at_start->count && VEC_LAST(*at_start) == *reg)
                continue;
            if (!budget_spend(budget, 1))
                return NULL;
            VEC_PUSH(mem, *at_start, *reg);
            VEC_EACH (pred, b->preds)
                if (written[(*pred)->index] != *reg)
                    VEC_PUSH(mem, r->readers, *pred);
        }
    }
    return live;
}
