/* The bounds of each root. Those of a fixed root are recomputed wherever they are needed, which
 * costs no register; any other root has three registers, written where its value is. */
#include "instrument/rewriter.h"

static const roots *roots_of(const rewriter *w)
{
    return &w->routine->roots;
}

ir_bounds new_bounds(ir_builder *b)
{
    ir_bounds made;
    made.lo = ir_register(b, TY_B64);
    made.hi = ir_register(b, TY_B64);
    made.info = ir_register(b, TY_B32);
    return made;
}

static void push_inputs(const rewriter *w, const root *r, root_list *pending)
{
    const ssa_value *v = r->value;
    if (r->kind == ROOT_PEER)
        VEC_PUSH(w->mem, *pending, root_of_operand(roots_of(w), &v->instr->operands[1]));
    if (r->kind != ROOT_MERGE)
        return;
    if (v->kind == VALUE_PHI) {
        for (size_t i = 0; i < v->block->preds.count; i++)
            VEC_PUSH(w->mem, *pending, root_of_value(roots_of(w), v->inputs[i]));
    } else if (v->previous) {
        VEC_PUSH(w->mem, *pending, root_of_write(roots_of(w), v));
        VEC_PUSH(w->mem, *pending, root_of_value(roots_of(w), v->previous));
    } else {
        for (int i = 1; i <= 2; i++)
            VEC_PUSH(w->mem, *pending, root_of_operand(roots_of(w), &v->instr->operands[i]));
    }
}

void demand_bounds(rewriter *w, const root *r)
{
    ir_builder b = builder_out_of_line(w);
    root_list pending = {0};
    VEC_PUSH(w->mem, pending, r);
    while (pending.count) {
        r = VEC_POP(pending);
        if (!r || root_is_fixed(r) || w->roots[r->id].is_demanded)
            continue;
        root_state *state = &w->roots[r->id];
        state->is_demanded = true;
        w->twin->bounds_count++;
        state->bounds = new_bounds(&b);
        if (r->value->kind == VALUE_PHI)
            state->incoming = new_bounds(&b);
        w->twin->layout->looks_up_ranges = true;
        if (r->kind == ROOT_LOADED && !demand_from_call(w, r)) {
            w->twin->has_frames = true;
            demand_from_spills(w, r, &pending);
        }
        push_inputs(w, r, &pending);
    }
}

ir_val generic_address(ir_builder *b, ir_val address, ptx_space space)
{
    if (address.kind != OPND_REG)
        address = IR_OP(b, TY_B64, "mov.u64", address);
    address = ir_resize(b, address, 64);
    if (space == SPACE_GENERIC || space == SPACE_GLOBAL)
        return address;
    return IR_OP(b, TY_B64, ir_name(b, "cvta.%s.u64", ptx_space_name(space)), address);
}

ir_val base_of_address(ir_builder *b, const ptx_operand *address)
{
    ir_val base = address->items[0];
    return base.kind == OPND_REG ? base : IR_OP(b, TY_B64, "mov.u64", base);
}

ir_val size_of_fixed_root(ir_builder *b, const root *r)
{
    if (r->size_bytes || r->symbol->space != SPACE_SHARED)
        return ir_imm((int64_t)r->size_bytes);
    return IR_OP(b, TY_B32, "mov.u32", ir_special("%dynamic_smem_size"));
}

static ir_val info_of_named(rewriter *w, const root *r)
{
    root_state *state = &w->roots[r->id];
    if (!state->number) {
        VEC_PUSH(w->mem, w->twin->layout->objects,
                 (twin_object){r, r->symbol ? r->symbol->space : SPACE_LOCAL});
        state->number = w->twin->layout->objects.count;
    }
    ptx_space space = r->symbol ? variable_space(r->symbol) : SPACE_LOCAL;
    object_home home = space == SPACE_SHARED  ? HOME_SHARED
                       : space == SPACE_LOCAL ? HOME_STACK
                       : space == SPACE_PARAM ? HOME_STACK
                                              : HOME_HOST_RECORDS;
    return ir_imm(BOUNDS_FIRM | BOUNDS_NAMED | home << BOUNDS_HOME_SHIFT |
                  state->number << BOUNDS_TAG_SHIFT);
}

