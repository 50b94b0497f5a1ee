/* The lines of a source file around the one that a frame names. */
#include "report/diagnose/excerpt.h"

#include "base/file.h"

#include <sys/stat.h>

enum { FILE_LIMIT_BYTES = 64 << 20, LINE_LIMIT_BYTES = 200 };

static const char *cut(arena *mem, const char *text, size_t length)
{
    if (length <= LINE_LIMIT_BYTES)
        return arena_strndup(mem, text, length);
    length = LINE_LIMIT_BYTES;
    while (length && (text[length] & 0xc0) == 0x80) /* within a UTF-8 character */
        length--;
    return arena_printf(mem, "%.*s...", (int)length, text);
}

static excerpt take_lines(arena *mem, const char *text, uint32_t wanted, unsigned margin)
{
    excerpt out = {wanted > margin ? wanted - margin : 1};
    uint64_t line = 1;
    for (; *text && line <= (uint64_t)wanted + margin; line++) {
        size_t length = strcspn(text, "\n");
        if (line >= out.first_line)
            VEC_PUSH(mem, out.lines, cut(mem, text, length));
        text += length + (text[length] == '\n');
    }
    return line > wanted ? out : (excerpt){0};
}

excerpt excerpt_read(arena *mem, const frame *f, unsigned margin)
{
    struct stat info;
    if (!f->file || !f->line || stat(f->file, &info) != 0 || !S_ISREG(info.st_mode) ||
        info.st_size > FILE_LIMIT_BYTES)
        return (excerpt){0};
    arena *scratch = arena_create();
    excerpt out = {0};
    str text;
    diag unused;
    if (file_read_text(scratch, f->file, &text, &unused) == ST_OK)
        out = take_lines(mem, text.at, f->line, margin);
    arena_destroy(scratch);
    return out;
}
