/* Byte-order marks, UTF-16 and line ends. iconv would load libraries into the checked program. */
#include "base/text.h"

#include <stdint.h>

static bool starts_with(str bytes, const char *mark)
{
    return bytes.length >= strlen(mark) && memcmp(bytes.at, mark, strlen(mark)) == 0;
}

bool text_is_wide(str bytes)
{
    return starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff");
}

/* Zero past the end. */
static uint32_t wide_unit(str bytes, size_t index)
{
    if (index >= bytes.length / 2)
        return 0;
    const uint8_t *at = (const uint8_t *)bytes.at + 2 * index;
    return bytes.at[0] == '\xff' ? at[1] << 8 | at[0] : at[0] << 8 | at[1];
}

static char *put_utf8(char *out, uint32_t point)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(leads[more] | point >> (6 * more));
    while (more--)
        *out++ = (char)(0x80 | (point >> (6 * more) & 0x3f));
    return out;
}

static str narrow(arena *mem, str bytes)
{
    char *text = arena_alloc(mem, bytes.length / 2 * 3), *out = text;
    for (size_t i = 1; i < bytes.length / 2; i++) {
        uint32_t point = wide_unit(bytes, i);
        if (point >> 10 == 0x36 && wide_unit(bytes, i + 1) >> 10 == 0x37)
            point = 0x10000 + ((point & 0x3ff) << 10 | (wide_unit(bytes, ++i) & 0x3ff));
        else if (point >> 11 == 0x1b) /* half of a surrogate pair */
            point = 0xfffd;
        out = put_utf8(out, point);
    }
    return (str){text, out - text};
}

str text_normalise(arena *mem, str bytes)
{
    if (text_is_wide(bytes))
        bytes = narrow(mem, bytes);
    char *text = arena_alloc(mem, bytes.length + 1), *out = text;
    for (size_t i = starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0; i < bytes.length; i++) {
        if (bytes.at[i] != '\r')
            *out++ = bytes.at[i];
        else if (i + 1 == bytes.length || bytes.at[i + 1] != '\n')
            *out++ = '\n';
    }
    return (str){text, out - text};
}

static uint32_t take_utf8(const char **at)
{
    uint8_t lead = (uint8_t) * (*at)++;
    int more = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    uint32_t point = more ? lead & 0x3f >> more : lead;
    for (; more && (**at & 0xc0) == 0x80; more--)
        point = point << 6 | (*(*at)++ & 0x3f);
    return point;
}

static char *put_wide_unit(char *out, uint32_t unit, bool is_little_endian)
{
    out[!is_little_endian] = (char)(unit & 0xff);
    out[is_little_endian] = (char)(unit >> 8);
    return out + 2;
}

static str widen(arena *mem, const char *text, bool is_little_endian)
{
    char *bytes = arena_alloc(mem, 2 * strlen(text) + 1), *out = bytes;
    while (*text) {
        uint32_t point = take_utf8(&text);
        if (point >= 0x10000) {
            out = put_wide_unit(out, 0xd800 | (point - 0x10000) >> 10, is_little_endian);
            point = 0xdc00 | (point & 0x3ff);
        }
        out = put_wide_unit(out, point, is_little_endian);
    }
    return (str){bytes, out - bytes};
}

str text_saved_like(arena *mem, str text, str saved)
{
    str plain = text_is_wide(saved) ? narrow(mem, saved) : saved;
    bool has_returns = memmem(plain.at, plain.length, "\r\n", strlen("\r\n"));
    char *lines = arena_alloc(mem, 2 * text.length + 1), *out = lines;
    for (size_t i = 0; i < text.length; i++) {
        if (has_returns && text.at[i] == '\n')
            *out++ = '\r';
        *out++ = text.at[i];
    }
    return text_is_wide(saved) ? widen(mem, lines, saved.at[0] == '\xff') : str_of(lines);
}
