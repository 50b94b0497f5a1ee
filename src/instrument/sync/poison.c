/* Reductions often read absent lanes in threads whose result is dropped. So such a value only
 * poisons what is computed from it, and is reported when that is stored. See POISON_LANE_BITS. */
#include "instrument/sync/watcher.h"

enum { LANE_MASK = 31, SEGMENT_SHIFT = 8 };

static ir_val poison_of(const watcher *s, const ptx_operand *x)
{
    return x->kind == OPND_REG ? s->poisons[x->symbol->index] : IR_NONE;
}

static ir_val poison_or_none(const watcher *s, const ptx_operand *x)
{
    return poison_of(s, x).kind ? poison_of(s, x) : ir_imm(0);
}

static bool is_shuffle(const ptx_instr *instr)
{
    return ptx_opcode(instr) == OP_SHFL && member_mask(instr);
}

static bool passes_poison(const ptx_instr *instr)
{
    return (instr->name->traits & OP_PURE) || is_shuffle(instr);
}

/* Of a pair, the value and not its predicate. */
static ptx_operand *shuffled_value(ptx_instr *shuffle)
{
    return shuffle->operands->kind == OPND_PAIR ? shuffle->operands->items : shuffle->operands;
}

/* ---- Which registers ---- */

typedef struct {
    watcher *s;
    ptx_instr *instr;
    VEC(ptx_instr *) *readers; /* by register */
    ptx_symbols pending;
} spread;

static void note_reader(ptx_operand *leaf, ptx_role role, void *context)
{
    spread *g = context;
    if (leaf->kind == OPND_REG && role == USE)
        VEC_PUSH(g->s->w->mem, g->readers[leaf->symbol->index], g->instr);
}

static void declare_result(ptx_operand *leaf, ptx_role role, void *context)
{
    spread *g = context;
    if (leaf->kind != OPND_REG || role != DEF || poison_of(g->s, leaf).kind)
        return;
    ir_builder b = builder_before(g->s->w, g->s->w->start);
    g->s->poisons[leaf->symbol->index] = IR_OP(&b, TY_B32, "mov.b32", ir_imm(0));
    VEC_PUSH(g->s->w->mem, g->pending, leaf->symbol);
}

void declare_poisons(watcher *s)
{
    size_t count = s->w->routine->f->registers.count;
    spread g = {s, .readers = arena_alloc(s->w->mem, (count + 1) * sizeof *g.readers)};
    s->poisons = ARENA_ARRAY(s->w->mem, ir_val, count + 1);
    EACH_ORIGINAL_INSTR (instr, s->w) {
        if (passes_poison(g.instr = instr))
            ptx_visit_operands(instr, note_reader, &g);
        if (is_shuffle(instr))
            declare_result(shuffled_value(instr), DEF, &g);
    }
    while (g.pending.count) {
        uint32_t index = VEC_POP(g.pending)->index;
        VEC_EACH (reader, g.readers[index])
            if (!is_shuffle(*reader))
                ptx_visit_operands(*reader, declare_result, &g);
    }
}

/* ---- Following them ---- */

typedef struct {
    watcher *s;
    ir_builder b;
    ir_val guard, poison;
} flow;

static void gather(ptx_operand *leaf, ptx_role role, void *context)
{
    flow *f = context;
    ir_val own = role == USE ? poison_of(f->s, leaf) : IR_NONE;
    if (own.kind)
        f->poison = IR_OP(&f->b, TY_B32, "max.u32", own, f->poison);
}

static void scatter(ptx_operand *leaf, ptx_role role, void *context)
{
    flow *f = context;
    if (role != USE && poison_of(f->s, leaf).kind)
        ir_move(&f->b, f->guard, poison_of(f->s, leaf), f->poison);
}

