/* The lexical rules of PTX (ISA, "Syntax"). */
#include "ptx/lex.h"

#include <locale.h>
#include <stdlib.h>

enum { WARP_SIZE = 32 };

static char peek(const lexer *lex, size_t ahead)
{
    return ahead < (size_t)(lex->end - lex->at) ? lex->at[ahead] : '\0';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$';
}

static void skip_line(lexer *lex)
{
    const char *newline = memchr(lex->at, '\n', lex->end - lex->at);
    lex->at = newline ? newline : lex->end;
}

/* The C preprocessor leaves `# 12 "file"` or `#line 12 "file"` behind. */
static bool sees_line_marker(const lexer *lex)
{
    size_t at = 1;
    while (peek(lex, at) == ' ' || peek(lex, at) == '\t')
        at++;
    return is_digit(peek(lex, at)) ||
           (lex->end - lex->at > (ptrdiff_t)at + 4 && memcmp(lex->at + at, "line", 4) == 0);
}

static bool skip_comment(lexer *lex)
{
    if (peek(lex, 0) == '#' && sees_line_marker(lex)) {
        skip_line(lex);
        return true;
    }
    if (peek(lex, 0) != '/' || (peek(lex, 1) != '/' && peek(lex, 1) != '*'))
        return false;
    if (peek(lex, 1) == '/') {
        skip_line(lex);
        return true;
    }
    for (lex->at += 2; lex->at < lex->end; lex->at++) {
        lex->line += *lex->at == '\n';
        if (*lex->at == '*' && peek(lex, 1) == '/') {
            lex->at += 2;
            break;
        }
    }
    return true;
}

static void skip_blanks(lexer *lex)
{
    while (lex->at < lex->end) {
        char c = *lex->at;
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            lex->line += c == '\n';
            lex->at++;
        } else if (!skip_comment(lex)) {
            return;
        }
    }
}

static bool skip_string(lexer *lex)
{
    for (lex->at++; lex->at < lex->end && *lex->at != '\n'; lex->at++) {
        if (*lex->at == '"') {
            lex->at++;
            return true;
        }
        if (*lex->at == '\\' && (peek(lex, 1) == '"' || peek(lex, 1) == '\\'))
            lex->at++;
    }
    return false;
}

static void skip_word(lexer *lex)
{
    while (is_word(peek(lex, 0)))
        lex->at++;
}

static size_t separator_length(const lexer *lex)
{
    if (peek(lex, 0) != ':')
        return 0;
    if (peek(lex, 1) == ':')
        return is_word(peek(lex, 2)) ? 2 : 0;
    bool is_ratio = is_digit(lex->at[-1]) && is_digit(peek(lex, 1));
    return is_ratio ? 1 : 0;
}

/* suffix = "." word { "::" word | ":" digits }, as in ".shared::cta" and ".sp::2:4" */
static void skip_suffix(lexer *lex)
{
    for (size_t separator = 1; separator; separator = separator_length(lex)) {
        lex->at += separator;
        skip_word(lex);
    }
}

