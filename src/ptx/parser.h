/* What the parser's files share. After the first error every token reads as the end, so loops
 * stop by themselves and callers need test `failed` only before they use a result. */
#ifndef WARPSAN_PTX_PARSER_H
#define WARPSAN_PTX_PARSER_H

#include "ptx/lex.h"
#include "ptx/parse.h"

enum { PARSE_MAX_DEPTH = 200 }; /* of scopes, operands, expressions and initialisers together */

/* One separately compiled text. */
typedef struct ptx_unit {
    strmap symbols; /* by the names that the text uses */
    uint32_t first_file;
} ptx_unit;

typedef struct scope {
    struct scope *outer;
    strmap symbols;
    strmap ranges; /* from "%r" to the symbol that `%r<20>` declares; its length is 20 */
} scope;

typedef struct {
    arena *mem;
    ptx_module *module;
    ptx_unit *unit;
    lexer lex;
    token next;
    diag *d;
    bool failed;
    unsigned depth;

    /* Within a body. */
    arena *scratch;
    ptx_function *function;
    scope *scope;
    strmap taken_names;
    unsigned rename_count;
} parser;

/* parser.c: tokens and constants */
void parser_start(parser *p, str text, uint32_t line);
token parser_take(parser *p);
bool parser_sees(const parser *p, const char *text);
bool parser_accept(parser *p, const char *text);
void parser_expect(parser *p, const char *text);
token parser_expect_kind(parser *p, token_kind kind, const char *what);
/* Yields false if the list has ended, and otherwise takes the comma before all but item 0. */
bool parser_list_continues(parser *p, const char *closer, size_t index);
__attribute__((format(printf, 2, 3))) void parser_fail(parser *p, const char *format, ...);
void parser_fail_expected(parser *p, const char *what);
bool parser_descend(parser *p); /* if it succeeds, the caller decrements depth afterwards */
ptx_operand parse_constant(parser *p);
int64_t parse_integer(parser *p);

/* parse_scope.c */
void scope_declare(parser *p, ptx_symbol *symbol);
ptx_symbol *scope_find(parser *p, scope *from, str name);

/* parse_declaration.c */
bool parser_sees_space(const parser *p);
ptx_symbol parse_variable_type(parser *p);
ptx_symbol *parse_declarator(parser *p, const ptx_symbol *type);
void parse_signature(parser *p, ptx_function *f, str *name);
const char *parse_pragma_strings(parser *p);

/* parse_operand.c. A name that may be a label is left as an OPND_SYMBOL with no symbol. */
ptx_operand parse_operand(parser *p, bool in_call);

#endif
