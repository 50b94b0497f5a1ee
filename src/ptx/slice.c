/* Reachability among a module's functions and variables. */
#include "ptx/slice.h"

#include "ptx/parse.h"

typedef struct {
    intmap reached;
    ptx_symbols pending;
} walk;

/* An alias is another symbol for the same function. */
static uint64_t identity(const ptx_symbol *symbol)
{
    return (uintptr_t)(symbol->kind == SYM_FUNCTION ? symbol->function->symbol : symbol);
}

static void reach(walk *w, ptx_symbol *symbol)
{
    if (symbol->kind == SYM_REGISTER || symbol->kind == SYM_LABEL ||
        intmap_get(&w->reached, identity(symbol)))
        return;
    intmap_put(&w->reached, identity(symbol), symbol);
    VEC_PUSH(NULL, w->pending, symbol);
}

static void reach_operand(ptx_operand *leaf, ptx_role role, void *w)
{
    (void)role;
    reach(w, leaf->symbol);
}

static status follow(walk *w, const ptx_symbol *symbol, diag *d)
{
    VEC_EACH (relocation, symbol->relocations)
        reach(w, relocation->target);
    if (symbol->kind != SYM_FUNCTION)
        return ST_OK;
    status st = ptx_parse_body(symbol->function, d);
    VEC_EACH (v, symbol->function->variables)
        reach(w, *v);
    PTX_EACH_INSTR (instr, symbol->function)
        ptx_visit_operands(instr, reach_operand, w);
    return st;
}

status ptx_slice(arena *mem, ptx_module *m, ptx_symbol *const *wanted, size_t count,
                 ptx_module *out, diag *d)
{
    walk w = {0};
    status st = ST_OK;
    for (size_t i = 0; i < count; i++)
        reach(&w, wanted[i]);
    while (st == ST_OK && w.pending.count)
        st = follow(&w, VEC_POP(w.pending), d);
    ptx_module view = {.mem = mem,
                       .version = m->version,
                       .sm = m->sm,
                       .target = m->target,
                       .is_debug = m->is_debug,
                       .files = m->files,
                       .pragmas = m->pragmas};
    VEC_EACH (v, m->variables)
        if (intmap_get(&w.reached, identity(*v)))
            VEC_PUSH(mem, view.variables, *v);
    VEC_EACH (f, m->functions)
        if (intmap_get(&w.reached, identity((*f)->symbol)))
            VEC_PUSH(mem, view.functions, *f);
    *out = view;
    intmap_free(&w.reached);
    VEC_FREE(w.pending);
    return st;
}

static bool holds_function_address(const ptx_symbols *variables)
{
    VEC_EACH (v, *variables)
        VEC_EACH (relocation, (*v)->relocations)
            if (relocation->target->kind == SYM_FUNCTION)
                return true;
    return false;
}

static bool uses_function_pointer(const ptx_instr *instr)
{
    if (ptx_opcode(instr) == OP_CALL)
        return instr->operands[CALL_CALLEE].kind == OPND_REG;
    for (uint32_t i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPND_SYMBOL &&
            instr->operands[i].symbol->kind == SYM_FUNCTION)
            return true;
    return false;
}

bool ptx_uses_function_pointers(const ptx_module *m)
{
    VEC_EACH (f, m->functions) {
        if (holds_function_address(&(*f)->variables))
            return true;
        PTX_EACH_INSTR (instr, *f)
            if (uses_function_pointer(instr))
                return true;
    }
    return holds_function_address(&m->variables);
}

void ptx_strip_lines(ptx_module *m)
{
    VEC_EACH (f, m->functions)
        PTX_EACH_INSTR (instr, *f)
            instr->loc = NULL;
    m->files.count = m->sections.count = 0;
    m->is_debug = false;
}
