/* Reads nvcc's options, from one table. A host compiler's usual options are read too. */
#include "front/nvcc_args.h"

#include "base/file.h"

#include <ctype.h>

enum { OPTIONS_FILE_DEPTH_MAX = 8, OPTIONS_FILES_MAX = 256 };

typedef enum {
    NO_VALUE,
    VALUE,  /* -name value, -name=value */
    LIST,   /* a VALUE, split at commas */
    JOINED, /* a VALUE, or -namevalue */
} option_form;

typedef enum {
    IGNORE,    /* it means nothing to clang, though nvcc may still need it to link */
    NO_CODE,   /* no device code comes of the command */
    NVCC_ONLY, /* only nvcc can make the code that it asks for */
    LANGUAGE,
    HOST,
    HOST_LIST,
    LINK,
    FEATURE, /* it defines the macro that is its spelling */
    PTXAS,
    DEPENDENCIES,
    TARGET,
    OUTPUT,
    OUTPUT_FOLDER,
    WARNING_KINDS,
    FORWARD,
    INPUT_LANGUAGE,
    OPTIONS_FILE,
    COMPILE,
    COMPILE_RELOCATABLE,
    RELOCATABLE,
    VERBOSE,
    DEFAULT_STREAM,
    DEVICE_DEBUG,
    FAST_MATH,
    CONTRACTION,
    DENORMALS,
    DIVISION,
    SQUARE_ROOT,
} option_role;

typedef struct {
    const char *name, *long_name;
    option_form form;
    option_role role;
    const char *spelling; /* for clang, followed by the value; NULL keeps the name */
} option;

static const option options[] = {
#include "front/nvcc_options.def"
};

typedef struct {
    arena *mem;
    const char *folder;
    nvcc_args *out;
    diag *d;
    int depth, files_read;
} parser;

void words_append(arena *mem, words *to, words more)
{
    VEC_EACH (word, more)
        VEC_PUSH(mem, *to, *word);
}

/* Copies one word to `word` and returns what follows it. */
static const char *take_word(const char *at, char *word)
{
    for (char quote = 0; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (*at == '\\' && at[1] == '\n' && quote != '\'')
            at++;
        else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            *word++ = *++at;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? 0 : *at);
        else
            *word++ = *at;
    }
    *word = 0;
    return at;
}

words words_split(arena *mem, const char *command)
{
    words all = {0};
    char *next = arena_alloc(mem, strlen(command) + 1);
    while (*(command += strspn(command, " \t\r\n\v\f"))) {
        if (text_starts_with(command, "\\\n")) {
            command += 2;
            continue;
        }
        command = take_word(command, next);
        VEC_PUSH(mem, all, next);
        next += strlen(next) + 1;
    }
    return all;
}

void words_add(arena *mem, words *to, const char *text)
{
    words_append(mem, to, words_split(mem, text));
}

/* What follows the option's name in `word`, or NULL if it is another option. */
static const char *match(const option *o, const char *word)
{
    const char *names[] = {o->name, o->long_name};
    for (int i = 0; i < 2 && names[i]; i++) {
        if (!text_starts_with(word, names[i]))
            continue;
        const char *rest = word + strlen(names[i]);
        if (!*rest || *rest == '=' || (o->form == JOINED && i == 0))
            return rest;
    }
    return NULL;
}

static void note_architecture(parser *p, const char *value)
{
    const char *number = strpbrk(value, "0123456789");
    if (number && !p->out->arch)
        p->out->arch = arena_printf(p->mem, "sm_%.*s", (int)strspn(number, "0123456789af"), number);
}

/* nvcc lets the host compiler preprocess both sides, and follows its choice of types. */
static bool shapes_language(const char *word)
{
    return (word[0] == '-' && word[1] && strchr("DIU", word[1])) ||
           text_starts_with(word, "-std=") || text_is(word, "-funsigned-char") ||
           text_is(word, "-fsigned-char") || text_starts_with(word, "-fconstexpr-depth") ||
           text_is(word, "-fms-extensions");
}

static void add_host_option(parser *p, const char *word)
{
    words *to = shapes_language(word)            ? &p->out->language
                : text_starts_with(word, "-Wl,") ? &p->out->link
                                                 : &p->out->host;
    VEC_PUSH(p->mem, *to, word);
}

static status parse_words(parser *p, words arguments);

static status read_options_file(parser *p, const char *path)
{
    if (p->depth == OPTIONS_FILE_DEPTH_MAX)
        return DIAG(p->d, ST_BAD_INPUT, "%s: options files include each other without end", path);
    if (p->files_read++ == OPTIONS_FILES_MAX)
        return DIAG(p->d, ST_UNSUPPORTED, "%s: more than %d options files", path,
                    OPTIONS_FILES_MAX);
    if (p->folder && path[0] != '/')
        path = arena_printf(p->mem, "%s/%s", p->folder, path);
    VEC_PUSH(p->mem, p->out->options_files, path);
    str text;
    status st = file_read_text(p->mem, path, &text, p->d);
    p->depth++;
    if (st == ST_OK)
        st = parse_words(p, words_split(p->mem, text.at));
    p->depth--;
    return st;
}

