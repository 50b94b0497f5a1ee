/* One test before a loop, for accesses that move by a fixed stride, however the loop's bounds and
 * the starting addresses came about. If it fails, a checked copy of the loop runs instead.
 *
 * The test sits where the registers hold the first iteration's values. It guesses the number of the
 * last iteration, confirms that the loop would end there, and tests the first and last addresses.
 */
#include "instrument/bounds/loop_test.h"

enum { MAX_REMAINDER = 8 };

/* The loop goes on while its comparison gives this. */
static bool continues_on(const loop_test *t)
{
    return (t->exit_branch == t->back_branch) != t->exit_branch->guard.negated;
}

static void make_positive(loop_test *t, ir_val *closing, ir_val *gap, unsigned bits)
{
    ir_val negated = emit_folded(t, "sub.s", bits, ir_imm(0), *gap);
    if (closing->kind == OPND_INT) {
        *gap = closing->value < 0 ? negated : *gap;
        *closing =
            ir_imm(closing->value < 0 ? -MAX(closing->value, -INT64_MAX) : MAX(closing->value, 1));
        return;
    }
    ptx_type type = closing->symbol->type;
    ir_val is_falling =
        IR_OP(&t->b, TY_PRED, ir_name(&t->b, "setp.lt.s%u", bits), *closing, ir_imm(0));
    *gap = IR_OP(&t->b, type, ir_name(&t->b, "selp.b%u", bits), negated, *gap, is_falling);
    *closing = IR_OP(&t->b, type, ir_name(&t->b, "abs.s%u", bits), *closing);
    *closing = emit_folded(t, "max.s", bits, *closing, ir_imm(1));
}

/* At most gap / closing, and short of it by no more than 1, or a millionth. */
static ir_val emit_low_quotient(ir_builder *b, ir_val gap, ir_val reciprocal)
{
    ir_val real = IR_OP(b, TY_F32, "cvt.rz.f32.u64", gap);
    return IR_OP(b, TY_B64, "cvt.rzi.u64.f32", IR_OP(b, TY_F32, "mul.rz.f32", real, reciprocal));
}

/* A division of 64 bits would be a call. This one is exact for any count that a test accepts. */
static ir_val emit_quotient(ir_builder *b, ir_val gap, ir_val closing)
{
    enum { UNITS_TOO_LOW = 4 };
    bool is_shift = closing.kind == OPND_INT && !(closing.value & (closing.value - 1));
    if (is_shift)
        return ir_divide(b, gap, closing.value);
    if (ir_bits(gap) == 32)
        return IR_OP(b, TY_B32, "div.u32", gap, closing);
    closing = IR_OP(b, TY_B64, "mov.b64", closing);
    ir_val reciprocal =
        IR_OP(b, TY_B32, "rcp.approx.ftz.f32", IR_OP(b, TY_F32, "cvt.rp.f32.u64", closing));
    reciprocal = ir_add_imm(b, reciprocal, -UNITS_TOO_LOW);
    ir_val quotient = ir_imm(0);
    for (int round = 0; round < 2; round++) {
        ir_val part = emit_low_quotient(b, gap, reciprocal);
        gap = IR_OP(b, TY_B64, "sub.s64", gap, IR_OP(b, TY_B64, "mul.lo.s64", part, closing));
        quotient = IR_OP(b, TY_B64, "add.s64", part, quotient);
    }
    ir_val is_short = IR_OP(b, TY_PRED, "setp.ge.u64", gap, closing);
    return IR_OP(b, TY_B64, "selp.b64", ir_add_imm(b, quotient, 1), quotient, is_short);
}

/* The gap between the two sides closes by a fixed amount in each iteration. */
static ir_val guess_last_iteration(loop_test *t, const progression sides[2], unsigned bits)
{
    ir_val gap = emit_folded(t, "sub.s", bits, sides[1].first, sides[0].first);
    ir_val closing = emit_folded(t, "sub.s", bits, sides[0].stride, sides[1].stride);
    make_positive(t, &closing, &gap, bits);
    bool allows_equal = t->comparison->name->comparison & CMP_EQ;
    gap = emit_folded(t, "add.s", bits, gap, closing);
    gap = ir_add_imm(&t->b, gap, allows_equal == continues_on(t) ? 0 : -1);
    return emit_quotient(&t->b, emit_folded(t, "max.s", bits, gap, ir_imm(0)), closing);
}

