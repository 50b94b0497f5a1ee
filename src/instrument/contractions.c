/* Keeps floating-point results the same to the bit. The assembler fuses a product into the sums
 * that use it, in whatever blocks, if none of them names a rounding and nothing else uses it. A
 * checked copy of the product would prevent that, so each sum gets it made again just before. */
#include "instrument/rewriter.h"

/* A product, or a copy or negation of one. */
typedef struct {
    const ssa_value *product;
    bool is_negated;
    uint32_t stretch;      /* how many checks precede it */
    uint32_t fusable_uses; /* by sums, copies and negations */

    /* Of the product itself. */
    bool has_other_use, is_parted;
    ir_val factors[2];
} term;

static bool is_unrounded(const ptx_instr *instr)
{
    return ptx_type_classify(instr->name->types[0]) == CLASS_FLOAT && instr->operand_count == 3 &&
           !ptx_has(instr, "rn") && !ptx_has(instr, "rz") && !ptx_has(instr, "rm") &&
           !ptx_has(instr, "rp");
}

static bool is_sum(const ptx_instr *instr)
{
    return (ptx_opcode(instr) == OP_ADD || ptx_opcode(instr) == OP_SUB) && is_unrounded(instr);
}

/* An approximate division ends in a product with the reciprocal. */
bool is_fusable_product(const ptx_instr *instr)
{
    return (ptx_opcode(instr) == OP_MUL || ptx_opcode(instr) == OP_DIV) && is_unrounded(instr);
}

static term *term_of(const rewriter *w, term *terms, const ptx_instr *user, unsigned operand)
{
    const ssa_value *v = ssa_of(&w->routine->ssa, &user->operands[operand]);
    return v && terms[v->id].product ? &terms[v->id] : NULL;
}

static void follow_instruction(const rewriter *w, term *terms, const ptx_instr *instr,
                               uint32_t stretch)
{
    const ssa_value *result = ssa_of(&w->routine->ssa, instr->operands);
    bool passes_on = ptx_opcode(instr) == OP_MOV || ptx_opcode(instr) == OP_NEG;
    if (is_sum(instr)) {
        for (unsigned i = 1; i <= 2; i++) {
            term *used = term_of(w, terms, instr, i);
            if (!used)
                continue;
            used->fusable_uses += i == 1 || term_of(w, terms, instr, 1) != used;
            terms[used->product->id].is_parted |= terms[used->product->id].stretch != stretch;
        }
    } else if (ssa_definition(result) == instr && is_fusable_product(instr)) {
        terms[result->id] = (term){result, .stretch = stretch};
    } else if (ssa_definition(result) == instr && passes_on && term_of(w, terms, instr, 1)) {
        term *from = term_of(w, terms, instr, 1);
        from->fusable_uses++;
        terms[result->id] =
            (term){from->product, from->is_negated != (ptx_opcode(instr) == OP_NEG)};
    }
}

static void find_terms(const rewriter *w, term *terms, const intmap *copied)
{
    uint32_t stretch = 0;
    for (const ptx_instr *instr = w->start; instr != w->end; instr = instr->next) {
        if (!instr->origin)
            stretch += ptx_opcode(instr) == OP_LABEL || ptx_opcode(instr) == OP_BRA;
        else if (copied && intmap_get(copied, (uintptr_t)instr))
            stretch++;
        else if (instr->operand_count > 1 && w->routine->cfg.block_of[instr->index])
            follow_instruction(w, terms, instr, stretch);
    }
    for (size_t id = 1; id < w->routine->ssa.values.count; id++)
        if (terms[id].product && terms[id].fusable_uses < w->routine->ssa.values.at[id]->use_count)
            terms[terms[id].product->id].has_other_use = true;
}

static term *parted_product(term *terms, const ssa_value *v)
{
    term *whole = v && terms[v->id].product ? &terms[terms[v->id].product->id] : NULL;
    return whole && whole->is_parted && !whole->has_other_use ? whole : NULL;
}

/* Their registers may be written again before the sum. */
static void save_factors(const rewriter *w, term *whole, ptx_instr *product)
{
    ir_builder b = builder_before(w, product);
    for (int i = 0; i < 2; i++) {
        ir_val factor = product->operands[1 + i];
        if (!whole->factors[i].kind)
            whole->factors[i] =
                factor.kind == OPND_REG ? ir_register(&b, factor.symbol->type) : factor;
        if (factor.kind == OPND_REG)
            ir_move(&b, IR_NONE, whole->factors[i], factor);
    }
}

static void repeat_product(const rewriter *w, const term *whole, bool is_negated, ptx_instr *sum,
                           ptx_operand *used)
{
    ir_builder b = builder_before(w, sum);
    const ptx_mnemonic *name = whole->product->instr->name;
    ptx_type type = used->symbol->type;
    *used = IR_OP(&b, type, name->text, whole->factors[0], whole->factors[1]);
    if (is_negated)
        *used = IR_OP(&b, type, ir_name(&b, "neg.%s", ptx_type_name(name->types[0])), *used);
}

/* A checked copy of an instruction names the same values as the original, and so is treated alike.
 */
static void mend_instruction(const rewriter *w, term *terms, ptx_instr *instr)
{
    const ssa *values = &w->routine->ssa;
    term *whole =
        is_fusable_product(instr) ? parted_product(terms, ssa_of(values, instr->operands)) : NULL;
    if (whole)
        save_factors(w, whole, instr);
    for (unsigned i = 1; is_sum(instr) && i <= 2; i++) {
        const ssa_value *v = ssa_of(values, &instr->operands[i]);
        whole = parted_product(terms, v);
        if (whole && whole->factors[0].kind && v->reg == instr->operands[i].symbol)
            repeat_product(w, whole, terms[v->id].is_negated, instr, &instr->operands[i]);
    }
}

void keep_contractions(rewriter *w, const intmap *copied)
{
    term *terms = heap_alloc(w->routine->ssa.values.count * sizeof *terms);
    find_terms(w, terms, copied);
    for (ptx_instr *instr = w->start; instr; instr = instr->next)
        mend_instruction(w, terms, instr);
    free(terms);
}