static ir_bounds bounds_of_named(rewriter *w, ir_builder *b, const root *r)
{
    ir_bounds named = {.info = info_of_named(w, r)};
    ir_val start = generic_address(b, ir_symbol(r->symbol), variable_space(r->symbol));
    named.lo = ir_add_imm(b, start, (int64_t)r->offset_bytes);
    ir_val size = ir_resize(b, size_of_fixed_root(b, r), 64);
    named.hi = IR_OP(b, TY_B64, "add.s64", named.lo, size);
    return named;
}

static ir_val read_bounds_field(rewriter *w, ir_builder *b, const root *r, size_t offset,
                                ptx_type type)
{
    root_state *state = &w->roots[r->id];
    if (!state->number) {
        VEC_PUSH(w->mem, w->kernel.argument_offsets, r->offset_bytes);
        state->number = w->kernel.argument_offsets.count;
    }
    offset += sizeof(call_origin) + (state->number - 1) * sizeof(bounds);
    return IR_OP(b, type, ir_name(b, "ld.param.%s", ptx_type_name(type)),
                 ir_address(b, ir_symbol(w->extra_parameter), (int64_t)offset));
}

static ir_bounds bounds_of_argument(rewriter *w, ir_builder *b, const root *r)
{
    ir_bounds loaded;
    loaded.lo = read_bounds_field(w, b, r, offsetof(bounds, lo), TY_B64);
    loaded.hi = read_bounds_field(w, b, r, offsetof(bounds, hi), TY_B64);
    loaded.info = read_bounds_field(w, b, r, offsetof(bounds, info), TY_B32);
    return loaded;
}

ir_val words_of_argument(rewriter *w, ir_builder *b, const root *r)
{
    return read_bounds_field(w, b, r, offsetof(bounds, words), TY_B32);
}

ir_val bytes_below_argument(rewriter *w, ir_builder *b, const root *r)
{
    return read_bounds_field(w, b, r, offsetof(bounds, below_bytes), TY_B64);
}

bool is_final(const rewriter *w, const root *r)
{
    const instrument_options *options = w->twin->options;
    if (r && r->kind == ROOT_ARGUMENT)
        return options->bounds->is_plain &&
               options->bounds->is_plain(r->offset_bytes, options->context);
    return r && (root_is_fixed(r) || r->kind == ROOT_ALLOCA);
}

ir_bounds bounds_of_root(rewriter *w, ir_builder *b, const root *r)
{
    if (!r)
        return (ir_bounds){ir_imm(0), ir_imm(0), ir_imm(0)};
    if (!root_is_fixed(r))
        return w->roots[r->id].bounds;
    return r->kind == ROOT_ARGUMENT ? bounds_of_argument(w, b, r) : bounds_of_named(w, b, r);
}

void move_bounds(ir_builder *b, ir_val guard, ir_bounds to, ir_bounds from)
{
    ir_move(b, guard, to.lo, from.lo);
    ir_move(b, guard, to.hi, from.hi);
    ir_move(b, guard, to.info, from.info);
}

static void select_bounds(rewriter *w, const root *merged, ir_val which, const root *if_true,
                          const root *if_false)
{
    ir_builder b = builder_after(w, merged->value->instr);
    ir_bounds to = w->roots[merged->id].bounds, when_true = bounds_of_root(w, &b, if_true);
    move_bounds(&b, IR_NONE, to, bounds_of_root(w, &b, if_false));
    if (which.kind == OPND_REG || which.value)
        move_bounds(&b, which.kind == OPND_REG ? which : IR_NONE, to, when_true);
}

static void emit_merge(rewriter *w, const root *r)
{
    const ssa_value *v = r->value;
    const ptx_operand *x = v->instr->operands;
    if (v->previous)
        select_bounds(w, r, v->instr->guard, root_of_write(roots_of(w), v),
                      root_of_value(roots_of(w), v->previous));
    else
        select_bounds(w, r, x[3], root_of_operand(roots_of(w), &x[1]),
                      root_of_operand(roots_of(w), &x[2]));
}

static void emit_alloca(rewriter *w, const root *r)
{
    ptx_instr *instr = r->value->instr;
    ir_builder b = builder_before(w, instr);
    ir_val size = IR_OP(&b, TY_B64, "mov.u64", ir_resize(&b, instr->operands[1], 64));
    b = builder_after(w, instr);
    ir_bounds made = {generic_address(&b, instr->operands[0], SPACE_LOCAL)};
    made.hi = IR_OP(&b, TY_B64, "add.s64", made.lo, size);
    made.info = info_of_named(w, r);
    move_bounds(&b, IR_NONE, w->roots[r->id].bounds, made);
    list_in_frame(w, &b, r, made);
}

