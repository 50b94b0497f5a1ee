/* Each root that a check needs has two registers: its pointer, and what the scheme makes of that.
 * They are written where the root gets its value, and follow its merges. */
#include "scheme/emit/emitter.h"

static anchor foreign_anchor(const emitter *e, ir_builder *b)
{
    return emit_description(e, b, ir_imm(SCHEME_FOREIGN_POINTER));
}

anchor emit_description(const emitter *e, ir_builder *b, ir_val pointer)
{
    return (anchor){pointer, EMIT_INLINE(e, b, "__scheme_describe", pointer)};
}

anchor anchor_of(const emitter *e, const root *r)
{
    return e->anchors[r ? r->id : e->routine->roots.all.count].own;
}

void move_anchor(ir_builder *b, ir_val guard, anchor to, anchor from)
{
    ir_move(b, guard, to.pointer, from.pointer);
    ir_move(b, guard, to.meta, from.meta);
}

static anchor new_anchor(ir_builder *b)
{
    ir_val pointer = ir_register(b, TY_B64);
    return (anchor){pointer, ir_register(b, TY_B64)};
}

/* The last state stands for every value without a root. */
void demand_anchor(emitter *e, const root *r)
{
    ir_builder b = builder_out_of_line(e->w);
    root_list pending = {0};
    VEC_PUSH(e->w->mem, pending, r);
    while (pending.count) {
        r = VEC_POP(pending);
        anchor_state *state = &e->anchors[r ? r->id : e->routine->roots.all.count];
        if (state->is_demanded)
            continue;
        state->is_demanded = true;
        state->own = new_anchor(&b);
        if (r)
            root_inputs(e->w->mem, &e->routine->roots, r, &pending);
    }
}

/* The host says which arguments are pointers that the program has freed. */
static ir_val emit_was_freed(rewriter *w, ir_builder *b, const root *r)
{
    ir_val info = read_passed_bounds(w, b, r, offsetof(bounds, info), TY_U32);
    return IR_OP(b, TY_PRED, "setp.eq.b32", info, ir_imm(SCHEME_ARGUMENT_FREED));
}

static anchor describe_argument(emitter *e, ir_builder *b, const root *r)
{
    const ptx_function *f = e->routine->f;
    size_t index = 0;
    while (index + 1 < f->params.count && ptx_param_offset(f, index + 1) <= r->offset_bytes)
        index++;
    ir_val place = ir_address(b, ir_symbol(f->params.at[index]),
                              (int64_t)(r->offset_bytes - ptx_param_offset(f, index)));
    anchor made = emit_description(e, b, IR_OP(b, TY_B64, "ld.param.u64", place));
    if (e->plan->checks->invalidates_on_free)
        ir_move(b, emit_was_freed(e->w, b, r), made.meta, ir_imm(0));
    return made;
}

static anchor describe_variable(emitter *e, ir_builder *b, const root *r)
{
    const stack_slot *moved = stack_slot_of(e, r);
    ir_val tagged = moved ? moved->tagged : emit_shared_pointer(e, b, r);
    if (tagged.kind)
        return emit_description(e, b, tagged);
    if (!checks_variable(e->plan, r) || !scheme_defines(e, "__scheme_describe_variable"))
        return foreign_anchor(e, b);
    ir_val start = generic_address(b, ir_symbol(r->symbol), variable_space(r->symbol));
    start = ir_add_imm(b, start, (int64_t)r->offset_bytes);
    ir_val size = size_of_fixed_root(b, r);
    return (anchor){start, EMIT_INLINE(e, b, "__scheme_describe_variable", size)};
}

static bool reads_call_result(const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_LD && instr->name->spaces[0] == SPACE_PARAM &&
           instr->operands[1].items[0].kind == OPND_SYMBOL;
}

/* Nothing but moves may come between a call and the reading of its results. */
static void describe_loaded(emitter *e, const root *r)
{
    const ssa_value *v = r->value;
    anchor own = anchor_of(e, r);
    ir_builder b = v->instr ? builder_after(e->w, v->instr) : builder_before(e->w, e->w->start);
    ir_move(&b, IR_NONE, own.pointer, ir_symbol(v->reg));
    const ptx_instr *last = v->instr;
    while (last && !last->guard.kind && reads_call_result(last) &&
           reads_call_result(e->w->follows[last->index]))
        b = builder_after(e->w, last = e->w->follows[last->index]);
    ir_move(&b, IR_NONE, own.meta, emit_description(e, &b, own.pointer).meta);
}

static void describe_root(emitter *e, const root *r)
{
    ir_builder b = builder_before(e->w, e->w->start);
    if (r && r->kind == ROOT_LOADED)
        describe_loaded(e, r);
    else if (r && r->kind == ROOT_MERGE)
        shadow_merge(&e->merges, r);
    else if (!r || r->kind == ROOT_PEER || r->kind == ROOT_ALLOCA)
        move_anchor(&b, IR_NONE, anchor_of(e, r), foreign_anchor(e, &b));
    else
        move_anchor(&b, IR_NONE, anchor_of(e, r),
                    r->kind == ROOT_ARGUMENT ? describe_argument(e, &b, r)
                                             : describe_variable(e, &b, r));
    if (r && r->kind == ROOT_ALLOCA)
        emit_alloca(e, r);
}

static shadow anchor_as_shadow(void *context, ir_builder *b, const root *r)
{
    (void)b;
    anchor own = anchor_of(context, r);
    return (shadow){{own.pointer, own.meta}};
}

/* Merges come last, since a guarded load is described before it is merged. */
void emit_anchors(emitter *e)
{
    ir_builder b = builder_before(e->w, e->w->start);
    e->merges = (shadows){.w = e->w, .of_root = anchor_as_shadow, .context = e};
    if (scheme_defines(e, "__scheme_load_state"))
        e->state = emit_inline(e, &b, "__scheme_load_state", NULL, 0);
    if (e->anchors[e->routine->roots.all.count].is_demanded)
        describe_root(e, NULL);
    for (int merges = 0; merges < 2; merges++)
        VEC_EACH (r, e->routine->roots.all)
            if (e->anchors[(*r)->id].is_demanded && ((*r)->kind == ROOT_MERGE) == merges)
                describe_root(e, *r);
}
