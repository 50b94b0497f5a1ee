/* Matches the stores before a call with the callee's loads of its parameters. */
#include "prove/calls.h"

#include "analysis/calls.h"

static const ptx_symbol *parameter_for(const evaluator *e, const ptx_instr *call,
                                       const ptx_symbol *argument)
{
    const program *p = e->prover->program;
    const routine *callee = p->routines.at[callee_of(p, call)];
    for (size_t i = 0; i < callee->f->params.count; i++)
        if (variable_of_call(call, (int)i) == argument)
            return callee->is_only_loaded[i] ? callee->f->params.at[i] : NULL;
    return NULL;
}

static const passed_value *find_overlap(const call_frame *frame, const passed_value *bytes)
{
    VEC_EACH (other, frame->values)
        if (other->parameter == bytes->parameter &&
            other->offset_bytes < bytes->offset_bytes + bytes->width_bytes &&
            bytes->offset_bytes < other->offset_bytes + other->width_bytes)
            return other;
    return NULL;
}

static void evaluate_passed(evaluator *e, const ptx_operand *x, passed_value *out)
{
    const root *r = root_of_operand(&e->routine->roots, x);
    out->value = evaluate_operand(e, x, 8 * out->width_bytes);
    if (r && collect_fixed_roots(e, r, &out->fixed) && out->fixed.count)
        out->base = base_of_root(e, r);
}

/* Stores are met last first, and one that a later store overlaps has no known value. */
static void note_store(evaluator *e, const ptx_instr *call, const ptx_instr *store,
                       call_frame *frame)
{
    const ptx_operand *address = &store->operands[0], *source = &store->operands[1];
    const ptx_symbol *parameter = parameter_for(e, call, address->items[0].symbol);
    unsigned width_bytes = ptx_type_bits(store->name->types[0]) / 8;
    for (unsigned lane = 0; parameter && lane < store->name->vector; lane++) {
        passed_value part = {parameter, address->value + (int64_t)lane * width_bytes, width_bytes};
        bool is_scalar = store->name->vector == 1;
        if (!store->guard.kind && width_bytes <= 8 && !find_overlap(frame, &part) &&
            (is_scalar || lane < source->count))
            evaluate_passed(e, is_scalar ? source : &source->items[lane], &part);
        VEC_PUSH(e->a->mem, frame->values, part);
    }
}

const call_frame *describe_call(evaluator *e, const block *where, const ptx_instr *call)
{
    call_frame *frame = ARENA_NEW(e->a->mem, call_frame);
    frame->facts = facts_of_instruction(e, where, call);
    if (frame->facts && frame->facts->is_contradiction)
        return frame;
    for (const ptx_instr *at = call; (at = preparation_before(at));)
        if (parameter_accessed(at, OP_ST))
            note_store(e, call, at, frame);
    return frame;
}

const passed_value *find_passed(const evaluator *e, const ssa_value *v)
{
    const ptx_instr *load = e->frame ? ssa_definition(v) : NULL;
    if (!load || !parameter_accessed(load, OP_LD))
        return NULL;
    const ptx_operand *address = &load->operands[1];
    unsigned width_bytes = ptx_type_bits(load->name->types[0]) / 8;
    passed_value wanted = {address->items[0].symbol,
                           address->value + (int64_t)v->lane * width_bytes, width_bytes};
    const passed_value *found = find_overlap(e->frame, &wanted);
    return found && found->value && found->offset_bytes == wanted.offset_bytes &&
                   found->width_bytes >= width_bytes
               ? found
               : NULL;
}
