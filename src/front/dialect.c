/* Finds the files that clang refused for their inline PTX, and substitutes mended copies. */
#include "front/dialect.h"

#include "base/file.h"
#include "front/asm_registers.h"

static bool mend_file(toolchain *t, source_file *s, const char *named)
{
    const char *flag = arena_printf(t->mem, "-Xclang=%s;", named);
    VEC_EACH (earlier, s->args.language)
        if (text_starts_with(*earlier, flag))
            return false;
    const char *file =
        s->folder && named[0] != '/' ? arena_printf(t->mem, "%s/%s", s->folder, named) : named;
    const char *copy = toolchain_temporary(t, ".mended");
    str text;
    diag ignored;
    if (file_read(t->mem, file, &text, &ignored) != ST_OK)
        return false;
    strbuf mended = {0};
    asm_escape_registers(text, &mended);
    bool done = file_replace(copy, (str){mended.at, mended.length}, &ignored) == ST_OK;
    strbuf_free(&mended);
    if (done) {
        VEC_PUSH(t->mem, s->args.language, "-Xclang=-remap-file");
        VEC_PUSH(t->mem, s->args.language, arena_printf(t->mem, "%s%s", flag, copy));
    }
    return done;
}

/* "FILE:LINE:COLUMN: error: ..." without all but the file, whose name may hold colons. */
static const char *file_before(char *line, char *error)
{
    *error = '\0';
    for (int i = 0; i < 2 && strrchr(line, ':'); i++)
        *strrchr(line, ':') = '\0';
    return line;
}

bool dialect_mend(toolchain *t, source_file *s, const char *messages)
{
    bool mended = false;
    for (size_t length; *messages; messages += length + (messages[length] == '\n')) {
        length = strcspn(messages, "\n");
        char *line = arena_strndup(t->mem, messages, length);
        char *error = strstr(line, ": error: invalid ");
        if (error && strstr(error, " inline as"))
            mended |= mend_file(t, s, file_before(line, error));
    }
    return mended;
}
