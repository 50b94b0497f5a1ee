/* Reports as JSON Lines. A field that does not apply, or is not known, is left out. */
#include "report/diagnose/demangle.h"
#include "report/diagnose/escape.h"
#include "report/gather/json_read.h"
#include "report/write/formats.h"

#include <inttypes.h>
#include <jansson.h>

/* Takes the value, which may be NULL. */
static void put(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(object, key, value);
}

static void put_text(json_t *object, const char *key, const char *text)
{
    put(object, key, escape_json(text));
}

static void put_number(json_t *object, const char *key, uint64_t n)
{
    put(object, key, json_integer((json_int_t)MIN(n, (uint64_t)INT64_MAX)));
}

/* Leaves 0 out. */
static void put_count(json_t *object, const char *key, uint64_t n)
{
    if (n)
        put_number(object, key, n);
}

/* As text: many readers hold numbers in 53 bits. */
static void put_address(json_t *object, const char *key, uint64_t address)
{
    put(object, key, json_sprintf("0x%" PRIx64, address));
}

static void put_line(json_t *object, const frame *f)
{
    if (!f || !f->file)
        return;
    put_text(object, "file", f->file);
    put_number(object, "line", f->line);
}

static json_t *stack_of(frames stack)
{
    json_t *list = stack.count ? json_array() : NULL;
    for (size_t i = 0; i < stack.count; i++) {
        const frame *f = &stack.at[i];
        json_t *item = json_object();
        put_text(item, "function", f->function);
        put_line(item, f);
        put_text(item, "module", f->module);
        if (f->module)
            put_address(item, "address", f->offset);
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *object_of(const finding_object *object)
{
    if (object->kind == OBJECT_NONE)
        return NULL;
    json_t *out = json_object();
    put_text(out, "kind", object_kind_name(object->kind));
    put_text(out, "name", object->name);
    put_address(out, "base", object->base);
    put_number(out, "size", object->size_bytes);
    put_count(out, "argument", object->argument);
    return out;
}

static json_t *index_of(const uint32_t index[3])
{
    return json_pack("[III]", (json_int_t)index[0], (json_int_t)index[1], (json_int_t)index[2]);
}

static void put_thread(json_t *record, const uint32_t thread[3], const uint32_t block[3])
{
    put(record, "thread", index_of(thread));
    put(record, "block", index_of(block));
}

static json_t *wide_number(wide n)
{
    return n == (json_int_t)n ? json_integer((json_int_t)n) : json_real((double)n);
}

static json_t *wide_index(const wide xyz[3])
{
    return json_pack("[ooo]", wide_number(xyz[0]), wide_number(xyz[1]), wide_number(xyz[2]));
}

static json_t *inputs_of(const witness *w)
{
    json_t *inputs = json_array(), *arguments = w->is_command_line ? json_array() : NULL;
    VEC_EACH (input, w->inputs)
        json_array_append_new(inputs, json_pack("{so*so*so}", "name", escape_json(input->name),
                                                "source", escape_json(input->source), "value",
                                                wide_number(input->value)));
    for (size_t i = 0; arguments && i < w->arguments.count; i++)
        json_array_append_new(arguments, escape_json(w->arguments.at[i]));
    return json_pack("{soso*}", "inputs", inputs, "arguments", arguments);
}

static void put_witness(json_t *record, const finding *f, const witness *w)
{
    if (f->access != ACCESS_FREE)
        put(record, "size", wide_number(w->size));
    put(record, "offset", wide_number(w->offset));
    if (f->kernel) {
        put(record, "thread", wide_index(w->thread));
        put(record, "block", wide_index(w->block));
        put(record, "block_size", wide_index(w->block_size));
        put(record, "grid_size", wide_index(w->grid_size));
    }
    if (w->object) {
        json_t *object = json_pack("{ssso}", "kind", w->object_kind, "size", wide_number(w->limit));
        put_text(object, "name", f->object.name);
        put_count(object, "argument", f->object.argument);
        put(record, "object", object);
    }
    put(record, "witness", inputs_of(w));
    put_text(record, "missing_check", w->missing_check);
    put(record, "overflow", json_boolean(w->overflows));
    put(record, "confirmed", w->confirmed ? json_boolean(w->confirmed == CONFIRM_YES) : NULL);
}

static void put_location(json_t *record, const diagnosis *d)
{
    const finding *f = &d->finding;
    put_address(record, "address", f->address);
    if (f->access != ACCESS_FREE)
        put_number(record, "size", f->size_bytes);
    if (d->place != PLACE_UNKNOWN)
        put(record, "offset", json_integer((json_int_t)(f->address - f->object.base)));
}

static void put_access(json_t *record, const diagnosis *d)
{
    const finding *f = &d->finding;
    put_text(record, "access", access_kind_name(f->access));
    put_text(record, "space", f->space);
    if (d->witness)
        put_witness(record, f, d->witness);
    else if (d->is_located)
        put_location(record, d);
    if (!d->witness && d->has_thread &&
        (d->is_located || f->other.is_known || f->kind == KIND_BARRIER_MISUSE))
        put_thread(record, f->thread, f->block);
}

static json_t *other_place_of(const other_place *other)
{
    if (!other->is_known)
        return NULL;
    arena *mem = arena_create();
    json_t *out = json_object();
    put_line(out, other->source.count ? other->source.at : NULL);
    put_text(out, "access", access_kind_name(other->access));
    put_count(out, "size", other->size_bytes);
    if (other->has_thread)
        put_thread(out, other->thread, other->block);
    put_text(out, "kernel", other->kernel ? demangle(mem, other->kernel) : NULL);
    put_text(out, "symbol", other->kernel);
    put(out, "stack", stack_of(other->source));
    put(out, "launched", stack_of(other->host));
    put_count(out, "site", other->source.count ? 0 : other->site);
    arena_destroy(mem);
    return out;
}

static void put_inference(json_t *record, const finding *f)
{
    arena *mem = arena_create();
    json_t *suspects = f->suspect_count ? json_array() : NULL;
    json_t *buffers = f->buffer_count ? json_array() : NULL;
    for (size_t i = 0; i < f->suspect_count; i++)
        json_array_append_new(suspects, escape_json(demangle(mem, f->suspects[i])));
    for (size_t i = 0; i < f->buffer_count; i++) {
        json_t *buffer = object_of(&f->buffers[i]);
        put(buffer, "allocated", stack_of(f->buffers[i].allocated));
        put(buffer, "freed", stack_of(f->buffers[i].freed));
        json_array_append_new(buffers, buffer);
    }
    put(record, "inferred", f->is_inferred ? json_true() : NULL);
    put(record, "suspects", suspects);
    put(record, "buffers", buffers);
    arena_destroy(mem);
}

static json_t *error_of(const finding *f)
{
    if (f->kind != KIND_API_ERROR)
        return NULL;
    json_t *error = json_object();
    put_number(error, "code", f->error.code);
    put_text(error, "name", f->error.name);
    put_text(error, "meaning", f->error.meaning);
    return error;
}

static void put_finding(json_t *record, const diagnosis *d)
{
    const finding *f = &d->finding;
    put_text(record, "kind", finding_kind_name(f->kind));
    put_line(record, d->user_frame);
    put_count(record, "count", f->count);
    put_text(record, "message", f->detail);
    put_text(record, "remedy", f->remedy);
    put_text(record, "kernel", f->kernel);
    put_text(record, "symbol", d->symbol);
    put_text(record, "function", f->function);
    if (f->instruction)
        put_address(record, "instruction", f->instruction - 1);
    put_text(record, "call", d->call);
    put_text(record, "operator", d->torch.name);
    put_text(record, "backward_node", d->torch.backward_node);
    put_access(record, d);
    put(record, "object", object_of(&f->object));
    if (f->kind == KIND_LEAK)
        put_number(record, "leaked", d->leaked_bytes);
    put(record, "stack", stack_of(f->kernel ? f->source : f->host));
    put(record, "allocated", stack_of(f->object.allocated));
    put(record, "freed", stack_of(f->object.freed));
    if (f->kernel)
        put(record, "launched", stack_of(f->host));
    if (f->kernel && !f->source.count)
        put_count(record, "site", f->site);
    put(record, "other", other_place_of(&f->other));
    put_inference(record, f);
    put(record, "error", error_of(f));
}

static void put_origin(json_t *record, const ledger_entry *entry)
{
    put_number(record, "pid", entry->origin.process);
    if (entry->origin.has_rank)
        put_number(record, "rank", entry->origin.rank);
    json_t *ranks = entry->ranks.count ? json_array() : NULL;
    VEC_EACH (rank, entry->ranks)
        json_array_append_new(ranks, json_integer(*rank));
    put(record, "ranks", ranks);
}

static json_t *record_of(const char *type)
{
    return json_pack("{ss}", "type", type);
}

/* Takes the record. */
static void write_record(FILE *out, json_t *record)
{
    json_dumpf(record, out, JSON_COMPACT);
    fputc('\n', out);
    json_decref(record);
}

void jsonl_entry(FILE *out, const ledger_entry *entry)
{
    bool is_note = entry->note || entry->diagnosis.finding.doubtful;
    json_t *record = record_of(is_note ? "note" : "finding");
    if (entry->note) {
        put_text(record, "message", entry->note);
    } else {
        put_finding(record, &entry->diagnosis);
        if (!entry->diagnosis.witness)
            put_origin(record, entry);
    }
    write_record(out, record);
}

static json_t *routes_of(uint64_t proved, uint64_t checked, uint64_t guarded, uint64_t library)
{
    json_t *routes = json_object();
    put_number(routes, "proved", proved);
    put_number(routes, "checked", checked);
    put_number(routes, "guarded", guarded);
    put_count(routes, "library", library);
    return routes;
}

static void write_kernel(FILE *out, const ledger_kernel *k)
{
    const kernel_report *total = &k->total;
    json_t *record = record_of("kernel"), *reasons = json_array();
    put_text(record, "kernel", k->name);
    put_text(record, "symbol", total->kernel);
    json_t *launches = routes_of(total->proved, total->checked, total->guarded, total->library);
    put_count(launches, "partial", total->partial);
    put(record, "launches", launches);
    put_number(record, "sites", total->sites);
    put_number(record, "unproved_sites", total->unproved_sites);
    put_count(record, "registers", total->registers);
    put_count(record, "checked_registers", total->checked_registers);
    put_count(record, "warps_per_sm", total->warps_per_sm);
    put_count(record, "checked_warps_per_sm", total->checked_warps_per_sm);
    for (size_t i = 0; i < total->reason_count; i++)
        json_array_append_new(reasons, escape_json(total->reasons[i]));
    put(record, "reasons", reasons);
    write_record(out, record);
}

static json_t *settings_of(const ledger *l)
{
    json_t *list = l->settings.count ? json_array() : NULL;
    VEC_EACH (setting, l->settings) {
        json_t *item = json_object();
        put_text(item, "name", setting->name);
        put_text(item, "value", setting->value);
        json_array_append_new(list, item);
    }
    return list;
}

static void write_undecided(FILE *out, const undecided_line *u)
{
    json_t *record = record_of("note");
    put_line(record, &u->place);
    put_number(record, "unknown", u->count);
    put_text(record, "message", u->reason);
    write_record(out, record);
}

static void put_accesses(json_t *record, const ledger *l, const access_tally *a)
{
    json_t *accesses = json_object();
    put_number(accesses, "safe", a->safe);
    put_number(accesses, "faulty", a->faulty);
    put_number(accesses, "unknown", a->unknown);
    put_count(accesses, "lacking_check", a->lacking_check);
    put_number(accesses, "safe_unless_overflow", a->safe_unless_overflow);
    put_number(record, "notes", l->entries.count - l->errors - l->suppressed + a->undecided.count);
    put_number(record, "silenced", l->suppressed);
    put(record, "accesses", accesses);
}

/* Left out if memcheck is alone. */
static json_t *tools_of(tool_mask tools)
{
    json_t *list = has_added_tool(tools) ? json_array() : NULL;
    for (tool_id id = 0; list && id < TOOL_COUNT; id++)
        if (tool_mask_has(tools, id))
            json_array_append_new(list, json_string(tool_name(id)));
    return list;
}

static void put_run(json_t *record, const ledger *l, const run_outcome *outcome)
{
    json_t *launches =
        routes_of(outcome->proved, outcome->checked, outcome->guarded, outcome->library);
    put_number(launches, "partial", outcome->partial);
    put_count(launches, "skipped", outcome->skipped);
    put(record, "launches", launches);
    put_number(record, "notes", l->entries.count - l->errors);
    put_count(record, "suppressed", l->suppressed);
    if (outcome->leaks_were_checked)
        put_number(record, "leaked", l->leaked_bytes);
    put_count(record, "runs", outcome->runs);
    put_count(record, "failed_runs", outcome->failed_runs);
    put_number(record, "processes", outcome->processes);
    put_count(record, "unchecked_processes", outcome->unchecked_processes);
    put_text(record, "device", outcome->device);
    put(record, "tools", tools_of(outcome->tools));
    put_text(record, "scheme", outcome->scheme);
    put_text(record, "scheme_options", outcome->scheme_options);
    put(record, "settings", settings_of(l));
    if (outcome->signal)
        put_number(record, "signal", outcome->signal);
    else
        put_number(record, "exit_status", outcome->exit_status);
}

json_t *json_summary(const ledger *l, const run_outcome *outcome)
{
    json_t *record = record_of("summary");
    put_number(record, "format", JSON_FORMAT_VERSION);
    put_number(record, "findings", l->errors);
    if (outcome->accesses)
        put_accesses(record, l, outcome->accesses);
    else
        put_run(record, l, outcome);
    put_text(record, "version", WARPSAN_VERSION);
    return record;
}

void jsonl_write(FILE *out, const ledger *l, const run_outcome *outcome)
{
    VEC_EACH (entry, l->entries)
        if (!(*entry)->is_suppressed)
            jsonl_entry(out, *entry);
    if (outcome->accesses)
        VEC_EACH (u, outcome->accesses->undecided)
            write_undecided(out, u);
    VEC_EACH (kernel, l->kernels)
        write_kernel(out, *kernel);
    write_record(out, json_summary(l, outcome));
}
