/* Declarations of variables, with their initialisers, and signatures of functions. */
#include "ptx/parser.h"

enum { MAX_DIMENSIONS = 8 };
#define MAX_VARIABLE_BYTES (1ULL << 40)
#define MAX_INITIAL_BYTES (1ULL << 30)

typedef struct {
    ptx_symbol *variable;
    uint64_t extents[MAX_DIMENSIONS + 1]; /* a vector counts as the last dimension */
    unsigned dimensions;
    uint64_t capacity_bytes;
} initialiser;

static str directive_name(const parser *p)
{
    if (p->next.kind != TOKEN_DIRECTIVE)
        return str_of("");
    return (str){p->next.text.at + 1, p->next.text.length - 1};
}

bool parser_sees_space(const parser *p)
{
    return ptx_space_named(directive_name(p)) != SPACE_GENERIC;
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
    if (parser_sees_space(p))
        add_attribute(p, symbol, parser_take(p).text);
    if (parser_accept(p, ".align"))
        add_attribute(p, symbol, str_of(arena_printf(p->mem, ".align %u", parse_alignment(p))));
}

/* variable-type = space { ".align" integer | ".v2" | ".v4" | attribute | pointer | type } */
ptx_symbol parse_variable_type(parser *p)
{
    ptx_symbol symbol = {.space = ptx_space_named(directive_name(p)), .vector = 1};
    symbol.kind = symbol.space == SPACE_REG ? SYM_REGISTER : SYM_VARIABLE;
    if (!symbol.space)
        parser_fail_expected(p, "a state space");
    parser_take(p);
    while (p->next.kind == TOKEN_DIRECTIVE) {
        ptx_type type = ptx_type_named(directive_name(p));
        if (type) {
            symbol.type = type;
            parser_take(p);
        } else if (parser_accept(p, ".align")) {
            symbol.align_bytes = parse_alignment(p);
        } else if (parser_sees(p, ".v2") || parser_sees(p, ".v4")) {
            symbol.vector = parser_take(p).text.at[2] - '0';
        } else if (parser_sees(p, ".attribute")) {
            add_attribute(p, &symbol, parse_attribute(p));
        } else if (parser_sees(p, ".ptr")) {
            parse_pointer_attribute(p, &symbol);
        } else {
            break;
        }
    }
    if (ptx_type_bits(symbol.type) < 8 && symbol.type != TY_PRED)
        parser_fail_expected(p, "a type");
    return symbol;
}

static unsigned scalar_bytes(const ptx_symbol *variable)
{
    return (ptx_type_bits(variable->type) + 7) / 8;
}

static void store_scalar(parser *p, initialiser *init, uint64_t index, uint64_t bits)
{
    ptx_symbol *v = init->variable;
    uint64_t size = scalar_bytes(v), end = (index + 1) * size;
    if (end > MAX_INITIAL_BYTES) {
        parser_fail(p, "the initialiser of '%s' is too large", v->name);
        return;
    }
    if (end > init->capacity_bytes) {
        init->capacity_bytes = MAX(end, 2 * init->capacity_bytes);
        uint8_t *grown = arena_alloc(p->mem, init->capacity_bytes);
        if (v->initial_bytes)
            memcpy(grown, v->initial, v->initial_bytes);
        v->initial = grown;
    }
    memcpy(v->initial + index * size, &bits, MIN(size, sizeof bits));
    v->initial_bytes = MAX(v->initial_bytes, end);
}

static uint64_t convert_constant(ptx_operand x, ptx_type type)
{
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } in = {(uint64_t)x.value}, out = {0};
    if ((type != TY_F32 || x.kind == OPND_F32) && (type != TY_F64 || x.kind == OPND_F64))
        return in.bits;
    double value = x.kind == OPND_INT ? (double)x.value : x.kind == OPND_F32 ? in.narrow : in.wide;
    if (type == TY_F32)
        out.narrow = (float)value;
    else
        out.wide = value;
    return out.bits;
}

/* address = ( name | "generic" "(" name ")" ) [ "+" integer ] */
static void parse_relocation(parser *p, initialiser *init, uint64_t index, unsigned shift_bits)
{
    ptx_symbol *v = init->variable;
    ptx_relocation r = {.offset_bytes = index * scalar_bytes(v),
                        .size_bytes = scalar_bytes(v),
                        .shift_bits = shift_bits,
                        .generic = parser_accept(p, "generic")};
    if (r.generic)
        parser_expect(p, "(");
    str name = parser_expect_kind(p, TOKEN_NAME, "a name").text;
    r.target = str_is(name, v->name) ? v : scope_find(p, p->scope, name);
    if (!r.target)
        parser_fail(p, "'%.*s' is not declared", STR_ARG(name));
    if (r.generic)
        parser_expect(p, ")");
    if (parser_sees(p, "+") || parser_sees(p, "-"))
        r.addend = parse_integer(p);
    VEC_PUSH(p->mem, v->relocations, r);
    store_scalar(p, init, index, 0);
}

