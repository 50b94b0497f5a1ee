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
