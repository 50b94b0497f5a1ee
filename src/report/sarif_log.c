/* The parts of a SARIF 2.1.0 log that a run and `warpsan check` share. */
#include "report/sarif_log.h"

#include "report/escape.h"

#include <ctype.h>

static json_t *uri_of(const char *file)
{
    strbuf uri = {0};
    strbuf_puts(&uri, file[0] == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)file; *at; at++)
        strbuf_printf(&uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    json_t *text = json_stringn(uri.at, uri.length);
    strbuf_free(&uri);
    return text;
}

/* Section 3.11.6: a viewer would make a link of "[name](target)". */
json_t *sarif_message(const char *text)
{
    strbuf plain = {0};
    strbuf_puts(&plain, "");
    const char *special = strstr(text, "](") ? "[]\\" : "";
    for (const char *at = text; *at; at++)
        strbuf_printf(&plain, strchr(special, *at) ? "\\%c" : "%c", *at);
    json_t *message = json_pack("{so}", "text", escape_json(plain.at));
    strbuf_free(&plain);
    return message;
}

json_t *sarif_location(const frame *f, const char *role)
{
    json_t *physical = NULL, *logical = NULL;
    if (f->file)
        physical = json_pack("{s{so}s{sI}}", "artifactLocation", "uri", uri_of(f->file), "region",
                             "startLine", (json_int_t)MAX(f->line, 1));
    else if (f->module)
        physical = json_pack("{s{so}}", "artifactLocation", "uri", uri_of(f->module));
    if (f->function)
        logical = json_pack("[{soss}]", "fullyQualifiedName", escape_json(f->function), "kind",
                            "function");
    return json_pack("{so*so*so*}", "physicalLocation", physical, "logicalLocations", logical,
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

static json_t *rules_used(const json_t *results)
{
    json_t *rules = json_array(), *seen = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const char *id = json_string_value(json_object_get(json_array_get(results, i), "ruleId"));
        if (!json_object_get(seen, id))
            json_array_append_new(rules, json_pack("{ss}", "id", id));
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
