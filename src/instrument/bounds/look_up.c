/* Bounds for pointers that the kernel loads. The common case, an object in the arena whose entry is
 * in its first bucket, is decided in line; device/abi.h describes the table. */
#include "instrument/bounds/checker.h"

enum { MAX_DELAY = 400 }; /* of a look-up, in instructions */

/* Level 0 serves outside the arena. */
static ir_val emit_cell_shift(checker *k, ir_builder *b, ir_val pointer)
{
    ir_val level =
        IR_OP(b, TY_B64, "sub.s64", pointer, read_link(k->w, b, offsetof(twin_link, arena)));
    level = ir_resize(b, IR_OP(b, TY_B64, "shr.u64", level, ir_imm(ARENA_CLASS_BITS)), 32);
    ir_val is_inside = IR_OP(b, TY_PRED, "setp.lt.u32", level, ir_imm(RANGE_LEVELS));
    ir_val shift =
        IR_OP(b, TY_B32, "mad.lo.s32", level, ir_imm(RANGE_LEVEL_SHIFT), ir_imm(RANGE_FIRST_SHIFT));
    return IR_OP(b, TY_B32, "selp.b32", shift, ir_imm(RANGE_FIRST_SHIFT), is_inside);
}

/* range_first_entry, as an address. */
static ir_val emit_bucket(checker *k, ir_builder *b, ir_val pointer, ir_val shift)
{
    ir_val state = read_link(k->w, b, offsetof(twin_link, state));
    ir_val table =
        IR_OP(b, TY_B64, "ld.global.nc.u64", ir_address(b, state, offsetof(device_state, ranges)));
    ir_val length_bits =
        IR_OP(b, TY_B32, "and.b32", ir_resize(b, table, 32), ir_imm(RANGE_SIZE_MASK));
    ir_val entries = IR_OP(b, TY_B64, "and.b64", table, ir_imm(~(int64_t)RANGE_SIZE_MASK));
    ir_val cell = ir_resize(b, IR_OP(b, TY_B64, "shr.u64", pointer, shift), 32);
    ir_val hash = IR_OP(b, TY_B32, "mul.lo.s32", cell, ir_imm((int32_t)RANGE_HASH_FACTOR));
    ir_val unused_bits = IR_OP(b, TY_B32, "sub.s32", ir_imm(33), length_bits);
    ir_val bucket = IR_OP(b, TY_B32, "shr.u32", hash, unused_bits);
    return IR_OP(b, TY_B64, "mad.wide.u32", bucket, ir_imm(2 * sizeof(range_entry)), entries);
}

ir_val emit_holds(ir_builder *b, ir_val lo, ir_val hi, ir_val pointer)
{
    ir_val is_above = IR_OP(b, TY_PRED, "setp.ge.s64", pointer, lo);
    return IR_OP(b, TY_PRED, "setp.lt.and.s64", pointer, hi, is_above);
}

static ir_bounds emit_probe(checker *k, ir_builder *b, ir_val pointer, ir_val shift, ir_val *is_hit)
{
    ir_val bucket = emit_bucket(k, b, pointer, shift), entries[2][2], holds[2];
    for (int i = 0; i < 2; i++) {
        entries[i][0] = ir_register(b, TY_B64);
        entries[i][1] = ir_register(b, TY_B64);
        ir_val both = ir_vector(b, entries[i], 2);
        IR_EMIT(b, "ld.global.nc.v2.u64", both, ir_address(b, bucket, i * sizeof(range_entry)));
    }
    for (int i = 0; i < 2; i++)
        holds[i] = emit_holds(b, entries[i][0], entries[i][1], pointer);
    *is_hit = ir_or(b, holds[0], holds[1]);
    ir_bounds found;
    found.lo = IR_OP(b, TY_B64, "selp.b64", entries[0][0], entries[1][0], holds[0]);
    found.hi = IR_OP(b, TY_B64, "selp.b64", entries[0][1], entries[1][1], holds[0]);
    ir_val is_base = IR_OP(b, TY_PRED, "setp.eq.s64", pointer, found.lo);
    found.info = IR_OP(b, TY_B32, "selp.b32", ir_imm(BOUNDS_FIRM), ir_imm(0), is_base);
    return found;
}

ir_bounds emit_range_probe(checker *k, ir_builder *b, ir_val pointer, ir_val *is_hit)
{
    return emit_probe(k, b, pointer, emit_cell_shift(k, b, pointer), is_hit);
}

ir_bounds emit_texture_probe(checker *k, ir_builder *b, ir_val address)
{
    ir_val is_hit;
    return emit_probe(k, b, address, ir_imm(RANGE_FIRST_SHIFT), &is_hit);
}

