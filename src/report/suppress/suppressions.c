/* Reads and writes suppressions in our own format, which has one rule a line.
 *
 * rule:      (kind | "*") {condition} ["#" comment]
 * condition: key "=" value
 * value:     text in quotes, or else all that comes before the next key */
#include "report/suppress/suppression_rule.h"

#include "base/file.h"
#include "report/diagnose/demangle.h"
#include "report/diagnose/escape.h"

#include <ctype.h>

static const char *const key_names[] = {
#define X(id, name) name,
    KEYS(X)
#undef X
};

/* Reading. */

#define BLANKS " \t\r"

/* The length of the word, if the text starts with a word and "=". */
static size_t key_length(const char *text)
{
    size_t length = 0;
    while (isalpha((unsigned char)text[length]))
        length++;
    const char *sign = text + length + strspn(text + length, BLANKS);
    return sign[0] == '=' && sign[1] != '=' ? length : 0;
}

static bool is_end(const char *text)
{
    return !*text || *text == '#';
}

static status parse_value(arena *mem, const char **at, char **value, diag *d)
{
    const char *start = *at, *end = start;
    if (*start == '"' || *start == '\'') {
        end = strchr(start + 1, *start);
        if (!end)
            return DIAG(d, ST_BAD_INPUT, "a quote is not closed");
        *value = arena_strndup(mem, start + 1, end - start - 1);
        *at = end + 1;
        return ST_OK;
    }
    for (const char *word = start; !is_end(word) && !key_length(word);
         word = end + strspn(end, BLANKS))
        end = word + strcspn(word, BLANKS);
    *value = arena_strndup(mem, start, end - start);
    *at = end;
    return ST_OK;
}

/* number ["-" number] */
static bool parse_lines(const char *text, line_range *out)
{
    char *end;
    unsigned long long first = strtoull(text, &end, 10), last = first;
    if (*end == '-' && isdigit((unsigned char)end[1]))
        last = strtoull(end + 1, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || !first || last < first || last > UINT32_MAX)
        return false;
    *out = (line_range){first, last};
    return true;
}

/* Takes the lines off "saxpy.cu:12", and the "./" that no report has. */
static const char *split_place(char *place, line_range *lines)
{
    char *colon = strrchr(place, ':');
    if (colon && parse_lines(colon + 1, lines))
        *colon = '\0';
    return place + (text_starts_with(place, "./") ? 2 : 0);
}

static status set_condition(rule *r, key k, char *value, diag *d)
{
    if (!*value)
        return DIAG(d, ST_BAD_INPUT, "%s= needs a value", key_names[k]);
    if (r->patterns[k])
        return DIAG(d, ST_BAD_INPUT, "%s= comes twice; write a rule for each", key_names[k]);
    if (k == KEY_LINE && !parse_lines(value, &r->lines))
        return DIAG(d, ST_BAD_INPUT, "line= takes a number from 1, or FIRST-LAST, not '%s'", value);
    r->patterns[k] = value;
    if (k == KEY_FILE || k == KEY_FROM)
        r->patterns[k] = split_place(value, k == KEY_FILE ? &r->lines : &r->from_lines);
    return ST_OK;
}

static status parse_condition(arena *mem, const char **at, rule *r, diag *d)
{
    str name = {*at, key_length(*at)};
    if (!name.length)
        return DIAG(d, ST_BAD_INPUT, "expected KEY=VALUE, not '%s'", *at);
    key k = 0;
    while (k < KEY_COUNT && !str_is(name, key_names[k]))
        k++;
#define X(id, name) " " name "="
    if (k == KEY_COUNT)
        return DIAG(d, ST_BAD_INPUT, "unknown key %.*s=; there are" KEYS(X), STR_ARG(name));
#undef X
    *at = strchr(*at, '=') + 1;
    *at += strspn(*at, BLANKS);
    char *value;
    status st = parse_value(mem, at, &value, d);
    return st == ST_OK ? set_condition(r, k, value, d) : st;
}

static status parse_rule(arena *mem, const char *at, rule *r, diag *d)
{
    const char *kind = arena_strndup(mem, at, strcspn(at, BLANKS));
    r->has_kind = !text_is(kind, "*");
#define X(id, name) " " name
    if (r->has_kind && !finding_kind_named(kind, &r->kind))
        return DIAG(d, ST_BAD_INPUT,
                    "a rule starts with * or a kind, not '%.80s'; the kinds are" FINDING_KINDS(X),
                    kind);
#undef X
    status st = ST_OK;
    for (at += strlen(kind); st == ST_OK && !is_end(at += strspn(at, BLANKS));)
        st = parse_condition(mem, &at, r, d);
    if (st == ST_OK && r->patterns[KEY_LINE] && !r->patterns[KEY_FILE] && !r->patterns[KEY_KERNEL])
        return DIAG(d, ST_BAD_INPUT, "line= needs file= or kernel= beside it");
    return st;
}

