/* The initial values of variables (ISA, "Initializers"). */
#include "ptx/parser.h"

typedef struct {
    ptx_symbol *variable;
    const array_shape *shape;
    uint64_t capacity_bytes;
} initialiser;

static unsigned scalar_bytes(const ptx_symbol *variable)
{
    return (ptx_type_bits(variable->type) + 7) / 8;
}

static void store_scalar(parser *p, initialiser *init, uint64_t index, uint64_t bits)
{
    ptx_symbol *v = init->variable;
    uint64_t size = scalar_bytes(v), end = (index + 1) * size;
    if (!parser_imply(p, index - v->initial_bytes / MAX(size, 1)))
        return;
    if (end > init->capacity_bytes) {
        init->capacity_bytes = MAX(end, 2 * init->capacity_bytes);
        uint8_t *grown = arena_alloc(p->mem, init->capacity_bytes);
        if (v->initial_bytes)
            memcpy(grown, v->initial, v->initial_bytes);
        v->initial = grown;
    }
    memcpy(v->initial + index * size, &bits, MIN(size, sizeof bits));
    v->initial_bytes = end;
}

/* A double becomes a single where 32 bits are wanted. Other bits stay as they are written. */
static uint64_t convert_constant(parser *p, ptx_operand x, const ptx_symbol *v)
{
    if (x.kind == OPND_INT && (v->type == TY_F32 || v->type == TY_F64))
        parser_fail(p, "'%s' needs a floating-point value", v->name);
    if (x.kind != OPND_F64 || ptx_type_bits(v->type) != 32)
        return x.value;
    union {
        int64_t bits;
        double wide;
        float narrow;
    } in = {x.value}, out = {0};
    out.narrow = (float)in.wide;
    return out.bits;
}

static bool accept_generic(parser *p)
{
    lexer ahead = p->lex;
    return parser_sees(p, "generic") && str_is(lex_next(&ahead).text, "(") &&
           parser_accept(p, "generic");
}

/* address = ( name | "generic" "(" name ")" ) [ "+" integer ] */
static void parse_relocation(parser *p, initialiser *init, uint64_t index, unsigned shift_bits)
{
    ptx_symbol *v = init->variable;
    ptx_relocation r = {.offset_bytes = index * scalar_bytes(v),
                        .size_bytes = scalar_bytes(v),
                        .shift_bits = shift_bits,
                        .generic = accept_generic(p)};
    if (r.generic)
        parser_expect(p, "(");
    str name = parser_expect_kind(p, TOKEN_NAME, "a name").text;
    r.target = scope_find(p, p->scope, name);
    if (!r.target)
        parser_fail(p, "'%.*s' is not declared", STR_ARG(name));
    else if (r.target->kind != SYM_FUNCTION && r.target->space != SPACE_GLOBAL &&
             r.target->space != SPACE_CONST)
        parser_fail(p, "the address of '%.*s' cannot be an initial value", STR_ARG(name));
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
        store_scalar(p, init, index, convert_constant(p, x, init->variable));
        return;
    }
    unsigned shift_bits = __builtin_ctzll(x.value);
    if (x.kind != OPND_INT || shift_bits % 8 || (uint64_t)x.value >> shift_bits != 0xff)
        parser_fail(p, "a mask must select one byte");
    if (p->next.kind == TOKEN_NAME)
        parse_relocation(p, init, index, shift_bits);
    else
        store_scalar(p, init, index, (uint64_t)(parse_integer(p) & x.value) >> shift_bits);
    parser_expect(p, ")");
}

/* values = scalar | "{" values { "," values } "}". Returns the number of items. */
static uint64_t parse_values(parser *p, initialiser *init, unsigned dimension, uint64_t first)
{
    if (dimension == init->shape->dimensions) {
        parse_scalar(p, init, first);
        return 1;
    }
    uint64_t stride = 1, count = 0;
    for (unsigned i = dimension + 1; i < init->shape->dimensions; i++)
        stride *= init->shape->extents[i];
    parser_expect(p, "{");
    for (; parser_list_continues(p, "}", count); count++) {
        if (count && count == init->shape->extents[dimension])
            parser_fail(p, "too many initialisers for '%s'", init->variable->name);
        parse_values(p, init, dimension + 1, first + count * stride);
    }
    return count;
}

uint64_t parse_initialiser(parser *p, ptx_symbol *variable, const array_shape *shape)
{
    return parse_values(p, &(initialiser){variable, shape}, 0, 0);
}
