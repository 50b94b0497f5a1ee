/* 32-bit checks. Where an address is an argument plus a scaled index, and the argument is the base
 * of its buffer, one comparison of the index does the work of four on the address. */
#include "instrument/rewriter.h"

enum { WORD_BYTES = 4, MAX_SCALE_BYTES = 1 << 16 };

static const ptx_instr *definition_of(const rewriter *w, const ptx_operand *x)
{
    const ssa *values = &w->routine->ssa;
    return ssa_definition(ssa_skip_moves(ssa_of(values, x)));
}

static bool is_root_itself(const rewriter *w, const ptx_operand *x, const root *r)
{
    const ptx_instr *instr = definition_of(w, x);
    if (instr && ptx_opcode(instr) == OP_CVTA && instr->name->spaces[0] == SPACE_GLOBAL &&
        instr->operand_count == 2)
        instr = definition_of(w, &instr->operands[1]);
    return instr && ptx_opcode(instr) == OP_LD && instr->name->spaces[0] == SPACE_PARAM &&
           root_of_operand(&w->routine->roots, x) == r;
}

static bool is_wide_product(const ptx_instr *instr, ptx_op op)
{
    return instr && ptx_opcode(instr) == op && ptx_has(instr, "wide") &&
           ptx_type_bits(instr->name->types[0]) == 32 &&
           instr->operand_count == (op == OP_MAD ? 4 : 3);
}

/* The instruction that multiplies the index, which is its operand 1; or NULL. */
static const ptx_instr *find_product(const rewriter *w, const site *s)
{
    const ptx_instr *sum = definition_of(w, &s->address->items[0]);
    if (is_wide_product(sum, OP_MAD))
        return is_root_itself(w, &sum->operands[3], s->root) ? sum : NULL;
    if (!sum || ptx_opcode(sum) != OP_ADD || sum->operand_count != 3)
        return NULL;
    for (int side = 1; side <= 2; side++) {
        const ptx_instr *product = definition_of(w, &sum->operands[3 - side]);
        if (is_root_itself(w, &sum->operands[side], s->root) && is_wide_product(product, OP_MUL))
            return product;
    }
    return NULL;
}

/* The index is copied, since its register may be written again before the access. */
static void find_index(rewriter *w, check *c)
{
    const site *s = c->site;
    const ptx_instr *product =
        is_final(w, s->root) && s->root->kind == ROOT_ARGUMENT ? find_product(w, s) : NULL;
    if (!product || w->routine->cfg.block_of[product->index] != s->block)
        return;
    ir_val index = product->operands[1], scale = product->operands[2];
    if (index.kind != OPND_REG || scale.kind != OPND_INT || scale.value <= 0 ||
        scale.value > MAX_SCALE_BYTES || scale.value % WORD_BYTES)
        return;
    ir_builder b = builder_before(w, (ptx_instr *)product);
    c->index = IR_OP(&b, TY_B32, "mov.b32", index);
    c->scale_bytes = scale.value;
}

void find_indices(rewriter *w)
{
    VEC_EACH (s, w->routine->sites)
        for (check *c = checks_of(w, s->instr); c; c = c->next)
            if (c->site == s && !c->is_covered)
                find_index(w, c);
}

bool index_decides(const check *c, const tested_range *range)
{
    return c->index.kind && range->from >= 0 && range->to <= c->scale_bytes;
}

/* Counts the elements whose first `to` bytes lie in the buffer. A negative index is huge. */
ir_val emit_index_test(rewriter *w, ir_builder *b, const check *c, ir_val index,
                       const tested_range *range)
{
    int64_t scale_words = c->scale_bytes / WORD_BYTES,
            used_words = (range->to + WORD_BYTES - 1) / WORD_BYTES;
    ir_val count = ir_add_imm(b, words_of_argument(w, b, c->site->root), scale_words - used_words);
    if (scale_words > 1)
        count = IR_OP(b, TY_B32, "div.u32", count, ir_imm(scale_words));
    return IR_OP(b, TY_PRED, "setp.ge.u32", index, count);
}