/* Text copied from a web page brings no-break spaces, which would make a rule match nothing. */
static char *with_plain_spaces(arena *mem, str text)
{
    char *copy = arena_strndup(mem, text.at, text.length), *to = copy;
    for (const char *from = copy; *from; from++) {
        bool is_space = text_starts_with(from, "\u00a0");
        *to++ = is_space ? ' ' : *from;
        from += is_space;
    }
    *to = '\0';
    return copy;
}

status suppressions_parse(arena *mem, const char *name, str text, suppressions *set, diag *d)
{
    if (text.length > SUPPRESSIONS_LIMIT_BYTES)
        return DIAG(d, ST_BAD_INPUT, "%s: larger than %d MiB", name,
                    SUPPRESSIONS_LIMIT_BYTES >> 20);
    if (text.length && memchr(text.at, '\0', text.length))
        return DIAG(d, ST_BAD_INPUT, "%s: not a text file", name);
    char *rest = with_plain_spaces(mem, text);
    if (rest[strspn(rest, BLANKS "\n")] == '<')
        return xml_rules_parse(mem, name, text, set, d);
    const char *breaks = strchr(rest, '\n') ? "\n" : "\r";
    for (size_t number = 1; rest; number++) {
        const char *line = strsep(&rest, breaks);
        if (is_end(line += strspn(line, BLANKS)))
            continue;
        rule *r = ARENA_NEW(mem, rule);
        diag why;
        if (parse_rule(mem, line, r, &why) != ST_OK)
            return DIAG(d, ST_BAD_INPUT, "%s:%zu: %s", name, number,
                        escape_controls(mem, why.message));
        rule_add(mem, set, r);
    }
    return ST_OK;
}

status suppressions_read(arena *mem, const char *path, suppressions *set, diag *d)
{
    str text;
    status st = file_read_text(mem, path, &text, d);
    return st == ST_OK ? suppressions_parse(mem, path, text, set, d) : st;
}

/* Writing. */

/* With a "?" for each byte that a rule cannot spell. */
static void put_condition(strbuf *out, key k, const char *value)
{
    if (!*value)
        return;
    bool needs_quotes = strpbrk(value, BLANKS "#='");
    strbuf_printf(out, " %s=%s", key_names[k], needs_quotes ? "\"" : "");
    for (size_t length; *value; value += MAX(length, 1)) {
        length = *value == '"' || text_starts_with(value, "\u00a0") ? 0 : printable_length(value);
        strbuf_add(out, length ? (str){value, length} : str_of("?"));
    }
    strbuf_puts(out, needs_quotes ? "\"" : "");
}

/* A helper such as allocate() serves many callers, and the rule is for one of them. */
static const frame *caller_of(const diagnosis *d)
{
    const finding *f = &d->finding;
    const frames stacks[] = {f->source, f->host, f->object.allocated};
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        if (stacks[i].at == d->user_frame && stacks[i].count > 1 && stacks[i].at[1].file)
            return &stacks[i].at[1];
    return NULL;
}

static void put_place(arena *mem, strbuf *out, const diagnosis *d)
{
    const frame *f = d->user_frame, *caller = d->is_shared ? NULL : caller_of(d);
    if (f->file && *f->file) {
        put_condition(out, KEY_FILE, f->file);
        put_condition(out, KEY_LINE, f->line ? arena_printf(mem, "%u", f->line) : "");
    } else if (f->function) {
        put_condition(out, KEY_FUNCTION, f->function);
    } else if (f->module) {
        put_condition(out, KEY_MODULE, basename(f->module));
    }
    if (caller)
        put_condition(out, KEY_FROM, arena_printf(mem, "%s:%u", caller->file, caller->line));
}

const char *suppression_for(arena *mem, const diagnosis *d)
{
    const finding *f = &d->finding;
    strbuf out = {0};
    strbuf_puts(&out, finding_kind_name(f->kind));
    if (f->kernel && !d->is_shared)
        put_condition(&out, KEY_KERNEL, demangle_qualified(mem, d->symbol));
    else if (!f->kernel && d->call)
        put_condition(&out, KEY_CALL, d->call);
    if (f->kind == KIND_API_ERROR)
        put_condition(&out, KEY_ERROR, f->error.name);
    if (d->user_frame)
        put_place(mem, &out, d);
    const char *line = arena_strndup(mem, out.at, out.length);
    strbuf_free(&out);
    return line;
}
