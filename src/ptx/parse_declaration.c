/* Declarations of variables, and signatures of functions. */
#include "ptx/parser.h"

static str directive_name(const parser *p)
{
    if (p->next.kind != TOKEN_DIRECTIVE)
        return str_of("");
    return (str){p->next.text.at + 1, p->next.text.length - 1};
}

static str take_directive_name(parser *p)
{
    str name = directive_name(p);
    parser_take(p);
    return name;
}

static bool sees_space(const parser *p)
{
    return ptx_space_named(directive_name(p)) != SPACE_GENERIC;
}

bool parser_sees_variable(const parser *p)
{
    return sees_space(p) || parser_sees(p, ".align");
}

static void add_attribute(parser *p, ptx_symbol *symbol, str text)
{
    const char *before = symbol->attributes;
    symbol->attributes =
        arena_printf(p->mem, "%s%s%.*s", before ? before : "", before ? " " : "", STR_ARG(text));
}

/* attribute = ".attribute" "(" anything, with balanced parentheses ")" */
static str parse_attribute(parser *p)
{
    const char *start = parser_take(p).text.at, *end = start;
    parser_expect(p, "(");
    for (unsigned depth = 1; depth && !p->failed;) {
        if (p->next.kind == TOKEN_END)
            parser_fail_expected(p, "')'");
        depth += parser_sees(p, "(") - parser_sees(p, ")");
        end = p->failed ? start : parser_take(p).text.at + 1;
    }
    return (str){start, end - start};
}

static unsigned parse_alignment(parser *p)
{
    uint64_t bytes = parser_expect_kind(p, TOKEN_INT, "an alignment").bits;
    if (!bytes || (bytes & (bytes - 1)) || bytes > (1U << 30))
        parser_fail(p, "an alignment must be a power of two");
    return bytes;
}

/* pointer = ".ptr" [ space ] [ ".align" integer ]; it describes the target, not the parameter */
static void parse_pointer_attribute(parser *p, ptx_symbol *symbol)
{
    add_attribute(p, symbol, parser_take(p).text);
    if (sees_space(p))
        add_attribute(p, symbol, parser_take(p).text);
    if (parser_accept(p, ".align"))
        add_attribute(p, symbol, str_of(arena_printf(p->mem, ".align %u", parse_alignment(p))));
}

static bool is_opaque(ptx_type type)
{
    return type == TY_TEXREF || type == TY_SAMPLERREF || type == TY_SURFREF;
}

/* qualifier = space | ".align" integer | ".v2" | ".v4" | attribute | pointer | type */
static bool parse_qualifier(parser *p, ptx_symbol *symbol)
{
    if (!symbol->type && ptx_type_named(directive_name(p)))
        symbol->type = ptx_type_named(take_directive_name(p));
    else if (!symbol->space && sees_space(p))
        symbol->space = ptx_space_named(take_directive_name(p));
    else if (parser_accept(p, ".align"))
        symbol->align_bytes = parse_alignment(p);
    else if (parser_sees(p, ".v2") || parser_sees(p, ".v4"))
        symbol->vector = parser_take(p).text.at[2] - '0';
    else if (!symbol->attributes && parser_sees(p, ".attribute"))
        add_attribute(p, symbol, parse_attribute(p));
    else if (!symbol->attributes && symbol->space == SPACE_PARAM && parser_sees(p, ".ptr"))
        parse_pointer_attribute(p, symbol);
    else
        return false;
    return true;
}

/* variable-type = qualifier { qualifier } */
ptx_symbol parse_variable_type(parser *p)
{
    ptx_symbol symbol = {.vector = 1};
    while (parse_qualifier(p, &symbol))
        continue;
    symbol.kind = symbol.space == SPACE_REG ? SYM_REGISTER : SYM_VARIABLE;
    if (!symbol.space)
        parser_fail_expected(p, "a state space");
    if (ptx_type_bits(symbol.type) < 8 && (symbol.type != TY_PRED || symbol.space != SPACE_REG))
        parser_fail_expected(p, "a type");
    if (symbol.kind == SYM_REGISTER)
        symbol.attributes = NULL;
    return symbol;
}

