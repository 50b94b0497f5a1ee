/* Keeps the user's names and paths text, in each format. */
#include "report/diagnose/escape.h"

#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>

/* RFC 3629. */
static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 1, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)text;
    size_t length = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    *code = length == 1 ? *at : *at & 0xffU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    bool is_surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

size_t utf8_length(const char *text)
{
    uint32_t code;
    return decode(text, &code);
}

size_t printable_length(const char *text)
{
    uint32_t code;
    size_t length = decode(text, &code);
    bool is_control = (code < ' ' && code != '\t') || (code >= 0x7f && code < 0xa0);
    bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool is_barred_from_xml = code == 0xfffe || code == 0xffff;
    return is_control || breaks_or_reorders || is_barred_from_xml ? 0 : length;
}

static const char *escape(arena *mem, const char *text, const char *markup)
{
    strbuf out = {0};
    for (size_t length; *text; text += MAX(length, 1)) {
        length = printable_length(text);
        if (!length)
            strbuf_printf(&out, "\\x%02x", (unsigned char)*text);
        else if (strchr(markup, *text))
            strbuf_printf(&out, "&#%d;", *text);
        else
            strbuf_add(&out, (str){text, length});
    }
    const char *escaped = out.length ? arena_strndup(mem, out.at, out.length) : "";
    strbuf_free(&out);
    return escaped;
}

const char *escape_controls(arena *mem, const char *text)
{
    return escape(mem, text, "");
}

void escape_print_line(FILE *out, const char *format, ...)
{
    strbuf text = {0};
    STRBUF_FORMAT(&text, format);
    arena *mem = arena_create();
    fprintf(out, "%s\n", escape_controls(mem, text.at));
    arena_destroy(mem);
    strbuf_free(&text);
}

const char *escape_markup(arena *mem, const char *text)
{
    return escape(mem, text, "<>&\"'");
}

json_t *escape_json(const char *text)
{
    if (!text)
        return NULL;
    char *valid = heap_strdup(text);
    for (char *at = valid; *at; at += utf8_length(at))
        if (!utf8_length(at))
            *at = '?';
    json_t *value = json_string(valid);
    free(valid);
    return value;
}
