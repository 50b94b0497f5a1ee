/* One test before a loop, for accesses that move by a fixed stride, however the loop's bounds and
 * the starting addresses came about. If it fails, a checked copy of the loop runs instead.
 *
 * The test sits where the registers hold the first iteration's values. It guesses the number of the
 * last iteration, confirms that the loop would end there, and tests the first and last addresses.
 */
#include "instrument/bounds/checker.h"

enum { MAX_EXPRESSION_NODES = 48, MAX_STRIDE_BITS = 30, MAX_RANGES = 16, MAX_REMAINDER = 8 };

/* first + k * stride in iteration k, modulo the width. */
typedef struct {
    ir_val first, stride;
} progression;

typedef struct {
    const ssa_value *base;
    tested_range bytes;
    uint32_t align_bytes; /* 1 if that is proved */
    int64_t aligned_offset;
} loop_range;

typedef struct {
    checker *k;
    const ssa *ssa;
    const loop *loop;
    ptx_instr *label, *exit_branch, *back_branch; /* the last two may be the same */
    const ptx_instr *comparison;

    ir_builder b;
    ir_val last_iteration; /* 64 bits, and below 2^31 unless `suspect` is true */
    ir_val suspect;
    loop_range ranges[MAX_RANGES];
    unsigned range_count;
} loop_test;

static bool is_invariant(const loop_test *t, const ptx_operand *x)
{
    return loop_invariant(t->ssa, t->loop, x);
}

static bool is_widening(const ptx_instr *instr)
{
    if (ptx_opcode(instr) == OP_CVT)
        return ptx_type_bits(instr->name->types[0]) == 64 && instr->name->modifier_count == 2 &&
               (instr->name->types[1] == TY_S32 || instr->name->types[1] == TY_U32);
    return instr->name->product == PRODUCT_WIDE && ptx_type_bits(instr->name->types[0]) == 32;
}

static bool is_number(const ptx_operand *x)
{
    return x->kind == OPND_REG || x->kind == OPND_INT;
}

/* Whether emit_stride can follow the instruction. */
static bool has_stride(const ptx_instr *instr, bool may_widen)
{
    for (uint32_t i = 1; i < instr->operand_count; i++)
        if (!is_number(&instr->operands[i]))
            return false;
    if (ptx_opcode(instr) == OP_CVT && (!is_widening(instr) || ir_bits(instr->operands[1]) != 32))
        return false;
    return ptx_type_bits(instr->name->types[0]) >= 32 && !ptx_has(instr, "cc") &&
           (may_widen || !is_widening(instr));
}

static bool progresses(const loop_test *t, const ptx_operand *x, bool may_widen)
{
    moving_values moving = {0};
    unsigned node_count = 0;
    if (!is_number(x) || !loop_linear(t->ssa, t->loop, x, &moving))
        return false;
    for (unsigned i = 0; i < moving.count; i++) {
        const ssa_value *v = moving.at[i];
        unsigned bits = ptx_type_bits(v->reg->type);
        if (!ptx_type_is_integer(v->reg->type) || (bits != 32 && bits != 64))
            return false;
        if (v->kind != VALUE_PHI &&
            (++node_count > MAX_EXPRESSION_NODES || !has_stride(v->instr, may_widen)))
            return false;
    }
    return true;
}

/* Computes again, before the loop, what the first iteration computes. */
static ir_val emit_first(loop_test *t, ir_val x)
{
    const ssa_value *v = ssa_of(t->ssa, &x);
    if (x.count) {
        x.items = arena_copy(t->k->mem, x.items, x.count * sizeof x);
        for (uint32_t i = 0; i < x.count; i++)
            x.items[i] = emit_first(t, x.items[i]);
    }
    if (!v || v->kind != VALUE_RESULT || !loop_contains(t->loop, v->block))
        return x;
    ptx_instr *copy = ir_copy(&t->b, v->instr);
    ptx_instr_remove(t->b.f, copy);
    for (uint32_t i = 1; i < copy->operand_count; i++)
        copy->operands[i] = emit_first(t, copy->operands[i]);
    ptx_operand *results = rename_results(&t->b, copy);
    ptx_instr_insert(t->b.f, copy, t->b.before);
    x.symbol = results[v->lane].symbol;
    return x;
}

