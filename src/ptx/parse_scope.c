/* Names inside a function body. Scopes exist only while it is parsed: each symbol gets a name
 * that is unique in the function. A register of a range such as %r<900> is made at its first use.
 */
#include "ptx/parser.h"

/* A text may hide one of these in a scope, but we may need it anywhere. */
static bool may_be_special(const char *name)
{
    static const char *const stems[] = {"aggr_smem",
                                        "clock",
                                        "cluster",
                                        "ctaid",
                                        "current_graph",
                                        "dynamic_smem",
                                        "envreg",
                                        "globaltimer",
                                        "gridid",
                                        "is_explicit_cluster",
                                        "laneid",
                                        "lanemask",
                                        "locality_domain",
                                        "perctamemory",
                                        "nclusterid",
                                        "nctaid",
                                        "nsmid",
                                        "ntid",
                                        "nwarpid",
                                        "pm",
                                        "reserved_smem",
                                        "smid",
                                        "tid",
                                        "total_smem",
                                        "warpid"};
    if (name[0] != '%' || strchr(name, '$'))
        return false;
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (name[1] == stems[i][0] && text_starts_with(name + 1, stems[i]))
            return true;
    return false;
}

static bool is_taken(const parser *p, const ptx_symbol *symbol)
{
    const char *name = symbol->name;
    if (symbol->kind != SYM_LABEL && strmap_get(&p->special_names, str_of(name)))
        return true;
    return strmap_get(&p->taken_names, str_of(name)) || ptx_module_find(p->module, name) ||
           may_be_special(name);
}

void scope_adopt(parser *p, ptx_symbol *symbol)
{
    const char *written = symbol->name;
    while (is_taken(p, symbol))
        symbol->name = arena_printf(p->mem, "%s$%u", written, ++p->rename_count);
    strmap_put(p->scratch, &p->taken_names, str_of(symbol->name), symbol);
    symbol->owner = p->function;
    if (symbol->kind == SYM_REGISTER) {
        symbol->index = p->function->registers.count;
        VEC_PUSH(p->mem, p->function->registers, symbol);
    }
}

static void adopt(parser *p, scope *home, ptx_symbol *symbol)
{
    strmap_put(p->scratch, &home->symbols, str_of(symbol->name), symbol);
    scope_adopt(p, symbol);
}

/* A special register that we do not know must not meet a variable of its name once scopes are gone.
 * It may yet turn out to be a label. */
void scope_reserve(parser *p, str special)
{
    const ptx_symbol *holder = strmap_get(&p->taken_names, special);
    if (holder && holder->kind != SYM_LABEL)
        parser_fail(p, "'%.*s' is not declared here", STR_ARG(special));
    strmap_put(p->scratch, &p->special_names, special, p);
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

static ptx_symbol *member_of(parser *p, scope *home, const ptx_symbol *range, const char *name)
{
    ptx_symbol *symbol = strmap_get(&home->symbols, str_of(name));
    if (symbol)
        return symbol;
    symbol = arena_copy(p->mem, range, sizeof *range);
    symbol->name = name;
    symbol->is_array = false;
    symbol->length = 0;
    adopt(p, home, symbol);
    return symbol;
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
        bool is_padded = digit == '0' && weight > 1; /* %r01 is %r1 */
        return member_of(p, home, range,
                         is_padded ? parser_numbered_name(p, range->name, number)
                                   : parser_new_name(p, name));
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
