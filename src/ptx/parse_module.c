/* The top level of a PTX text, and the joining of several texts. */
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
        hidden->name = arena_printf(p->mem, "%s$%zu", hidden->name, m->symbols.count);
        strmap_put(p->mem, &m->symbols, str_of(clash->name), clash);
    }
    strmap_put(p->mem, &m->symbols, str_of(symbol->name), symbol);
    if (symbol->function)
        VEC_PUSH(p->mem, m->functions, symbol->function);
    else
        VEC_PUSH(p->mem, m->variables, symbol);
}

/* Others already point to `earlier`, so it takes the definition over in place. */
static void take_definition(ptx_symbol *earlier, const ptx_symbol *symbol)
{
    ptx_function *f = earlier->function;
    const char *name = earlier->name;
    *earlier = *symbol;
    earlier->name = name;
    if (!f)
        return;
    *f = *symbol->function;
    f->symbol = earlier;
    earlier->function = f;
}

static void declare(parser *p, ptx_symbol *symbol)
{
    str written = str_of(symbol->name);
    ptx_symbol *earlier = find_earlier(p, symbol);
    if (p->failed)
        return;
    if (!earlier)
        add_symbol(p, symbol);
    else if (earlier->kind != symbol->kind)
        parser_fail(p, "'%s' is both a variable and a function", symbol->name);
    else if (is_definition(symbol) && (!is_definition(earlier) || (earlier->linkage == LINK_WEAK &&
                                                                   symbol->linkage != LINK_WEAK)))
        take_definition(earlier, symbol);
    strmap_put(p->mem, &p->unit->symbols, written, earlier ? earlier : symbol);
}

/* The text of a block, braces included. */
static str skip_block(parser *p)
{
    str text = p->next.text;
    if (!parser_sees(p, "{"))
        parser_fail_expected(p, "'{'");
    else if (!lex_skip_block(&p->lex))
        parser_fail(p, "this '{' is never closed");
    else
        text.length = p->lex.at - text.at;
    parser_take(p);
    return text;
}

/* function = ( ".entry" | ".func" ) signature ( block | [ ";" ] ) */
static void parse_function(parser *p, ptx_linkage linkage)
{
    ptx_function *f = ARENA_NEW(p->mem, ptx_function);
    f->module = p->module;
    f->unit = p->unit;
    f->is_kernel = str_is(parser_take(p).text, ".entry");
    str name;
    parse_signature(p, f, &name);
    f->symbol = ARENA_NEW(p->mem, ptx_symbol);
    *f->symbol = (ptx_symbol){.kind = SYM_FUNCTION,
                              .name = arena_strndup(p->mem, name.at, name.length),
                              .linkage = linkage,
                              .function = f};
    if ((f->is_defined = parser_sees(p, "{"))) {
        f->unparsed_line = p->next.line;
        f->unparsed_body = skip_block(p);
    } else {
        parser_accept(p, ";");
    }
    declare(p, f->symbol);
}

static void parse_variables(parser *p, ptx_linkage linkage)
{
    ptx_symbol type = parse_variable_type(p);
    type.linkage = linkage;
    if (type.kind == SYM_REGISTER)
        parser_fail(p, "a register must be declared in a function");
    do
        declare(p, parse_declarator(p, &type));
    while (parser_accept(p, ","));
    parser_expect(p, ";");
}

static ptx_symbol *parse_function_name(parser *p)
{
    str name = parser_expect_kind(p, TOKEN_NAME, "a function's name").text;
    ptx_symbol *symbol = strmap_get(&p->unit->symbols, name);
    if (!symbol || !symbol->function)
        parser_fail(p, "'%.*s' is no function", STR_ARG(name));
    return symbol;
}

/* alias = ".alias" name "," name ";". The first becomes another symbol for the second. */
static void parse_alias(parser *p)
{
    ptx_symbol *alias = parse_function_name(p);
    parser_expect(p, ",");
    const ptx_symbol *target = parse_function_name(p);
    parser_expect(p, ";");
    if (p->failed || !alias || !target || alias->function == target->function)
        return;
    size_t kept = 0;
    VEC_EACH (f, p->module->functions)
        if (*f != alias->function)
            p->module->functions.at[kept++] = *f;
    p->module->functions.count = kept;
    *alias = *target;
}

/* Paths hold C escapes for backslashes, quotes and bytes outside ASCII. */
static const char *unquote(arena *mem, str quoted)
{
    char *text = arena_alloc(mem, quoted.length + 1), *out = text;
    for (size_t i = 1; i + 1 < quoted.length; i++) {
        const char *at = quoted.at + i;
        if (*at == '\\' && i + 4 < quoted.length && strspn(at + 1, "01234567") >= 3) {
            *out++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            i += 3;
        } else {
            i += *at == '\\' && (at[1] == '\\' || at[1] == '"');
            *out++ = quoted.at[i];
        }
    }
    return text;
}

