/* Rewrites what nvcc's separate preprocessing step lets through. */
#include "front/respell.h"

static const char blanks[] = " \t";

/* The length of three of `bracket` with only blanks between them; or 0. */
static size_t chevron_length(const char *at, char bracket)
{
    const char *end = at;
    for (int i = 0; i < 3; i++) {
        end += i ? strspn(end, blanks) : 0;
        if (*end++ != bracket)
            return 0;
    }
    return (size_t)(end - at);
}

/* `operator<< <T>` is no launch, and `> > >` closes one only before its arguments. */
void respell_chevrons(str text, strbuf *out)
{
    bool follows_operator = false, in_launch = false;
    for (const char *at = text.at; *at;) {
        size_t opening = follows_operator ? 0 : chevron_length(at, '<');
        size_t closing = in_launch ? chevron_length(at, '>') : 0;
        if (closing && at[closing + strspn(at + closing, " \t\r\n\\")] != '(')
            closing = 0;
        size_t length = opening + closing ? opening + closing : token_length(at);
        if (opening || closing) {
            strbuf_printf(out, "%-*s", (int)length, opening ? "<<<" : ">>>");
            in_launch = opening;
        } else {
            strbuf_add(out, (str){at, length});
        }
        if (!strchr(blanks, *at))
            follows_operator = str_is((str){at, length}, "operator");
        at += length;
    }
}

/* What follows `#` and that word, or NULL. */
static const char *after_directive(const char *at, const char *word)
{
    if (*at != '#')
        return NULL;
    at += 1 + strspn(at + 1, blanks);
    return str_is((str){at, token_length(at)}, word) ? at + strlen(word) : NULL;
}

/* Copies a pragma's words as a string literal's contents, and returns their end. */
static const char *quote_pragma(const char *at, strbuf *out)
{
    while (*at && !strchr("\r\n\\", *at) && !text_starts_with(at, "//") &&
           !text_starts_with(at, "/*")) {
        strbuf_puts(out, *at == '"' ? "\\" : "");
        strbuf_add(out, (str){at++, 1});
    }
    return at;
}

void respell_pragma_macros(str text, strbuf *out)
{
    bool in_definition = false;
    for (const char *at = text.at; *at;) {
        const char *pragma = in_definition ? after_directive(at, "pragma") : NULL;
        if (pragma && *pragma && strchr(blanks, *pragma)) {
            strbuf_puts(out, "_Pragma(\"");
            at = quote_pragma(pragma + 1, out);
            strbuf_puts(out, "\")");
            continue;
        }
        size_t length = text_starts_with(at, "\\\n") ? 2 : token_length(at);
        in_definition = after_directive(at, "define") || (in_definition && *at != '\n');
        strbuf_add(out, (str){at, length});
        at += length;
    }
}
