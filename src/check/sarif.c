/* The report as SARIF 2.1.0, which code-scanning services and editors read. */
#include "check/account.h"

#include <ctype.h>
#include <jansson.h>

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

static json_t *message_of(const char *text)
{
    return json_pack("{so}", "text", json_text(text));
}

static json_t *location_of(const frame *f, const char *role)
{
    return json_pack("{s{s{so}s{si}}s[{soss}]so*}", "physicalLocation", "artifactLocation", "uri",
                     uri_of(f->file ? f->file : "?"), "region", "startLine", (int)MAX(f->line, 1),
                     "logicalLocations", "fullyQualifiedName", json_text(f->function), "kind",
                     "function", "message", role ? message_of(role) : NULL);
}

static json_t *related_locations(const entry *e)
{
    const struct {
        frames stack;
        const char *role;
    } events[] = {
        {e->allocated, "allocated here"}, {e->freed, "freed here"}, {e->launched, "launched here"}};
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i].stack.count)
            json_array_append_new(list, location_of(events[i].stack.at, events[i].role));
    return list;
}

static json_t *result_of(const entry *e)
{
    strbuf text = {0};
    strbuf_printf(&text, "%s: %s", e->headline, e->witness);
    if (e->object)
        strbuf_printf(&text, ", in %s", e->object);
    strbuf_puts(&text, e->fault->overflows ? ", after an integer overflow." : ".");
    json_t *result =
        json_pack("{sssssos[o]so}", "ruleId", e->kind, "level",
                  e->fault->is_note ? "note" : "error", "message", message_of(text.at), "locations",
                  location_of(e->stack.at, NULL), "relatedLocations", related_locations(e));
    strbuf_free(&text);
    if (e->is_silenced)
        json_object_set_new(result, "suppressions", json_pack("[{ss}]", "kind", "inSource"));
    if (e->fault->confirmed)
        json_object_set_new(result, "properties",
                            json_pack("{sb}", "confirmed", e->fault->confirmed == CONFIRM_YES));
    return result;
}

/* SARIF's kind "open" is for what a tool could not decide. */
static json_t *open_result_of(const unknown_entry *u)
{
    strbuf text = {0};
    strbuf_printf(&text, "Neither safe nor faulty, because of %s.", u->reason);
    json_t *result =
        json_pack("{sssssssos[o]}", "ruleId", "unknown", "kind", "open", "level", "none", "message",
                  message_of(text.at), "locations", location_of(&u->place, NULL));
    strbuf_free(&text);
    return result;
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

void account_write_sarif(FILE *out, const account *a)
{
    json_t *results = json_array();
    VEC_EACH (e, a->entries)
        json_array_append_new(results, result_of(e));
    VEC_EACH (u, a->unknowns)
        json_array_append_new(results, open_result_of(u));
    json_t *tool = json_pack("{s{ssssso}}", "driver", "name", "warpsan check", "version",
                             WARPSAN_VERSION, "rules", rules_used(results));
    json_t *log =
        json_pack("{sssss[{soso}]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json",
                  "version", "2.1.0", "runs", "tool", tool, "results", results);
    json_dumpf(log, out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(log);
}