/* file = ".file" integer [ string ] string [ "," timestamp "," size ] */
static void parse_file(parser *p)
{
    ptx_file file = {p->unit->first_file + parser_expect_kind(p, TOKEN_INT, "a number").bits};
    file.path = unquote(p->mem, parser_expect_kind(p, TOKEN_STRING, "a path").text);
    if (p->next.kind == TOKEN_STRING) {
        const char *name = unquote(p->mem, parser_take(p).text);
        file.path = name[0] == '/' ? name : arena_printf(p->mem, "%s/%s", file.path, name);
    }
    while (parser_accept(p, ","))
        parse_integer(p);
    VEC_PUSH(p->mem, p->module->files, file);
}

/* section = ".section" name block */
static void parse_section(parser *p)
{
    const char *start = parser_take(p).text.at;
    parser_take(p);
    str block = skip_block(p);
    if (!p->failed)
        VEC_PUSH(p->mem, p->module->sections, (str){start, block.at + block.length - start});
}

/* header = ".version" number ".target" name { "," name } */
static void parse_header(parser *p)
{
    ptx_module *m = p->module;
    parser_expect(p, ".version");
    uint64_t bits = parser_expect_kind(p, TOKEN_F64, "a version").bits;
    double version;
    memcpy(&version, &bits, sizeof version);
    m->version = MAX(m->version, version < 1000 ? (unsigned)(version * 10 + 0.01) : 0);
    parser_expect(p, ".target");
    do {
        str word = parser_expect_kind(p, TOKEN_NAME, "a target").text;
        const char *target = arena_strndup(p->mem, word.at, word.length);
        m->is_debug |= text_is(target, "debug");
        if (text_starts_with(target, "sm_") && strtoul(target + 3, NULL, 10) >= m->sm) {
            m->sm = strtoul(target + 3, NULL, 10);
            m->target = target;
        }
    } while (parser_accept(p, ","));
    if (!m->target)
        parser_fail(p, "the target names no architecture");
}

static ptx_linkage parse_linkage(parser *p)
{
    for (ptx_linkage linkage = LINK_VISIBLE; linkage <= LINK_COMMON; linkage++)
        if (parser_accept(p, ptx_linkage_name(linkage)))
            return linkage;
    return LINK_INTERNAL;
}

static void parse_top_level(parser *p)
{
    ptx_linkage linkage = parse_linkage(p);
    if (parser_sees(p, ".entry") || parser_sees(p, ".func"))
        parse_function(p, linkage);
    else if (parser_sees_space(p))
        parse_variables(p, linkage);
    else if (parser_accept(p, ".file"))
        parse_file(p);
    else if (parser_sees(p, ".section"))
        parse_section(p);
    else if (parser_accept(p, ".pragma"))
        VEC_PUSH(p->mem, p->module->pragmas, parse_pragma_strings(p));
    else if (parser_accept(p, ".alias"))
        parse_alias(p);
    else if (!parser_accept(p, ".address_size"))
        parser_fail_expected(p, "a declaration");
    else if (!parser_accept(p, "64"))
        parser_fail(p, "only 64-bit addresses are supported");
}

status ptx_parse_into(ptx_module *m, str source, diag *d)
{
    parser p = {.mem = m->mem, .module = m, .unit = ARENA_NEW(m->mem, ptx_unit), .d = d};
    VEC_EACH (file, m->files)
        p.unit->first_file = MAX(p.unit->first_file, file->number + 1);
    if (source.length >= 3 && memcmp(source.at, "\xef\xbb\xbf", 3) == 0)
        source = (str){source.at + 3, source.length - 3};
    parser_start(&p, source, 1);
    parse_header(&p);
    while (p.next.kind != TOKEN_END)
        parse_top_level(&p);
    return p.failed ? ST_BAD_INPUT : ST_OK;
}

status ptx_parse_units(arena *mem, const str *sources, size_t count, ptx_module **out, diag *d)
{
    ptx_module *m = ARENA_NEW(mem, ptx_module);
    m->mem = mem;
    for (size_t i = 0; i < count; i++) {
        status st = ptx_parse_into(m, sources[i], d);
        if (st != ST_OK)
            return st;
    }
    if (count > 1)
        m->sections.count = 0; /* their labels would clash */
    *out = m;
    return ST_OK;
}

status ptx_parse_lazily(arena *mem, str source, ptx_module **out, diag *d)
{
    return ptx_parse_units(mem, &source, 1, out, d);
}

status ptx_parse_bodies(ptx_module *m, diag *d)
{
    status st = ST_OK;
    for (size_t i = 0; st == ST_OK && i < m->functions.count; i++)
        st = ptx_parse_body(m->functions.at[i], d);
    return st;
}

status ptx_parse(arena *mem, str source, ptx_module **out, diag *d)
{
    status st = ptx_parse_lazily(mem, source, out, d);
    return st == ST_OK ? ptx_parse_bodies(*out, d) : st;
}
