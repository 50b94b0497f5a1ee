/* Loops that take another pointer from a table in each iteration, as in `arrays[k][i]`. Before such
 * a loop the lanes of a warp share the look-ups, and learn the least room that any of the pointers
 * has. Each lane then tests its offsets against that, and the loop runs with no test at all. */
#include "instrument/bounds/loop_test.h"

enum { MAX_CHAIN = 8, MAX_STORE_BYTES = 32 };

static const root *root_of(const loop_test *t, const ptx_operand *x)
{
    return root_of_operand(&t->k->routine->roots, x);
}

/* The operand that holds the pointer, if all that the instruction adds to it progresses; or 0. */
static unsigned pointer_operand(const loop_test *t, const ptx_instr *instr, const root *r)
{
    const ptx_operand *x = instr->operands;
    ptx_op op = ptx_opcode(instr);
    if (instr->guard.kind || ir_bits(x[0]) != 64 || ptx_has(instr, "cc"))
        return 0;
    if (op == OP_MOV || (op == OP_CVTA && instr->name->spaces[0] == SPACE_GLOBAL))
        return x[1].kind == OPND_REG;
    if (op == OP_MAD && widens_word(instr))
        return x[2].kind == OPND_INT && progresses(t, &x[1], false) ? 3 : 0;
    unsigned at = op == OP_ADD && root_of(t, &x[1]) == r ? 1 : 2;
    return op == OP_ADD && progresses(t, &x[3 - at], true) ? at : 0;
}

static progression emit_addend(loop_test *t, const ptx_instr *instr, unsigned pointer_at)
{
    if (ptx_opcode(instr) == OP_ADD)
        return emit_progression(t, &instr->operands[3 - pointer_at], 64);
    bool is_signed = instr->name->types[0] == TY_S32;
    progression p = widen_progression(t, emit_progression(t, &instr->operands[1], 32), is_signed);
    int64_t factor = instr->operands[2].value;
    ir_val scale = ir_imm(is_signed ? (int32_t)factor : (int64_t)(uint32_t)factor);
    p.first = emit_folded(t, "mul.lo.s", 64, p.first, scale);
    p.stride = emit_folded(t, "mul.lo.s", 64, p.stride, scale);
    return p;
}

/* Whether a site's base is its root plus a progression. Emits that, unless `offset` is NULL. */
static bool follow_offset(loop_test *t, const site *s, progression *offset)
{
    const ssa_value *v = ssa_of(t->ssa, &s->address->items[0]);
    for (unsigned length = 0; v != s->root->value; length++) {
        const ptx_instr *instr = ssa_definition(v);
        unsigned at = instr && length < MAX_CHAIN ? pointer_operand(t, instr, s->root) : 0;
        if (!at)
            return false;
        if (offset && instr->operand_count > 2) {
            progression added = emit_addend(t, instr, at);
            offset->first = emit_folded(t, "add.s", 64, offset->first, added.first);
            offset->stride = emit_folded(t, "add.s", 64, offset->stride, added.stride);
        }
        v = ssa_of(t->ssa, &instr->operands[at]);
    }
    return true;
}

static bool is_tabled(loop_test *t, const check *c, const root *r)
{
    const site *s = c->site;
    return s->root == r && s->extent == EXTENT_FIXED && !s->instr->guard.kind && !s->rounding &&
           (s->space == SPACE_GLOBAL || s->space == SPACE_GENERIC) &&
           s->address->value == (int32_t)s->address->value && follow_offset(t, s, NULL);
}

static bool has_moving_base(const loop_test *t, const ptx_operand *address)
{
    const ptx_operand *base = &address->items[0];
    return base->kind == OPND_REG && progresses(t, base, true);
}

/* The table's own bounds are tested by then, and nothing else may need the pointer's. */
static bool find_table(loop_test *t, ptx_instr *placeholder, pointer_table *table)
{
    const root *r = intmap_get(&t->k->look_ups, (uintptr_t)placeholder);
    const ptx_instr *load = r->value->instr;
    *table = (pointer_table){r, placeholder, .align_bytes = 1};
    if (!is_plain_load(load) || load->guard.kind || load->name->spaces[0] == SPACE_PARAM ||
        ptx_type_bits(load->name->types[0]) != 64 || needs_test(t->k, load) ||
        !has_moving_base(t, &load->operands[1]))
        return false;
    for (const ptx_instr *instr = placeholder; instr != t->exit_branch; instr = instr->next)
        for (check *c = checks_of(t->k, instr); c; c = c->next)
            if (is_tabled(t, c, r))
                VEC_PUSH(t->k->mem, table->checks, c);
    return table->checks.count == t->k->roots[r->id].demand_count;
}

static bool is_in_tables(const loop_test *t, const ptx_instr *instr)
{
    for (unsigned i = 0; i < t->table_count; i++)
        VEC_EACH (c, t->tables[i].checks)
            if ((*c)->site->instr == instr)
                return true;
    return false;
}

/* The loop must leave its tables as they are, which can be tested for stores of two kinds. */
static bool can_test_stores(const loop_test *t)
{
    for (const ptx_instr *instr = t->label->next; instr != t->exit_branch; instr = instr->next) {
        if (only_computes(instr))
            continue;
        if (ptx_opcode(instr) != OP_ST || ptx_has(instr, "bulk") ||
            !(is_in_tables(t, instr) || has_moving_base(t, &instr->operands[0])))
            return false;
    }
    return true;
}

