/* The assembler fuses a product and a sum that name no rounding, but only within a basic block. A
 * check between the two would change the result, so the product is made again just before the sum.
 */
#include "scheme/emit/emitter.h"

static bool is_contractible(const ptx_instr *instr)
{
    return ptx_type_classify(instr->name->types[0]) == CLASS_FLOAT && instr->operand_count == 3 &&
           !ptx_has(instr, "rn") && !ptx_has(instr, "rz") && !ptx_has(instr, "rm") &&
           !ptx_has(instr, "rp");
}

static ir_val emit_saved(ir_builder *b, ir_val x)
{
    if (x.kind != OPND_REG)
        return x;
    ir_val saved = ir_register(b, x.symbol->type);
    ir_move(b, IR_NONE, saved, x);
    return saved;
}

static void repeat_product(const emitter *e, ptx_instr *product, ptx_instr *sum, ptx_operand *term)
{
    ir_builder b = builder_before(e->w, product);
    ir_val x = emit_saved(&b, product->operands[1]), y = emit_saved(&b, product->operands[2]);
    b = builder_before(e->w, sum);
    *term = IR_OP(&b, term->symbol->type, product->name->text, x, y);
}

/* Once all other code is in place. */
void keep_contractions(const emitter *e)
{
    const ptx_instr *last_split = NULL;
    EACH_ORIGINAL_INSTR (instr, e) {
        ptx_op op = ptx_opcode(instr);
        for (const ptx_instr *added = instr->prev; added && !added->line; added = added->prev)
            last_split = ptx_opcode(added) == OP_BRA ? instr : last_split;
        if (!last_split || (op != OP_ADD && op != OP_SUB) || !is_contractible(instr))
            continue;
        for (int i = 1; i <= 2; i++) {
            const ssa_value *v = ssa_of(&e->routine->ssa, &instr->operands[i]);
            if (ssa_definition(v) && ptx_opcode(v->instr) == OP_MUL && is_contractible(v->instr) &&
                v->block == e->routine->cfg.block_of[instr->index] &&
                v->instr->index < last_split->index)
                repeat_product(e, v->instr, instr, &instr->operands[i]);
        }
    }
}
