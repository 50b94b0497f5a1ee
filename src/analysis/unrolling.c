#include "analysis/unrolling.h"

#include "ir/directives.h"

enum { SEARCH_LIMIT = 32 };

static bool forbids_unrolling(const loop *l)
{
    BLOCK_EACH_INSTR (instr, l->header)
        if (ptx_pragma_argument(instr, "nounroll"))
            return true;
    return false;
}

static bool is_countable(const ssa *s, const ssa_value *v, unsigned *budget);

/* How it steps is not asked, which errs towards unrolling. */
static bool starts_at_number(const ssa *s, const ssa_value *phi, unsigned *budget)
{
    const block *header = phi->block;
    if (!block_is_header(header) || forbids_unrolling(header->loop))
        return false;
    for (size_t i = 0; i < header->preds.count; i++)
        if (!block_dominates(header, header->preds.at[i]) &&
            !is_countable(s, phi->inputs[i], budget))
            return false;
    return true;
}

static bool is_countable(const ssa *s, const ssa_value *v, unsigned *budget)
{
    if (!v || !*budget)
        return false;
    --*budget;
    if (v->kind == VALUE_PHI)
        return starts_at_number(s, v, budget);
    const ptx_instr *instr = ssa_definition(v);
    if (!instr || !(instr->name->traits & OP_PURE))
        return false;
    for (uint32_t i = 1; i < instr->operand_count; i++) {
        const ptx_operand *x = &instr->operands[i];
        if (x->kind != OPND_INT && x->kind != OPND_SYMBOL && !is_countable(s, ssa_of(s, x), budget))
            return false;
    }
    return true;
}

bool branch_may_fold(const ssa *s, const block *b)
{
    unsigned budget = SEARCH_LIMIT;
    return b->succs.count == 2 && is_countable(s, ssa_of(s, &b->last->guard), &budget);
}

bool loop_may_unroll(const ssa *s, const loop *l)
{
    if (forbids_unrolling(l))
        return false;
    VEC_EACH (b, l->blocks)
        VEC_EACH (next, (*b)->succs)
            if (!loop_contains(l, *next) && branch_may_fold(s, *b))
                return true;
    return false;
}