static bool convert_digits(str digits, unsigned radix, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < digits.length; i++) {
        char c = digits.at[i];
        unsigned digit = is_digit(c) ? (unsigned)(c - '0') : (unsigned)((c | 0x20) - 'a') + 10;
        if (digit >= radix || __builtin_mul_overflow(*value, radix, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return digits.length > 0;
}

/* The program that we run in may have set a locale with a decimal comma. */
static token_kind convert_decimal_float(str text, uint64_t *bits)
{
    char copy[512], *end;
    if (text.length >= sizeof copy)
        return TOKEN_INVALID;
    memcpy(copy, text.at, text.length);
    copy[text.length] = '\0';
    if (!strpbrk(copy, ".eE") || strpbrk(copy, "xX"))
        return TOKEN_INVALID;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return TOKEN_INVALID;
    double value = strtod_l(copy, &end, plain);
    freelocale(plain);
    memcpy(bits, &value, sizeof value);
    return *end ? TOKEN_INVALID : TOKEN_F64;
}

static token_kind convert_number(str text, uint64_t *bits)
{
    char prefix = text.length > 2 && text.at[0] == '0' ? text.at[1] | 0x20 : '\0';
    if (prefix == 'f' || prefix == 'd') {
        if (text.length != (prefix == 'f' ? 10 : 18) ||
            !convert_digits((str){text.at + 2, text.length - 2}, 16, bits))
            return TOKEN_INVALID;
        return prefix == 'f' ? TOKEN_F32 : TOKEN_F64;
    }
    str digits = {text.at, text.length - ((text.at[text.length - 1] | 0x20) == 'u')};
    unsigned radix = text.at[0] == '0' ? 8 : 10;
    if (prefix == 'x' || prefix == 'b') {
        digits = (str){digits.at + 2, digits.length - 2};
        radix = prefix == 'x' ? 16 : 2;
    }
    return convert_digits(digits, radix, bits) ? TOKEN_INT : convert_decimal_float(text, bits);
}

/* Whether the dot at hand is a number's, as in "5.", ".5" and "1.e3", and not that of ".2d". */
static bool starts_fraction(const lexer *lex)
{
    size_t at = 1;
    while (is_digit(peek(lex, at)))
        at++;
    char after = peek(lex, at + 1);
    return !is_word(peek(lex, at)) ||
           ((peek(lex, at) | 0x20) == 'e' && (is_digit(after) || after == '+' || after == '-'));
}

static token_kind scan_number(lexer *lex, uint64_t *bits)
{
    const char *start = lex->at;
    bool decimal = is_digit(peek(lex, 1)) || *start != '0' || peek(lex, 1) == '.' ||
                   (peek(lex, 1) | 0x20) == 'e';
    skip_word(lex);
    if (decimal && peek(lex, 0) == '.' && starts_fraction(lex))
        skip_suffix(lex);
    if (decimal && (lex->at[-1] | 0x20) == 'e' && (peek(lex, 0) == '-' || peek(lex, 0) == '+'))
        skip_suffix(lex);
    return convert_number((str){start, lex->at - start}, bits);
}

static token_kind scan(lexer *lex, uint64_t *bits)
{
    char c = peek(lex, 0), next = peek(lex, 1);
    if (!c)
        return TOKEN_END;
    if (is_digit(c) || (c == '.' && is_digit(next) && starts_fraction(lex)))
        return scan_number(lex, bits);
    if (c == '"')
        return skip_string(lex) ? TOKEN_STRING : TOKEN_INVALID;
    if (c == '.' && is_word(next)) {
        skip_suffix(lex);
        return TOKEN_DIRECTIVE;
    }
    lex->at++;
    if (is_word(c) || (c == '%' && is_word(next))) {
        skip_word(lex);
        while (peek(lex, 0) == '.' && is_word(peek(lex, 1)))
            skip_suffix(lex);
        return TOKEN_NAME;
    }
    if ((next == c && strchr("<>&|", c)) || (next == '=' && strchr("<>=!", c)))
        lex->at++;
    return strchr("{}[]()<>,;:@!|=+-*/%~&^?", c) ? TOKEN_PUNCTUATION : TOKEN_INVALID;
}

token lex_next(lexer *lex)
{
    skip_blanks(lex);
    token t = {.text.at = lex->at, .line = lex->line};
    t.kind = scan(lex, &t.bits);
    t.text.length = lex->at - t.text.at;
    if (t.kind == TOKEN_NAME && str_is(t.text, "WARP_SZ"))
        return (token){TOKEN_INT, t.text, WARP_SIZE, t.line};
    return t;
}

bool lex_skip_past_line(lexer *lex, const char *start)
{
    size_t length = strlen(start);
    for (skip_line(lex); lex->at < lex->end; skip_line(lex)) {
        lex->line++;
        do
            lex->at++;
        while (peek(lex, 0) == ' ' || peek(lex, 0) == '\t');
        if ((size_t)(lex->end - lex->at) >= length && memcmp(lex->at, start, length) == 0 &&
            !is_word(peek(lex, length))) {
            lex->at += length;
            return true;
        }
    }
    return false;
}

bool lex_skip_block(lexer *lex)
{
    static const bool matters[256] = {
        ['{'] = 1, ['}'] = 1, ['"'] = 1, ['/'] = 1, ['#'] = 1, ['\n'] = 1};
    for (size_t depth = 1; lex->at < lex->end;) {
        const char *at = lex->at;
        while (at + 1 < lex->end && !matters[(unsigned char)*at])
            at++;
        lex->at = at;
        if (*at == '"') {
            skip_string(lex);
        } else if (!skip_comment(lex)) {
            lex->at++;
            lex->line += *at == '\n';
            depth += (*at == '{') - (*at == '}');
            if (!depth)
                return true;
        }
    }
    return false;
}
