/* Reads one option by the table in options.def, and describes them all. */
#include "options/table.h"

#include "base/memory.h"
#include "base/str.h"
#include "channel/channel.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    option_id id;
    unsigned commands;
    const char *name, *value, *help;
    bool is_shared;
    char letter;
} option;

enum {
    RUN = COMMAND_RUN,
    MERGE = COMMAND_MERGE,
    PROFILE = COMMAND_PROFILE,
    PTX = COMMAND_PTX,
    CHECK = COMMAND_CHECK
};

static const option table[] = {
#define OPTION(id, commands, name, value, help) {OPTION_##id, commands, name, value, help},
#define SHARED_OPTION(id, commands, name, letter, value, help) \
    {OPTION_##id, commands, name, value, help, true, letter},
#define IDLE_OPTION(name, value) {OPTION_IDLE, RUN, name, value, NULL, true},
#include "options/options.def"
};

#define EACH_OPTION(o) for (const option *(o) = table; (o) < table + COUNT_OF(table); (o)++)

static bool takes(command_id command, const option *o)
{
    return o->commands & (command == COMMAND_MERGE ? MERGE | RUN : command);
}

static status refuse(command_id command, str word, diag *d)
{
    static const char *const advice[] = {
        [RUN] = "see warpsan --help",
        [MERGE] = "see warpsan --help",
        [PROFILE] = "see warpsan profile --help",
        [PTX] = "see warpsan ptx --help",
        [CHECK] = "the compiler's flags go after '--'",
    };
    return DIAG(d, ST_BAD_INPUT, "unknown option %.*s; %s", STR_ARG(word), advice[command]);
}

/* NULL if the option takes a number, any text, or nothing. */
static const char *choices_of(const option *o)
{
#define X(id, name) "|" name
    static const char techniques[] = TECHNIQUES(X), schemes[] = SCHEMES(X);
#undef X
    if (o->id == OPTION_SCHEME)
        return schemes + 1;
    if (o->id == OPTION_DISABLE)
        return techniques + 1;
    return o->value && strchr(o->value, '|') ? o->value : NULL;
}

/* The value's place among the choices, in either case; or -1. */
static int place_among(const char *choices, const char *value)
{
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(value) && strncasecmp(choices, value, length) == 0)
            return index;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

static int choose(const char *choices, const char *value)
{
    int place = place_among(choices, value);
    if (place < 0 && place_among("true|on|1", value) >= 0)
        return place_among(choices, "yes");
    if (place < 0 && place_among("false|off|0", value) >= 0)
        return place_among(choices, "no");
    return place;
}

static status read_value(const option *o, given_option *given, diag *d)
{
    const char *text = given->text, *choices = choices_of(o);
    if (choices) {
        int choice = choose(choices, text);
        given->number = choice;
        return choice < 0 ? DIAG(d, ST_BAD_INPUT, "--%s takes %s, not '%s'", o->name, choices, text)
                          : ST_OK;
    }
    if (place_among("N|BYTES|MIB", o->value) < 0)
        return ST_OK;
    char *end;
    errno = 0;
    given->number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return DIAG(d, ST_BAD_INPUT, "--%s takes a whole number, not '%s'", o->name, text);
    return ST_OK;
}

/* Only compute-sanitizer's options may be abbreviated, so that none of ours breaks a script. */
static status find_by_name(command_id command, str word, const option **out, diag *d)
{
    str name = {word.at + 2, word.length - 2};
    const option *first = NULL, *second = NULL;
    EACH_OPTION(o)
    {
        if (!takes(command, o))
            continue;
        if (str_is(name, o->name)) {
            *out = o;
            return ST_OK;
        }
        if (o->is_shared && name.length && strncmp(o->name, name.at, name.length) == 0)
            *(first ? &second : &first) = o;
    }
    if (second)
        return DIAG(d, ST_BAD_INPUT, "--%.*s could be --%s or --%s", STR_ARG(name), first->name,
                    second->name);
    *out = first;
    return first ? ST_OK : refuse(command, word, d);
}

/* "--" name ["=" value] | "-" letter [["="] value] */
static status find_option(command_id command, const char *word, const option **out,
                          const char **value, diag *d)
{
    if (text_starts_with(word, "--")) {
        str name = {word, strcspn(word, "=")};
        *value = name.at[name.length] ? name.at + name.length + 1 : NULL;
        return find_by_name(command, name, out, d);
    }
    EACH_OPTION(o)
    {
        if (takes(command, o) && o->letter && o->letter == word[1] && (o->value || !word[2])) {
            *value = word[2] ? word + 2 + (word[2] == '=') : NULL;
            *out = o;
            return ST_OK;
        }
    }
    return refuse(command, str_of(word), d);
}

status option_read(command_id command, char ***argv, given_option *out, diag *d)
{
    const option *o = NULL;
    const char *value = NULL;
    status st = find_option(command, *(*argv)++, &o, &value, d);
    if (st != ST_OK)
        return st;
    if (value && !o->value)
        return DIAG(d, ST_BAD_INPUT, "--%s takes no value", o->name);
    if (o->value && !value && **argv)
        value = *(*argv)++;
    if (o->value && (!value || (!*value && o->id != OPTION_PREFIX)))
        return DIAG(d, ST_BAD_INPUT, "--%s needs a value: %s", o->name, o->value);
    *out = (given_option){o->id, o->name, value};
    return value ? read_value(o, out, d) : ST_OK;
}

void options_print_help(command_id command, FILE *out)
{
    EACH_OPTION(o)
    {
        if (!o->help || !(o->commands & command))
            continue;
        fprintf(out, "  --%s%s%s\n      %s", o->name, o->value ? " " : "", o->value ? o->value : "",
                o->help);
        if (o->letter)
            fprintf(out, " (also -%c)", o->letter);
        fputc('\n', out);
        if (choices_of(o) && choices_of(o) != o->value)
            fprintf(out, "      %s\n", choices_of(o));
    }
}
