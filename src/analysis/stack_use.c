/* Walks the call graph for cycles and for frames of unknown size. */
#include "analysis/program.h"

/* An indirect call may lead anywhere but to a kernel, so in a device function it may recurse. */
static stack_use visit(intmap *seen, const ptx_function *f)
{
    stack_use *known = intmap_get(seen, (uintptr_t)f), use = STACK_STATIC;
    if (known)
        return *known;
    intmap_put(seen, (uintptr_t)f, known = ARENA_NEW(f->module->mem, stack_use));
    *known = STACK_RECURSIVE; /* for a call that comes back here */
    PTX_EACH_INSTR (instr, f) {
        stack_use added = ptx_opcode(instr) == OP_ALLOCA ? STACK_SHALLOW : STACK_STATIC;
        if (ptx_opcode(instr) == OP_CALL && instr->operands[CALL_CALLEE].kind == OPND_SYMBOL)
            added = visit(seen, instr->operands[CALL_CALLEE].symbol->function);
        else if (ptx_opcode(instr) == OP_CALL)
            added = f->is_kernel ? STACK_SHALLOW : STACK_RECURSIVE;
        use = MAX(use, added);
    }
    return *known = use;
}

stack_use stack_use_of(const program *p)
{
    intmap seen = {0};
    stack_use use = STACK_STATIC;
    VEC_EACH (r, p->routines) {
        stack_use added = visit(&seen, (*r)->f);
        use = MAX(use, added);
    }
    intmap_free(&seen);
    return use;
}