static void emit_last_iteration(loop_test *t)
{
    unsigned bits = ptx_type_bits(t->comparison->name->types[0]);
    progression sides[2];
    ir_val at_last[2];
    for (int i = 0; i < 2; i++)
        sides[i] = emit_progression(t, &t->comparison->operands[1 + i], bits);
    ir_val last = guess_last_iteration(t, sides, bits);
    for (int i = 0; i < 2; i++)
        at_last[i] = IR_OP(&t->b, last.symbol->type, ir_name(&t->b, "mad.lo.s%u", bits), last,
                           sides[i].stride, sides[i].first);
    ir_val result = IR_OP(&t->b, TY_PRED, t->comparison->name->text, at_last[0], at_last[1]);
    t->suspect = continues_on(t) ? result : ir_not(result);
    t->last_iteration = ir_resize(&t->b, last, 64);
    suspect_if(t, "setp.gt.u64", t->last_iteration, ir_imm(INT32_MAX));
}

static void emit_range(loop_test *t, loop_range *r)
{
    const ptx_operand *base = &r->bytes.site->address->items[0];
    unsigned bits = ir_bits(*base);
    progression p = emit_progression(t, base, bits);
    if (bits == 32)
        p = widen_progression(t, p, true);

    const root *held_to = r->bytes.site->root;
    bool is_rising = p.stride.kind == OPND_INT && p.stride.value >= 0 &&
                     is_plain_argument(t->k, held_to) && r->bytes.to <= UINT16_MAX;
    ir_val stride = emit_short_stride(t, p.stride);
    ir_val ends[] = {p.first,
                     IR_OP(&t->b, TY_B64, "mad.lo.s64", t->last_iteration, stride, p.first)};
    for (int i = 0; i < 2; i++) {
        r->bytes.base = ir_resize(&t->b, ends[i], bits);
        r->bytes.sides = !is_rising ? BOTH_SIDES : i ? UPPER_SIDE : LOWER_SIDE;
        t->suspect = ir_or(&t->b, t->suspect, emit_range_test(t->k, &t->b, &r->bytes));
        if (r->align_bytes > 1)
            t->suspect = ir_or(&t->b, t->suspect,
                               emit_alignment_test(&t->b, i ? stride : p.first,
                                                   i ? 0 : r->aligned_offset, r->align_bytes));
    }
}

static bool can_hoist_site(const loop_test *t, const site *s)
{
    const ptx_operand *base = &s->address->items[0];
    return s->extent == EXTENT_FIXED && !s->instr->guard.kind && s->root &&
           base->kind == OPND_REG && s->address->value == (int32_t)s->address->value &&
           (root_is_fixed(s->root) || !loop_contains(t->loop, s->root->value->block)) &&
           progresses(t, base, true);
}

static bool add_range(loop_test *t, const check *c)
{
    const site *s = c->site;
    int64_t offset = s->address->value;
    loop_range own = {ssa_of(t->ssa, &s->address->items[0]),
                      {s, IR_NONE, offset, offset + s->width_bytes},
                      c->needs & NEEDS_ALIGNMENT ? s->align_bytes : 1,
                      offset};
    for (loop_range *r = t->ranges; r < t->ranges + t->range_count; r++) {
        if (r->base == own.base && r->bytes.site->space == s->space &&
            r->align_bytes >= own.align_bytes &&
            (offset - r->aligned_offset) % own.align_bytes == 0) {
            r->bytes.from = MIN(r->bytes.from, own.bytes.from);
            r->bytes.to = MAX(r->bytes.to, own.bytes.to);
            return true;
        }
    }
    if (t->range_count == MAX_LOOP_RANGES)
        return false;
    t->ranges[t->range_count++] = own;
    return true;
}

