/* Turns clang's complaints into edits of a source. */
#include "front/repair.h"

#include "front/respell.h"

#include <ctype.h>

typedef struct {
    size_t offset, length;
    const char *text;
} edit;

typedef struct {
    arena *mem;
    str text;
    VEC(edit) edits;
} editor;

static void replace(editor *e, const char *at, size_t length, const char *text)
{
    edit added = {(size_t)(at - e->text.at), length, text};
    VEC_EACH (earlier, e->edits) /* each instance of a template complains */
        if (earlier->offset == added.offset && text_is(earlier->text, text))
            return;
    VEC_PUSH(e->mem, e->edits, added);
}

/* The last such word before `at` in the same declaration, or NULL. */
static const char *word_before(const editor *e, const char *at, const char *word)
{
    for (; at > e->text.at && !strchr(";{}", at[-1]); at--)
        if (str_is((str){at - 1, token_length(at - 1)}, word))
            return at - 1;
    return NULL;
}

/* nvcc never runs the constructor of a __shared__ variable. `__shared__ T a[4];` becomes a typedef,
 * a union that holds one without constructing it, and a reference with the variable's name. */
static void leave_unconstructed(editor *e, const char *at)
{
    const char *space = word_before(e, at, "__shared__"), *end = strchr(at, ';');
    const char *storage_class = word_before(e, at, "static");
    if (!space || !end)
        return;
    const char *name = arena_strndup(e->mem, at, token_length(at));
    if (storage_class)
        replace(e, storage_class, strlen("static"), "");
    replace(e, space, strlen("__shared__"), "typedef");
    replace(e, at + strlen(name), 0, "__type");
    replace(e, end, 0,
            arena_printf(e->mem,
                         "; alignas(%1$s__type) static __shared__ __warpsan_storage<%1$s__type> "
                         "%1$s%2$s; static constexpr %1$s__type &%1$s = %1$s%2$s.value",
                         name, REPAIR_STORAGE_SUFFIX));
}

/* `extern __shared__ int a[32];` has the size that the launch gives. */
static void drop_first_extent(editor *e, const char *at)
{
    at += strcspn(at, "[;");
    if (*at == '[')
        replace(e, at + 1, strcspn(at + 1, "]\n"), "");
}

/* nvcc joins the execution spaces of a function's declarations, where clang would overload. The
 * attributes go before `Box<T>::get`. */
static void run_on_both_sides(editor *e, const char *at)
{
    for (int depth = 0; at > e->text.at; at--) {
        depth += (at[-1] == '>') - (at[-1] == '<');
        if (!depth && !isalnum((unsigned char)at[-1]) && !strchr("_:<~", at[-1]))
            break;
    }
    replace(e, at, 0, " __attribute__((host, device)) ");
}

/* nvcc only warns of a hint that it cannot use. */
static void drop_unroll_hint(editor *e, const char *at)
{
    enum { DISTANCE_MAX = 400 };
    for (const char *p = at; p >= e->text.at && at - p < DISTANCE_MAX; p--) {
        if (text_starts_with(p, "#pragma unroll")) {
            replace(e, p, strcspn(p, "\r\n"), "");
            return;
        }
    }
}

static const struct {
    const char *message;
    void (*repair)(editor *e, const char *at);
} repairs[] = {
    {"initialization is not supported for __shared__", leave_unconstructed},
    {"cannot be 'extern'", drop_first_extent},
    {"cannot overload __host__", run_on_both_sides},
    {"cannot overload __device__", run_on_both_sides},
    {"loop to follow '#pragma unroll'", drop_unroll_hint},
    {"duplicate directives '#pragma unroll", drop_unroll_hint},
    {"incompatible directives '#pragma unroll", drop_unroll_hint},
    {"'; must be positive", drop_unroll_hint},
};

/* NULL if the text has no such place. */
static const char *place_of(str text, complaint c)
{
    const char *at = text.at;
    for (unsigned line = 1; at && line < c.line; line++)
        at = (at = strchr(at, '\n')) ? at + 1 : NULL;
    return at && c.column && c.column <= strcspn(at, "\n") ? at + c.column - 1 : NULL;
}

static int by_offset(const void *left, const void *right)
{
    const edit *a = left, *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    /* The end of a name comes before the end of its declaration. */
    return strcmp(b->text, a->text);
}

void repair_text(arena *mem, str text, complaints all, strbuf *out)
{
    editor e = {mem, text};
    VEC_EACH (c, all) {
        for (size_t i = 0; i < COUNT_OF(repairs); i++) {
            const char *at = strstr(c->message, repairs[i].message) ? place_of(text, *c) : NULL;
            if (at)
                repairs[i].repair(&e, at);
        }
    }
    if (e.edits.count)
        qsort(e.edits.at, e.edits.count, sizeof *e.edits.at, by_offset);
    size_t done = 0;
    VEC_EACH (each, e.edits) {
        if (each->offset < done)
            continue;
        strbuf_add(out, (str){text.at + done, each->offset - done});
        strbuf_puts(out, each->text);
        done = each->offset + each->length;
    }
    strbuf_add(out, (str){text.at + done, text.length - done});
}
