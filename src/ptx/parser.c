/* The parser's view of tokens, and its limits. */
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

bool parser_imply(parser *p, uint64_t count)
{
    if (count > PARSE_MAX_IMPLIED - p->module->implied_count)
        parser_fail(p, "ranges and short initialisers stand for more than %d items",
                    PARSE_MAX_IMPLIED);
    p->module->implied_count += p->failed ? 0 : count;
    return !p->failed;
}

/* The builder's names end in "_ws" and a number, and a text may be our own output. */
static void keep_made_names_clear(ptx_module *m, const char *name)
{
    const char *mark = strstr(name, "_ws");
    if (mark && mark <= name + 1 && strlen(mark) < 20)
        m->made_names = MAX(m->made_names, strtoull(mark + 3, NULL, 10) + 1);
}

const char *parser_new_name(parser *p, str name)
{
    if (memchr(name.at, '.', name.length))
        parser_fail(p, "'%.*s' is no valid name", STR_ARG(name));
    const char *copy = arena_strndup(p->mem, name.at, name.length);
    keep_made_names_clear(p->module, copy);
    return copy;
}

/* The stem counts against the limit too, since every name repeats it. */
const char *parser_numbered_name(parser *p, const char *stem, uint64_t number)
{
    parser_imply(p, strlen(stem) / 64);
    const char *name = arena_printf(p->mem, "%s%llu", stem, (unsigned long long)number);
    keep_made_names_clear(p->module, name);
    return name;
}
