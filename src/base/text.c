/* Byte-order marks, UTF-16 and line ends. */
#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

enum { UNIT_BYTES = 2 }; /* of UTF-16 */

static bool starts_with(str bytes, const char *mark)
{
    return bytes.length >= strlen(mark) && memcmp(bytes.at, mark, strlen(mark)) == 0;
}

/* iconv's name for it; NULL unless the bytes start with the mark of UTF-16. */
static const char *wide_encoding(str bytes)
{
    if (starts_with(bytes, "\xff\xfe"))
        return "UTF-16LE";
    return starts_with(bytes, "\xfe\xff") ? "UTF-16BE" : NULL;
}

/* Between UTF-8 and UTF-16, where no character more than doubles. Half a surrogate pair becomes
 * U+FFFD. A system that lacks the converter gets the bytes back as they are. */
static str convert(arena *mem, const char *to, const char *from, str bytes)
{
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return bytes;
    size_t room = 2 * bytes.length;
    char *text = arena_alloc(mem, room + 1), *out = text, *in = (char *)bytes.at;
    while (iconv(converter, &in, &bytes.length, &out, &room) == (size_t)-1 && errno == EILSEQ &&
           text_is(to, "UTF-8")) {
        out = stpcpy(out, "\ufffd");
        room -= strlen("\ufffd");
        in += UNIT_BYTES;
        bytes.length -= UNIT_BYTES;
    }
    iconv_close(converter);
    return (str){text, out - text};
}

str text_decode(arena *mem, str bytes)
{
    const char *encoding = wide_encoding(bytes);
    return encoding ? convert(mem, "UTF-8", encoding, bytes) : bytes;
}

str text_with_plain_lines(arena *mem, str bytes)
{
    char *text = arena_alloc(mem, bytes.length + 1), *out = text;
    for (size_t i = starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0; i < bytes.length; i++) {
        if (bytes.at[i] != '\r')
            *out++ = bytes.at[i];
        else if (i + 1 == bytes.length || bytes.at[i + 1] != '\n')
            *out++ = '\n';
    }
    return (str){text, out - text};
}

str text_normalise(arena *mem, str bytes)
{
    return text_with_plain_lines(mem, text_decode(mem, bytes));
}

str text_saved_like(arena *mem, str text, str saved)
{
    str plain = text_decode(mem, saved);
    bool has_returns = memmem(plain.at, plain.length, "\r\n", strlen("\r\n"));
    char *lines = arena_alloc(mem, 2 * text.length + 1), *out = lines;
    for (size_t i = 0; i < text.length; i++) {
        if (has_returns && text.at[i] == '\n')
            *out++ = '\r';
        *out++ = text.at[i];
    }
    const char *encoding = wide_encoding(saved);
    return encoding ? convert(mem, encoding, "UTF-8", str_of(lines)) : str_of(lines);
}
