/* What the parser's files share. After the first error every token reads as the end, so loops
 * stop by themselves and callers need test `failed` only before they use a result. */
#ifndef WARPSAN_PTX_PARSER_H
#define WARPSAN_PTX_PARSER_H

#include "ptx/lex.h"
#include "ptx/parse.h"

/* See docs/limits.md. */
enum {
    PARSE_MAX_DEPTH = 200, /* of scopes, operands and expressions together */
    PARSE_MAX_INLINING = 256,
    PARSE_MAX_DIMENSIONS = 8,
    PARSE_MAX_PARAMETERS = 1 << 15,
    PARSE_MAX_IMPLIED = 1 << 18, /* variables, labels and zeros that a module does not spell out */
};
#define PARSE_MAX_VARIABLE_BYTES (1ULL << 40)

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
    strmap taken_names, special_names;
    unsigned rename_count;
} parser;

/* parser.c: tokens */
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
bool parser_imply(parser *p, uint64_t count);
/* Checks and copies a name that is being declared. */
const char *parser_new_name(parser *p, str name);
const char *parser_numbered_name(parser *p, const char *stem, uint64_t number);

/* parse_constant.c */
ptx_operand parse_constant(parser *p);
int64_t parse_integer(parser *p);

/* parse_scope.c */
void scope_adopt(parser *p, ptx_symbol *symbol); /* one that the text cannot name */
void scope_reserve(parser *p, str special);
void scope_declare(parser *p, ptx_symbol *symbol);
ptx_symbol *scope_find(parser *p, scope *from, str name);

/* parse_declaration.c */
bool parser_sees_variable(const parser *p);
ptx_symbol parse_variable_type(parser *p);
/* Parses a list of declarators, and calls `declare` for each symbol. Only registers stay one range.
 */
typedef void declarer(parser *p, ptx_symbol *symbol, void *context);
void parse_declarators(parser *p, const ptx_symbol *type, declarer *declare, void *context);
uint64_t parse_range(parser *p);
void parse_signature(parser *p, ptx_function *f);
const char *parse_pragma_strings(parser *p);

/* parse_initialiser.c */
typedef struct {
    uint64_t extents[PARSE_MAX_DIMENSIONS + 1]; /* a vector counts as the last dimension */
    unsigned dimensions;
} array_shape;

/* Returns the number of items in the outermost list. */
uint64_t parse_initialiser(parser *p, ptx_symbol *variable, const array_shape *shape);

/* parse_module.c */
void parse_target(parser *p);
uint32_t parse_file_number(parser *p);

/* parse_link.c */
void link_declare(parser *p, ptx_symbol *symbol);
void link_alias(parser *p, ptx_symbol *alias, ptx_symbol *target);
void link_settle(ptx_module *m);

/* parse_operand.c. A name that may be a label is left as an OPND_SYMBOL with no symbol. */
ptx_operand parse_operand(parser *p, bool in_call);
/* An operand of an instruction, where `array[index]` is allowed too. */
ptx_operand parse_operand_of(parser *p, const ptx_mnemonic *name, unsigned position);

/* parse_shorthand.c. An element is an OPND_SYMBOL with the items register (or none) and integer. */
ptx_operand expand_element(parser *p, ptx_operand element, const ptx_mnemonic *name,
                           unsigned position);
ptx_operand expand_special_guard(parser *p, ptx_operand special);

#endif
