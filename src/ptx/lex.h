/* PTX text to tokens. */
#ifndef WARPSAN_PTX_LEX_H
#define WARPSAN_PTX_LEX_H

#include "base/str.h"

#include <stdint.h>

typedef enum {
    TOKEN_END,
    TOKEN_NAME,      /* with its dotted suffixes: "%tid.x", "ld.shared::cta.u32" */
    TOKEN_DIRECTIVE, /* ".reg" */
    TOKEN_INT,
    TOKEN_F32,
    TOKEN_F64,
    TOKEN_STRING, /* with its quotes */
    TOKEN_PUNCTUATION,
    TOKEN_INVALID,
} token_kind;

typedef struct {
    token_kind kind;
    str text;
    uint64_t bits; /* of a number */
    uint32_t line;
} token;

typedef struct {
    const char *at, *end;
    uint32_t line;
} lexer;

token lex_next(lexer *lex);

/* Moves past the '}' that matches a '{' just read. False if there is none. */
bool lex_skip_block(lexer *lex);

/* Skips lines that are not PTX, up to and including the word `start` at the start of one. */
bool lex_skip_past_line(lexer *lex, const char *start);

#endif
