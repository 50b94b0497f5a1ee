/* Finds the files that clang refused for a spelling that nvcc takes, and substitutes mended copies.
 */
#include "front/dialect.h"

#include "base/file.h"
#include "front/respell.h"

#include <stdio.h>
#include <unistd.h>

static str respell(arena *mem, str text)
{
    static void (*const steps[])(str, strbuf *) = {asm_escape_registers, respell_chevrons,
                                                   respell_pragma_macros};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        strbuf out = {0};
        steps[i](text, &out);
        text = str_of(arena_strndup(mem, out.at, out.length));
        strbuf_free(&out);
    }
    return text;
}

static const char *path_of(const toolchain *t, const source_file *s, const char *named)
{
    return s->folder && named[0] != '/' ? arena_printf(t->mem, "%s/%s", s->folder, named) : named;
}

static bool mend_file(toolchain *t, source_file *s, const char *named)
{
    const char *flag = arena_printf(t->mem, "-Xclang=%s;", named);
    VEC_EACH (earlier, s->args.language)
        if (text_starts_with(*earlier, flag))
            return false;
    const char *copy = toolchain_temporary(t, ".mended");
    str text;
    diag ignored;
    if (file_read(t->mem, path_of(t, s, named), &text, &ignored) != ST_OK)
        return false;
    str mended = respell(t->mem, text);
    bool done = !str_equal(mended, text) && file_replace(copy, mended, &ignored) == ST_OK;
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

/* Libraries such as Eigen have code for both compilers, and choose by this macro. */
static bool hide_nvcc(toolchain *t, source_file *s, const char *header)
{
    static const char flag[] = "-U__NVCC__";
    VEC_EACH (earlier, s->args.language)
        if (text_is(*earlier, flag))
            return false;
    VEC_PUSH(t->mem, s->args.language, flag);
    fprintf(stderr, "warpsan: %s does not compile; trying %s again with __NVCC__ undefined\n",
            header, s->path);
    return true;
}

bool dialect_mend(toolchain *t, source_file *s, const char *messages)
{
    bool mended = false;
    const char *first_refused = NULL;
    for (size_t length; *messages; messages += length + (messages[length] == '\n')) {
        length = strcspn(messages, "\n");
        char *line = arena_strndup(t->mem, messages, length);
        char *error = strstr(line, ": error: ");
        char *mark = error ? error : strstr(line, ": note: expanded from macro");
        if (!mark)
            continue;
        const char *file = file_before(line, mark);
        mended |= mend_file(t, s, file);
        if (!first_refused && error && access(path_of(t, s, file), F_OK) == 0)
            first_refused = file;
    }
    bool is_in_header = first_refused && !text_is(first_refused, s->path);
    return mended ||
           (s->language == LANGUAGE_CUDA && is_in_header && hide_nvcc(t, s, first_refused));
}