/* PTX ISA, "shfl.sync". A lane past the clamp reads itself. */
static ir_val emit_source_lane(ir_builder *b, const ptx_instr *shuffle)
{
    ir_val lane = IR_OP(b, TY_B32, "mov.u32", ptx_special_named("%laneid"));
    ir_val step = IR_OP(b, TY_B32, "and.b32", shuffle->operands[2], ir_imm(LANE_MASK));
    ir_val segment = IR_OP(b, TY_B32, "shr.u32", shuffle->operands[3], ir_imm(SEGMENT_SHIFT));
    ir_val first = IR_OP(b, TY_B32, "and.b32", lane, segment);
    ir_val within =
        IR_OP(b, TY_B32, "and.b32", IR_OP(b, TY_B32, "not.b32", segment), ir_imm(LANE_MASK));
    ir_val limit = IR_OP(b, TY_B32, "and.b32", shuffle->operands[3], within);
    limit = IR_OP(b, TY_B32, "or.b32", first, limit);
    bool is_up = ptx_has(shuffle, "up");
    ir_val source;
    if (ptx_has(shuffle, "idx"))
        source = IR_OP(b, TY_B32, "or.b32", first, IR_OP(b, TY_B32, "and.b32", step, within));
    else if (ptx_has(shuffle, "bfly"))
        source = IR_OP(b, TY_B32, "xor.b32", lane, step);
    else
        source = IR_OP(b, TY_B32, is_up ? "sub.s32" : "add.s32", lane, step);
    ir_val is_valid = IR_OP(b, TY_PRED, is_up ? "setp.ge.s32" : "setp.le.s32", source, limit);
    return IR_OP(b, TY_B32, "selp.b32", source, lane, is_valid);
}

/* Every shuffle gets a second, so that lanes at different ones still pair up. */
static void follow_shuffle(flow *f, ptx_instr *shuffle, ir_val gone, uint32_t place)
{
    ir_builder *b = &f->b;
    const ptx_operand *x = shuffle->operands;
    ir_val carried = IR_OP(b, TY_B32, "mov.b32", poison_or_none(f->s, &x[1]));
    IR_EMIT_IF(b, f->guard, shuffle->name->text, carried, carried, x[2], x[3], x[4]);
    ir_val source = emit_source_lane(b, shuffle);
    ir_val present = IR_OP(b, TY_B32, "and.b32", IR_OP(b, TY_B32, "not.b32", gone), x[4]);
    present = IR_OP(b, TY_B32, "and.b32", IR_OP(b, TY_B32, "shr.u32", present, source), ir_imm(1));
    ir_val fresh = IR_OP(b, TY_B32, "or.b32", source, ir_imm(place << POISON_LANE_BITS));
    ir_val is_present = IR_OP(b, TY_PRED, "setp.ne.b32", present, ir_imm(0));
    f->poison = IR_OP(b, TY_B32, "selp.b32", carried, fresh, is_present);
    scatter(shuffled_value(shuffle), DEF, f);
}

/* A debug build keeps its variables on the stack, behind generic addresses. */
static bool publishes(const watcher *s, const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    ptx_space space = instr->name->spaces[0];
    bool is_own = space == SPACE_LOCAL || space == SPACE_PARAM ||
                  (space == SPACE_GENERIC && s->w->twin->module->is_debug);
    return op == OP_ATOM || op == OP_RED || (op == OP_ST && !is_own);
}

static void report_poison(flow *f, ptx_instr *instr)
{
    rewriter *w = f->s->w;
    ir_val resume, is_poisoned = IR_OP(&f->b, TY_PRED, "setp.ne.b32", f->poison, ir_imm(0));
    ir_builder cold = leave_line(w, &f->b, ir_and(&f->b, is_poisoned, f->guard), &resume);
    ir_call(&cold, runtime_function(w, "__warpsan_sync_report_poison"), NULL, 0,
            IR_LIST(f->poison, ir_imm(add_place(w, instr, NULL)), w->origin));
    ir_branch(&cold, IR_NONE, resume);
}

void follow_poison(watcher *s, ptx_instr *instr, ir_val gone, uint32_t place)
{
    flow f = {s, builder_before(s->w, instr), instr->guard, ir_imm(0)};
    const ptx_operand *x = instr->operands;
    if (is_shuffle(instr)) {
        follow_shuffle(&f, instr, gone, place);
        return;
    }
    if (ptx_opcode(instr) == OP_SELP && poison_of(s, x).kind)
        f.poison = IR_OP(&f.b, TY_B32, "selp.b32", poison_or_none(s, &x[1]),
                         poison_or_none(s, &x[2]), x[3]);
    else if (passes_poison(instr) || publishes(s, instr))
        ptx_visit_operands(instr, gather, &f);
    if (publishes(s, instr) && f.poison.kind == OPND_REG) {
        report_poison(&f, instr);
        f.poison = ir_imm(0);
    }
    ptx_visit_operands(instr, scatter, &f);
}
