/* The symbols at module scope, joined across declarations and units as by a linker. */
#include "ptx/parser.h"

static bool is_definition(const ptx_symbol *symbol)
{
    return symbol->function ? symbol->function->is_defined : symbol->linkage != LINK_EXTERN;
}

/* The symbol that a declaration repeats, in this unit or an earlier one; or NULL. */
static ptx_symbol *find_earlier(parser *p, const ptx_symbol *symbol)
{
    ptx_symbol *earlier = strmap_get(&p->unit->symbols, str_of(symbol->name));
    if (earlier || symbol->linkage == LINK_INTERNAL)
        return earlier;
    earlier = ptx_module_find(p->module, symbol->name);
    return earlier && earlier->linkage != LINK_INTERNAL ? earlier : NULL;
}

static void add_symbol(parser *p, ptx_symbol *symbol)
{
    ptx_module *m = p->module;
    ptx_symbol *clash = ptx_module_find(m, symbol->name);
    if (clash) {
        ptx_symbol *hidden = symbol->linkage == LINK_INTERNAL ? symbol : clash;
        const char *written = hidden->name;
        while (ptx_module_find(m, hidden->name))
            hidden->name = arena_printf(p->mem, "%s$%u", written, m->rename_count++);
        strmap_put(p->mem, &m->symbols, str_of(clash->name), clash);
    }
    strmap_put(p->mem, &m->symbols, str_of(symbol->name), symbol);
    symbol->index = symbol->function ? m->functions.count : m->variables.count;
    if (symbol->function)
        VEC_PUSH(p->mem, m->functions, symbol->function);
    else
        VEC_PUSH(p->mem, m->variables, symbol);
}

/* A variable must follow those that its initialiser names. link_settle closes the gap. */
static void move_to_end(ptx_module *m, ptx_symbol *v)
{
    if (v->index >= m->variables.count || m->variables.at[v->index] != v)
        return;
    m->variables.at[v->index] = NULL;
    v->index = m->variables.count;
    VEC_PUSH(m->mem, m->variables, v);
}

/* Others already point to `earlier`, so it takes the definition over in place. */
static void take_definition(ptx_module *m, ptx_symbol *earlier, const ptx_symbol *symbol)
{
    ptx_symbol old = *earlier;
    ptx_function *f = old.function;
    *earlier = *symbol;
    earlier->name = old.name;
    earlier->index = old.index;
    if (!f || !symbol->function) {
        move_to_end(m, earlier);
        return;
    }
    *f = *symbol->function;
    f->symbol = earlier;
    earlier->function = f;
}

void link_declare(parser *p, ptx_symbol *symbol)
{
    str written = str_of(symbol->name);
    ptx_symbol *earlier = find_earlier(p, symbol);
    if (p->failed)
        return;
    if (!earlier)
        add_symbol(p, symbol);
    else if (earlier->kind != symbol->kind)
        parser_fail(p, "'%s' is both a variable and a function", symbol->name);
    else if (earlier->space != symbol->space)
        parser_fail(p, "'%s' is declared in two state spaces", symbol->name);
    else if (symbol->function && earlier->function->symbol != earlier)
        symbol = earlier; /* an alias stays one */
    else if (is_definition(symbol) && (!is_definition(earlier) || (earlier->linkage == LINK_WEAK &&
                                                                   symbol->linkage != LINK_WEAK)))
        take_definition(p->module, earlier, symbol);
    strmap_put(p->mem, &p->unit->symbols, written, earlier ? earlier : symbol);
}

/* The alias becomes another symbol for the target's function. One that an earlier unit has defined
 * keeps that body. */
void link_alias(parser *p, ptx_symbol *alias, ptx_symbol *target)
{
    if (!target->function->is_defined)
        parser_fail(p, "the target of an alias must have a body");
    if (!p->failed && !alias->function->is_defined)
        *alias = *target;
}

void link_settle(ptx_module *m)
{
    size_t kept = 0;
    VEC_EACH (f, m->functions) {
        if ((*f)->symbol->function != *f)
            continue;
        (*f)->symbol->index = kept;
        m->functions.at[kept++] = *f;
    }
    m->functions.count = kept;
    kept = 0;
    VEC_EACH (v, m->variables) {
        if (!*v)
            continue;
        (*v)->index = kept;
        m->variables.at[kept++] = *v;
    }
    m->variables.count = kept;
}
