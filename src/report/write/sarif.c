/* A report as SARIF, which code-scanning services and editors read. */
#include "report/write/formats.h"
#include "report/write/sarif_log.h"
#include "report/write/wording.h"

static json_t *message_of(arena *mem, const ledger_entry *entry)
{
    const diagnosis *d = &entry->diagnosis;
    const char *text = word_headline(mem, d);
    if (d->finding.kernel)
        text = arena_printf(mem, "%s\nat %s", text,
                            word_instruction(mem, d->finding.kernel, &d->finding));
    sentences facts = word_facts(mem, entry);
    if (d->finding.other.is_known)
        VEC_PUSH(mem, facts, word_other_line(mem, &d->finding));
    if (d->finding.remedy)
        VEC_PUSH(mem, facts, d->finding.remedy);
    VEC_EACH (fact, facts)
        text = arena_printf(mem, "%s\n%s", text, *fact);
    return sarif_message(text);
}

/* Without lines in the kernel, its launch is the nearest place that a viewer can show; after that
 * the allocation, and at last the program's file. */
static json_t *locations_of(const diagnosis *d, const char *program)
{
    const finding *f = &d->finding;
    frame place = {.module = program};
    if (d->user_frame)
        place = *d->user_frame;
    else if (f->host.count)
        place = *f->host.at;
    else if (f->object.allocated.count)
        place = *f->object.allocated.at;
    if (f->kernel && !place.function)
        place.function = f->function ? f->function : f->kernel;
    return json_pack("[o]", sarif_location(&place, NULL));
}

static void add_stack(json_t *stacks, const char *role, frames stack)
{
    if (!stack.count)
        return;
    json_t *list = json_array();
    for (size_t i = 0; i < stack.count; i++)
        json_array_append_new(list,
                              json_pack("{so}", "location", sarif_location(&stack.at[i], NULL)));
    json_array_append_new(stacks,
                          json_pack("{soso}", "message", sarif_message(role), "frames", list));
}

static json_t *stacks_of(const finding *f)
{
    json_t *stacks = json_array();
    add_stack(stacks, "access", f->source);
    add_stack(stacks, f->kernel ? "launch" : "call", f->host);
    add_stack(stacks, f->kind == KIND_UNINITIALISED_READ ? "load" : "other thread",
              f->other.source);
    add_stack(stacks, "other launch", f->other.host);
    add_stack(stacks, "allocation", f->object.allocated);
    add_stack(stacks, "free", f->object.freed);
    return stacks;
}

/* Section 3.27.23: either every result of a run has this list, or none has. */
static json_t *suppressions_of(bool is_silenced)
{
    return is_silenced ? json_pack("[{ss}]", "kind", "inSource") : json_array();
}

static json_t *witness_members(arena *mem, const ledger_entry *entry)
{
    const diagnosis *d = &entry->diagnosis;
    const witness *w = d->witness;
    const char *text = arena_printf(mem, "%s: %s%s%s%s.", word_fault(mem, d), d->finding.detail,
                                    w->object ? ", in " : "", w->object ? w->object : "",
                                    w->overflows ? ", after an integer overflow" : "");
    json_t *properties =
        w->confirmed ? json_pack("{sb}", "confirmed", w->confirmed == CONFIRM_YES) : NULL;
    return json_pack("{sososo*}", "message", sarif_message(text), "suppressions",
                     suppressions_of(entry->is_suppressed), "properties", properties);
}

static json_t *run_members(arena *mem, const ledger_entry *entry)
{
    const finding *f = &entry->diagnosis.finding;
    return json_pack("{sososI}", "message", message_of(mem, entry), "stacks", stacks_of(f),
                     "occurrenceCount", (json_int_t)MIN(f->count, INT32_MAX));
}

static json_t *related_locations_of(arena *mem, const finding *f)
{
    frames launched = f->kernel ? f->host : (frames){0};
    json_t *related = sarif_related_locations(f->object.allocated, f->object.freed, launched);
    if (f->other.source.count)
        json_array_insert_new(
            related, 0,
            sarif_location(f->other.source.at,
                           arena_printf(mem, "%s here", word_other_place(mem, f))));
    return related;
}

static json_t *result_of(arena *mem, const ledger_entry *entry, const char *program)
{
    const diagnosis *d = &entry->diagnosis;
    const finding *f = &d->finding;
    json_t *result = json_pack(
        "{sssssoso}", "ruleId", finding_kind_name(f->kind), "level", f->doubtful ? "note" : "error",
        "locations", locations_of(d, program), "relatedLocations", related_locations_of(mem, f));
    json_object_update_new(result,
                           d->witness ? witness_members(mem, entry) : run_members(mem, entry));
    return result;
}

/* SARIF's kind "open" is for what a tool could not decide. */
static json_t *open_result_of(arena *mem, const undecided_line *u)
{
    const char *text = arena_printf(mem, "Neither safe nor faulty, because of %s.", u->reason);
    return json_pack("{sssssssos[o]so}", "ruleId", "unknown", "kind", "open", "level", "none",
                     "message", sarif_message(text), "locations", sarif_location(&u->place, NULL),
                     "suppressions", suppressions_of(false));
}

static json_t *notification_of(const char *text)
{
    return json_pack("{ssso}", "level", "note", "message", sarif_message(text));
}

void sarif_write(FILE *out, const ledger *l, const run_outcome *outcome)
{
    arena *mem = arena_create();
    json_t *results = json_array(), *notes = json_array();
    VEC_EACH (entry, l->entries) {
        if ((*entry)->note)
            json_array_append_new(notes, notification_of((*entry)->note));
        else
            json_array_append_new(results, result_of(mem, *entry, outcome->program));
    }
    json_t *run = json_pack("{so}", "results", results);
    if (outcome->accesses) {
        VEC_EACH (u, outcome->accesses->undecided)
            json_array_append_new(results, open_result_of(mem, u));
    } else {
        json_object_update_new(run, json_pack("{s[{sbsO}]so}", "invocations", "executionSuccessful",
                                              !outcome->failed_runs, "toolExecutionNotifications",
                                              notes, "properties", json_summary(l, outcome)));
    }
    sarif_write_log(out, outcome->accesses ? "warpsan check" : "warpsan", run);
    json_decref(notes);
    arena_destroy(mem);
}