/* scalar = constant | address | mask "(" ( address | integer ) ")" */
static void parse_scalar(parser *p, initialiser *init, uint64_t index)
{
    if (p->next.kind == TOKEN_NAME) {
        parse_relocation(p, init, index, 0);
        return;
    }
    ptx_operand x = parse_constant(p);
    if (!x.value || !parser_accept(p, "(")) {
        store_scalar(p, init, index, convert_constant(x, init->variable->type));
        return;
    }
    unsigned shift_bits = __builtin_ctzll(x.value);
    if (p->next.kind == TOKEN_NAME)
        parse_relocation(p, init, index, shift_bits);
    else
        store_scalar(p, init, index, (uint64_t)(parse_integer(p) & x.value) >> shift_bits);
    parser_expect(p, ")");
}

/* initialiser = scalar | "{" initialiser { "," initialiser } "}". Returns the number of items. */
static uint64_t parse_initialiser(parser *p, initialiser *init, unsigned dimension, uint64_t first)
{
    if (dimension == init->dimensions) {
        parse_scalar(p, init, first);
        return 1;
    }
    uint64_t stride = 1, count = 0;
    for (unsigned i = dimension + 1; i < init->dimensions; i++)
        stride *= init->extents[i];
    parser_expect(p, "{");
    for (; parser_list_continues(p, "}", count); count++) {
        if (count && count == init->extents[dimension])
            parser_fail(p, "too many initialisers for '%s'", init->variable->name);
        parse_initialiser(p, init, dimension + 1, first + count * stride);
    }
    return count;
}

/* extents = { "[" [ integer ] "]" }. Returns the product of all but the first. */
static uint64_t parse_extents(parser *p, initialiser *init)
{
    uint64_t inner = 1, known = 1;
    while (parser_accept(p, "[")) {
        uint64_t extent = parser_sees(p, "]") ? 0 : parse_integer(p);
        parser_expect(p, "]");
        if (init->dimensions == MAX_DIMENSIONS || extent > MAX_VARIABLE_BYTES / known ||
            (init->dimensions && !extent)) {
            parser_fail(p, "the array '%s' has an impossible size", init->variable->name);
            break;
        }
        known *= MAX(extent, 1);
        inner *= init->dimensions ? extent : 1;
        init->extents[init->dimensions++] = extent;
    }
    return inner;
}

/* declarator = name ( "<" integer ">" | extents [ "=" initialiser ] )
 * A range of registers comes back as one array. */
ptx_symbol *parse_declarator(parser *p, const ptx_symbol *type)
{
    ptx_symbol *v = arena_copy(p->mem, type, sizeof *type);
    str name = parser_expect_kind(p, TOKEN_NAME, "a name").text;
    v->name = arena_strndup(p->mem, name.at, name.length);
    if (v->kind == SYM_REGISTER) {
        if ((v->is_array = parser_accept(p, "<"))) {
            v->length = parser_expect_kind(p, TOKEN_INT, "a count").bits;
            parser_expect(p, ">");
        }
        return v;
    }
    initialiser init = {.variable = v};
    uint64_t inner = parse_extents(p, &init);
    v->is_array = init.dimensions > 0;
    v->length = init.extents[0] * inner;
    if (v->vector > 1)
        init.extents[init.dimensions++] = v->vector;
    if (parser_accept(p, "=")) {
        uint64_t count = parse_initialiser(p, &init, 0, 0);
        if (v->is_array && !v->length)
            v->length = count * inner;
    }
    return v;
}

/* parameters = "(" [ variable-type declarator { "," variable-type declarator } ] ")" */
static void parse_parameters(parser *p, ptx_function *f, ptx_symbols *out)
{
    if (!parser_accept(p, "("))
        return;
    while (parser_list_continues(p, ")", out->count)) {
        ptx_symbol type = parse_variable_type(p);
        ptx_symbol *param = parse_declarator(p, &type);
        if (param->space != SPACE_PARAM && (param->space != SPACE_REG || param->is_array))
            parser_fail(p, "the parameter '%s' is neither .param nor a register", param->name);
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

/* directive = ".pragma" strings | ".name" [ integer { "," integer } ] */
static ptx_directive parse_directive(parser *p)
{
    str name = directive_name(p);
    ptx_directive directive = {.name = arena_strndup(p->mem, name.at, name.length)};
    parser_take(p);
    if (str_is(name, "pragma"))
        directive.text = parse_pragma_strings(p);
    else if (p->next.kind == TOKEN_INT)
        do
            directive.values[directive.value_count++] = parse_integer(p);
        while (directive.value_count < COUNT_OF(directive.values) && parser_accept(p, ","));
    return directive;
}

/* Some compilers end the declaration of a function with no semicolon. */
static bool sees_function_directive(const parser *p)
{
    static const char *const others[] = {".visible", ".extern", ".weak",  ".common", ".func",
                                         ".entry",   ".file",   ".alias", ".section"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (parser_sees(p, others[i]))
            return false;
    return p->next.kind == TOKEN_DIRECTIVE && !parser_sees_space(p);
}

/* signature = [ attribute ] [ parameters ] name [ parameters ] { directive } */
void parse_signature(parser *p, ptx_function *f, str *name)
{
    if (parser_sees(p, ".attribute"))
        parse_attribute(p);
    parse_parameters(p, f, &f->results);
    *name = parser_expect_kind(p, TOKEN_NAME, "a function's name").text;
    parse_parameters(p, f, &f->params);
    while (sees_function_directive(p))
        VEC_PUSH(p->mem, f->directives, parse_directive(p));
}