/* One block that branches back, or that branches out and is followed by a plain branch back. */
static bool match_shape(loop_test *t)
{
    const block *body = t->loop->header, *latch = t->loop->latches.at[0];
    t->exit_branch = body->last;
    t->back_branch = latch->last;
    if (t->loop->blocks.count != (latch == body ? 1 : 2) || ptx_opcode(body->last) != OP_BRA ||
        !body->last->guard.kind || body->succs.count != 2 || ptx_opcode(latch->last) != OP_BRA ||
        (latch != body && (latch->first != latch->last || latch->last->guard.kind ||
                           latch->last->prev != body->last)))
        return false;
    for (t->label = body->first; ptx_opcode(t->label->next) == OP_LABEL;)
        t->label = t->label->next;
    for (const ptx_instr *instr = t->label->next; instr != body->last; instr = instr->next)
        if (!can_be_copied(instr) && ptx_opcode(instr) != OP_PRAGMA)
            return false;
    const ptx_instr *c = t->comparison = ssa_definition(ssa_of(t->ssa, &body->last->guard));
    return c && ptx_opcode(c) == OP_SETP && c->operand_count == 3 &&
           c->operands[0].kind == OPND_REG && ptx_type_is_integer(c->name->types[0]) &&
           ptx_type_bits(c->name->types[0]) >= 32 && progresses(t, &c->operands[1], false) &&
           progresses(t, &c->operands[2], false);
}

static void emit_checked_loop(loop_test *t, ir_val start)
{
    ir_builder cold = builder_out_of_line(t->k->w);
    ir_place(&cold, start);
    for (const ptx_instr *instr = t->label->next; instr != t->exit_branch; instr = instr->next)
        emit_checked_copy(t->k, &cold, instr, true);
    ir_val out = t->exit_branch->operands[0], goes_on = t->exit_branch->guard;
    if (t->exit_branch == t->back_branch) {
        ir_builder after = builder_before(t->k->w, t->exit_branch->next);
        ir_place(&after, out = ir_label(&after));
    } else {
        goes_on = ir_not(goes_on);
    }
    ir_branch(&cold, goes_on, start);
    ir_branch(&cold, IR_NONE, out);
}

/* What unrolling leaves over counts down from `n & 3` or so: too few iterations to repay a test. */
static bool is_remainder_loop(const loop_test *t)
{
    const ptx_instr *step = ssa_definition(ssa_of(t->ssa, &t->comparison->operands[1]));
    const ssa_value *counter =
        step && ptx_opcode(step) == OP_ADD ? ssa_of(t->ssa, &step->operands[1]) : NULL;
    if (!counter || counter->kind != VALUE_PHI || t->comparison->operands[2].kind != OPND_INT)
        return false;
    const ptx_instr *start = ssa_definition(ssa_skip_moves(counter->inputs[0]));
    if (start && ptx_opcode(start) == OP_NEG)
        start = ssa_definition(ssa_of(t->ssa, &start->operands[1]));
    return start && ptx_opcode(start) == OP_AND && start->operand_count == 3 &&
           start->operands[2].kind == OPND_INT &&
           (uint64_t)start->operands[2].value < MAX_REMAINDER;
}

static void check_loop(checker *k, const loop *l)
{
    loop_test t = {.k = k, .ssa = &k->routine->ssa, .loop = l};
    if (!match_shape(&t) || is_remainder_loop(&t))
        return;
    for (const ptx_instr *instr = t.label; instr != t.exit_branch; instr = instr->next)
        for (check *c = checks_of(k, instr); c; c = c->next)
            c->is_covered = can_hoist_site(&t, c->site) && add_range(&t, c);
    find_tables(&t);
    if (!t.range_count && !t.table_count && !can_speculate(&t))
        return;
    t.b = builder_before(k->w, t.label->next);
    ir_val checked = ir_label(&t.b), body = ir_label(&t.b);
    emit_checked_loop(&t, checked);
    emit_last_iteration(&t);
    for (unsigned i = 0; i < t.range_count; i++)
        emit_range(&t, &t.ranges[i]);
    if (t.table_count)
        emit_table_tests(&t, checked);
    ir_branch(&t.b, t.suspect, checked);
    ir_place(&t.b, body);
    t.back_branch->operands[0] = body;
    t.label = body.symbol->definition;
    if (can_speculate(&t))
        speculate(&t, checked);
}

void emit_loop_checks(checker *k)
{
    VEC_EACH (l, k->routine->cfg.loops)
        if ((*l)->is_innermost)
            check_loop(k, *l);
}
