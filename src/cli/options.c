/* Parses and describes the options in options.def. */
#include "cli/options.h"

#include "base/memory.h"
#include "base/str.h"

#include <stdlib.h>

typedef enum {
#define OPTION(id, name, value, help) OPTION_##id,
#include "cli/options.def"
#undef OPTION
} option_id;

typedef struct {
    const char *name, *value, *help;
} option;

static const option table[] = {
#define OPTION(id, name, value, help) {name, value, help},
#include "cli/options.def"
#undef OPTION
};

/* NULL if the option takes any text, or none. */
static const char *choices_of(const option *o)
{
#define X(id, name) "|" name
    static const char techniques[] = TECHNIQUES(X), schemes[] = SCHEMES(X);
#undef X
    if (o == &table[OPTION_SCHEME])
        return schemes + 1;
    if (o == &table[OPTION_DISABLE])
        return techniques + 1;
    return o->value && strchr(o->value, '|') ? o->value : NULL;
}

/* The value's place among the choices; or -1. */
static int choose(const char *choices, const char *value)
{
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, "|");
        if (str_is((str){choices, length}, value))
            return index;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

static void append(char list[SETTING_TEXT_BYTES], const char *item)
{
    size_t length = strlen(list);
    snprintf(list + length, SETTING_TEXT_BYTES - length, "%s%s", length ? "," : "", item);
}

static void apply(option_id id, const char *value, unsigned choice, options *out)
{
    run_settings *settings = &out->settings;
    /* clang-format off */
    switch (id) {
    case OPTION_DEVICE:        out->device = choice; break;
    case OPTION_JSON:          out->json_path = value; break;
    case OPTION_LEAK_CHECK:    settings->leak_check = choice; break;
    case OPTION_HOST_POINTERS: settings->host_pointers_are_errors = choice; break;
    case OPTION_LIST_KERNELS:  settings->list_kernels = true; break;
    case OPTION_PROOFS:        settings->proofs = choice; break;
    case OPTION_ALLOCATOR:     settings->driver_allocator = choice; break;
    case OPTION_SCHEME:        settings->scheme = choice; break;
    case OPTION_SCHEME_OPTION: append(settings->scheme_options, value); break;
    case OPTION_FRAMEWORKS:    settings->frameworks_off = choice; break;
    case OPTION_NVTX:          settings->nvtx_off = choice; break;
    case OPTION_PADDING:       settings->padding_bytes = strtoull(value, NULL, 10); break;
    case OPTION_BLOCKING:      settings->blocking_launches = true; break;
    case OPTION_KERNEL_NAME:   append(settings->kernel_names, value); break;
    case OPTION_KERNEL_NAME_EXCLUDE: append(settings->excluded_kernel_names, value); break;
    case OPTION_LAUNCH_SKIP:   settings->launch_skip = strtoull(value, NULL, 10); break;
    case OPTION_LAUNCH_COUNT:  settings->launch_count = strtoull(value, NULL, 10); break;
    case OPTION_DESTROY:       settings->destroy_on_error = choice; break;
    case OPTION_STREAM_RACES:  settings->stream_races = choice; break;
    case OPTION_API_ERRORS:    settings->api_errors = choice; break;
    case OPTION_DISABLE:       settings->disabled |= 1U << choice; break;
    case OPTION_CACHE_DIR:     out->cache_folder = value; break;
    case OPTION_CACHE_SIZE:    settings->cache_limit_bytes = strtoull(value, NULL, 10) << 20; break;
    case OPTION_NO_CACHE:      out->no_cache = true; break;
    case OPTION_HELP:          out->help = true; break;
    case OPTION_VERSION:       out->version = true; break;
    }
    /* clang-format on */
}

/* No abbreviations: one that works today would break when an option is added. */
static const option *find_option(str word)
{
    if (str_is(word, "-h"))
        return &table[OPTION_HELP];
    for (size_t i = 0; i < COUNT_OF(table) && text_starts_with(word.at, "--"); i++)
        if (str_is((str){word.at + 2, word.length - 2}, table[i].name))
            return &table[i];
    return NULL;
}

/* --name | --name=value | --name value */
status options_parse_one(char ***argv, options *out, diag *d)
{
    const char *text = *(*argv)++;
    str word = {text, strcspn(text, "=")};
    const option *o = find_option(word);
    if (!o)
        return DIAG(d, ST_BAD_INPUT, "unknown option %.*s; see warpsan --help", STR_ARG(word));
    const char *value = text[word.length] ? text + word.length + 1 : NULL;
    if (value && !o->value)
        return DIAG(d, ST_BAD_INPUT, "--%s takes no value", o->name);
    if (o->value && !value && **argv)
        value = *(*argv)++;
    if (o->value && (!value || !*value))
        return DIAG(d, ST_BAD_INPUT, "--%s needs a value: %s", o->name, o->value);
    int choice = value && choices_of(o) ? choose(choices_of(o), value) : 0;
    if (choice < 0)
        return DIAG(d, ST_BAD_INPUT, "--%s takes %s, not '%s'", o->name, choices_of(o), value);
    apply(o - table, value, choice, out);
    return ST_OK;
}

status options_parse(char **argv, options *out, diag *d)
{
    *out = (options){0};
    while (*argv && **argv == '-' && !text_is(*argv, "--")) {
        status st = options_parse_one(&argv, out, d);
        if (st != ST_OK)
            return st;
    }
    out->command = argv + (*argv && text_is(*argv, "--"));
    return ST_OK;
}

void options_print_help(FILE *out)
{
    for (const option *o = table; o < table + COUNT_OF(table); o++) {
        fprintf(out, "  --%s%s%s\n      %s\n", o->name, o->value ? " " : "",
                o->value ? o->value : "", o->help);
        if (choices_of(o) && choices_of(o) != o->value)
            fprintf(out, "      %s\n", choices_of(o));
    }
}
