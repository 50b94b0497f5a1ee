/* What the checks of asynchronous copies need: the sizes that tensor maps imply, and the bytes that
 * a dropped copy owes its barrier. */
#include "instrument/bounds/checker.h"

#include "analysis/async_sites.h"

enum { MAX_CLUSTER_BLOCKS = 16 };

static ir_val emit_owed_size(checker *k, ir_builder *b, const ptx_instr *instr)
{
    if (ptx_ops[ptx_opcode(instr)].width == WIDTH_BULK)
        return instr->operands[2];
    const site *first = checks_of(k, instr)->site;
    while (first > k->routine->sites.at && first[-1].instr == first->instr)
        first--;
    if (first->extent == EXTENT_BOX)
        return IR_OP(b, TY_B32, "shl.b32", emit_map_field(k->w, b, first, offsetof(bounds, words)),
                     ir_imm(2));
    return ir_imm((int64_t)ptx_type_bits(instr->name->types[0]) / 8 * instr->name->vector);
}

static void emit_completion(ir_builder *b, ir_val guard, ir_val barrier, ptx_space space,
                            ir_val size)
{
    const char *name = ir_name(b, "mbarrier.complete_tx.relaxed.cluster%s.b64",
                               space == SPACE_GENERIC ? "" : ".shared::cluster");
    IR_EMIT_IF(b, guard, name, ir_address(b, barrier, 0), size);
}

/* A multicast signals the same barrier in each block of its mask. */
static void emit_completions(ir_builder *b, ir_val guard, const ptx_instr *instr, ir_val barrier,
                             ir_val size)
{
    ir_val mask = instr->operands[instr->operand_count - 1 - ptx_has(instr, "L2::cache_hint")];
    mask = IR_OP(b, TY_B16, "mov.b16", mask);
    barrier = ir_resize(b, barrier, 32);
    for (int rank = 0; rank < MAX_CLUSTER_BLOCKS; rank++) {
        ir_val bit = IR_OP(b, TY_B16, "and.b16", mask, ir_imm(1 << rank));
        ir_val is_owed = ir_and(b, IR_OP(b, TY_PRED, "setp.ne.b16", bit, ir_imm(0)), guard);
        ir_val theirs = IR_OP(b, TY_B32, "mapa.shared::cluster.u32", barrier, ir_imm(rank));
        emit_completion(b, is_owed, theirs, SPACE_CLUSTER, size);
    }
}

void emit_owed_bytes(checker *k, ir_builder *b, const ptx_instr *instr)
{
    ir_val guard = IR_NONE;
    const ptx_operand *address = barrier_operand(instr);
    if (!address)
        return;
    for (const check *c = checks_of(k, instr); c; c = c->next)
        if (c->site->address == address)
            guard = ir_and(b, guard, ir_not(emit_site_test(k, b, c)));
    ir_val barrier = ir_add_imm(b, ir_in_register(b, address->items[0]), address->value);
    ir_val size = emit_owed_size(k, b, instr);
    if (ptx_has(instr, "multicast::cluster"))
        emit_completions(b, guard, instr, barrier, size);
    else
        emit_completion(b, guard, barrier, instr->name->spaces[0], size);
}

/* The host passes the number of a misfit map, from 1, as the info of its bounds. */
static void emit_misfit_note(checker *k, const site *s)
{
    const ptx_operand *map = &s->instr->operands[s->role == ADDR_WRITE ? 1 : 0];
    const ptx_operand *coordinates = &map->items[map->count - 1];
    ir_builder b = builder_before(k->w, s->instr);
    ir_val number = emit_map_field(k->w, &b, s, offsetof(bounds, info)), resume;
    ir_val is_misfit = IR_OP(&b, TY_PRED, "setp.ne.b32", number, ir_imm(0));
    ir_builder cold = leave_line(k->w, &b, ir_and(&b, is_misfit, s->instr->guard), &resume);
    ir_val arguments[1 + TENSOR_AXES] = {ir_add_imm(&cold, number, -1)};
    for (uint32_t axis = 0; axis < TENSOR_AXES; axis++)
        arguments[1 + axis] = axis < coordinates->count ? coordinates->items[axis] : ir_imm(0);
    ir_call(&cold, runtime_function(k->w, "__warpsan_note_box"), NULL, 0, arguments,
            COUNT_OF(arguments));
    ir_branch(&cold, IR_NONE, resume);
}

void emit_misfit_notes(checker *k)
{
    VEC_EACH (s, k->routine->sites)
        for (const check *c = checks_of(k, s->instr); c; c = c->next)
            if (c->site == s && s->extent == EXTENT_BOX)
                emit_misfit_note(k, s);
}
