/* The report as SARIF 2.1.0, which code-scanning services and editors read. */
#include "check/verdict/explanation.h"
#include "report/write/sarif_log.h"

/* Section 3.27.23: either every result of a run has this list, or none has. */
static void set_suppressions(json_t *result, bool is_silenced)
{
    json_object_set_new(result, "suppressions",
                        is_silenced ? json_pack("[{ss}]", "kind", "inSource") : json_array());
}

static json_t *result_of(const entry *e)
{
    strbuf text = {0};
    strbuf_printf(&text, "%s: %s", e->headline, e->witness);
    if (e->object)
        strbuf_printf(&text, ", in %s", e->object);
    strbuf_puts(&text, e->fault->overflows ? ", after an integer overflow." : ".");
    json_t *result = json_pack(
        "{sssssos[o]so}", "ruleId", e->kind, "level", e->fault->is_note ? "note" : "error",
        "message", sarif_message(text.at), "locations", sarif_location(e->stack.at, NULL),
        "relatedLocations", sarif_related_locations(e->allocated, e->freed, e->launched));
    strbuf_free(&text);
    set_suppressions(result, e->is_silenced);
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
                  sarif_message(text.at), "locations", sarif_location(&u->place, NULL));
    set_suppressions(result, false);
    strbuf_free(&text);
    return result;
}

void account_write_sarif(FILE *out, const account *a)
{
    json_t *results = json_array();
    VEC_EACH (e, a->entries)
        json_array_append_new(results, result_of(e));
    VEC_EACH (u, a->unknowns)
        json_array_append_new(results, open_result_of(u));
    sarif_write_log(out, "warpsan check", json_pack("{so}", "results", results));
}
