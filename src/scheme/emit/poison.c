/* Pointers that the scheme invalidates: by arithmetic that leaves their slot, or by a free.
 *
 * The papers mark the pointer itself, which would change what a program computes from one that it
 * never follows, such as an end pointer. So the mark is a predicate beside the pointer's register.
 */
#include "scheme/arithmetic.h"
#include "scheme/emit/emitter.h"

ir_val poison_of(const emitter *e, const ptx_operand *base)
{
    return ssa_of(&e->routine->ssa, base) ? e->poisons[base->symbol->index] : IR_NONE;
}

static ir_val poison_or_false(const emitter *e, const ptx_operand *x)
{
    return poison_of(e, x).kind ? poison_of(e, x) : ir_imm(0);
}

static ir_val emit_inherited(const emitter *e, ir_builder *b, const pointer_slice *slice,
                             const ssa_value *v)
{
    const ptx_operand *sources[2];
    unsigned count = pointer_sources(slice, v, sources);
    ir_val poison =
        IR_OP(b, TY_PRED, "mov.pred", count ? poison_or_false(e, sources[count - 1]) : ir_imm(0));
    if (count == 2 && v->instr->operands[3].kind == OPND_REG)
        ir_move(b, v->instr->operands[3], poison, poison_or_false(e, sources[0]));
    return poison;
}

static void emit_update(emitter *e, const pointer_slice *slice, const ssa_value *v)
{
    ir_builder b = builder_after(e->w, v->instr);
    ir_val poison = emit_inherited(e, &b, slice, v);
    const root *r = root_of_write(&e->routine->roots, v);
    if (is_pointer_arithmetic(e->routine, v) && !r->symbol && e->anchors[r->id].is_demanded &&
        ptx_type_bits(v->reg->type) == 64) {
        anchor from = anchor_of(e, r);
        ir_val leaves =
            EMIT_INLINE(e, &b, "__scheme_poisons", from.pointer, from.meta, ir_symbol(v->reg));
        poison = IR_OP(&b, TY_PRED, "setp.ne.or.b32", leaves, ir_imm(0), poison);
    }
    ir_move(&b, v->instr->guard, e->poisons[v->reg->index], poison);
}

/* What no check reads in the end, the assembler removes. */
void emit_poisons(emitter *e)
{
    const ssa *values = &e->routine->ssa;
    if (!e->plan->has_roots || !scheme_defines(e, "__scheme_poisons"))
        return;
    pointer_slice slice = pointer_slice_create(e->w->mem, e->routine, true);
    VEC_EACH (c, e->checks)
        if (c->before && c->site->root && !c->site->root->symbol &&
            (c->site->space == SPACE_GENERIC || c->site->space == SPACE_GLOBAL))
            pointer_slice_add(&slice, c->base);
    ir_builder start = builder_before(e->w, e->w->start);
    for (size_t id = 1; id < values->values.count; id++) {
        ir_val *poison = &e->poisons[values->values.at[id]->reg->index];
        if (slice.holds[id] && !poison->kind)
            *poison = IR_OP(&start, TY_PRED, "mov.pred", ir_imm(0));
    }
    for (size_t id = 1; id < values->values.count; id++) {
        const ssa_value *v = values->values.at[id];
        if (v->kind == VALUE_RESULT && e->poisons[v->reg->index].kind)
            emit_update(e, &slice, v);
    }
}

ptx_instr *argument_store(const ptx_instr *call, unsigned index)
{
    const ptx_operand *list = &call->operands[CALL_ARGUMENTS];
    for (ptx_instr *instr = call->prev; instr && index < list->count; instr = instr->prev)
        if (ptx_opcode(instr) == OP_ST && instr->name->spaces[0] == SPACE_PARAM &&
            instr->operands[0].items[0].symbol == list->items[index].symbol)
            return instr;
    return NULL;
}

/* Optimised code does not tell a pointer from its copies in registers, so they all end together. */
void emit_invalidations(emitter *e)
{
    EACH_ORIGINAL_INSTR (instr, e->w) {
        const char *callee = e->plan->checks->invalidates_on_free ? external_callee(instr) : NULL;
        const ptx_instr *store =
            callee && text_is(callee, "free") ? argument_store(instr, 0) : NULL;
        const root *r = store ? root_of_operand(&e->routine->roots, &store->operands[1]) : NULL;
        if (!r || !e->anchors[r->id].is_demanded)
            continue;
        ir_builder b = builder_after(e->w, instr);
        ir_move(&b, instr->guard, anchor_of(e, r).meta, ir_imm(0));
    }
}