/* extents = { "[" [ integer ] "]" }. Returns the product of all but the first. */
static uint64_t parse_extents(parser *p, const ptx_symbol *v, array_shape *shape)
{
    uint64_t inner = 1, known_bytes = MAX(ptx_symbol_element_size(v), 1);
    while (parser_accept(p, "[")) {
        uint64_t extent = parser_sees(p, "]") ? 0 : parse_integer(p);
        parser_expect(p, "]");
        if (shape->dimensions == PARSE_MAX_DIMENSIONS)
            parser_fail(p, "'%s' has more than %d dimensions", v->name, PARSE_MAX_DIMENSIONS);
        if (extent > PARSE_MAX_VARIABLE_BYTES / known_bytes)
            parser_fail(p, "'%s' is larger than the limit of 1 TiB", v->name);
        if (shape->dimensions && !extent)
            parser_fail(p, "only the first dimension of '%s' may be left out", v->name);
        if (p->failed)
            break;
        known_bytes *= MAX(extent, 1);
        inner *= shape->dimensions ? extent : 1;
        shape->extents[shape->dimensions++] = extent;
    }
    return inner;
}

/* fields = "{" name "=" value { "," name "=" value } "}" */
static const char *parse_fields(parser *p)
{
    strbuf text = {0};
    parser_expect(p, "{");
    for (size_t i = 0; parser_list_continues(p, "}", i); i++) {
        str name = parser_expect_kind(p, TOKEN_NAME, "a field").text;
        parser_expect(p, "=");
        str value =
            parser_expect_kind(p, p->next.kind == TOKEN_INT ? TOKEN_INT : TOKEN_NAME, "a value")
                .text;
        strbuf_printf(&text, "%s%.*s = %.*s", i ? ", " : "", STR_ARG(name), STR_ARG(value));
    }
    const char *copy = arena_strndup(p->mem, text.at, text.length);
    strbuf_free(&text);
    return copy;
}

/* declarator = name extents [ "=" ( initialiser | fields ) ] */
static ptx_symbol *parse_declarator(parser *p, const ptx_symbol *type)
{
    ptx_symbol *v = arena_copy(p->mem, type, sizeof *type);
    v->name = parser_new_name(p, parser_expect_kind(p, TOKEN_NAME, "a name").text);
    if (v->kind == SYM_REGISTER)
        return v;
    array_shape shape = {0};
    uint64_t inner = parse_extents(p, v, &shape);
    v->is_array = shape.dimensions > 0;
    v->length = shape.extents[0] * inner;
    if (v->vector > 1)
        shape.extents[shape.dimensions++] = v->vector;
    if (!parser_accept(p, "="))
        return v;
    if ((v->space != SPACE_GLOBAL && v->space != SPACE_CONST) || v->linkage == LINK_EXTERN)
        parser_fail(p, "'%s' cannot have an initialiser", v->name);
    if (is_opaque(v->type)) {
        v->fields = parse_fields(p);
        return v;
    }
    uint64_t count = parse_initialiser(p, v, &shape);
    if (v->is_array && !v->length)
        v->length = count * inner;
    if (ptx_symbol_size(v) > PARSE_MAX_VARIABLE_BYTES)
        parser_fail(p, "'%s' is larger than the limit of 1 TiB", v->name);
    return v;
}

/* range = "<" integer ">" */
uint64_t parse_range(parser *p)
{
    parser_expect(p, "<");
    uint64_t count = parser_expect_kind(p, TOKEN_INT, "a count").bits;
    parser_expect(p, ">");
    return count;
}

static void declare_range(parser *p, ptx_symbol *model, declarer *declare, void *context)
{
    uint64_t count = parse_range(p);
    if (model->kind == SYM_REGISTER) {
        model->is_array = true;
        model->length = count;
        declare(p, model, context);
        return;
    }
    if (model->is_array || model->initial_bytes || model->fields)
        parser_fail(p, "a range can be neither an array nor initialised");
    parser_imply(p, count);
    for (uint64_t i = 0; i < count && !p->failed; i++) {
        ptx_symbol *v = arena_copy(p->mem, model, sizeof *model);
        v->name = parser_numbered_name(p, model->name, i);
        declare(p, v, context);
    }
}

/* declarators = declarator [ range ] { "," declarator [ range ] } ";" */
void parse_declarators(parser *p, const ptx_symbol *type, declarer *declare, void *context)
{
    do {
        ptx_symbol *v = parse_declarator(p, type);
        if (text_is(v->name, "_"))
            parser_fail(p, "'_' is no valid name");
        if (parser_sees(p, "<"))
            declare_range(p, v, declare, context);
        else
            declare(p, v, context);
    } while (parser_accept(p, ","));
    parser_expect(p, ";");
}

