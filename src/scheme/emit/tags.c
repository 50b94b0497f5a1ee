/* Tags in the unused bits of generic pointers. The hardware ignores none of those bits, so a tag is
 * removed wherever a pointer is used as an address, and put back where one becomes generic again.
 */
#include "scheme/emit/emitter.h"

bool has_tags(const emitter *e, ptx_space space)
{
    bool tags_heap = e->plan->checks->tags_heap;
    return space == SPACE_GENERIC ? e->plan->has_tags || tags_heap
                                  : space == SPACE_GLOBAL && tags_heap;
}

ir_val emit_untagged(const emitter *e, ir_builder *b, ir_val pointer)
{
    return pointer.kind == OPND_REG && ir_bits(pointer) == 64
               ? EMIT_INLINE(e, b, "__scheme_untag", pointer)
               : pointer;
}

/* The root of the on-chip address that an instruction makes generic; or NULL. */
static const root *root_to_tag(const emitter *e, const ptx_instr *instr)
{
    ptx_space space = instr->name->spaces[0];
    if (!e->plan->has_tags || ptx_opcode(instr) != OP_CVTA || ptx_has(instr, "to") ||
        (space != SPACE_SHARED && space != SPACE_LOCAL) || ir_bits(instr->operands[0]) != 64 ||
        frame_at(&e->routine->ssa, &instr->operands[0]))
        return NULL;
    return root_of_operand(&e->routine->roots, &instr->operands[1]);
}

static bool is_call_result(const root *r)
{
    const ptx_instr *instr = r->kind == ROOT_LOADED ? r->value->instr : NULL;
    while (instr && (!instr->origin || instr->name->spaces[0] == SPACE_PARAM))
        instr = instr->prev;
    return instr && ptx_opcode(instr) == OP_CALL;
}

/* Rather than a number of the same width, whose top bits may look like a tag. */
static bool is_pointer(const emitter *e, const root *r)
{
    return e->anchors[r->id].is_followed || (e->plan->program->allocates && is_call_result(r));
}

/* The root of a value that is stored or passed, if arithmetic may have taken it out of a slot. */
static const root *escaping_root(const emitter *e, const ptx_operand *x)
{
    const ssa *values = &e->routine->ssa;
    const ssa_value *v = ssa_skip_moves(ssa_of(values, x));
    const root *r = v && ir_bits(*x) == 64 ? root_of_value(&e->routine->roots, v) : NULL;
    if (!r || frame_at(values, x) || (v->instr && ptx_opcode(v->instr) == OP_LD && !v->previous))
        return NULL;
    if (r->symbol)
        return e->plan->has_tags && checks_variable(e->plan, r) ? r : NULL;
    bool may_be_on_chip = e->plan->has_tags && r->kind != ROOT_ARGUMENT;
    return may_be_on_chip || (e->plan->checks->tags_heap && is_pointer(e, r)) ? r : NULL;
}

static void note_escape(emitter *e, ptx_instr *store, ir_val value)
{
    const root *r = escaping_root(e, &value);
    if (!r)
        return;
    demand_anchor(e, r);
    VEC_PUSH(e->w->mem, e->escapes, (escape){store, value, r, is_pointer(e, r)});
}

void demand_tags(emitter *e)
{
    EACH_ORIGINAL_INSTR (instr, e->w) {
        if (root_to_tag(e, instr))
            demand_anchor(e, root_to_tag(e, instr));
        const ptx_operand *stored = ptx_opcode(instr) == OP_ST ? &instr->operands[1] : NULL;
        for (uint32_t lane = 0; stored && lane < MAX(stored->count, 1); lane++)
            note_escape(e, instr, stored->count ? stored->items[lane] : *stored);
    }
}

static void emit_escape(const emitter *e, const escape *stored)
{
    ir_builder b = builder_before(e->w, stored->store);
    ir_val pointer = anchor_of(e, stored->root).pointer;
    ir_val value = IR_OP(&b, TY_B64, "mov.b64", pointer);
    ir_move(&b, stored->store->guard, value, stored->value);
    EMIT_INLINE(e, &b, "__scheme_escapes", pointer, value, ir_imm(stored->is_pointer));
}

void emit_tagging(emitter *e)
{
    EACH_ORIGINAL_INSTR (instr, e->w) {
        if (!root_to_tag(e, instr))
            continue;
        ir_builder b = builder_after(e->w, instr);
        ir_val tagged = anchor_of(e, root_to_tag(e, instr)).pointer, made = instr->operands[0];
        ir_val tag = IR_OP(&b, TY_B64, "xor.b64", tagged, emit_untagged(e, &b, tagged));
        IR_EMIT_IF(&b, instr->guard, "or.b64", made, made, tag);
    }
}

static bool takes_generic_address(const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    bool is_generic = instr->name->spaces[0] == SPACE_GENERIC;
    return op == OP_ISSPACEP || ((op == OP_MAPA || op == OP_GETCTARANK) && is_generic) ||
           (op == OP_CVTA && ptx_has(instr, "to") && instr->name->spaces[0] != SPACE_GLOBAL);
}

/* The operands of textures and surfaces look like addresses, but are handles. */
static bool has_addresses(const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    return op != OP_TEX && op != OP_TLD4 && op != OP_TXQ && !is_surface_access(instr);
}

static void untag_addresses(const emitter *e, ptx_instr *instr)
{
    ir_builder b = builder_before(e->w, instr);
    for (uint32_t i = 0, addresses = 0; i < instr->operand_count; i++) {
        ptx_operand *x = &instr->operands[i];
        if (x->kind != OPND_ADDRESS)
            continue;
        ptx_space space = instr->name->spaces[addresses < 2 ? addresses : 0];
        addresses++;
        if (has_tags(e, space))
            x->items[0] = emit_untagged(e, &b, x->items[0]);
    }
}

static void untag_for_printf(const emitter *e, ptx_instr *call)
{
    ir_val untagged[2];
    ir_builder b;
    for (unsigned i = 0; i < 2; i++) {
        ptx_instr *store = argument_store(call, i);
        if (!store)
            return;
        b = builder_before(e->w, store);
        untagged[i] = store->operands[1] = emit_untagged(e, &b, store->operands[1]);
    }
    b = builder_before(e->w, call);
    EMIT_INLINE(e, &b, "__scheme_untag_printf", untagged[0], untagged[1]);
}

void emit_untagging(emitter *e)
{
    if (!has_tags(e, SPACE_GENERIC))
        return;
    VEC_EACH (stored, e->escapes)
        emit_escape(e, stored);
    EACH_ORIGINAL_INSTR (instr, e->w) {
        ir_builder b = builder_before(e->w, instr);
        if (takes_generic_address(instr))
            instr->operands[1] = emit_untagged(e, &b, instr->operands[1]);
        else if (external_callee(instr) && text_is(external_callee(instr), "vprintf"))
            untag_for_printf(e, instr);
        else if (has_addresses(instr))
            untag_addresses(e, instr);
    }
}
