/* Dynamic shared memory starts where the static variables end. The assembler pads them to its
 * declared alignment, but the linker, which makes twins, pads only to 16 bytes. So where a kernel
 * asks for more, its static variables become one block whose size is a multiple of that. */
#include "instrument/rewriter.h"

enum { LINKER_ALIGNMENT = 16 };

typedef struct {
    ptx_symbol *block;
    ptx_symbols members;
    intmap offsets; /* from a member to its offset, plus 1 */
} shared_block;

static unsigned dynamic_alignment(const ptx_module *m)
{
    unsigned align_bytes = 0;
    VEC_EACH (v, m->variables)
        if ((*v)->space == SPACE_SHARED && !ptx_symbol_size(*v))
            align_bytes = MAX(align_bytes, ptx_symbol_alignment(*v));
    return align_bytes;
}

static void take_members(arena *mem, shared_block *s, ptx_symbols *variables)
{
    ptx_symbols kept = {0};
    VEC_EACH (v, *variables) {
        if ((*v)->space == SPACE_SHARED && ptx_symbol_size(*v))
            VEC_PUSH(mem, s->members, *v);
        else
            VEC_PUSH(mem, kept, *v);
    }
    *variables = kept;
}

/* The most aligned come first, which leaves the fewest gaps. */
static void lay_out(ptx_module *m, shared_block *s, unsigned align_bytes)
{
    uint64_t size_bytes = 0;
    unsigned most = align_bytes;
    VEC_EACH (v, s->members)
        most = MAX(most, ptx_symbol_alignment(*v));
    for (unsigned now = most; now; now /= 2) {
        VEC_EACH (v, s->members) {
            if (ptx_symbol_alignment(*v) != now)
                continue;
            size_bytes = ALIGN_UP(size_bytes, now);
            intmap_put(&s->offsets, (uintptr_t)*v, (void *)(uintptr_t)(size_bytes + 1));
            size_bytes += ptx_symbol_size(*v);
        }
    }
    s->block = ir_variable(m, SPACE_SHARED, TY_B8, ALIGN_UP(size_bytes, align_bytes));
    s->block->align_bytes = most;
    VEC_PUSH(m->mem, m->variables, s->block);
}

static void redirect(const shared_block *s, const ptx_function *f)
{
    PTX_EACH_INSTR (instr, f) {
        for (ptx_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++) {
            ptx_operand *leaf = x->kind == OPND_ADDRESS ? x->items : x;
            uintptr_t offset = (uintptr_t)intmap_get(&s->offsets, (uintptr_t)leaf->symbol);
            if (leaf->kind != OPND_SYMBOL || !offset)
                continue;
            leaf->symbol = s->block;
            x->value += (int64_t)offset - 1;
        }
    }
}

/* Variables that several kernels may share stay where they are. */
static void merge_variables(const program *p, const ptx_function *kernel, bool is_alone,
                            unsigned align_bytes)
{
    ptx_module *m = p->module;
    shared_block s = {0};
    if (is_alone)
        take_members(m->mem, &s, &m->variables);
    VEC_EACH (r, p->routines)
        if (is_alone || (*r)->f == kernel)
            take_members(m->mem, &s, &(*r)->f->variables);
    if (!s.members.count)
        return;
    lay_out(m, &s, align_bytes);
    VEC_EACH (r, p->routines)
        redirect(&s, (*r)->f);
    intmap_free(&s.offsets);
}

void align_dynamic_shared(const twin_builder *t, const program *p)
{
    unsigned align_bytes = dynamic_alignment(p->module);
    VEC_EACH (k, t->layout->kernels)
        if (align_bytes > LINKER_ALIGNMENT)
            merge_variables(p, k->function, t->layout->kernels.count == 1, align_bytes);
}

/* Undoes grown_shared_bytes. */
static void read_asked_size(ir_builder *b, uint32_t spare_bytes, ptx_operand *grown)
{
    ir_val size = IR_OP(b, TY_B32, "mov.u32", *grown);
    size = IR_OP(b, TY_B32, "mad.lo.s32", size, ir_imm(4), ir_imm(-4 * (int64_t)spare_bytes));
    *grown = IR_OP(b, TY_B32, "div.u32", size, ir_imm(5));
}

void hide_spare_shared(const twin_builder *t)
{
    uint32_t spare_bytes = t->layout->spare_shared_bytes;
    for (size_t i = 0; spare_bytes && i < t->rewriters.count; i++) {
        ptx_function *f = t->rewriters.at[i].routine->f;
        PTX_EACH_INSTR (instr, f)
            for (ptx_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++)
                if (x->kind == OPND_SPECIAL && x->special == SPECIAL_DYNAMIC_SMEM_SIZE)
                    read_asked_size(&(ir_builder){f, instr}, spare_bytes, x);
    }
}
