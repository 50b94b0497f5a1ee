/* Moves shadows where the program moves pointers: at a selp, a guarded write or a phi. */
#include "instrument/shadow.h"

#include <assert.h>

/* A block that branches to a phi may also branch past it, where the phi's last value is still in
 * use. So the edges write other registers, which are copied on arrival. */
typedef struct shadow_phi {
    const root *root;
    shadow incoming;
} shadow_phi;

static void move_shadow(ir_builder *b, ir_val guard, shadow to, shadow from)
{
    for (size_t i = 0; i < COUNT_OF(to.parts) && to.parts[i].kind; i++)
        ir_move(b, guard, to.parts[i], from.parts[i]);
}

static root_list inputs_of(const shadows *s, const root *merge)
{
    root_list inputs = {0};
    root_inputs(s->w->mem, &s->w->routine->roots, merge, &inputs);
    assert(inputs.count);
    return inputs;
}

static void merge_at_phi(shadows *s, const root *merge)
{
    const block *join = merge->value->block;
    const ptx_instr *label = join->first;
    while (label != join->last && ptx_opcode(s->w->follows[label->index]) == OP_LABEL)
        label = s->w->follows[label->index];
    ir_builder b = builder_before(s->w, label->next);
    shadow own = s->of_root(s->context, &b, merge), incoming = {0};
    for (size_t i = 0; i < COUNT_OF(own.parts) && own.parts[i].kind; i++)
        incoming.parts[i] = ir_register(&b, own.parts[i].symbol->type);
    move_shadow(&b, IR_NONE, own, incoming);
    VEC_PUSH(s->w->mem, s->phis, (shadow_phi){merge, incoming});
}

static void merge_by_predicate(const shadows *s, const root *merge)
{
    const ssa_value *v = merge->value;
    ir_val which = v->previous ? v->instr->guard : v->instr->operands[3];
    ir_builder b = builder_after(s->w, v->instr);
    root_list inputs = inputs_of(s, merge);
    shadow own = s->of_root(s->context, &b, merge);
    shadow if_true = s->of_root(s->context, &b, inputs.at[0]);
    shadow if_false = s->of_root(s->context, &b, inputs.at[1]);
    if (which.kind == OPND_REG) {
        move_shadow(&b, IR_NONE, own, if_false);
        move_shadow(&b, which, own, if_true);
    } else {
        move_shadow(&b, IR_NONE, own, which.value ? if_true : if_false);
    }
}

void shadow_merge(shadows *s, const root *merge)
{
    if (merge->value->kind == VALUE_PHI)
        merge_at_phi(s, merge);
    else
        merge_by_predicate(s, merge);
}

void shadow_feed_phis(const shadows *s)
{
    VEC_EACH (phi, s->phis) {
        root_list inputs = inputs_of(s, phi->root);
        for (size_t i = 0; i < inputs.count; i++) {
            ir_builder b = builder_at_end(s->w, phi->root->value->block->preds.at[i]);
            move_shadow(&b, IR_NONE, phi->incoming, s->of_root(s->context, &b, inputs.at[i]));
        }
    }
}
