/* The registers that hold taints, and the tests that report them. */
#include "instrument/initcheck/tracker.h"

uint32_t current_place(tracker *t)
{
    if (!t->place)
        t->place = add_place(t->w, t->instr, t->flow->sites[t->instr->index]);
    return t->place <= PLACE_MASK ? t->place : 0;
}

static ir_val zeroed_register(ir_builder *b, unsigned bits)
{
    static const ptx_type types[] = {[1] = TY_PRED, [16] = TY_B16, [32] = TY_B32, [64] = TY_B64};
    ir_val x = ir_register(b, types[bits]);
    ir_move(b, IR_NONE, x, ir_imm(0));
    return x;
}

taint new_taint(ir_builder *b, unsigned bits)
{
    taint made;
    made.bits = zeroed_register(b, bits);
    made.source = zeroed_register(b, 64);
    made.places = zeroed_register(b, 32);
    return made;
}

/* A register that the code reads before it writes it holds nothing that was loaded. */
void declare_taints(tracker *t)
{
    const ptx_symbols *registers = &t->w->routine->f->registers;
    ir_builder b = builder_before(t->w, t->w->start);
    t->taints = ARENA_ARRAY(t->w->mem, taint, t->flow->register_count);
    t->cleared_in = ARENA_ARRAY(t->w->mem, const block *, t->flow->register_count);
    for (size_t i = 0; i < t->flow->register_count; i++)
        if (t->flow->is_tainted[i])
            t->taints[i] = new_taint(&b, ptx_type_bits(registers->at[i]->type));
}

bool has_taint(const tracker *t, const ptx_operand *x)
{
    return can_be_tainted(x) && x->symbol->index < t->flow->register_count &&
           t->flow->is_tainted[x->symbol->index];
}

taint taint_of(const tracker *t, const ptx_operand *x)
{
    if (!has_taint(t, x) || t->cleared_in[x->symbol->index] == t->block)
        return (taint){0};
    return t->taints[x->symbol->index];
}

static void clear_taint(tracker *t, ir_builder *b, ir_val guard, const ptx_operand *x)
{
    ir_move(b, guard, t->taints[x->symbol->index].bits, ir_imm(0));
    if (!guard.kind)
        t->cleared_in[x->symbol->index] = t->block;
}

void set_taint(tracker *t, ir_builder *b, const ptx_operand *x, taint value)
{
    ir_val guard = t->instr->guard;
    if (!has_taint(t, x))
        return;
    if (!value.bits.kind) {
        clear_taint(t, b, guard, x);
        return;
    }
    taint own = t->taints[x->symbol->index];
    ir_move(b, guard, own.bits, value.bits);
    ir_move(b, guard, own.source, value.source);
    ir_move(b, guard, own.places, value.places);
    t->cleared_in[x->symbol->index] = NULL;
}

void clear_results(tracker *t)
{
    ir_builder b = builder_at(t);
    for (uint32_t i = 0; i < MIN(t->instr->operand_count, PTX_MAX_ROLES); i++) {
        ptx_role role = ptx_operand_role(t->instr, i);
        if (role == DEF || role == CLOBBER)
            EACH_PART (x, &t->instr->operands[i])
                set_taint(t, &b, x, (taint){0});
    }
}

ir_val is_tainted(ir_builder *b, taint value)
{
    if (ir_bits(value.bits) == 1)
        return value.bits;
    return IR_OP(b, TY_PRED, ir_name(b, "setp.ne.b%u", ir_bits(value.bits)), value.bits, ir_imm(0));
}

void emit_report(tracker *t, ir_builder *cold, taint value)
{
    current_place(t);
    ir_call(cold, runtime_function(t->w, "__warpsan_report_use"), NULL, 0,
            IR_LIST(value.source, value.places, ir_imm(t->place), t->w->origin));
}

void demand_written(tracker *t, ir_val guard, const ptx_operand *x)
{
    taint value = taint_of(t, x);
    if (!value.bits.kind)
        return;
    ir_builder b = builder_at(t);
    ir_val resume, is_at_fault = ir_and(&b, guard, is_tainted(&b, value));
    ir_builder cold = leave_line(t->w, &b, is_at_fault, &resume);
    emit_report(t, &cold, value);
    ir_branch(&cold, IR_NONE, resume);
    clear_taint(t, &b, guard, x);
}
