/* The top level of a PTX text. */
#include "ptx/parser.h"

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
    parse_signature(p, f);
    f->symbol->linkage = linkage;
    if ((f->is_defined = parser_sees(p, "{"))) {
        f->read_body = ptx_parse_body;
        f->unparsed_line = p->next.line;
        f->unparsed_body = skip_block(p);
    } else {
        parser_accept(p, ";");
    }
    link_declare(p, f->symbol);
}

static void declare_variable(parser *p, ptx_symbol *variable, void *context)
{
    (void)context;
    link_declare(p, variable);
}

static void parse_variables(parser *p, ptx_linkage linkage)
{
    ptx_symbol type = parse_variable_type(p);
    type.linkage = linkage;
    if (type.space == SPACE_REG || type.space == SPACE_PARAM)
        parser_fail(p, "a register or a parameter must be declared in a function");
    parse_declarators(p, &type, declare_variable, NULL);
}

static ptx_symbol *parse_function_name(parser *p)
{
    str name = parser_expect_kind(p, TOKEN_NAME, "a function's name").text;
    ptx_symbol *symbol = strmap_get(&p->unit->symbols, name);
    if (!symbol || !symbol->function)
        parser_fail(p, "'%.*s' is no function", STR_ARG(name));
    return symbol;
}

/* alias = ".alias" name "," name ";" */
static void parse_alias(parser *p)
{
    ptx_symbol *alias = parse_function_name(p);
    parser_expect(p, ",");
    ptx_symbol *target = parse_function_name(p);
    parser_expect(p, ";");
    if (!p->failed && alias && target)
        link_alias(p, alias, target);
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

uint32_t parse_file_number(parser *p)
{
    uint64_t number = parser_expect_kind(p, TOKEN_INT, "a file number").bits;
    if (number >= UINT32_MAX - p->unit->first_file)
        parser_fail(p, "the file number is too large");
    return p->unit->first_file + number;
}

/* file = ".file" integer [ string ] string [ "," timestamp "," size ] */
static void parse_file(parser *p)
{
    ptx_file file = {parse_file_number(p)};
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

/* source-section = ".nv_intermediate_source_section" "{" { ".code_block" "{" fields source "}" }
 * "}" source         = ".source_begin" lines of another language ".source_end" */
static void parse_source_section(parser *p)
{
    const char *start = parser_take(p).text.at, *end = start;
    parser_expect(p, "{");
    for (unsigned depth = 1; depth && !p->failed;) {
        if (p->next.kind == TOKEN_END)
            parser_fail_expected(p, "'}'");
        if (parser_sees(p, ".source_begin") && !lex_skip_past_line(&p->lex, ".source_end"))
            parser_fail(p, "this '.source_begin' has no '.source_end'");
        depth += parser_sees(p, "{") - parser_sees(p, "}");
        end = p->lex.at;
        parser_take(p);
    }
    VEC_PUSH(p->mem, p->module->sections, (str){start, end - start});
}

/* target = ".target" name { "," name } */
void parse_target(parser *p)
{
    ptx_module *m = p->module;
    parser_expect(p, ".target");
    do {
        str word = parser_expect_kind(p, TOKEN_NAME, "a target").text;
        const char *target = arena_strndup(p->mem, word.at, word.length);
        m->is_debug |= text_is(target, "debug");
        m->has_independent_samplers |= text_is(target, "texmode_independent");
        unsigned long sm = text_starts_with(target, "sm_") ? strtoul(target + 3, NULL, 10) : 0;
        /* Of two for one architecture, the one with a suffix allows more. */
        if (sm && sm < 10000 && (sm > m->sm || (sm == m->sm && word.length > strlen(m->target)))) {
            m->sm = sm;
            m->target = target;
        }
    } while (parser_accept(p, ","));
}

/* version = digit [ digit ] "." digit */
static unsigned parse_version(parser *p)
{
    str text = p->next.text;
    bool is_valid = p->next.kind == TOKEN_F64 && (text.length == 3 || text.length == 4) &&
                    text.at[text.length - 2] == '.';
    if (!is_valid)
        parser_fail_expected(p, "a version such as 9.0");
    unsigned version = 0;
    for (size_t i = 0; is_valid && i < text.length; i++)
        version = text.at[i] == '.' ? version : 10 * version + (text.at[i] & 0xf);
    parser_take(p);
    return version;
}

/* header = ".version" version target */
static void parse_header(parser *p)
{
    ptx_module *m = p->module;
    parser_expect(p, ".version");
    unsigned version = parse_version(p);
    m->version = MAX(m->version, version);
    parse_target(p);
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
    else if (parser_sees_variable(p))
        parse_variables(p, linkage);
    else if (parser_accept(p, ".file"))
        parse_file(p);
    else if (parser_sees(p, ".section"))
        parse_section(p);
    else if (parser_sees(p, ".nv_intermediate_source_section"))
        parse_source_section(p);
    else if (parser_accept(p, ".pragma"))
        VEC_PUSH(p->mem, p->module->pragmas, parse_pragma_strings(p));
    else if (parser_accept(p, ".alias"))
        parse_alias(p);
    else if (!parser_accept(p, ".address_size"))
        parser_fail_expected(p, "a declaration");
    else if (!parser_accept(p, "64"))
        parser_fail(p, "only 64-bit addresses are supported");
}

static status parse_unit(ptx_module *m, str source, diag *d)
{
    parser p = {.mem = m->mem, .module = m, .unit = ARENA_NEW(m->mem, ptx_unit), .d = d};
    size_t files_before = m->files.count;
    p.unit->first_file = files_before ? VEC_LAST(m->files).number + 1 : 0;
    source.length = strnlen(source.at, source.length); /* as the driver reads it */
    if (source.length >= UINT32_MAX)
        return DIAG(d, ST_UNSUPPORTED, "the PTX is larger than the limit of 4 GiB");
    if (source.length >= 3 && memcmp(source.at, "\xef\xbb\xbf", 3) == 0)
        source = (str){source.at + 3, source.length - 3};
    parser_start(&p, source, 1);
    parse_header(&p);
    while (p.next.kind != TOKEN_END)
        parse_top_level(&p);
    if (m->files.count)
        ptx_files_sort(m->files.at + files_before, m->files.count - files_before);
    return p.failed ? ST_BAD_INPUT : ST_OK;
}

status ptx_parse_into(ptx_module *m, str source, diag *d)
{
    status st = parse_unit(m, source, d);
    link_settle(m);
    return st;
}

status ptx_parse_units(arena *mem, const str *sources, size_t count, ptx_module **out, diag *d)
{
    ptx_module *m = ARENA_NEW(mem, ptx_module);
    m->mem = mem;
    for (size_t i = 0; i < count; i++) {
        status st = parse_unit(m, sources[i], d);
        if (st != ST_OK)
            return st;
    }
    link_settle(m);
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
