/* Gives the copy registers and labels of its own, and turns parameters into moves. */
#include "ir/inline.h"

#include <assert.h>

typedef struct {
    ir_builder *b;
    intmap own; /* by the callee's symbol */
} renaming;

static void rename_symbol(ptx_operand *leaf, ptx_role role, void *context)
{
    (void)role;
    renaming *r = context;
    const ptx_symbol *old = leaf->symbol;
    if (old->kind != SYM_REGISTER && old->kind != SYM_LABEL)
        return;
    if (!(leaf->symbol = intmap_get(&r->own, (uintptr_t)old))) {
        leaf->symbol =
            (old->kind == SYM_LABEL ? ir_label(r->b) : ir_register(r->b, old->type)).symbol;
        intmap_put(&r->own, (uintptr_t)old, leaf->symbol);
    }
}

/* The argument that an instruction reads; or NULL. */
static const ir_val *argument_read(const ptx_function *callee, const ptx_instr *instr,
                                   const ir_val *arguments)
{
    for (size_t i = 0; ptx_opcode(instr) == OP_LD && i < callee->params.count; i++)
        if (instr->operands[1].items[0].symbol == callee->params.at[i])
            return &arguments[i];
    return NULL;
}

static bool writes_result(const ptx_function *callee, const ptx_instr *instr)
{
    return callee->results.count && ptx_opcode(instr) == OP_ST &&
           instr->operands[0].items[0].symbol == callee->results.at[0];
}

ir_val ir_inline(ir_builder *b, const ptx_function *callee, const ir_val *arguments, size_t count)
{
    assert(count == callee->params.count && callee->results.count <= 1 && !callee->variables.count);
    renaming r = {b};
    ir_val end = ir_label(b);
    ir_val result = callee->results.count ? ir_register(b, callee->results.at[0]->type) : IR_NONE;
    PTX_EACH_INSTR (instr, callee) {
        ptx_instr *copy = ir_copy(b, instr);
        ptx_visit_operands(copy, rename_symbol, &r);
        const ir_val *argument = argument_read(callee, instr, arguments);
        if (ptx_opcode(instr) == OP_LABEL)
            copy->operands->symbol->definition = copy;
        else if (ptx_opcode(instr) == OP_RET && instr->next)
            ir_branch(b, copy->guard, end);
        else if (argument)
            ir_move(b, copy->guard, copy->operands[0],
                    ir_resize(b, *argument, ir_bits(copy->operands[0])));
        else if (writes_result(callee, instr))
            ir_move(b, copy->guard, result, ir_resize(b, copy->operands[1], ir_bits(result)));
        if (argument || writes_result(callee, instr) || ptx_opcode(instr) == OP_RET)
            ptx_instr_remove(b->f, copy);
    }
    ir_place(b, end);
    intmap_free(&r.own);
    return result;
}
