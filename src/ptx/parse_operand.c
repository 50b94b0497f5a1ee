/* The operands of instructions. */
#include "ptx/parser.h"

typedef VEC(ptx_operand) operand_list;

static ptx_operand with_items(parser *p, ptx_operand_kind kind, const ptx_operand *items,
                              size_t count)
{
    ptx_operand x = {.kind = kind, .count = count};
    if (count)
        x.items = arena_copy(p->mem, items, count * sizeof *items);
    return x;
}

/* name = register [ "." selector ] | special | "_" | symbol [ offset ] */
static ptx_operand parse_name(parser *p)
{
    str text = parser_expect_kind(p, TOKEN_NAME, "an operand").text;
    if (str_is(text, "_"))
        return (ptx_operand){.kind = OPND_SINK};
    const char *dot = memchr(text.at, '.', text.length);
    str stem = {text.at, dot ? (size_t)(dot - text.at) : text.length};
    ptx_symbol *symbol = scope_find(p, p->scope, stem);
    if (!symbol && text.at[0] == '%')
        scope_reserve(p, stem);
    if (!symbol || symbol->kind == SYM_LABEL) {
        const char *name = arena_strndup(p->mem, text.at, text.length);
        bool is_special = text.at[0] == '%' && (!symbol || dot);
        return is_special ? ptx_special_named(name)
                          : (ptx_operand){.kind = OPND_SYMBOL, .name = name};
    }
    ptx_operand x = {.kind = symbol->kind == SYM_REGISTER ? OPND_REG : OPND_SYMBOL,
                     .symbol = symbol};
    if (x.kind == OPND_REG) {
        str selector = {text.at + stem.length, text.length - stem.length};
        if (!dot && p->next.kind == TOKEN_DIRECTIVE)
            selector = parser_take(p).text;
        if (selector.length)
            x.name = arena_strndup(p->mem, selector.at + 1, selector.length - 1);
    } else if (dot) {
        parser_fail(p, "'%.*s' is no register", STR_ARG(stem));
    } else if (parser_sees(p, "+") || parser_sees(p, "-")) {
        x.value = parse_integer(p);
    }
    return x;
}

static void parse_items(parser *p, const char *closer, operand_list *items)
{
    while (parser_list_continues(p, closer, items->count)) {
        VEC_PUSH(p->scratch, *items, parse_operand(p, false));
        const ptx_operand *last = &VEC_LAST(*items);
        if (last->kind == OPND_SYMBOL && !last->symbol)
            parser_fail(p, "'%s' is not declared", last->name);
    }
}

/* list = opener [ operand { "," operand } ] closer */
static ptx_operand parse_list(parser *p, ptx_operand_kind kind, const char *closer)
{
    operand_list items = {0};
    parse_items(p, closer, &items);
    return with_items(p, kind, items.at, items.count);
}

/* address = "[" ( name [ offset ] | integer ) { "," operand } "]" [ ".unified" ] */
static ptx_operand parse_address(parser *p)
{
    ptx_operand base = p->next.kind == TOKEN_NAME ? parse_name(p) : parse_constant(p);
    int64_t offset = 0;
    if (base.kind == OPND_SYMBOL) {
        offset = base.value;
        base.value = 0;
    } else if (parser_sees(p, "+") || parser_sees(p, "-")) {
        offset = parse_integer(p);
    }
    if (base.kind == OPND_F32 || base.kind == OPND_F64)
        parser_fail(p, "an address must be an integer");
    if (base.kind != OPND_INT && !base.symbol)
        parser_fail(p, "'%s' is not declared", base.name ? base.name : "_");
    operand_list items = {0};
    VEC_PUSH(p->scratch, items, base);
    parse_items(p, "]", &items);
    ptx_operand x = with_items(p, OPND_ADDRESS, items.at, items.count);
    x.value = offset;
    x.name = parser_accept(p, ".unified") ? ".unified" : NULL;
    return x;
}

static bool sees_negated_register(const parser *p)
{
    lexer ahead = p->lex;
    return (parser_sees(p, "!") || parser_sees(p, "-")) && lex_next(&ahead).kind == TOKEN_NAME;
}

static ptx_operand parse_single(parser *p, bool in_call)
{
    if (p->next.kind == TOKEN_NAME)
        return parse_name(p);
    if (parser_accept(p, "["))
        return parse_address(p);
    if (parser_accept(p, "{"))
        return parse_list(p, OPND_VECTOR, "}");
    if (in_call && parser_accept(p, "("))
        return parse_list(p, OPND_LIST, ")");
    if (!sees_negated_register(p))
        return parse_constant(p);
    parser_take(p);
    ptx_operand x = parse_name(p);
    if (x.kind != OPND_REG)
        parser_fail(p, "only a register can be negated");
    x.negated = true;
    return x;
}

/* operand = single [ "|" name ]
 * single  = [ "!" | "-" ] name | address | list | constant */
ptx_operand parse_operand(parser *p, bool in_call)
{
    ptx_operand pair[2] = {0};
    if (!parser_descend(p))
        return pair[0];
    pair[0] = parse_single(p, in_call);
    p->depth--;
    if (!parser_accept(p, "|"))
        return pair[0];
    pair[1] = parse_name(p);
    for (int i = 0; i < 2; i++)
        if (pair[i].kind != OPND_REG && pair[i].kind != OPND_SINK && pair[i].kind != OPND_VECTOR)
            parser_fail(p, "'|' joins registers");
    return with_items(p, OPND_PAIR, pair, 2);
}

/* element = variable "[" ( register [ offset ] | integer ) "]" */
ptx_operand parse_operand_of(parser *p, const ptx_mnemonic *name, unsigned position)
{
    ptx_operand x = parse_operand(p, name->op == OP_CALL);
    if (x.kind != OPND_SYMBOL || !x.symbol || x.symbol->kind != SYM_VARIABLE || x.value ||
        !parser_accept(p, "["))
        return x;
    ptx_operand index[2] = {{OPND_NONE}, {OPND_INT}};
    if (p->next.kind == TOKEN_NAME && (index[0] = parse_name(p)).kind != OPND_REG)
        parser_fail(p, "an index must be a register or an integer");
    if (!index[0].kind || !parser_sees(p, "]"))
        index[1].value = parse_integer(p);
    parser_expect(p, "]");
    x.items = index;
    return p->failed ? index[1] : expand_element(p, x, name, position);
}