/* Waiting until the pointer is first used keeps the loads in between in flight together. */
static ir_builder place_look_up(const checker *k, const ssa_value *v)
{
    if (v->kind == VALUE_ENTRY)
        return builder_before(k->w, k->w->start);
    const ptx_instr *last = v->instr;
    for (int left = MAX_DELAY; left && last != v->block->last && !v->previous; left--) {
        ptx_instr *next = k->w->follows[last->index];
        bool is_passable = (next->name->traits & OP_PURE) ||
                           (ptx_opcode(next) == OP_LD && !(next->name->traits & OP_ORDERS));
        if (ptx_use_of(next, v->reg).names || !is_passable)
            break;
        last = next;
    }
    return builder_after(k->w, last);
}

/* Where the pointer was loaded from, if that can tell which call's stack it means. */
static ir_val emit_location(checker *k, const ssa_value *v)
{
    ptx_instr *load = v->instr;
    if (!k->plan->has_escapes || !load || ptx_opcode(load) != OP_LD ||
        load->name->spaces[0] == SPACE_PARAM)
        return ir_imm(0);
    ir_builder b = builder_before(k->w, load);
    const ptx_operand *address = &load->operands[1];
    ir_val base = generic_address(&b, address->items[0], load->name->spaces[0]);
    return IR_OP(&b, TY_B64, "add.s64", base, ir_imm(address->value + 8 * v->lane));
}

/* A parameter cannot point into the frame of the call that receives it. */
static ir_val visible_frames(const checker *k, const ssa_value *v)
{
    if (v->kind == VALUE_ENTRY)
        return k->w->caller_frame;
    if (ptx_opcode(v->instr) != OP_LD)
        return k->w->frame;
    VEC_EACH (param, k->routine->f->params)
        if (*param == v->instr->operands[1].items[0].symbol)
            return k->w->caller_frame;
    return k->w->frame;
}

static ir_val emit_has_home(ir_builder *b, ir_bounds object, object_home home)
{
    ir_val field = IR_OP(b, TY_B32, "and.b32", object.info, ir_imm(HOME_MASK << BOUNDS_HOME_SHIFT));
    return IR_OP(b, TY_PRED, "setp.eq.u32", field, ir_imm(home << BOUNDS_HOME_SHIFT));
}

/* In a loop, the next pointer often lies in the same object as the last, or ends a list. */
static void branch_if_unchanged(checker *k, ir_builder *b, ir_val pointer, ir_bounds last,
                                ir_val to)
{
    ir_builder start = builder_before(k->w, k->w->start);
    move_bounds(&start, IR_NONE, last, bounds_of_root(k, &start, NULL));
    ir_val is_base = IR_OP(b, TY_PRED, "setp.eq.s64", pointer, last.lo);
    IR_EMIT(b, "and.b32", last.info, last.info, ir_imm(~BOUNDS_FIRM));
    IR_EMIT_IF(b, is_base, "or.b32", last.info, last.info, ir_imm(BOUNDS_FIRM));
    ir_val is_inside = emit_holds(b, last.lo, last.hi, pointer);
    if (k->plan->has_escapes) /* its frame may have ended since */
        is_inside = ir_and(b, is_inside, ir_not(emit_has_home(b, last, HOME_STACK)));
    ir_branch(b, is_inside, to);
    ir_val is_null = IR_OP(b, TY_PRED, "setp.eq.s64", pointer, ir_imm(0));
    move_bounds(b, is_null, last, bounds_of_root(k, b, NULL));
    ir_branch(b, is_null, to);
}

/* A probe finds a pool's whole buffer, which does not do for a launch with a table of regions. */
static ir_bounds emit_root_probe(checker *k, ir_builder *b, ir_val pointer, ir_val *is_hit)
{
    ir_bounds found = emit_range_probe(k, b, pointer, is_hit);
    *is_hit =
        IR_OP(b, TY_PRED, "setp.lt.and.u64", k->w->origin, ir_imm(ORIGIN_FIRST_TABLE), *is_hit);
    return found;
}

static void emit_search(checker *k, ir_builder *b, const root *r, ir_bounds to, ir_val location,
                        ir_val done)
{
    ir_val pointer = ir_symbol(r->value->reg);
    move_bounds(b, IR_NONE, to, bounds_of_root(k, b, NULL));
    ir_branch(b, IR_OP(b, TY_PRED, "setp.eq.s64", pointer, ir_imm(0)), done);
    ir_call(b, runtime_function(k->w, "__warpsan_look_up"), IR_LIST(to.lo, to.hi, to.info),
            IR_LIST(pointer, location, visible_frames(k, r->value), k->w->origin));
}

