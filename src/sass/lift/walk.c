/* Goes through the blocks in reverse postorder, and keeps the node that each slot holds. A guarded
 * write is a select, and a join has a phi wherever its ways differ. */
#include "sass/lift/accesses.h"

/* ---- Instructions ---- */

/* Of the driver's functions, printf is left to itself, and a failed assertion ends the context. */
static void lift_external_call(lifter *l)
{
    const node *low = read_number(l, 0);
    const cubin_symbol *callee =
        low->op == N_LOW && low->in[0]->op == N_FUNCTION ? low->in[0]->function : NULL;
    if (!callee || callee->kind != CUBIN_EXTERNAL)
        lifter_fail(l, "it calls a function through a pointer");
    else if (text_is(callee->name, "__assertfail"))
        l->piece->never_ends |= l->guard == l->g->always;
    else if (!text_is(callee->name, "vprintf") && !text_is(callee->name, "cudaGraphSetConditional"))
        lifter_fail(l, arena_printf(l->scratch, "it calls %s", callee->name));
}

static bool has_register_operand(const lifter *l)
{
    for (unsigned i = 0; i < l->use_count; i++)
        if (l->uses[i]->kind == OPERAND_REGISTER && !is_predicate_operand(l->uses[i]))
            return true;
    return false;
}

static meaning *meaning_of(sass_op op)
{
    static meaning *const *const tables[] = {sum_meanings, bit_meanings, move_meanings,
                                             predicate_meanings};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (tables[i][op])
            return tables[i][op];
    return lift_access;
}

static void lift_meaning(lifter *l)
{
    switch (l->instr->op) {
    case SASS_CALL:
        if (has_modifier(l, "ABS") || has_register_operand(l))
            lift_external_call(l);
        break;
    case SASS_BPT:
        l->piece->never_ends |= l->guard == l->g->always && has_modifier(l, "TRAP");
        break;
    case SASS_LDC:
    case SASS_LDCU:
    case SASS_ULDC:
        lift_constant_load(l);
        break;
    default:
        meaning_of(l->instr->op)(l);
    }
}

static void commit_write(lifter *l, unsigned slot, void *context)
{
    (void)context;
    node *value = NULL, **held = &l->piece->values[slot];
    VEC_EACH (result, l->results)
        value = result->slot == slot ? result->value : value;
    value = value ? value : node_unknown(l->g, l->slot_bits.at[slot]);
    /* Only an instruction's own registers are where a patch would look for its choice. */
    bool is_own = l->instr->op != SASS_CALL;
    *held = l->guard == l->g->always ? value : make_select(l->g, l->guard, value, *held, is_own);
}

static void enter_instruction(lifter *l, uint32_t index)
{
    const sass_instr *instr = l->instr = &l->code->instrs[index];
    l->def_count = l->use_count = l->results.count = 0;
    memset(l->uses, 0, sizeof l->uses);
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++) {
        if (x->is_def)
            l->defs[l->def_count++] = x;
        else
            l->uses[l->use_count++] = x;
    }
    l->guard = l->g->always;
    if (sass_is_guarded(instr))
        l->guard = read_predicate(l, &instr->guard);
}

static bool regroups_threads(sass_op op)
{
    return op == SASS_BSYNC || op == SASS_WARPSYNC || op == SASS_BAR || op == SASS_CALL ||
           op == SASS_YIELD || op == SASS_NANOSLEEP;
}

static void lift_instruction(lifter *l)
{
    if (l->guard != l->g->never) {
        if (l->guard != l->g->always || regroups_threads(l->instr->op))
            l->last_vote = NULL;
        lift_meaning(l);
        visit_written_slots(l, l->piece, l->instr, commit_write, NULL);
    }
}

/* All of it has the origin of the call. */
static void lift_division(lifter *l, const sass_block *body)
{
    l->g->is_in_division = true;
    for (uint32_t i = body->first; i < body->end; i++) {
        enter_instruction(l, i);
        lift_instruction(l);
    }
    l->g->is_in_division = false;
}