/* Strides are mostly constants, and the assembler folds a division only if it sees its divisor. */
static ir_val emit_binary(loop_test *t, const char *op, unsigned bits, ir_val x, ir_val y)
{
    bool adds = text_is(op, "add.s"), subtracts = text_is(op, "sub.s");
    if (x.kind == OPND_INT && y.kind == OPND_INT && (adds || subtracts)) {
        uint64_t result = adds ? (uint64_t)x.value + y.value : (uint64_t)x.value - y.value;
        return ir_imm(bits == 32 ? (int32_t)result : (int64_t)result);
    }
    return IR_OP(&t->b, bits == 64 ? TY_B64 : TY_B32, ir_name(&t->b, "%s%u", op, bits), x, y);
}

static ir_val emit_extended(loop_test *t, ir_val x, bool is_signed)
{
    if (x.kind == OPND_INT)
        return ir_imm(is_signed ? (int32_t)x.value : (int64_t)(uint32_t)x.value);
    return IR_OP(&t->b, TY_B64, is_signed ? "cvt.s64.s32" : "cvt.u64.u32", x);
}

static void suspect_if(loop_test *t, const char *comparison, ir_val x, ir_val y)
{
    t->suspect = ir_or(&t->b, t->suspect, IR_OP(&t->b, TY_PRED, comparison, x, y));
}

/* A 32-bit progression stays one in 64 bits if it does not wrap before the last iteration. */
static progression widen(loop_test *t, progression narrow, bool is_signed)
{
    progression wide;
    wide.first = emit_extended(t, narrow.first, is_signed);
    wide.stride = emit_extended(t, narrow.stride, true);
    ir_val last = IR_OP(&t->b, TY_B64, "mad.lo.s64", t->last_iteration, wide.stride, wide.first);
    suspect_if(t, "setp.gt.u64", ir_add_imm(&t->b, last, is_signed ? -(int64_t)INT32_MIN : 0),
               ir_imm(UINT32_MAX));
    return wide;
}

static ir_val emit_stride(loop_test *t, const ptx_operand *x, unsigned bits);

static ir_val emit_widened_stride(loop_test *t, const ptx_operand *x, bool is_signed)
{
    progression narrow = {emit_first(t, *x)};
    narrow.stride = emit_stride(t, x, 32);
    return widen(t, narrow, is_signed).stride;
}

/* Of the product in a mul or a mad. */
static ir_val emit_product_stride(loop_test *t, const ptx_instr *instr, unsigned bits)
{
    unsigned moving = is_invariant(t, &instr->operands[1]) ? 2 : 1;
    ir_val factor = emit_first(t, instr->operands[3 - moving]);
    if (!is_widening(instr))
        return emit_binary(t, "mul.lo.s", bits, emit_stride(t, &instr->operands[moving], bits),
                           factor);
    bool is_signed = instr->name->types[0] == TY_S32;
    ir_val stride = emit_widened_stride(t, &instr->operands[moving], is_signed);
    return emit_binary(t, "mul.lo.s", 64, stride, emit_extended(t, factor, is_signed));
}

/* The same additions as in the loop, applied to zero. */
static ir_val emit_step(loop_test *t, const ssa_value *phi)
{
    induction_step step;
    ir_val sum = ir_imm(0);
    induction_find(t->ssa, phi, &step);
    for (unsigned i = 0; i < step.count; i++) {
        const ptx_instr *instr = step.terms[i].instr;
        ir_val inputs[3] = {0};
        for (uint32_t at = 1; at < instr->operand_count; at++)
            inputs[at - 1] = at == step.terms[i].operand ? sum : emit_first(t, instr->operands[at]);
        if (ptx_opcode(instr) == OP_MAD)
            sum = ir_compute(&t->b, phi->reg->type, instr->name->text, inputs, 3);
        else
            sum = emit_binary(t, ptx_opcode(instr) == OP_ADD ? "add.s" : "sub.s",
                              ptx_type_bits(phi->reg->type), inputs[0], inputs[1]);
    }
    return sum;
}

