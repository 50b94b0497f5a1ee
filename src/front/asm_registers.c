/* Mends inline PTX that names a register with a single %, such as "mov.u32 %0, %laneid;". */
#include "front/respell.h"

#include <ctype.h>

static bool starts_asm(const char *at, size_t length)
{
    str word = {at, length};
    return str_is(word, "asm") || str_is(word, "__asm") || str_is(word, "__asm__");
}

static void escape_literal(str literal, strbuf *out)
{
    for (size_t i = 0; i < literal.length; i++) {
        const char *at = literal.at + i;
        if (at[0] == '%' && at[1] == '%')
            strbuf_add(out, (str){literal.at + i++, 1});
        else if (at[0] == '%' && (isalpha((unsigned char)at[1]) || at[1] == '_'))
            strbuf_puts(out, "%");
        strbuf_add(out, (str){at, 1});
    }
}

/* A statement without operands has no escapes, so only text before a colon is changed. */
static bool has_operands(const char *at)
{
    while (*at && *at != ':' && *at != ';')
        at += token_length(at);
    return *at == ':';
}

void asm_escape_registers(str text, strbuf *out)
{
    bool in_template = false;
    for (const char *at = text.at; *at;) {
        size_t length = token_length(at);
        in_template = starts_asm(at, length) ? has_operands(at) : in_template && *at != ':';
        if (in_template && *at == '"')
            escape_literal((str){at, length}, out);
        else
            strbuf_add(out, (str){at, length});
        at += length;
    }
}
