/* Numbers the places that hold values: the registers that a kernel names, and the words of its
 * stack that only spills touch. */
#include "sass/lift/lifter.h"

enum { STACK_POINTER = 1, RESULT_REGISTER = 4, MAX_SPILLED_WORDS = 1024 };
enum { MAX_SLOTS_IN_ALL_BLOCKS = 1 << 25 };

const sass_operand *memory_operand(const sass_instr *instr, unsigned nth)
{
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPERAND_MEMORY && !nth--)
            return &instr->operands[i];
    return NULL;
}

static uint16_t new_slot(lifter *l, unsigned bits)
{
    VEC_PUSH(l->scratch, l->slot_bits, bits);
    return l->slot_bits.count - 1;
}

typedef struct {
    lifter *l;
    bool reads_stack_pointer, writes_stack_pointer;
} survey;

static void note_register(sass_register reg, bool is_def, void *context)
{
    survey *s = context;
    for (unsigned n = reg.number; n < MIN(reg.number + MAX(reg.count, 1), SASS_NO_REGISTER); n++) {
        uint16_t *slot = &s->l->register_slots[reg.file][n];
        if (!*slot && reg.file != FILE_B)
            *slot = new_slot(s->l, is_predicate_file(reg.file) ? 1 : 32);
        if (reg.file == FILE_R && n == STACK_POINTER)
            *(is_def ? &s->writes_stack_pointer : &s->reads_stack_pointer) = true;
    }
}

bool is_at_stack_pointer(const sass_instr *instr)
{
    const sass_operand *x = memory_operand(instr, 0);
    return (instr->op == SASS_LDL || instr->op == SASS_STL) && x && x->reg.file == FILE_R &&
           x->reg.number == STACK_POINTER && !sass_is_real(x->uniform) && x->value >= 0 &&
           x->value + instr->access_bytes <= MAX_SPILLED_WORDS * WORD_BYTES;
}

static bool stores_stack_pointer(const sass_instr *instr)
{
    return instr->op == SASS_STL && instr->operands[1].reg.number <= STACK_POINTER &&
           instr->operands[1].reg.number + instr->operands[1].reg.count > STACK_POINTER;
}

/* As alloca does: R1 gets something from another register. */
static bool reads_other_register(const sass_instr *instr)
{
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
        if (!x->is_def && sass_is_real(x->reg) &&
            (x->reg.file != FILE_R || x->reg.number != STACK_POINTER))
            return true;
    return false;
}

static void add_spill(lifter *l, uint32_t index)
{
    const sass_instr *instr = &l->code->instrs[index];
    if (l->code->block_of[index] == SASS_UNREACHED || !is_at_stack_pointer(instr))
        return;
    l->is_spill[index] = true;
    for (unsigned at = 0; at < instr->access_bytes; at += WORD_BYTES) {
        uint16_t *slot = &l->stack_slots[(memory_operand(instr, 0)->value + at) / WORD_BYTES];
        *slot = *slot ? *slot : new_slot(l, 32);
    }
}

/* If no address on the stack is ever made, all of it is as good as registers. */
static void find_spills(lifter *l, bool is_private)
{
    l->is_spill = ARENA_ARRAY(l->scratch, bool, l->code->count);
    if (l->has_dynamic_stack || !l->kernel->stack_bytes)
        return;
    l->stack_slots = ARENA_ARRAY(l->scratch, uint16_t, MAX_SPILLED_WORDS);
    for (uint32_t i = 0; is_private && i < l->code->count; i++)
        add_spill(l, i);
    VEC_EACH (offset, l->kernel->spills)
        if (*offset / SASS_INSTR_BYTES < l->code->count)
            add_spill(l, *offset / SASS_INSTR_BYTES);
}

void assign_slots(lifter *l)
{
    unsigned frames = 0;
    bool is_exposed = false;
    new_slot(l, 0);
    l->has_dynamic_stack = l->recurses || l->kernel->stack_bytes == UINT32_MAX;
    VEC_EACH (b, l->code->blocks) {
        for (uint32_t i = b->first; i < b->end; i++) {
            const sass_instr *instr = &l->code->instrs[i];
            survey s = {l};
            sass_visit_registers(instr, note_register, &s);
            if (s.writes_stack_pointer) {
                frames += s.reads_stack_pointer;
                l->has_dynamic_stack |= reads_other_register(instr);
            } else if (s.reads_stack_pointer) {
                is_exposed |= !is_at_stack_pointer(instr) || stores_stack_pointer(instr);
            }
        }
    }
    find_spills(l, !is_exposed && frames <= 1);
    if (l->slot_bits.count * l->pieces.count > MAX_SLOTS_IN_ALL_BLOCKS)
        lifter_fail(l, "it has too many blocks");
}

unsigned spill_slot(const lifter *l, const sass_instr *instr, unsigned word)
{
    if (!l->is_spill[instr_index(l, instr)] || word * WORD_BYTES >= instr->access_bytes)
        return 0;
    return l->stack_slots[memory_operand(instr, 0)->value / WORD_BYTES + word];
}

typedef struct {
    lifter *l;
    slot_visitor *visit;
    void *context;
} slot_walk;

static void visit_if_written(sass_register reg, bool is_def, void *context)
{
    const slot_walk *w = context;
    unsigned end = is_def ? MIN(reg.number + MAX(reg.count, 1), SASS_NO_REGISTER) : 0;
    for (unsigned n = reg.number; n < end; n++)
        if (w->l->register_slots[reg.file][n])
            w->visit(w->l, w->l->register_slots[reg.file][n], w->context);
}

/* A function of the driver's may change more than its result, but nothing that is read again. */
void visit_written_slots(lifter *l, const piece *p, const sass_instr *instr, slot_visitor *visit,
                         void *context)
{
    slot_walk w = {l, visit, context};
    sass_visit_registers(instr, visit_if_written, &w);
    for (unsigned word = 0; instr->op == SASS_STL && spill_slot(l, instr, word); word++)
        visit(l, spill_slot(l, instr, word), context);
    if (instr->op != SASS_CALL)
        return;
    if (sass_has(instr, "ABS"))
        visit_if_written((sass_register){FILE_R, RESULT_REGISTER, 2}, true, &w);
    if (!p->skipped || instr_index(l, instr) + 1 != p->source->end)
        return;
    VEC_EACH (b, p->skipped->blocks)
        for (uint32_t i = l->code->blocks.at[*b].first; i < l->code->blocks.at[*b].end; i++)
            sass_visit_registers(&l->code->instrs[i], visit_if_written, &w);
}
