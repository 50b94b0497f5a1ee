/* The bounds of each root. Those of a fixed root are recomputed wherever they are needed, which
 * costs no register; any other root has three registers, written where its value is. */
#include "instrument/bounds/checker.h"

#include "instrument/shadow.h"

static const roots *roots_of(const checker *k)
{
    return &k->routine->roots;
}

ir_bounds new_bounds(ir_builder *b)
{
    ir_bounds made;
    made.lo = ir_register(b, TY_B64);
    made.hi = ir_register(b, TY_B64);
    made.info = ir_register(b, TY_B32);
    return made;
}

void demand_bounds(checker *k, const root *r)
{
    ir_builder b = builder_out_of_line(k->w);
    root_list pending = {0};
    VEC_PUSH(k->mem, pending, r);
    while (pending.count) {
        r = VEC_POP(pending);
        if (!r || root_is_fixed(r) || k->roots[r->id].demand_count++)
            continue;
        root_state *state = &k->roots[r->id];
        k->plan->bounds_count++;
        state->bounds = new_bounds(&b);
        k->w->twin->layout->looks_up_ranges = true;
        if (r->kind == ROOT_LOADED && !demand_from_call(k, r)) {
            k->plan->has_frames = true;
            demand_from_spills(k, r, &pending);
        }
        if (r->kind == ROOT_PEER)
            VEC_PUSH(k->mem, pending, root_of_operand(roots_of(k), &r->value->instr->operands[1]));
        root_inputs(k->mem, roots_of(k), r, &pending);
    }
}

static ir_val info_of_named(checker *k, const root *r)
{
    ptx_space space = r->symbol ? variable_space(r->symbol) : SPACE_LOCAL;
    object_home home = HOME_HOST_RECORDS;
    if (space == SPACE_SHARED)
        home = HOME_SHARED;
    else if (space == SPACE_LOCAL || space == SPACE_PARAM)
        home = HOME_STACK;
    return ir_imm(name_object(k->w, r) | home << BOUNDS_HOME_SHIFT);
}

static ir_bounds bounds_of_named(checker *k, ir_builder *b, const root *r)
{
    ir_bounds named = {.info = info_of_named(k, r)};
    ir_val start = generic_address(b, ir_symbol(r->symbol), variable_space(r->symbol));
    named.lo = ir_add_imm(b, start, (int64_t)r->offset_bytes);
    ir_val size = ir_resize(b, size_of_fixed_root(b, r), 64);
    named.hi = IR_OP(b, TY_B64, "add.s64", named.lo, size);
    return named;
}

static ir_bounds bounds_of_argument(checker *k, ir_builder *b, const root *r)
{
    ir_bounds loaded;
    loaded.lo = read_passed_bounds(k->w, b, r, offsetof(bounds, lo), TY_B64);
    loaded.hi = read_passed_bounds(k->w, b, r, offsetof(bounds, hi), TY_B64);
    loaded.info = read_passed_bounds(k->w, b, r, offsetof(bounds, info), TY_B32);
    return loaded;
}

bool is_plain_argument(const checker *k, const root *r)
{
    const bounds_config *config = k->plan->config;
    return r && r->kind == ROOT_ARGUMENT && config->is_plain &&
           config->is_plain(r->offset_bytes, k->w->twin->options->context);
}

ir_bounds bounds_of_root(checker *k, ir_builder *b, const root *r)
{
    if (!r)
        return (ir_bounds){ir_imm(0), ir_imm(0), ir_imm(0)};
    if (!root_is_fixed(r))
        return k->roots[r->id].bounds;
    return r->kind == ROOT_ARGUMENT ? bounds_of_argument(k, b, r) : bounds_of_named(k, b, r);
}

void move_bounds(ir_builder *b, ir_val guard, ir_bounds to, ir_bounds from)
{
    ir_move(b, guard, to.lo, from.lo);
    ir_move(b, guard, to.hi, from.hi);
    ir_move(b, guard, to.info, from.info);
}

static void emit_alloca(checker *k, const root *r)
{
    ptx_instr *instr = r->value->instr;
    ir_builder b = builder_before(k->w, instr);
    ir_val size = IR_OP(&b, TY_B64, "mov.u64", ir_resize(&b, instr->operands[1], 64));
    b = builder_after(k->w, instr);
    ir_bounds made = {generic_address(&b, instr->operands[0], SPACE_LOCAL)};
    made.hi = IR_OP(&b, TY_B64, "add.s64", made.lo, size);
    made.info = info_of_named(k, r);
    move_bounds(&b, IR_NONE, k->roots[r->id].bounds, made);
    list_in_frame(k, &b, r, made);
}

/* mapa moves an address into another block's window, and the bounds move with it. */
static void emit_peer(checker *k, const root *r)
{
    ptx_instr *instr = r->value->instr;
    const root *own = root_of_operand(roots_of(k), &instr->operands[1]);
    ir_builder b = builder_before(k->w, instr);
    ir_val from = generic_address(&b, instr->operands[1], instr->name->spaces[0]);
    from = IR_OP(&b, TY_B64, "mov.u64", from);
    b = builder_after(k->w, instr);
    ir_bounds moved = bounds_of_root(k, &b, own);
    ir_val to = generic_address(&b, instr->operands[0], instr->name->spaces[0]);
    ir_val distance = IR_OP(&b, TY_B64, "sub.s64", to, from);
    ir_val is_known = IR_OP(&b, TY_PRED, "setp.ne.s64", moved.lo, ir_imm(0));
    distance = IR_OP(&b, TY_B64, "selp.b64", distance, ir_imm(0), is_known);
    moved.lo = IR_OP(&b, TY_B64, "add.s64", distance, moved.lo);
    moved.hi = IR_OP(&b, TY_B64, "add.s64", distance, moved.hi);
    move_bounds(&b, IR_NONE, k->roots[r->id].bounds, moved);
}

static shadow bounds_as_shadow(void *context, ir_builder *b, const root *r)
{
    ir_bounds object = bounds_of_root(context, b, r);
    return (shadow){{object.lo, object.hi, object.info}};
}

static void emit_definition(checker *k, shadows *merges, const root *r)
{
    if (k->roots[r->id].carried)
        emit_received_bounds(k, r, k->roots[r->id].bounds);
    else if (k->roots[r->id].spilled)
        emit_reloaded_bounds(k, r, k->roots[r->id].bounds);
    else if (r->kind == ROOT_LOADED)
        plan_look_up(k, r);
    else if (r->kind == ROOT_ALLOCA)
        emit_alloca(k, r);
    else if (r->kind == ROOT_PEER)
        emit_peer(k, r);
    else
        shadow_merge(merges, r);
}

/* In the order of values, and a guarded load's look-up before its merge. */
static int compare_definitions(const void *a, const void *b)
{
    const root *x = *(const root *const *)a, *y = *(const root *const *)b;
    int64_t difference = (int64_t)x->value->id - y->value->id;
    return difference ? (difference > 0) - (difference < 0) : (int)x->kind - (int)y->kind;
}

void emit_demanded_bounds(checker *k)
{
    root_list demanded = {0};
    VEC_EACH (r, roots_of(k)->all)
        if (k->roots[(*r)->id].demand_count)
            VEC_PUSH(k->mem, demanded, *r);
    if (demanded.count)
        qsort(demanded.at, demanded.count, sizeof *demanded.at, compare_definitions);
    shadows merges = {.w = k->w, .of_root = bounds_as_shadow, .context = k};
    VEC_EACH (r, demanded)
        emit_definition(k, &merges, *r);
    shadow_feed_phis(&merges);
}
