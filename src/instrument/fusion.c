/* The assembler fuses a product if only sums use it, and none of them names a rounding. Unless a
 * factor is a constant or an argument, they must also lie in its basic block. PTX does not promise
 * this; tests/instrument/test_rounding.py holds it against the assembler. */
#include "instrument/fusion.h"

#include "analysis/unrolling.h"

typedef struct {
    const routine *routine;
    fusion *fusions;
    uint32_t *runs;  /* by product: the number of its basic block */
    uint32_t *uses;  /* by value: how many are sums, copies and negations */
    bool *is_summed; /* by value */
    bool *unrolls;   /* by block: it heads a loop that is taken to be unrolled; NULL for none */
} finder;

static bool names_rounding(const ptx_instr *instr)
{
    return ptx_has(instr, "rn") || ptx_has(instr, "rz") || ptx_has(instr, "rm") ||
           ptx_has(instr, "rp");
}

static bool is_unrounded(const ptx_instr *instr)
{
    return ptx_type_classify(instr->name->types[0]) == CLASS_FLOAT && instr->operand_count == 3 &&
           !names_rounding(instr);
}

bool is_fusable_sum(const ptx_instr *instr)
{
    return (ptx_opcode(instr) == OP_ADD || ptx_opcode(instr) == OP_SUB) && is_unrounded(instr);
}

/* An approximate division ends in a product with the reciprocal. */
bool is_fusable_product(const ptx_instr *instr)
{
    return (ptx_opcode(instr) == OP_MUL || ptx_opcode(instr) == OP_DIV) && is_unrounded(instr);
}

static bool passes_on(const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_MOV || ptx_opcode(instr) == OP_NEG;
}

/* Whether the assembler first makes it into code with a branch or a call. */
static bool splits_block(const ptx_instr *instr)
{
    ptx_type type = instr->name->types[0];
    switch (ptx_opcode(instr)) {
    case OP_DIV:
    case OP_REM:
        return ptx_type_is_integer(type) ? ptx_type_bits(type) == 64 || type == TY_S32
                                         : names_rounding(instr);
    case OP_SQRT:
    case OP_RCP:
        return names_rounding(instr);
    case OP_RSQRT:
        return type == TY_F64 && !ptx_has(instr, "ftz");
    case OP_BRA: /* see joined_to */
        return false;
    case OP_CALL:
    case OP_MEMBAR:
    case OP_FENCE:
        return true;
    default:
        return instr->guard.kind && !(instr->name->traits & OP_PURE);
    }
}

/* A variable counts only if the assembler knows its address. */
static bool is_constant(const routine *r, const ptx_operand *x)
{
    enum { MAX_COPIES = 8 };
    const ssa *values = &r->ssa;
    for (int i = 0; i < MAX_COPIES && x->kind == OPND_REG; i++) {
        const ssa_value *v = ssa_of(values, x);
        const ptx_instr *instr = ssa_definition(v);
        uint32_t offset_bytes;
        if (instr && ptx_opcode(instr) == OP_LD)
            return argument_offset(values, instr, v->lane, &offset_bytes) ||
                   (instr->name->spaces[0] == SPACE_CONST && !r->f->module->is_relocatable &&
                    fixed_address_of(values, instr->operands[1].items).symbol);
        if (!instr || !passes_on(instr))
            return false;
        x = &instr->operands[1];
    }
    return x->kind == OPND_F32 || x->kind == OPND_F64 || x->kind == OPND_INT;
}

/* NULL unless the operand is a product, or a copy of one. */
static const ssa_value *term_of(const finder *f, const ptx_instr *user, unsigned operand)
{
    const ssa_value *v = ssa_of(&f->routine->ssa, &user->operands[operand]);
    return v && f->fusions[v->id].product ? v : NULL;
}

static void follow_sum(const finder *f, const ptx_instr *sum, uint32_t run)
{
    for (unsigned i = 1; i <= 2; i++) {
        const ssa_value *source = ssa_skip_moves(ssa_of(&f->routine->ssa, &sum->operands[i]));
        if (source)
            f->is_summed[source->id] = true;
        const ssa_value *used = term_of(f, sum, i);
        if (!used)
            continue;
        uint32_t product = f->fusions[used->id].product->id;
        f->uses[used->id] += i == 1 || term_of(f, sum, 1) != used;
        f->fusions[product].has_far_sum |= f->runs[product] != run;
    }
}