/* parameters = "(" [ variable-type declarator { "," variable-type declarator } ] ")" */
static void parse_parameters(parser *p, ptx_function *f, ptx_symbols *out)
{
    if (!parser_accept(p, "("))
        return;
    while (parser_list_continues(p, ")", out->count)) {
        ptx_symbol type = parse_variable_type(p);
        ptx_symbol *param = parse_declarator(p, &type);
        if (param->space != SPACE_PARAM && param->space != SPACE_REG)
            parser_fail(p, "the parameter '%s' is neither .param nor a register", param->name);
        if (out->count == PARSE_MAX_PARAMETERS)
            parser_fail(p, "more than %d parameters", PARSE_MAX_PARAMETERS);
        param->owner = f;
        VEC_PUSH(p->mem, *out, param);
    }
}

/* strings = string { "," string } ";" */
const char *parse_pragma_strings(parser *p)
{
    strbuf text = {0};
    do {
        strbuf_puts(&text, text.length ? ", " : "");
        strbuf_add(&text, parser_expect_kind(p, TOKEN_STRING, "a string").text);
    } while (parser_accept(p, ","));
    parser_expect(p, ";");
    const char *copy = arena_strndup(p->mem, text.at, text.length);
    strbuf_free(&text);
    return copy;
}

static uint32_t parse_count(parser *p)
{
    if (p->next.kind == TOKEN_INT && p->next.bits > UINT32_MAX)
        parser_fail(p, "the number does not fit in 32 bits");
    return parser_expect_kind(p, TOKEN_INT, "a number").bits;
}

/* arguments = ( integer | string ) { "," ( integer | string ) } */
static void parse_directive_arguments(parser *p, ptx_directive *directive)
{
    strbuf text = {0};
    bool fits_values = true;
    do {
        strbuf_puts(&text, text.length ? ", " : "");
        strbuf_add(&text, p->next.text);
        fits_values &=
            p->next.kind != TOKEN_STRING && directive->value_count < COUNT_OF(directive->values);
        if (fits_values)
            directive->values[directive->value_count++] = parse_count(p);
        else
            parser_expect_kind(p, p->next.kind == TOKEN_INT ? TOKEN_INT : TOKEN_STRING,
                               "a number or a string");
    } while (parser_accept(p, ","));
    if (!fits_values) {
        directive->value_count = 0;
        directive->text = arena_strndup(p->mem, text.at, text.length);
    }
    strbuf_free(&text);
}

/* directive = ".pragma" strings | ".name" [ arguments ] */
static ptx_directive parse_directive(parser *p)
{
    str name = take_directive_name(p);
    ptx_directive directive = {.name = arena_strndup(p->mem, name.at, name.length)};
    if (str_is(name, "pragma"))
        directive.text = arena_printf(p->mem, "%s;", parse_pragma_strings(p));
    else if (p->next.kind == TOKEN_INT || p->next.kind == TOKEN_STRING)
        parse_directive_arguments(p, &directive);
    return directive;
}

/* Some compilers end the declaration of a function with no semicolon. */
static bool sees_function_directive(const parser *p)
{
    static const char *const others[] = {".visible",
                                         ".extern",
                                         ".weak",
                                         ".common",
                                         ".func",
                                         ".entry",
                                         ".file",
                                         ".alias",
                                         ".section",
                                         ".address_size",
                                         ".nv_intermediate_source_section"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (parser_sees(p, others[i]))
            return false;
    return p->next.kind == TOKEN_DIRECTIVE && !parser_sees_variable(p);
}

/* signature = [ attribute ] [ parameters ] name [ parameters ] { directive } */
void parse_signature(parser *p, ptx_function *f)
{
    f->symbol = ARENA_NEW(p->mem, ptx_symbol);
    *f->symbol = (ptx_symbol){.kind = SYM_FUNCTION, .function = f};
    if (parser_sees(p, ".attribute"))
        add_attribute(p, f->symbol, parse_attribute(p));
    parse_parameters(p, f, &f->results);
    f->symbol->name =
        parser_new_name(p, parser_expect_kind(p, TOKEN_NAME, "a function's name").text);
    parse_parameters(p, f, &f->params);
    while (sees_function_directive(p))
        VEC_PUSH(p->mem, f->directives, parse_directive(p));
}
