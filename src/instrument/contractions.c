/* Keeps floating-point results the same to the bit. A check between a product and its sum would
 * keep the assembler from fusing the two, so each such sum gets the product made again just before.
 */
#include "instrument/rewriter.h"

/* Of a product that is fused in the original. */
typedef struct {
    const ssa_value *product; /* NULL unless it has to be made again */
    uint32_t stretch;         /* how many checks precede it */
    ir_val factors[2];
} term;

/* The fused product that a value is, or is a copy of; or NULL. */
static const ssa_value *fused_product(const rewriter *w, const ssa_value *v)
{
    const ssa_value *product = v ? w->fusions[v->id].product : NULL;
    return product && w->fusions[product->id].is_fused ? product : NULL;
}

/* A twin reads a constant variable as a global one, so a far sum needs help even without a check.
 */
static void follow_instruction(const rewriter *w, term *terms, const ptx_instr *instr,
                               uint32_t stretch)
{
    const ssa *values = &w->routine->ssa;
    if (is_fusable_product(instr) && fused_product(w, ssa_of(values, instr->operands)))
        terms[ssa_of(values, instr->operands)->id].stretch = stretch;
    for (unsigned i = 1; is_fusable_sum(instr) && i <= 2; i++) {
        const ssa_value *product = fused_product(w, ssa_of(values, &instr->operands[i]));
        if (product &&
            (terms[product->id].stretch != stretch || w->fusions[product->id].has_far_sum))
            terms[product->id].product = product;
    }
}

static void find_parted(const rewriter *w, term *terms, const intmap *copied)
{
    uint32_t stretch = 0;
    for (const ptx_instr *instr = w->start; instr != w->end; instr = instr->next) {
        if (!instr->origin)
            stretch += ptx_opcode(instr) == OP_LABEL || ptx_opcode(instr) == OP_BRA;
        else if (copied && intmap_get(copied, (uintptr_t)instr))
            stretch++;
        else
            follow_instruction(w, terms, instr, stretch);
    }
}

static term *parted_product(const rewriter *w, term *terms, const ssa_value *v)
{
    const ssa_value *product = fused_product(w, v);
    return product && terms[product->id].product ? &terms[product->id] : NULL;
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
    term *whole = is_fusable_product(instr)
                      ? parted_product(w, terms, ssa_of(values, instr->operands))
                      : NULL;
    if (whole)
        save_factors(w, whole, instr);
    for (unsigned i = 1; is_fusable_sum(instr) && i <= 2; i++) {
        const ssa_value *v = ssa_of(values, &instr->operands[i]);
        whole = parted_product(w, terms, v);
        if (whole && whole->factors[0].kind && v->reg == instr->operands[i].symbol)
            repeat_product(w, whole, w->fusions[v->id].is_negated, instr, &instr->operands[i]);
    }
}

void keep_contractions(rewriter *w, const intmap *copied)
{
    term *terms = heap_alloc(w->routine->ssa.values.count * sizeof *terms);
    find_parted(w, terms, copied);
    for (ptx_instr *instr = w->start; instr; instr = instr->next)
        mend_instruction(w, terms, instr);
    free(terms);
}