static void apply_setting(parser *p, option_role role, const char *value)
{
    nvcc_args *out = p->out;
    if (role == DEFAULT_STREAM && text_is(value, "per-thread"))
        VEC_PUSH(p->mem, out->language, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM");
    option_choice *choices[] = {[CONTRACTION] = &out->math.contracts,
                                [DENORMALS] = &out->math.flushes_denormals,
                                [DIVISION] = &out->math.precise_division,
                                [SQUARE_ROOT] = &out->math.precise_square_root};
    if (choices[role])
        *choices[role] = text_is(value, "true") ? CHOICE_YES : CHOICE_NO;
    if (role == OUTPUT)
        out->output = value;
    if (role == OUTPUT_FOLDER)
        out->output_folder = value;
    out->makes_no_code |= role == NO_CODE;
    out->forwards_unknown |= role == FORWARD;
    out->all_cuda |= role == INPUT_LANGUAGE && (text_is(value, "cu") || text_is(value, "cuda"));
    out->compile_only |= role == COMPILE || role == COMPILE_RELOCATABLE;
    out->relocatable |= role == COMPILE_RELOCATABLE || (role == RELOCATABLE && *value == 't');
    out->device_debug |= role == DEVICE_DEBUG;
    out->math.is_fast |= role == FAST_MATH;
    out->verbose |= role == VERBOSE;
}

static status apply(parser *p, const option *o, const char *value)
{
    nvcc_args *out = p->out;
    words *lists[] = {
        [LANGUAGE] = &out->language, [HOST] = &out->host,   [LINK] = &out->link,
        [FEATURE] = &out->features,  [PTXAS] = &out->ptxas, [DEPENDENCIES] = &out->dependencies,
        [TARGET] = &out->targets,
    };
    if (o->role == OPTIONS_FILE)
        return read_options_file(p, value);
    if (o->role == NVCC_ONLY)
        out->nvcc_only = o->name;
    if (o->role == TARGET)
        note_architecture(p, value);
    if (o->role == HOST_LIST) {
        words parts = words_split(p->mem, value);
        VEC_EACH (part, parts)
            add_host_option(p, *part);
    } else if (o->role >= LANGUAGE && o->role <= TARGET) {
        const char *name = o->spelling ? o->spelling : o->name;
        VEC_PUSH(p->mem, *lists[o->role], arena_printf(p->mem, "%s%s", name, value));
    } else {
        apply_setting(p, o->role, value);
    }
    return ST_OK;
}

static status apply_each(parser *p, const option *o, const char *value)
{
    bool splits = o->form == LIST || (o->form == JOINED && o->role != OUTPUT && o->name[1] != 'D');
    if (!splits || text_starts_with(value, "-Wl,"))
        return apply(p, o, value);
    for (;; value++) {
        size_t length = strcspn(value, ",");
        status st = apply(p, o, arena_strndup(p->mem, value, length));
        value += length;
        if (st != ST_OK || !*value)
            return st;
    }
}

static status parse_other(parser *p, const char *word)
{
    if (word[0] == '@')
        return read_options_file(p, word + 1);
    if (word[0] != '-')
        VEC_PUSH(p->mem, p->out->inputs, word);
    else if (word[1] == 'W' || word[1] == 'g' || text_is(word, "-pthread") ||
             (word[1] == 'f' && !text_starts_with(word, "-fatbin")) ||
             text_starts_with(word, "-march="))
        add_host_option(p, word);
    else
        VEC_PUSH(p->mem, p->out->unknown, word);
    return ST_OK;
}

/* A host compiler's -Werror takes no value, and a file may follow it. */
static bool is_value_of(const option *o, const char *next)
{
    if (o->role == WARNING_KINDS)
        return *next != '-' && !strpbrk(next, "./");
    return o->form != NO_VALUE;
}

static status parse_words(parser *p, words arguments)
{
    status st = ST_OK;
    for (size_t i = 0; i < arguments.count && st == ST_OK; i++) {
        const char *word = arguments.at[i], *rest = NULL;
        const option *o = options;
        while (o < options + COUNT_OF(options) && !(rest = match(o, word)))
            o++;
        const char *next = i + 1 < arguments.count ? arguments.at[i + 1] : NULL;
        bool takes_next = rest && !*rest && next && is_value_of(o, next);
        if (rest ? o->role != OPTIONS_FILE : word[0] != '@')
            words_append(p->mem, &p->out->all, (words){arguments.at + i, 1 + takes_next});
        if (!rest)
            st = parse_other(p, word);
        else if (*rest || o->form == NO_VALUE || (o->role == WARNING_KINDS && !takes_next))
            st = apply_each(p, o, rest + (*rest == '='));
        else if (takes_next)
            st = apply_each(p, o, arguments.at[++i]);
        else
            st = DIAG(p->d, ST_BAD_INPUT, "option '%s' needs a value", word);
    }
    return st;
}

status nvcc_args_parse(arena *mem, words arguments, const char *folder, nvcc_args *out, diag *d)
{
    return parse_words(&(parser){mem, folder, out, d}, arguments);
}
