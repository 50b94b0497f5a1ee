/* The text buffer, and numbers as text. */
#include "base/str.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void reserve(strbuf *out, size_t more_bytes)
{
    if (out->at && out->length + more_bytes < out->capacity)
        return;
    out->capacity = MAX(2 * out->capacity, out->length + more_bytes + 64);
    out->at = heap_resize(out->at, out->capacity);
}

void strbuf_add(strbuf *out, str text)
{
    reserve(out, text.length);
    if (text.length)
        memcpy(out->at + out->length, text.at, text.length);
    out->length += text.length;
    out->at[out->length] = '\0';
}

void strbuf_puts(strbuf *out, const char *text)
{
    strbuf_add(out, str_of(text));
}

void strbuf_vprintf(strbuf *out, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    reserve(out, 0);
    size_t room = out->capacity - out->length;
    size_t length = (size_t)vsnprintf(out->at + out->length, room, format, args);
    if (length >= room) {
        reserve(out, length);
        vsnprintf(out->at + out->length, length + 1, format, again);
    }
    va_end(again);
    out->length += length;
}

void strbuf_printf(strbuf *out, const char *format, ...)
{
    STRBUF_FORMAT(out, format);
}

char *strbuf_take(strbuf *out)
{
    char *text = out->at ? out->at : heap_strdup("");
    *out = (strbuf){0};
    return text;
}

void strbuf_free(strbuf *out)
{
    free(out->at);
    *out = (strbuf){0};
}

digits_text grouped(uint64_t n)
{
    digits_text digits, out = {{0}};
    int count = snprintf(digits.text, sizeof digits.text, "%" PRIu64, n);
    for (int i = 0, length = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            out.text[length++] = ',';
        out.text[length++] = digits.text[i];
    }
    return out;
}
