/* `__shared__ T *from` often points into one of the block's own arrays. A look-up would find that
 * through a call and a chain of frames, so the arrays that are stored there are first tried in
 * line.
 */
#include "instrument/bounds/checker.h"

enum { MAX_TARGETS = 4 };

static bool uses_shared(const ptx_instr *instr, ptx_op op)
{
    return instr && ptx_opcode(instr) == op && instr->name->spaces[0] == SPACE_SHARED;
}

static void push_stored_roots(checker *k, const ptx_operand *x, root_list *out)
{
    for (uint32_t i = 0; i < x->count; i++)
        push_stored_roots(k, &x->items[i], out);
    if (x->kind == OPND_REG && ir_bits(*x) == 64)
        VEC_PUSH(k->mem, *out, root_of_operand(&k->routine->roots, x));
}

void find_shared_targets(checker *k)
{
    const roots *all = &k->routine->roots;
    bool *is_seen = ARENA_ARRAY(k->mem, bool, all->all.count);
    root_list pending = {0};
    VEC_EACH (s, k->routine->sites)
        if (uses_shared(s->instr, OP_ST))
            push_stored_roots(k, &s->instr->operands[1], &pending);
    while (pending.count) {
        const root *r = VEC_POP(pending);
        if (!r || is_seen[r->id])
            continue;
        is_seen[r->id] = true;
        root_inputs(k->mem, all, r, &pending);
        if (r->kind == ROOT_VARIABLE && variable_space(r->symbol) == SPACE_SHARED &&
            k->roots[r->id].frame_slot)
            VEC_PUSH(k->mem, k->shared_targets, r);
    }
}

bool may_have_shared_target(const checker *k, const ssa_value *v)
{
    return uses_shared(v->instr, OP_LD) && k->shared_targets.count &&
           k->shared_targets.count <= MAX_TARGETS;
}

/* The result is that of a look-up, which does not take the code to have named the object. */
ir_val emit_shared_probe(checker *k, ir_builder *b, ir_val pointer, ir_bounds to)
{
    ir_val is_hit = IR_NONE;
    VEC_EACH (r, k->shared_targets) {
        ir_bounds object = bounds_of_root(k, b, *r);
        ir_val holds = emit_holds(b, object.lo, object.hi, pointer);
        object.info = ir_imm(object.info.value & ~(BOUNDS_FIRM | BOUNDS_NAMED));
        move_bounds(b, is_hit.kind ? holds : IR_NONE, to, object);
        is_hit = ir_or(b, is_hit, holds);
    }
    ir_val is_base = IR_OP(b, TY_PRED, "setp.eq.s64", pointer, to.lo);
    IR_EMIT_IF(b, is_base, "or.b32", to.info, to.info, ir_imm(BOUNDS_FIRM));
    return is_hit;
}
