/* The parser's view of tokens, and constant expressions. */
#include "ptx/parser.h"

#include <stdio.h>

void parser_start(parser *p, str text, uint32_t line)
{
    p->lex = (lexer){text.at, text.at + text.length, line};
    p->next = lex_next(&p->lex);
}

token parser_take(parser *p)
{
    token taken = p->next;
    if (!p->failed)
        p->next = lex_next(&p->lex);
    return taken;
}

bool parser_sees(const parser *p, const char *text)
{
    return p->next.text.length && p->next.text.at[0] == text[0] && str_is(p->next.text, text);
}

bool parser_accept(parser *p, const char *text)
{
    if (!parser_sees(p, text))
        return false;
    parser_take(p);
    return true;
}

void parser_fail(parser *p, const char *format, ...)
{
    if (p->failed)
        return;
    char what[400];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    diag_set(p->d, "line %u: %s", p->next.line, what);
    p->failed = true;
    p->next = (token){.kind = TOKEN_END, .text = str_of("")};
}

void parser_fail_expected(parser *p, const char *what)
{
    str found = {p->next.text.at, MIN(p->next.text.length, 60)};
    if (p->next.kind == TOKEN_END)
        parser_fail(p, "expected %s but the text ends", what);
    else if (found.at[0] < ' ' || found.at[0] > '~')
        parser_fail(p, "expected %s but found the byte 0x%02x", what, (uint8_t)found.at[0]);
    else
        parser_fail(p, "expected %s but found '%.*s'", what, STR_ARG(found));
}

void parser_expect(parser *p, const char *text)
{
    if (parser_accept(p, text))
        return;
    char quoted[32];
    snprintf(quoted, sizeof quoted, "'%s'", text);
    parser_fail_expected(p, quoted);
}

token parser_expect_kind(parser *p, token_kind kind, const char *what)
{
    if (p->next.kind != kind)
        parser_fail_expected(p, what);
    return parser_take(p);
}

bool parser_list_continues(parser *p, const char *closer, size_t index)
{
    if (parser_accept(p, closer))
        return false;
    if (index && !parser_accept(p, ","))
        parser_expect(p, closer);
    return !p->failed;
}

bool parser_descend(parser *p)
{
    if (p->depth == PARSE_MAX_DEPTH)
        parser_fail(p, "nested more than %d deep", PARSE_MAX_DEPTH);
    p->depth += !p->failed;
    return !p->failed;
}

static ptx_operand apply_unary(parser *p, char op, ptx_operand x)
{
    if (x.kind == OPND_INT && op != '+')
        x.value = op == '-' ? (int64_t) - (uint64_t)x.value : op == '~' ? ~x.value : !x.value;
    else if (op == '-')
        x.value ^= x.kind == OPND_F32 ? 0x80000000 : INT64_MIN;
    else if (op != '+')
        parser_fail(p, "'%c' needs an integer", op);
    return x;
}

/* unary = ("+" | "-" | "~" | "!") unary | "(" constant ")" | number */
static ptx_operand parse_unary(parser *p)
{
    ptx_operand x = {.kind = OPND_INT};
    if (!parser_descend(p))
        return x;
    if (p->next.kind == TOKEN_PUNCTUATION && strchr("+-~!", p->next.text.at[0])) {
        char op = parser_take(p).text.at[0];
        x = apply_unary(p, op, parse_unary(p));
    } else if (parser_accept(p, "(")) {
        x = parse_constant(p);
        parser_expect(p, ")");
    } else if (p->next.kind == TOKEN_F32 || p->next.kind == TOKEN_F64) {
        x.kind = p->next.kind == TOKEN_F32 ? OPND_F32 : OPND_F64;
        x.value = (int64_t)parser_take(p).bits;
    } else if (parser_accept(p, "WARP_SZ")) {
        x.value = 32;
    } else {
        x.value = (int64_t)parser_expect_kind(p, TOKEN_INT, "a number").bits;
    }
    p->depth--;
    return x;
}

/* Zero for a token that is no binary operator. */
static unsigned precedence(const parser *p)
{
    static const char *const levels[] = {"|", "^", "&", "<>", "+-", "*/%"};
    if (p->next.kind != TOKEN_PUNCTUATION || parser_sees(p, "<") || parser_sees(p, ">"))
        return 0;
    for (unsigned i = 0; i < COUNT_OF(levels); i++)
        if (strchr(levels[i], p->next.text.at[0]))
            return i + 1;
    return 0;
}

static uint64_t apply_binary(parser *p, char op, uint64_t a, uint64_t b)
{
    switch (op) {
    case '|':
        return a | b;
    case '^':
        return a ^ b;
    case '&':
        return a & b;
    case '<':
        return a << (b & 63);
    case '>':
        return (int64_t)a >> (b & 63);
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    default:
        if (!b) {
            parser_fail(p, "division by zero");
            return 0;
        }
        return op == '%' ? a % b : (uint64_t)((__int128)(int64_t)a / (int64_t)b);
    }
}

/* binary = unary { operator binary }, by precedence */
static ptx_operand parse_binary(parser *p, unsigned above)
{
    ptx_operand left = parse_unary(p);
    for (unsigned level; (level = precedence(p)) > above;) {
        char op = parser_take(p).text.at[0];
        ptx_operand right = parse_binary(p, level);
        if (left.kind != OPND_INT || right.kind != OPND_INT)
            parser_fail(p, "arithmetic on floating-point constants is not supported");
        left.value = (int64_t)apply_binary(p, op, left.value, right.value);
    }
    return left;
}

ptx_operand parse_constant(parser *p)
{
    return parse_binary(p, 0);
}

int64_t parse_integer(parser *p)
{
    ptx_operand x = parse_constant(p);
    if (x.kind != OPND_INT)
        parser_fail(p, "expected an integer");
    return x.value;
}
