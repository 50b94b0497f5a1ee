/* The grammar of a SARIF 2.1.0 log: messages, locations, rules and what surrounds the results. */
#include "report/write/sarif_log.h"

#include "base/vec.h"
#include "report/diagnose/escape.h"

#include <ctype.h>

/* Section 3.10.2: a URI has no "." segments, and ".." only at the start of a relative one. */
static const char *without_dots(arena *mem, const char *path)
{
    bool is_absolute = *path == '/';
    VEC(const char *) kept = {0};
    for (char *rest = arena_printf(mem, "%s", path); rest;) {
        const char *part = strsep(&rest, "/");
        bool is_up = text_is(part, "..");
        if (is_up && kept.count && !text_is(VEC_LAST(kept), ".."))
            kept.count--;
        else if (*part && !text_is(part, ".") && !(is_up && is_absolute))
            VEC_PUSH(mem, kept, part);
    }
    const char *joined = "";
    VEC_EACH (part, kept)
        joined = arena_printf(mem, "%s%s%s", joined, *joined || is_absolute ? "/" : "", *part);
    return *joined ? joined : path;
}

static json_t *uri_of(const char *file)
{
    arena *mem = arena_create();
    strbuf uri = {0};
    strbuf_puts(&uri, file[0] == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)without_dots(mem, file); *at; at++)
        strbuf_printf(&uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    json_t *text = json_stringn(uri.at, uri.length);
    strbuf_free(&uri);
    arena_destroy(mem);
    return text;
}

/* Sections 3.11.5 and 3.11.6: a viewer would fill in "{0}", and make a link of "[name](target)". */
json_t *sarif_message(const char *text)
{
    strbuf plain = {0};
    strbuf_puts(&plain, "");
    const char *link_marks = strstr(text, "](") ? "[]\\" : "";
    for (const char *at = text; *at; at++) {
        if (*at == '{' || *at == '}')
            strbuf_add(&plain, (str){at, 1});
        else if (strchr(link_marks, *at))
            strbuf_puts(&plain, "\\");
        strbuf_add(&plain, (str){at, 1});
    }
    json_t *message = json_pack("{so}", "text", escape_json(plain.at));
    strbuf_free(&plain);
    return message;
}

static bool is_given(const char *text)
{
    return text && *text;
}

/* GitHub refuses the whole log if a location has no file, and shows none that has no line. */
json_t *sarif_location(const frame *f, const char *role)
{
    const char *file = is_given(f->file) ? f->file : f->module;
    json_t *physical = json_pack("{s{so}s{sI}}", "artifactLocation", "uri",
                                 uri_of(is_given(file) ? file : "unknown"), "region", "startLine",
                                 (json_int_t)MAX(f->line, 1));
    json_t *logical = NULL;
    if (is_given(f->function))
        logical = json_pack("[{soss}]", "fullyQualifiedName", escape_json(f->function), "kind",
                            "function");
    return json_pack("{soso*so*}", "physicalLocation", physical, "logicalLocations", logical,
                     "message", role ? sarif_message(role) : NULL);
}

json_t *sarif_related_locations(frames allocated, frames freed, frames launched)
{
    const struct {
        frames stack;
        const char *role;
    } events[] = {
        {allocated, "allocated here"}, {freed, "freed here"}, {launched, "launched here"}};
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i].stack.count)
            json_array_append_new(list, sarif_location(events[i].stack.at, events[i].role));
    return list;
}

/* GitHub asks for all three texts. */
static json_t *rule_named(const char *id)
{
    static const struct {
        const char *id, *title, *meaning;
    } rules[] = {
#define RULE(...) {__VA_ARGS__},
#include "report/write/sarif_rules.def"
#undef RULE
    };
    const char *title = id, *meaning = id;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (text_is(rules[i].id, id)) {
            title = rules[i].title;
            meaning = rules[i].meaning;
        }
    }
    return json_pack("{sssososo}", "id", id, "shortDescription", sarif_message(title),
                     "fullDescription", sarif_message(meaning), "help", sarif_message(meaning));
}

static json_t *rules_used(const json_t *results)
{
    json_t *rules = json_array(), *seen = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const char *id = json_string_value(json_object_get(json_array_get(results, i), "ruleId"));
        if (!json_object_get(seen, id))
            json_array_append_new(rules, rule_named(id));
        json_object_set_new(seen, id, json_true());
    }
    json_decref(seen);
    return rules;
}

void sarif_write_log(FILE *out, const char *tool, json_t *run)
{
    json_t *rules = rules_used(json_object_get(run, "results"));
    json_object_set_new(run, "tool",
                        json_pack("{s{ssssso}}", "driver", "name", tool, "version", WARPSAN_VERSION,
                                  "rules", rules));
    json_t *log =
        json_pack("{sssss[o]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
                  "version", "2.1.0", "runs", run);
    json_dumpf(log, out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(log);
}
