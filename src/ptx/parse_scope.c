/* Names inside a function body. Scopes exist only while it is parsed: each symbol gets a name
 * that is unique in the function. A register of a range such as %r<900> is made at its first use.
 */
#include "ptx/parser.h"

static bool is_taken(const parser *p, const char *name)
{
    return strmap_get(&p->taken_names, str_of(name)) || ptx_module_find(p->module, name);
}

static void adopt(parser *p, scope *home, ptx_symbol *symbol)
{
    const char *written = symbol->name;
    strmap_put(p->scratch, &home->symbols, str_of(written), symbol);
    while (is_taken(p, symbol->name))
        symbol->name = arena_printf(p->mem, "%s$%u", written, ++p->rename_count);
    strmap_put(p->scratch, &p->taken_names, str_of(symbol->name), symbol);
    symbol->owner = p->function;
    if (symbol->kind == SYM_REGISTER) {
        symbol->index = p->function->registers.count;
        VEC_PUSH(p->mem, p->function->registers, symbol);
    }
}

void scope_declare(parser *p, ptx_symbol *symbol)
{
    if (symbol->kind == SYM_REGISTER && symbol->is_array)
        strmap_put(p->scratch, &p->scope->ranges, str_of(symbol->name), symbol);
    else if (strmap_get(&p->scope->symbols, str_of(symbol->name)))
        parser_fail(p, "'%s' is declared twice", symbol->name);
    else
        adopt(p, p->scope, symbol);
}

static ptx_symbol *find_in_ranges(parser *p, scope *home, str name)
{
    uint64_t number = 0, weight = 1;
    for (str stem = name; stem.length > 1 && name.length - stem.length < 10; weight *= 10) {
        char digit = stem.at[--stem.length];
        if (digit < '0' || digit > '9')
            break;
        number += (digit - '0') * weight;
        const ptx_symbol *range = strmap_get(&home->ranges, stem);
        if (!range || number >= range->length)
            continue;
        ptx_symbol *symbol = arena_copy(p->mem, range, sizeof *range);
        symbol->name = arena_strndup(p->mem, name.at, name.length);
        symbol->is_array = false;
        symbol->length = 0;
        adopt(p, home, symbol);
        return symbol;
    }
    return NULL;
}

ptx_symbol *scope_find(parser *p, scope *from, str name)
{
    for (; from; from = from->outer) {
        ptx_symbol *symbol = strmap_get(&from->symbols, name);
        if (symbol || (symbol = find_in_ranges(p, from, name)))
            return symbol;
    }
    return strmap_get(&p->unit->symbols, name);
}
