/* A counted loop that only loads and computes can be run again. So it runs without a branch, which
 * lets the assembler unroll it and keep many loads in flight: a load that fails its test is
 * skipped. If any was, the loop's variables are put back, and its checked copy runs after all. */
#include "instrument/bounds/loop_test.h"

/* A register whose value passes from one iteration to the next. */
typedef struct {
    ptx_symbol *reg;
    const ssa_value *counter; /* its phi, if it moves by a fixed step; or NULL */
    ir_val first;             /* a copy of any other */
} variable;

typedef struct {
    const loop_test *t;
    const ptx_instr *instr;
    intmap is_fresh; /* registers that this iteration has written */
    intmap is_written, is_listed;
    VEC(variable) variables;
} search;

static void find_odd_register(ptx_operand *leaf, ptx_role role, void *found)
{
    *(bool *)found |= leaf->kind == OPND_REG && role != USE &&
                      (leaf->symbol->vector > 1 || ptx_type_bits(leaf->symbol->type) == 8);
}

bool can_speculate(const loop_test *t)
{
    bool has_tests = false, has_odd_register = false;
    for (ptx_instr *instr = t->label->next; instr != t->exit_branch; instr = instr->next) {
        if (!only_computes(instr) || is_placeholder(t->k, instr))
            return false;
        const check *c = checks_of(t->k, instr);
        if (c && (c->site->extent != EXTENT_FIXED || !is_plain_load(instr)))
            return false;
        has_tests |= needs_test(t->k, instr);
        ptx_visit_operands(instr, find_odd_register, &has_odd_register);
    }
    return has_tests && !has_odd_register && !t->k->plan->config->no_speculation;
}

static void note_written(ptx_operand *leaf, ptx_role role, void *context)
{
    if (leaf->kind == OPND_REG && role != USE)
        intmap_put(&((search *)context)->is_written, (uintptr_t)leaf->symbol, leaf);
}

static void note_fresh(ptx_operand *leaf, ptx_role role, void *context)
{
    search *s = context;
    if (leaf->kind == OPND_REG && role == DEF && !s->instr->guard.kind)
        intmap_put(&s->is_fresh, (uintptr_t)leaf->symbol, leaf);
}

static void note_variable(ptx_operand *leaf, ptx_role role, void *context)
{
    search *s = context;
    uintptr_t key = (uintptr_t)leaf->symbol;
    bool reads = role != DEF || s->instr->guard.kind;
    if (leaf->kind != OPND_REG || !reads || !intmap_get(&s->is_written, key) ||
        intmap_get(&s->is_fresh, key) || intmap_get(&s->is_listed, key))
        return;
    const ssa_value *v = ssa_of(s->t->ssa, leaf);
    bool counts = v && v->reg == leaf->symbol && v->kind == VALUE_PHI &&
                  v->block == s->t->loop->header && progresses(s->t, leaf, true);
    intmap_put(&s->is_listed, key, leaf);
    VEC_PUSH(s->t->k->mem, s->variables, (variable){leaf->symbol, counts ? v : NULL});
}

static search find_variables(const loop_test *t, ptx_instr *first)
{
    search s = {t};
    for (ptx_instr *instr = first; instr != t->exit_branch; instr = instr->next)
        ptx_visit_operands(instr, note_written, &s);
    for (ptx_instr *instr = first; instr != t->exit_branch; instr = instr->next) {
        s.instr = instr;
        ptx_visit_operands(instr, note_variable, &s);
        ptx_visit_operands(instr, note_fresh, &s);
    }
    intmap_free(&s.is_fresh);
    intmap_free(&s.is_written);
    intmap_free(&s.is_listed);
    return s;
}

/* Counters are wound back, since their first values would take more registers. */
static void restore(loop_test *t, const variable *v, ir_val iterations)
{
    ir_val reg = ir_symbol(v->reg);
    unsigned bits = ir_bits(reg);
    ir_val first = v->first;
    if (v->counter) {
        ir_val count = ir_resize(&t->b, iterations, bits);
        ir_val distance = emit_folded(t, "mul.lo.s", bits, count, emit_step(t, v->counter));
        first = emit_folded(t, "sub.s", bits, reg, distance);
    }
    ir_move(&t->b, IR_NONE, reg, first);
}

/* Leaves the loop by way of a branch to `again`, which the checked copy does not pass. */
static void test_at_exit(const loop_test *t, ir_val has_failed, ir_val again)
{
    ir_builder b = builder_before(t->k->w, t->back_branch->next);
    if (t->exit_branch == t->back_branch) {
        ir_branch(&b, has_failed, again);
        return;
    }
    ir_val out = t->exit_branch->operands[0];
    ir_place(&b, t->exit_branch->operands[0] = ir_label(&b));
    ir_branch(&b, has_failed, again);
    ir_branch(&b, IR_NONE, out);
}

void speculate(loop_test *t, ir_val checked)
{
    ptx_instr *label = t->label;
    search s = find_variables(t, label->next);
    ir_builder b = builder_before(t->k->w, label);
    ir_val has_failed = IR_OP(&b, TY_PRED, "mov.pred", ir_imm(0)), again = ir_label(&b);
    ir_val iterations = IR_OP(&b, TY_B32, "mov.b32", ir_imm(0));
    VEC_EACH (v, s.variables)
        if (!v->counter)
            ir_move(&b, IR_NONE, v->first = ir_register(&b, v->reg->type), ir_symbol(v->reg));
    emit_speculative_checks(t->k, label->next, t->exit_branch, has_failed);
    b = builder_before(t->k->w, t->exit_branch);
    IR_EMIT(&b, "add.s32", iterations, iterations, ir_imm(1));
    test_at_exit(t, has_failed, again);

    t->b = builder_out_of_line(t->k->w);
    ir_place(&t->b, again);
    VEC_EACH (v, s.variables)
        restore(t, v, iterations);
    ir_branch(&t->b, IR_NONE, checked);
}