void find_tables(loop_test *t)
{
    for (ptx_instr *instr = t->label->next; instr != t->exit_branch; instr = instr->next)
        if (is_placeholder(t->k, instr) && t->table_count < MAX_LOOP_RANGES)
            t->table_count += find_table(t, instr, &t->tables[t->table_count]);
    if (t->k->plan->config->no_table_checks || !can_test_stores(t))
        t->table_count = 0;
}

/* ---- Emitting ---- */

typedef struct {
    ir_val lo, hi;
} ir_span;

static progression emit_addresses(loop_test *t, const ptx_instr *instr, const ptx_operand *address)
{
    unsigned bits = ir_bits(address->items[0]);
    progression p = emit_progression(t, &address->items[0], bits);
    if (bits == 32)
        p = widen_progression(t, p, false);
    p.first = ir_in_register(&t->b, ir_add_imm(&t->b, p.first, address->value));
    p.first = generic_address(&t->b, p.first, instr->name->spaces[0]);
    return p;
}

static ir_span emit_span(loop_test *t, progression p, int64_t width_bytes)
{
    ir_val stride = emit_short_stride(t, p.stride);
    ir_val last = IR_OP(&t->b, TY_B64, "mad.lo.s64", t->last_iteration, stride, p.first);
    ir_span span;
    span.lo = IR_OP(&t->b, TY_B64, "min.u64", p.first, last);
    span.hi = ir_add_imm(&t->b, IR_OP(&t->b, TY_B64, "max.u64", p.first, last), width_bytes);
    return span;
}

static void emit_store_tests(loop_test *t, ir_span tables)
{
    for (const ptx_instr *instr = t->label->next; instr != t->exit_branch; instr = instr->next) {
        if (ptx_opcode(instr) != OP_ST || !has_moving_base(t, &instr->operands[0]))
            continue;
        progression p = emit_addresses(t, instr, &instr->operands[0]);
        ir_span written = emit_span(t, p, MAX_STORE_BYTES);
        ir_val starts_below = IR_OP(&t->b, TY_PRED, "setp.lt.u64", written.lo, tables.hi);
        ir_val meets =
            IR_OP(&t->b, TY_PRED, "setp.gt.and.u64", written.hi, tables.lo, starts_below);
        t->suspect = ir_or(&t->b, t->suspect, meets);
    }
}

/* Yields the room that the table's pointers need. */
static ir_val emit_offset_tests(loop_test *t, pointer_table *table)
{
    ir_val needed = ir_imm(0);
    VEC_EACH (c, table->checks) {
        const site *s = (*c)->site;
        progression offset = {ir_imm(s->address->value), ir_imm(0)};
        follow_offset(t, s, &offset);
        offset.first = IR_OP(&t->b, TY_B64, "mov.b64", offset.first);
        ir_span reach = emit_span(t, offset, 0);
        suspect_if(t, "setp.lt.s64", reach.hi, ir_imm(0));
        needed =
            IR_OP(&t->b, TY_B64, "max.u64", ir_add_imm(&t->b, reach.hi, s->width_bytes), needed);
        ir_val low_bits = IR_OP(&t->b, TY_B64, "or.b64", offset.first, offset.stride);
        t->suspect =
            ir_or(&t->b, t->suspect, emit_alignment_test(&t->b, low_bits, 0, s->align_bytes));
        table->align_bytes = MAX(table->align_bytes, s->align_bytes);
        table->is_written |= s->role != ADDR_READ;
        (*c)->is_covered = true;
    }
    return needed;
}

void emit_table_tests(loop_test *t, ir_val checked)
{
    ir_builder *b = &t->b;
    progression entries[MAX_LOOP_RANGES] = {0};
    ir_val needed[MAX_LOOP_RANGES] = {0};
    ir_span all = {ir_imm(INT64_MAX), ir_imm(0)};
    for (unsigned i = 0; i < t->table_count; i++) {
        const ssa_value *v = t->tables[i].root->value;
        entries[i] = emit_addresses(t, v->instr, &v->instr->operands[1]);
        entries[i].first = ir_add_imm(b, entries[i].first, v->lane * (int64_t)sizeof(uint64_t));
        ir_span own = emit_span(t, entries[i], sizeof(uint64_t));
        all.lo = IR_OP(b, TY_B64, "min.u64", own.lo, all.lo);
        all.hi = IR_OP(b, TY_B64, "max.u64", own.hi, all.hi);
        needed[i] = emit_offset_tests(t, &t->tables[i]);
    }
    emit_store_tests(t, all);
    ir_branch(b, t->suspect, checked);

    t->suspect = IR_NONE;
    for (unsigned i = 0; i < t->table_count; i++) {
        const pointer_table *table = &t->tables[i];
        ir_span spared = table->is_written ? all : (ir_span){ir_imm(0), ir_imm(0)};
        ir_val room = ir_register(b, TY_B64), last = ir_resize(b, t->last_iteration, 32);
        ir_val stride = ir_resize(b, IR_OP(b, TY_B64, "mov.b64", entries[i].stride), 32);
        ir_call(b, runtime_function(t->k->w, "__warpsan_least_room"), IR_LIST(room),
                IR_LIST(entries[i].first, stride, last, ir_imm(table->align_bytes), spared.lo,
                        spared.hi, t->k->w->frame, t->k->w->origin));
        suspect_if(t, "setp.gt.u64", needed[i], room);
        intmap_remove(&t->k->look_ups, (uintptr_t)table->placeholder);
        ptx_instr_remove(b->f, table->placeholder);
    }
}
