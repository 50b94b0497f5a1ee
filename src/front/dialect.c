/* Finds the files that clang refused for a spelling that nvcc takes, and substitutes mended copies.
 */
#include "front/dialect.h"

#include "base/file.h"
#include "front/repair.h"
#include "front/respell.h"

#include <unistd.h>

enum { MENDINGS_MAX = 32 };

typedef struct {
    const char *name;
    complaints complaints;
} refused_file;

typedef VEC(refused_file) refused_files;

static str kept(arena *mem, strbuf *text)
{
    str copy = str_of(arena_strndup(mem, text->at, text->length));
    strbuf_free(text);
    return copy;
}

/* The other steps would not leave their own output alone, so they run only once. */
static str respell(arena *mem, str text, complaints all, bool is_original)
{
    static void (*const steps[])(str, strbuf *) = {asm_escape_registers, respell_chevrons,
                                                   respell_pragma_macros};
    strbuf out = {0};
    repair_text(mem, text, all, &out);
    text = kept(mem, &out);
    for (size_t i = 0; is_original && i < COUNT_OF(steps); i++) {
        steps[i](text, &out);
        text = kept(mem, &out);
    }
    return text;
}

static const char *path_of(const toolchain *t, const source_file *s, const char *named)
{
    return s->folder && named[0] != '/' ? arena_printf(t->mem, "%s/%s", s->folder, named) : named;
}

static bool mend_file(toolchain *t, source_file *s, const refused_file *file)
{
    const char *flag = arena_printf(t->mem, "-Xclang=%s;", file->name), *earlier_copy = NULL;
    VEC_EACH (earlier, s->args.language)
        if (text_starts_with(*earlier, flag))
            earlier_copy = *earlier + strlen(flag);
    const char *copy = earlier_copy ? earlier_copy : toolchain_temporary(t, ".mended");
    str text;
    diag ignored;
    if (file_read(t->mem, earlier_copy ? copy : path_of(t, s, file->name), &text, &ignored) !=
        ST_OK)
        return false;
    str mended = respell(t->mem, text, file->complaints, !earlier_copy);
    bool done = !str_equal(mended, text) && file_replace(copy, mended, &ignored) == ST_OK;
    if (done && !earlier_copy) {
        VEC_PUSH(t->mem, s->args.language, "-Xclang=-remap-file");
        VEC_PUSH(t->mem, s->args.language, arena_printf(t->mem, "%s%s", flag, copy));
    }
    return done;
}

static unsigned take_last_number(char *place)
{
    char *colon = strrchr(place, ':');
    if (!colon)
        return 0;
    *colon = '\0';
    return (unsigned)strtoul(colon + 1, NULL, 10);
}

/* Leaves only the file of "FILE:LINE:COLUMN" in `place`. Its name may hold colons. */
static void add_complaint(arena *mem, refused_files *files, char *place, const char *message)
{
    complaint c = {.column = take_last_number(place), .message = message};
    c.line = take_last_number(place);
    size_t at = 0;
    while (at < files->count && !text_is(files->at[at].name, place))
        at++;
    if (at == files->count)
        VEC_PUSH(mem, *files, (refused_file){place});
    VEC_PUSH(mem, files->at[at].complaints, c);
}

/* In the order of their first errors. */
static refused_files read_messages(arena *mem, const char *messages)
{
    refused_files files = {0};
    const char *last_error = "";
    for (size_t length; *messages; messages += length + (messages[length] == '\n')) {
        length = strcspn(messages, "\n");
        char *line = arena_strndup(mem, messages, length);
        char *error = strstr(line, ": error: ");
        char *expansion = strstr(line, ": note: expanded from macro");
        char *mark = error ? error : strstr(line, ": note: previous declaration");
        last_error = error ? error + 1 : last_error;
        if (!mark && !expansion)
            continue;
        *(mark ? mark : expansion) = '\0';
        add_complaint(mem, &files, line, mark ? last_error : "");
    }
    return files;
}

/* Libraries such as Eigen have code for both compilers, and choose by this macro. */
static bool hide_nvcc(toolchain *t, source_file *s, const char *header)
{
    static const char flag[] = "-U__NVCC__";
    VEC_EACH (earlier, s->args.language)
        if (text_is(*earlier, flag))
            return false;
    VEC_PUSH(t->mem, s->args.language, flag);
    s->remark = arena_printf(
        t->mem,
        "warpsan: %s does not compile with __NVCC__ defined, so %s was compiled without it\n",
        header, s->path);
    return true;
}

bool dialect_mend(toolchain *t, source_file *s, const char *messages)
{
    bool mended = false;
    const char *first_refused = NULL;
    refused_files files = read_messages(t->mem, messages);
    VEC_EACH (file, files) {
        mended |= s->mendings < MENDINGS_MAX && mend_file(t, s, file);
        if (!first_refused && access(path_of(t, s, file->name), F_OK) == 0)
            first_refused = file->name;
    }
    s->mendings++;
    bool is_in_header = first_refused && !text_is(first_refused, s->path);
    return mended ||
           (s->language == LANGUAGE_CUDA && is_in_header && hide_nvcc(t, s, first_refused));
}
