/* Keeps the calls that hardly ever happen from costing the fast path its registers.
 *
 * A value that lives across a call is confined to the registers that calls preserve: 14 of a
 * thread's 32. The assembler spills the others where they are written, which is on the fast path.
 * So before each call out of line we put such values on the stack ourselves, and fetch them after.
 */
#include "instrument/rewriter.h"

#include "analysis/liveness.h"

enum {
    MAX_SAVED_BYTES = 80,      /* a call overwrites 18 registers */
    LIVENESS_STEPS = 20 << 20, /* beyond that, the assembler is left to it */
};

typedef struct {
    unsigned writes;
    bool is_uniform; /* the same in all of a launch, so the assembler can compute it again */
    bool is_pinned;  /* a further use would change what the assembler makes of it */
    const ptx_instr *written_after; /* the latest call, if the rest of its block writes it */
    const ptx_instr *saved_at;
} register_facts;

typedef struct {
    rewriter *w;
    arena *mem;
    register_facts *facts;
    const ptx_instr *instr;
    ptx_symbol *area;

    const ptx_instr *call;
    ptx_symbols saved;
    size_t saved_bytes;
} saver;

static bool is_uniform(const saver *s, const ptx_operand *x)
{
    for (uint32_t i = 0; i < x->count; i++)
        if (!is_uniform(s, &x->items[i]))
            return false;
    if (x->kind == OPND_SPECIAL)
        return x->special != SPECIAL_TID && x->special != SPECIAL_LANEID;
    return x->kind != OPND_REG || s->facts[x->symbol->index].is_uniform;
}

static void count_write(ptx_operand *leaf, ptx_role role, void *context)
{
    if (leaf->kind == OPND_REG && role != USE)
        ((saver *)context)->facts[leaf->symbol->index].writes++;
}

/* See contractions.c. The accumulators of a wgmma may be in flight. */
static bool pins_results(const saver *s, const ptx_instr *instr)
{
    bool passes_on = ptx_opcode(instr) == OP_MOV || ptx_opcode(instr) == OP_NEG;
    if (passes_on && instr->operands[1].kind == OPND_REG)
        return s->facts[instr->operands[1].symbol->index].is_pinned;
    return is_fusable_product(instr) || ptx_opcode(instr) == OP_WGMMA_MMA;
}

static void classify_result(ptx_operand *leaf, ptx_role role, void *context)
{
    saver *s = context;
    if (leaf->kind != OPND_REG || role == USE)
        return;
    register_facts *facts = &s->facts[leaf->symbol->index];
    facts->is_pinned |= role == CLOBBER || pins_results(s, s->instr);
    bool is_constant = ptx_opcode(s->instr) == OP_LD && s->instr->name->spaces[0] == SPACE_CONST;
    facts->is_uniform = facts->writes == 1 && !s->instr->guard.kind &&
                        (is_constant || instr_is_repeatable(s->instr));
    for (uint32_t i = 1; i < s->instr->operand_count; i++)
        facts->is_uniform &= is_uniform(s, &s->instr->operands[i]);
}

static void visit_all(saver *s, const cfg *g, ptx_visitor *visit)
{
    VEC_EACH (at, g->blocks) {
        BLOCK_EACH_INSTR (instr, *at) {
            s->instr = instr;
            ptx_visit_operands(instr, visit, s);
        }
    }
}

static size_t slot_bytes(const ptx_symbol *reg)
{
    return MAX(ptx_type_bits(reg->type), 32) / 8;
}

static void consider(saver *s, ptx_symbol *reg)
{
    register_facts *facts = &s->facts[reg->index];
    unsigned bits = ptx_type_bits(reg->type);
    if (facts->is_uniform || facts->is_pinned || !facts->writes || reg->vector > 1 || bits < 16 ||
        bits > 64 || facts->written_after == s->call || facts->saved_at == s->call ||
        s->saved_bytes + slot_bytes(reg) >
            (getenv("XP_SAVE") ? (size_t)atoi(getenv("XP_SAVE")) : MAX_SAVED_BYTES))
        return;
    facts->saved_at = s->call;
    s->saved_bytes += slot_bytes(reg);
    VEC_PUSH(s->mem, s->saved, reg);
}

