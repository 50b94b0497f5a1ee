/* A backward slice through registers and branches, which must meet nothing but arithmetic on the
 * arguments and on the thread's place. */
#include "analysis/repeats.h"

#include "analysis/control.h"

enum { CONTROL_BUDGET = 1 << 22 };

typedef VEC(ptx_instr *) instr_list;

typedef struct {
    arena *mem;
    const routine *kernel;
    const block_list *deciders; /* by block */
    instr_list *writers;        /* by register; emptied once it is in the slice */
    bool *has_block;
    instr_list pending; /* whose operands and place have yet to join the slice */
    ptx_instr *current;
    argument_ranges *arguments;
    bool varies;
} slice;

static void note_writer(ptx_operand *leaf, ptx_role role, void *context)
{
    slice *s = context;
    if (role != USE && leaf->kind == OPND_REG)
        VEC_PUSH(s->mem, s->writers[leaf->symbol->index], s->current);
}

static bool is_steady_special(const ptx_operand *x)
{
    if (x->special == SPECIAL_OTHER)
        return text_starts_with(x->name, "%lanemask_");
    return x->special != SPECIAL_CLUSTER && x->special != SPECIAL_ENVREG;
}

static void add_operand(slice *s, const ptx_operand *x)
{
    for (uint32_t i = 0; i < x->count; i++)
        add_operand(s, &x->items[i]);
    s->varies |= x->kind == OPND_SPECIAL && !is_steady_special(x);
    while (x->kind == OPND_REG && s->writers[x->symbol->index].count)
        VEC_PUSH(s->mem, s->pending, VEC_POP(s->writers[x->symbol->index]));
}

/* Whatever decides that the instruction takes effect. */
static void add_place(slice *s, const ptx_instr *instr)
{
    const block *b = s->kernel->cfg.block_of[instr->index];
    add_operand(s, &instr->guard);
    if (!b || s->has_block[b->index])
        return;
    s->has_block[b->index] = true;
    VEC_EACH (decider, s->deciders[b->index])
        if ((*decider)->last)
            VEC_PUSH(s->mem, s->pending, (*decider)->last);
}

static void add_argument(slice *s, const ptx_instr *load)
{
    uint32_t offset_bytes;
    unsigned size_bytes = ptx_type_bits(load->name->types[0]) / 8 * load->name->vector;
    if (argument_offset(&s->kernel->ssa, load, 0, &offset_bytes))
        VEC_PUSH(s->mem, *s->arguments, ((byte_range){offset_bytes, size_bytes}));
    else
        s->varies = true;
}

static void add_instruction(slice *s, const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    add_place(s, instr);
    if (op == OP_LD) {
        add_argument(s, instr);
        return;
    }
    bool is_branch = ptx_ops[op].traits & OP_ENDS_BLOCK;
    s->varies |= !is_branch && !(instr->name->traits & OP_PURE) && op != OP_SHFL && op != OP_ELECT;
    for (uint32_t i = is_branch ? 0 : 1; i < instr->operand_count; i++)
        add_operand(s, &instr->operands[i]);
}

static void add_access(slice *s, const site *at)
{
    add_place(s, at->instr);
    if (at->address)
        add_operand(s, at->address);
    if (at->size)
        add_operand(s, at->size);
    s->varies |= !at->address;
}

static bool is_barrier(const ptx_instr *instr)
{
    return text_starts_with(instr->name->text, "bar") && !ptx_has(instr, "warp");
}

bool accesses_repeat(arena *mem, const routine *kernel, const bool *is_chosen, argument_ranges *out)
{
    const cfg *g = &kernel->cfg;
    slice s = {mem,
               kernel,
               control_dependences(mem, g, &(analysis_budget){CONTROL_BUDGET}),
               ARENA_ARRAY(mem, instr_list, kernel->f->registers.count),
               ARENA_ARRAY(mem, bool, g->blocks.count),
               .arguments = out};
    if (!s.deciders)
        return false;
    for (s.current = kernel->f->first; s.current; s.current = s.current->next)
        ptx_visit_operands(s.current, note_writer, &s);
    PTX_EACH_INSTR (instr, kernel->f)
        if (is_barrier(instr))
            add_place(&s, instr);
    VEC_EACH (at, kernel->sites)
        if (is_chosen[at->id])
            add_access(&s, at);
    while (s.pending.count && !s.varies)
        add_instruction(&s, VEC_POP(s.pending));
    return !s.varies;
}
