/* Reachability among a module's functions and variables. */
#include "ir/slice.h"

typedef struct {
    intmap reached;
    ptx_symbols pending;
    ptx_symbols found; /* at module scope */
} walk;

static void reach(walk *w, ptx_symbol *symbol)
{
    if (symbol->kind == SYM_FUNCTION)
        symbol = symbol->function->symbol; /* an alias is another symbol for the same function */
    if (symbol->kind == SYM_REGISTER || symbol->kind == SYM_LABEL ||
        intmap_get(&w->reached, (uintptr_t)symbol))
        return;
    intmap_put(&w->reached, (uintptr_t)symbol, symbol);
    VEC_PUSH(NULL, w->pending, symbol);
    if (!symbol->owner)
        VEC_PUSH(NULL, w->found, symbol);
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
    ptx_function *f = symbol->function;
    status st = f->read_body ? f->read_body(f, d) : ST_OK;
    VEC_EACH (v, f->variables)
        reach(w, *v);
    PTX_EACH_INSTR (instr, f)
        ptx_visit_operands(instr, reach_operand, w);
    return st;
}

/* They are, unless a pass has changed the module's lists. */
static bool all_are_in_place(const ptx_module *m, const ptx_symbols *symbols)
{
    VEC_EACH (symbol, *symbols) {
        size_t at = (*symbol)->index;
        if ((*symbol)->function ? at >= m->functions.count || m->functions.at[at]->symbol != *symbol
                                : at >= m->variables.count || m->variables.at[at] != *symbol)
            return false;
    }
    return true;
}

static int compare_positions(const void *left, const void *right)
{
    uint32_t a = (*(ptx_symbol *const *)left)->index, b = (*(ptx_symbol *const *)right)->index;
    return (a > b) - (a < b);
}

static void keep_found(walk *w, ptx_module *view)
{
    if (w->found.count)
        qsort((void *)w->found.at, w->found.count, sizeof *w->found.at, compare_positions);
    VEC_EACH (symbol, w->found) {
        if ((*symbol)->function)
            VEC_PUSH(view->mem, view->functions, (*symbol)->function);
        else
            VEC_PUSH(view->mem, view->variables, *symbol);
    }
}

static void keep_reached(const ptx_module *m, const walk *w, ptx_module *view)
{
    VEC_EACH (v, m->variables)
        if (intmap_get(&w->reached, (uintptr_t)*v))
            VEC_PUSH(view->mem, view->variables, *v);
    VEC_EACH (f, m->functions)
        if (intmap_get(&w->reached, (uintptr_t)(*f)->symbol))
            VEC_PUSH(view->mem, view->functions, *f);
}

static void keep_files_of(const ptx_module *m, const ptx_loc *loc, ptx_module *view, intmap *kept)
{
    for (; loc; loc = loc->caller) {
        const char *path = intmap_get(kept, loc->file) ? NULL : ptx_module_file(m, loc->file);
        if (!path)
            continue;
        intmap_put(kept, loc->file, view);
        VEC_PUSH(view->mem, view->files, (ptx_file){loc->file, path});
    }
}

/* Thousands of linked units each name their own files. */
static void keep_files(const ptx_module *m, ptx_module *view)
{
    intmap kept = {0};
    VEC_EACH (f, view->functions)
        PTX_EACH_INSTR (instr, *f)
            if (!instr->prev || instr->prev->loc != instr->loc)
                keep_files_of(m, instr->loc, view, &kept);
    ptx_files_sort(view->files.at, view->files.count);
    intmap_free(&kept);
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
    ptx_module view = ptx_module_like(mem, m);
    if (all_are_in_place(m, &w.found))
        keep_found(&w, &view);
    else
        keep_reached(m, &w, &view);
    keep_files(m, &view);
    *out = view;
    intmap_free(&w.reached);
    VEC_FREE(w.pending);
    VEC_FREE(w.found);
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
