/* Keeps the calls that hardly ever happen from costing the fast path its registers.
 *
 * The assembler gives a callee registers that hold none of its callers' values, and spills those
 * values on the fast path if too few are left. The full check would take 30. So its functions keep
 * on the stack all that outlives a straight run of code, and make do with about a dozen. */
#include "instrument/rewriter.h"

#include "ir/slice.h"

typedef struct {
    uint32_t last_run; /* in which it was named; from 1 */
    bool is_demoted;
    uint32_t offset_bytes;
} register_facts;

typedef struct {
    ptx_function *f;
    register_facts *facts;
    ptx_symbol *area;
    ptx_instr *instr;
    uint32_t run;
} demoter;

static bool needs_old_value(const demoter *d, ptx_role role)
{
    return role != DEF || d->instr->guard.kind;
}

static void find_lasting(ptx_operand *leaf, ptx_role role, void *context)
{
    demoter *d = context;
    if (leaf->kind != OPND_REG || ptx_type_bits(leaf->symbol->type) < 16)
        return;
    register_facts *facts = &d->facts[leaf->symbol->index];
    facts->is_demoted |= facts->last_run != d->run && needs_old_value(d, role);
}

static void note_named(ptx_operand *leaf, ptx_role role, void *context)
{
    (void)role;
    demoter *d = context;
    if (leaf->kind == OPND_REG)
        d->facts[leaf->symbol->index].last_run = d->run;
}

static void move_through_stack(ptx_operand *leaf, ptx_role role, void *context)
{
    demoter *d = context;
    const register_facts *facts = leaf->kind == OPND_REG ? &d->facts[leaf->symbol->index] : NULL;
    if (!facts || !facts->is_demoted)
        return;
    ir_builder before = {d->f, d->instr}, after = {d->f, d->instr->next};
    ir_val reg = ir_symbol(leaf->symbol), area = ir_symbol(d->area);
    if (facts->last_run != d->run && needs_old_value(d, role))
        IR_EMIT(&before, ir_name(&before, "ld.local.b%u", ir_bits(reg)), reg,
                ir_address(&before, area, facts->offset_bytes));
    if (role != USE)
        IR_EMIT(&after, ir_name(&after, "st.local.b%u", ir_bits(reg)),
                ir_address(&after, area, facts->offset_bytes), reg);
}

/* A call's result is read in the run after it. */
static void visit_runs(demoter *d, ptx_visitor *visit)
{
    d->run++;
    for (ptx_instr *next = d->f->first; (d->instr = next);) {
        next = next->next;
        d->run += ptx_opcode(d->instr) == OP_LABEL;
        ptx_visit_operands(d->instr, visit, d);
        ptx_visit_operands(d->instr, note_named, d);
        d->run += ptx_opcode(d->instr) == OP_CALL || (d->instr->name->traits & OP_ENDS_BLOCK);
    }
}

static void demote(ptx_function *f)
{
    demoter d = {f, ARENA_ARRAY(f->module->mem, register_facts, f->registers.count)};
    visit_runs(&d, find_lasting);
    uint32_t size_bytes = 0;
    VEC_EACH (reg, f->registers) {
        uint32_t own_bytes = ptx_type_bits((*reg)->type) / 8;
        if (d.facts[(*reg)->index].is_demoted) {
            d.facts[(*reg)->index].offset_bytes = ALIGN_UP(size_bytes, own_bytes);
            size_bytes = d.facts[(*reg)->index].offset_bytes + own_bytes;
        }
    }
    if (!size_bytes)
        return;
    d.area = ir_local(&(ir_builder){f, f->first}, sizeof(uint64_t), size_bytes);
    visit_runs(&d, move_through_stack);
}

status demote_cold_functions(ptx_module *m, diag *d)
{
    ptx_symbol *entries[] = {ptx_module_find(m, "__warpsan_check"),
                             ptx_module_find(m, "__warpsan_look_up_anywhere")};
    ptx_module cold = {0};
    status st = entries[0] ? ptx_slice(m->mem, m, entries, COUNT_OF(entries), &cold, d) : ST_OK;
    VEC_EACH (f, cold.functions)
        demote(*f);
    return st;
}