static ir_val emit_stride(loop_test *t, const ptx_operand *x, unsigned bits)
{
    if (is_invariant(t, x))
        return ir_imm(0);
    const ssa_value *v = ssa_of(t->ssa, x);
    if (v->kind == VALUE_PHI)
        return emit_step(t, v);
    const ptx_instr *instr = v->instr;
    const ptx_operand *inputs = instr->operands;
    ptx_op op = ptx_opcode(instr);
    if (op == OP_CVT)
        return emit_widened_stride(t, &inputs[1], instr->name->types[1] == TY_S32);
    bool multiplies = op == OP_MUL || op == OP_MAD;
    ir_val left =
        multiplies ? emit_product_stride(t, instr, bits) : emit_stride(t, &inputs[1], bits);
    if (op == OP_SHL)
        return emit_binary(t, "shl.b", bits, left, emit_first(t, inputs[2]));
    if (op != OP_ADD && op != OP_SUB && op != OP_MAD)
        return left;
    ir_val right = emit_stride(t, &inputs[instr->operand_count - 1], bits);
    return emit_binary(t, op == OP_SUB ? "sub.s" : "add.s", bits, left, right);
}

static progression emit_progression(loop_test *t, const ptx_operand *x, unsigned bits)
{
    progression p = {emit_first(t, *x)};
    p.stride = emit_stride(t, x, bits);
    return p;
}

/* The loop goes on while its comparison gives this. */
static bool continues_on(const loop_test *t)
{
    return (t->exit_branch == t->back_branch) != t->exit_branch->guard.negated;
}

static void make_positive(loop_test *t, ir_val *closing, ir_val *gap, unsigned bits)
{
    ir_val negated = emit_binary(t, "sub.s", bits, ir_imm(0), *gap);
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
    *closing = emit_binary(t, "max.s", bits, *closing, ir_imm(1));
}

/* The gap between the two sides closes by a fixed amount in each iteration. */
static ir_val guess_last_iteration(loop_test *t, const progression sides[2], unsigned bits)
{
    ir_val gap = emit_binary(t, "sub.s", bits, sides[1].first, sides[0].first);
    ir_val closing = emit_binary(t, "sub.s", bits, sides[0].stride, sides[1].stride);
    make_positive(t, &closing, &gap, bits);
    bool allows_equal = t->comparison->name->comparison & CMP_EQ;
    gap = emit_binary(t, "add.s", bits, gap, closing);
    gap = ir_add_imm(&t->b, gap, allows_equal == continues_on(t) ? 0 : -1);
    return emit_binary(t, "div.u", bits, emit_binary(t, "max.s", bits, gap, ir_imm(0)), closing);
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
        p = widen(t, p, true);

    const root *held_to = r->bytes.site->root;
    bool is_rising = p.stride.kind == OPND_INT && p.stride.value >= 0 && is_final(t->k, held_to) &&
                     r->bytes.to <= UINT16_MAX;
    ir_val stride = IR_OP(&t->b, TY_B64, "mov.u64", p.stride);
    suspect_if(t, "setp.gt.u64", ir_add_imm(&t->b, stride, 1 << MAX_STRIDE_BITS),
               ir_imm(2LL << MAX_STRIDE_BITS));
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
    if (t->range_count == MAX_RANGES)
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
        emit_checked_copy(t->k, &cold, instr);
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
    if (!t.range_count)
        return;
    t.b = builder_before(k->w, t.label->next);
    ir_val checked = ir_label(&t.b), body = ir_label(&t.b);
    emit_checked_loop(&t, checked);
    emit_last_iteration(&t);
    for (unsigned i = 0; i < t.range_count; i++)
        emit_range(&t, &t.ranges[i]);
    ir_branch(&t.b, t.suspect, checked);
    ir_place(&t.b, body);
    t.back_branch->operands[0] = body;
}

void emit_loop_checks(checker *k)
{
    VEC_EACH (l, k->routine->cfg.loops)
        if ((*l)->is_innermost)
            check_loop(k, *l);
}