static void follow_instruction(const finder *f, const ptx_instr *instr, uint32_t run)
{
    const ssa_value *result = ssa_of(&f->routine->ssa, instr->operands);
    if (is_fusable_sum(instr)) {
        follow_sum(f, instr, run);
    } else if (ssa_definition(result) == instr && is_fusable_product(instr)) {
        f->fusions[result->id] = (fusion){result, .is_fused = true};
        f->runs[result->id] = run;
    } else if (ssa_definition(result) == instr && passes_on(instr) && term_of(f, instr, 1)) {
        uint32_t from = term_of(f, instr, 1)->id;
        f->uses[from]++;
        f->fusions[result->id] = (fusion){
            f->fusions[from].product, f->fusions[from].is_negated != (ptx_opcode(instr) == OP_NEG)};
    }
}

/* A block that only follows another is one with it. Returns that one, or NULL. */
static const block *joined_to(const finder *f, const block *b)
{
    bool is_unrolled = f->unrolls && f->unrolls[b->index];
    if (b->preds.count != 1 + (is_unrolled ? b->loop->latches.count : 0))
        return NULL;
    const block *before = b->dominator;
    bool folds = f->unrolls && before->loop && branch_may_fold(&f->routine->ssa, before);
    return before->succs.count == 1 || folds ? before : NULL;
}

static void follow_blocks(const finder *f)
{
    const block_list *blocks = &f->routine->cfg.blocks;
    uint32_t *last_runs = heap_alloc(blocks->count * sizeof *last_runs), count = 0;
    VEC_EACH (at, *blocks) {
        const block *b = *at, *before = joined_to(f, b);
        uint32_t run = before ? last_runs[before->index] : ++count;
        BLOCK_EACH_INSTR (instr, b) {
            if (instr->operand_count > 1)
                follow_instruction(f, instr, run);
            run = splits_block(instr) ? ++count : run;
        }
        last_runs[b->index] = run;
    }
    free(last_runs);
}

/* In an unrolled loop, what one iteration hands to a sum in the next is a mere copy. */
static void follow_carried(const finder *f, const ssa_value *v)
{
    if (v->kind != VALUE_PHI || !f->unrolls[v->block->index] || !f->is_summed[v->id])
        return;
    for (size_t i = 0; i < v->block->preds.count; i++)
        if (v->inputs[i])
            f->uses[v->inputs[i]->id]++;
}

static bool can_reach_sums(const routine *r, const fusion *whole)
{
    const ptx_operand *factors = whole->product->instr->operands + 1;
    return !whole->has_far_sum || is_constant(r, factors) || is_constant(r, factors + 1);
}

static const fusion *find(arena *mem, const routine *r, bool *unrolls)
{
    size_t count = r->ssa.values.count;
    finder f = {r,
                ARENA_ARRAY(mem, fusion, count),
                heap_alloc(count * sizeof(uint32_t)),
                heap_alloc(count * sizeof(uint32_t)),
                heap_alloc(count * sizeof(bool)),
                unrolls};
    follow_blocks(&f);
    for (size_t id = 1; unrolls && id < count; id++)
        follow_carried(&f, r->ssa.values.at[id]);
    for (size_t id = 1; id < count; id++) {
        fusion *whole = f.fusions[id].product ? &f.fusions[f.fusions[id].product->id] : NULL;
        if (whole)
            whole->is_fused &=
                f.uses[id] >= r->ssa.values.at[id]->use_count && can_reach_sums(r, whole);
    }
    free(f.runs);
    free(f.uses);
    free(f.is_summed);
    return f.fusions;
}

const fusion *fusions_find(arena *mem, const routine *r)
{
    return find(mem, r, NULL);
}

bool fusions_hinge_on_unrolling(const routine *r, const fusion *rolled)
{
    arena *mem = arena_create();
    bool *unrolls = ARENA_ARRAY(mem, bool, r->cfg.blocks.count), has_any = false, differs = false;
    VEC_EACH (l, r->cfg.loops)
        has_any |= unrolls[(*l)->header->index] = loop_may_unroll(&r->ssa, *l);
    const fusion *unrolled = has_any ? find(mem, r, unrolls) : rolled;
    for (size_t id = 1; id < r->ssa.values.count; id++)
        differs |= unrolled[id].is_fused != rolled[id].is_fused;
    arena_destroy(mem);
    return differs;
}