/* One block of the heap is mostly followed by another, and no probe finds those. */
static void emit_heap_guess(checker *k, ir_builder *b, ir_val pointer, ir_bounds to, ir_val found,
                            ir_val miss)
{
    ir_builder cold = builder_out_of_line(k->w);
    ir_val guess = ir_label(b);
    ir_branch(b, emit_has_home(b, to, HOME_HEAP), guess);
    ir_place(&cold, guess);
    ir_branch(&cold, IR_OP(&cold, TY_PRED, "setp.ge.u64", k->w->origin, ir_imm(ORIGIN_MAY_FREE)),
              miss);
    ir_call(&cold, runtime_function(k->w, "__warpsan_look_up_block"),
            IR_LIST(to.lo, to.hi, to.info), &pointer, 1);
    ir_branch(&cold, IR_OP(&cold, TY_PRED, "setp.ne.s64", to.lo, ir_imm(0)), found);
    ir_branch(&cold, IR_NONE, miss);
}

void emit_look_up(checker *k, const root *r, ir_bounds to, ir_val is_known)
{
    const ssa_value *v = r->value;
    k->w->twin->layout->loads_pointers = true;
    ir_val pointer = ir_symbol(v->reg), location = emit_location(k, v), is_hit;
    ir_builder b = place_look_up(k, v), cold = builder_out_of_line(k->w);
    ir_val miss = ir_label(&b), resume = ir_label(&b);
    if (is_known.kind)
        ir_branch(&b, is_known, resume);
    else if (may_have_shared_target(k, v))
        ir_branch(&b, emit_shared_probe(k, &b, pointer, to), resume);
    else if (v->block->loop)
        branch_if_unchanged(k, &b, pointer, to, resume);
    if (!is_known.kind && v->block->loop && k->plan->program->allocates)
        emit_heap_guess(k, &b, pointer, to, resume, miss);
    move_bounds(&b, IR_NONE, to, emit_root_probe(k, &b, pointer, &is_hit));
    ir_branch(&b, ir_not(is_hit), miss);
    ir_place(&b, resume);

    ir_place(&cold, miss);
    emit_search(k, &cold, r, to, location, resume);
    ir_branch(&cold, IR_NONE, resume);
}

/* ---- Look-ups that share a test with the accesses around them ---- */

/* As in `arrays[k][i]`, where each k has another object. */
static bool walks_table(const checker *k, const ssa_value *v)
{
    if (ptx_opcode(v->instr) != OP_LD)
        return false;
    const ptx_operand *base = &v->instr->operands[1].items[0];
    moving_values moving = {0};
    return loop_linear(&k->routine->ssa, v->block->loop, base, &moving) && moving.count;
}

/* Elsewhere in a loop, the last object is the better guess. */
void plan_look_up(checker *k, const root *r)
{
    const ssa_value *v = r->value;
    ir_bounds to = k->roots[r->id].bounds;
    if (k->plan->has_escapes || v->kind == VALUE_ENTRY || may_have_shared_target(k, v) ||
        (v->block->loop && !walks_table(k, v))) {
        emit_look_up(k, r, to, IR_NONE);
        return;
    }
    k->w->twin->layout->loads_pointers = true;
    ir_builder b = place_look_up(k, v);
    ir_val results = ir_vector(&b, IR_LIST(to.lo, to.hi, to.info));
    ptx_instr *placeholder = IR_EMIT(&b, "mov.b64", results, ir_symbol(v->reg));
    intmap_put(&k->look_ups, (uintptr_t)placeholder, (void *)r);
}

ir_val settle_by_probe(checker *k, ir_builder *b, ptx_instr *placeholder, ir_val pointer)
{
    const root *r = intmap_remove(&k->look_ups, (uintptr_t)placeholder);
    ir_val is_hit;
    ir_bounds to = k->roots[r->id].bounds, found = emit_root_probe(k, b, pointer, &is_hit);
    placeholder->operands[0] = to.lo;
    placeholder->operands[1] = found.lo;
    ir_builder after = builder_before(k->w, placeholder->next);
    ir_move(&after, IR_NONE, to.hi, found.hi);
    ir_move(&after, IR_NONE, to.info, found.info);
    return ir_not(is_hit);
}

void emit_look_up_copy(checker *k, ir_builder *b, const ptx_instr *placeholder)
{
    const root *r = intmap_get(&k->look_ups, (uintptr_t)placeholder);
    ir_bounds to = k->roots[r->id].bounds;
    ir_val is_hit, done = ir_label(b);
    move_bounds(b, IR_NONE, to, emit_root_probe(k, b, placeholder->operands[1], &is_hit));
    ir_branch(b, is_hit, done);
    emit_search(k, b, r, to, ir_imm(0), done);
    ir_place(b, done);
}