static void note_read(ptx_operand *leaf, ptx_role role, void *context)
{
    if (leaf->kind == OPND_REG && role != DEF)
        consider(context, leaf->symbol);
}

static void note_write(ptx_operand *leaf, ptx_role role, void *context)
{
    saver *s = context;
    if (leaf->kind == OPND_REG && role == DEF && !s->instr->guard.kind)
        s->facts[leaf->symbol->index].written_after = s->call;
}

/* The youngest values go first, since older ones can keep a preserved register all along. */
static void choose_saved(saver *s, const block *home, const ptx_symbols *live)
{
    s->saved.count = s->saved_bytes = 0;
    for (ptx_instr *instr = s->call->next; instr != home->last->next; instr = instr->next) {
        s->instr = instr;
        ptx_visit_operands(instr, note_read, s);
        ptx_visit_operands(instr, note_write, s);
    }
    VEC_EACH (next, home->succs)
        for (size_t i = live[(*next)->index].count; i--;)
            consider(s, live[(*next)->index].at[i]);
}

static bool reads_result(const ptx_instr *instr)
{
    return instr && ptx_opcode(instr) == OP_LD && instr->name->spaces[0] == SPACE_PARAM &&
           instr->operands[1].items[0].symbol->is_made;
}

/* The wide ones come first, for their alignment. */
static void emit_saves(saver *s, ptx_instr *call)
{
    ir_builder before = builder_before(s->w, call), after = builder_before(s->w, call->next);
    while (reads_result(after.before))
        after.before = after.before->next;
    if (!s->area)
        s->area = ir_local(&before, sizeof(uint64_t),
                           (getenv("XP_SAVE") ? (size_t)atoi(getenv("XP_SAVE")) : MAX_SAVED_BYTES));
    int64_t offset = 0;
    for (size_t bytes = sizeof(uint64_t); bytes >= sizeof(uint32_t); bytes /= 2) {
        VEC_EACH (reg, s->saved) {
            if (slot_bytes(*reg) != bytes)
                continue;
            unsigned bits = ptx_type_bits((*reg)->type);
            ir_val value = ir_symbol(*reg), area = ir_symbol(s->area);
            IR_EMIT(&before, ir_name(&before, "st.local.b%u", bits),
                    ir_address(&before, area, offset), value);
            IR_EMIT(&after, ir_name(&after, "ld.local.b%u", bits), value,
                    ir_address(&after, area, offset));
            offset += (int64_t)bytes;
        }
    }
}

void save_around_cold_calls(rewriter *w)
{
    ptx_function *f = w->routine->f;
    VEC(ptx_instr *) calls = {0};
    saver s = {w, arena_create()};
    for (ptx_instr *instr = w->end; instr && !f->module->is_debug; instr = instr->next)
        if (ptx_opcode(instr) == OP_CALL && !instr->origin && !instr->guard.kind)
            VEC_PUSH(s.mem, calls, instr);
    cfg g;
    analysis_budget budget = LIVENESS_STEPS;
    const ptx_symbols *live = NULL;
    if (calls.count && cfg_build(s.mem, f, &budget, &g))
        live = liveness_at_starts(s.mem, f, &g, &budget);
    if (live) {
        s.facts = ARENA_ARRAY(s.mem, register_facts, f->registers.count);
        visit_all(&s, &g, count_write);
        visit_all(&s, &g, classify_result);
    }
    for (size_t i = 0; live && i < calls.count; i++) {
        const block *home = g.block_of[calls.at[i]->index];
        s.call = calls.at[i];
        if (home) {
            choose_saved(&s, home, live);
            emit_saves(&s, calls.at[i]);
        }
    }
    arena_destroy(s.mem);
}