/* mapa moves an address into another block's window, and the bounds move with it. */
static void emit_peer(rewriter *w, const root *r)
{
    ptx_instr *instr = r->value->instr;
    const root *own = root_of_operand(roots_of(w), &instr->operands[1]);
    ir_builder b = builder_before(w, instr);
    ir_val from = generic_address(&b, instr->operands[1], instr->name->spaces[0]);
    from = IR_OP(&b, TY_B64, "mov.u64", from);
    b = builder_after(w, instr);
    ir_bounds moved = bounds_of_root(w, &b, own);
    ir_val to = generic_address(&b, instr->operands[0], instr->name->spaces[0]);
    ir_val distance = IR_OP(&b, TY_B64, "sub.s64", to, from);
    ir_val is_known = IR_OP(&b, TY_PRED, "setp.ne.s64", moved.lo, ir_imm(0));
    distance = IR_OP(&b, TY_B64, "selp.b64", distance, ir_imm(0), is_known);
    moved.lo = IR_OP(&b, TY_B64, "add.s64", distance, moved.lo);
    moved.hi = IR_OP(&b, TY_B64, "add.s64", distance, moved.hi);
    move_bounds(&b, IR_NONE, w->roots[r->id].bounds, moved);
}

static void emit_phi(rewriter *w, const root *r)
{
    const block *join = r->value->block;
    const ptx_instr *label = join->first;
    while (label != join->last && ptx_opcode(w->follows[label->index]) == OP_LABEL)
        label = w->follows[label->index];
    ir_builder b = builder_before(w, label->next);
    move_bounds(&b, IR_NONE, w->roots[r->id].bounds, w->roots[r->id].incoming);
}

static void feed_phi(rewriter *w, const root *r)
{
    const ssa_value *phi = r->value;
    for (size_t i = 0; i < phi->block->preds.count; i++) {
        ptx_instr *last = phi->block->preds.at[i]->last;
        ir_builder b = !last                                ? builder_before(w, w->start)
                       : last->name->traits & OP_ENDS_BLOCK ? builder_before(w, last)
                                                            : builder_after(w, last);
        ir_bounds from = bounds_of_root(w, &b, root_of_value(roots_of(w), phi->inputs[i]));
        move_bounds(&b, IR_NONE, w->roots[r->id].incoming, from);
    }
}

static void emit_definition(rewriter *w, const root *r)
{
    if (w->roots[r->id].carried)
        emit_received_bounds(w, r, w->roots[r->id].bounds);
    else if (w->roots[r->id].spilled)
        emit_reloaded_bounds(w, r, w->roots[r->id].bounds);
    else if (r->kind == ROOT_LOADED)
        emit_look_up(w, r, w->roots[r->id].bounds, IR_NONE);
    else if (r->kind == ROOT_ALLOCA)
        emit_alloca(w, r);
    else if (r->kind == ROOT_PEER)
        emit_peer(w, r);
    else if (r->value->kind == VALUE_PHI)
        emit_phi(w, r);
    else
        emit_merge(w, r);
}

/* In the order of values, and a guarded load's look-up before its merge. */
static int compare_definitions(const void *a, const void *b)
{
    const root *x = *(const root *const *)a, *y = *(const root *const *)b;
    int64_t difference = (int64_t)x->value->id - y->value->id;
    return difference ? (difference > 0) - (difference < 0) : (int)x->kind - (int)y->kind;
}

void emit_demanded_bounds(rewriter *w)
{
    root_list demanded = {0};
    VEC_EACH (r, roots_of(w)->all)
        if (w->roots[(*r)->id].is_demanded)
            VEC_PUSH(w->mem, demanded, *r);
    if (demanded.count)
        qsort(demanded.at, demanded.count, sizeof *demanded.at, compare_definitions);
    VEC_EACH (r, demanded)
        emit_definition(w, *r);
    VEC_EACH (r, demanded)
        if ((*r)->value->kind == VALUE_PHI)
            feed_phi(w, *r);
}