static void lift_block(lifter *l, piece *p)
{
    for (uint32_t i = p->source->first; i < p->source->end; i++) {
        bool is_last = i + 1 == p->source->end;
        l->g->origin = i + 1;
        enter_instruction(l, i);
        if (is_last && p->branch->guard.kind)
            p->condition = branch_condition(l);
        if (is_last && p->skipped && p->skipped->is_division && l->guard == l->g->always)
            lift_division(l, &l->code->blocks.at[p->skipped->blocks.at[0]]);
        else
            lift_instruction(l);
    }
}

/* ---- Joins ---- */

static bool is_walked(const lifter *l, const block *b)
{
    return piece_of(l, b)->values != NULL;
}

static void mark_slot(lifter *l, unsigned slot, void *is_written)
{
    (void)l;
    ((bool *)is_written)[slot] = true;
}

/* By slot, whether a way back to the block may change it; NULL if there is no such way. */
static const bool *find_changing_slots(lifter *l, const block *b)
{
    if (VEC_LAST(b->preds)->index < b->index)
        return NULL;
    bool *is_written = ARENA_ARRAY(l->scratch, bool, l->slot_bits.count);
    if (l->cfg.is_irreducible)
        return memset(is_written, true, l->slot_bits.count);
    VEC_EACH (member, b->loop->blocks) {
        const piece *p = piece_of(l, *member);
        for (uint32_t i = p->source->first; i < p->source->end; i++)
            visit_written_slots(l, p, &l->code->instrs[i], mark_slot, is_written);
    }
    return is_written;
}

static bool ways_differ(const lifter *l, const block *b, unsigned slot)
{
    const node *first = piece_of(l, b->preds.at[0])->values[slot];
    for (size_t i = 1; i < b->preds.count && is_walked(l, b->preds.at[i]); i++)
        if (piece_of(l, b->preds.at[i])->values[slot] != first)
            return true;
    return false;
}

static void fill_phi(const lifter *l, node *phi, unsigned slot)
{
    for (uint32_t i = 0; i < phi->count; i++) {
        const piece *from = piece_of(l, phi->home->preds.at[i]);
        phi->in[i] = from->values ? from->values[slot] : phi;
        if (from->values && from->condition && edge_predicate(from->flow, phi->home).kind)
            phi->in[i] =
                value_given(phi->in[i], from->condition, phi->home != from->flow->fallthrough);
        phi->has_rank |= phi->in[i]->has_rank;
    }
}

static node **join_values(lifter *l, piece *p)
{
    const block *b = p->flow;
    size_t count = l->slot_bits.count;
    node **values =
        arena_copy(l->scratch, piece_of(l, b->preds.at[0])->values, count * sizeof(node *));
    const bool *changes = find_changing_slots(l, b);
    for (unsigned slot = 1; b->preds.count > 1 && slot < count; slot++) {
        if (!(changes && changes[slot]) && !ways_differ(l, b, slot))
            continue;
        values[slot] = node_create(l->g, N_PHI, l->slot_bits.at[slot], b->preds.count);
        fill_phi(l, values[slot], slot);
        if (changes)
            VEC_PUSH(l->scratch, p->open_phis, ((slot_value){slot, values[slot]}));
    }
    return values;
}

static node **initial_values(lifter *l)
{
    node **values = ARENA_ARRAY(l->scratch, node *, l->slot_bits.count);
    for (unsigned slot = 1; slot < l->slot_bits.count; slot++)
        values[slot] = node_unknown(l->g, l->slot_bits.at[slot]);
    return values;
}

void walk_blocks(lifter *l)
{
    for (size_t i = 1; i < l->cfg.blocks.count && l->status == ST_OK; i++) {
        piece *p = l->piece = l->piece_of[i];
        l->g->block = p->flow;
        l->last_vote = NULL;
        l->g->origin = p->source->first + 1;
        p->values = i == 1 ? initial_values(l) : join_values(l, p);
        lift_block(l, p);
    }
    if (l->status != ST_OK)
        return;
    VEC_EACH (p, l->pieces)
        VEC_EACH (open, (*p)->open_phis)
            fill_phi(l, open->value, open->slot);
    graph_drop_trivial_phis(l->g);
}
