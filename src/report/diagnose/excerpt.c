/* The lines of a source file around the one that a frame names. */
#include "report/diagnose/excerpt.h"

#include "base/file.h"

#include <sys/stat.h>

enum { FILE_LIMIT_BYTES = 64 << 20, LINE_LIMIT_BYTES = 200, KEPT_FILES = 16 };

typedef struct {
    arena *mem; /* NULL in an unused one */
    struct stat info;
    VEC(str) lines;
} source_file;

/* Most findings lie in a few files, which may be long. */
static source_file kept[KEPT_FILES];
static size_t files_read;

static const char *cut(arena *mem, const char *text, size_t length)
{
    if (length <= LINE_LIMIT_BYTES)
        return arena_strndup(mem, text, length);
    length = LINE_LIMIT_BYTES;
    while (length && (text[length] & 0xc0) == 0x80) /* within a UTF-8 character */
        length--;
    return arena_printf(mem, "%.*s...", (int)length, text);
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static const source_file *source_at(const char *path, const struct stat *info)
{
    for (const source_file *file = kept; file < kept + KEPT_FILES; file++)
        if (file->mem && is_unchanged(&file->info, info))
            return file;
    source_file *file = &kept[files_read++ % KEPT_FILES];
    arena_destroy(file->mem);
    *file = (source_file){arena_create(), *info};
    str text;
    diag unused;
    if (file_read_text(file->mem, path, &text, &unused) != ST_OK)
        return file;
    for (const char *at = text.at; *at; at += *at == '\n') {
        VEC_PUSH(file->mem, file->lines, (str){at, strcspn(at, "\n")});
        at += VEC_LAST(file->lines).length;
    }
    return file;
}

excerpt excerpt_read(arena *mem, const frame *f, unsigned margin)
{
    struct stat info;
    if (!f->file || !f->line || stat(f->file, &info) != 0 || !S_ISREG(info.st_mode) ||
        info.st_size > FILE_LIMIT_BYTES)
        return (excerpt){0};
    const source_file *file = source_at(f->file, &info);
    if (f->line > file->lines.count)
        return (excerpt){0};
    excerpt out = {f->line > margin ? f->line - margin : 1};
    for (size_t i = out.first_line - 1; i < MIN((size_t)f->line + margin, file->lines.count); i++)
        VEC_PUSH(mem, out.lines, cut(mem, file->lines.at[i].at, file->lines.at[i].length));
    return out;
}
