/* Reads a run's JSON report back: the reverse of json.c. A field that is missing or of the wrong
 * type counts as unknown, and so does a type of record that a later version added. */
#include "report/gather/json_read.h"

#include "report/diagnose/escape.h"

#include <jansson.h>

typedef struct {
    arena *mem;
    ledger *ledger;
    run_outcome *total;
    const char *name;
    uint64_t errors;          /* since the last summary */
    bool has_summary;         /* after the last finding */
    uint64_t unfinished_runs; /* that left their first line; logs may have been joined */
} reader;

static const char *text_of(reader *r, const json_t *value)
{
    return json_is_string(value) ? arena_printf(r->mem, "%s", json_string_value(value)) : NULL;
}

static const char *get_text(reader *r, const json_t *object, const char *key)
{
    return text_of(r, json_object_get(object, key));
}

static uint64_t get_number(const json_t *object, const char *key)
{
    json_int_t n = json_integer_value(json_object_get(object, key));
    return MAX(n, 0);
}

static uint64_t get_address(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? strtoull(text, NULL, 16) : 0;
}

static void get_index(const json_t *object, const char *key, uint32_t index[3])
{
    for (size_t i = 0; i < 3; i++)
        index[i] = json_integer_value(json_array_get(json_object_get(object, key), i));
}

static const char *const *get_texts(reader *r, const json_t *object, const char *key, size_t *count)
{
    const json_t *list = json_object_get(object, key);
    VEC(const char *) texts = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            VEC_PUSH(r->mem, texts, text_of(r, json_array_get(list, i)));
    *count = texts.count;
    return texts.at;
}

static frames get_stack(reader *r, const json_t *object, const char *key)
{
    const json_t *list = json_object_get(object, key);
    VEC(frame) stack = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        frame f = {get_text(r, item, "module"), get_address(item, "address"),
                   get_text(r, item, "function"), get_text(r, item, "file"),
                   get_number(item, "line")};
        if (f.module || f.file)
            VEC_PUSH(r->mem, stack, f);
    }
    return (frames){stack.at, stack.count};
}

/* `stacks` holds its allocation and its free. */
static finding_object object_from(reader *r, const json_t *object, const json_t *stacks)
{
    return (finding_object){
        .kind = object_kind_named(get_text(r, object, "kind")),
        .base = get_address(object, "base"),
        .size_bytes = get_number(object, "size"),
        .name = get_text(r, object, "name"),
        .argument = get_number(object, "argument"),
        .allocated = get_stack(r, stacks, "allocated"),
        .freed = get_stack(r, stacks, "freed"),
    };
}

static void get_buffers(reader *r, const json_t *record, finding *f)
{
    const json_t *list = json_object_get(record, "buffers");
    f->buffer_count = json_array_size(list);
    f->buffers = ARENA_ARRAY(r->mem, finding_object, f->buffer_count + 1);
    for (size_t i = 0; i < f->buffer_count; i++)
        f->buffers[i] = object_from(r, json_array_get(list, i), json_array_get(list, i));
}

static other_place other_place_from(reader *r, const json_t *object)
{
    other_place other = {
        .is_known = json_is_object(object),
        .has_thread = json_is_array(json_object_get(object, "thread")),
        .access = access_kind_named(get_text(r, object, "access")),
        .size_bytes = get_number(object, "size"),
        .source = get_stack(r, object, "stack"),
        .site = get_number(object, "site"),
        .kernel = get_text(r, object, "symbol"),
        .host = get_stack(r, object, "launched"),
    };
    get_index(object, "thread", other.thread);
    get_index(object, "block", other.block);
    return other;
}

static finding finding_from(reader *r, const json_t *record)
{
    const json_t *error = json_object_get(record, "error");
    const char *symbol = get_text(r, record, "symbol");
    finding f = {
        .detail = get_text(r, record, "message"),
        .remedy = get_text(r, record, "remedy"),
        .other = other_place_from(r, json_object_get(record, "other")),
        .access = access_kind_named(get_text(r, record, "access")),
        .space = get_text(r, record, "space"),
        .address = get_address(record, "address"),
        .size_bytes = get_number(record, "size"),
        .count = get_number(record, "count"),
        .object = object_from(r, json_object_get(record, "object"), record),
        .kernel = symbol,
        .function = get_text(r, record, "function"),
        .source = symbol ? get_stack(r, record, "stack") : (frames){0},
        .site = get_number(record, "site"),
        .api = get_text(r, record, "call"),
        .host = get_stack(r, record, symbol ? "launched" : "stack"),
        .is_inferred = json_is_true(json_object_get(record, "inferred")),
        .error = {get_number(error, "code"), get_text(r, error, "name"),
                  get_text(r, error, "meaning")},
    };
    if (json_is_string(json_object_get(record, "instruction")))
        f.instruction = get_address(record, "instruction") + 1;
    get_index(record, "thread", f.thread);
    get_index(record, "block", f.block);
    f.suspects = get_texts(r, record, "suspects", &f.suspect_count);
    get_buffers(r, record, &f);
    return f;
}

static status read_finding(reader *r, const json_t *record, bool is_doubtful, diag *d)
{
    finding f = finding_from(r, record);
    f.doubtful = is_doubtful;
    const char *kind = get_text(r, record, "kind");
    if (!kind || !finding_kind_named(kind, &f.kind))
        return DIAG(d, ST_BAD_INPUT, "unknown kind of finding '%s'", kind ? kind : "");
    if (f.kind == KIND_API_ERROR && !(f.api && f.error.name && f.error.meaning))
        return DIAG(d, ST_BAD_INPUT, "an api-error needs its call and its error");
    diagnosis told = diagnose_named(r->mem, &f);
    told.leaked_bytes = get_number(record, "leaked");
    told.torch =
        (torch_operator){get_text(r, record, "operator"), get_text(r, record, "backward_node")};
    event_origin origin = {.process = get_number(record, "pid"),
                           .rank = get_number(record, "rank"),
                           .has_rank = json_is_integer(json_object_get(record, "rank"))};
    ledger_entry *entry = ledger_merge(r->ledger, &told, origin);
    const json_t *ranks = json_object_get(record, "ranks");
    for (size_t i = 0; i < json_array_size(ranks); i++)
        rank_set_add(r->mem, &entry->ranks, json_integer_value(json_array_get(ranks, i)));
    r->errors += !is_doubtful;
    r->has_summary = false;
    return ST_OK;
}

static void read_kernel(reader *r, const json_t *record)
{
    const json_t *launches = json_object_get(record, "launches");
    kernel_report k = {
        .kernel = get_text(r, record, "symbol"),
        .proved = get_number(launches, "proved"),
        .checked = get_number(launches, "checked"),
        .guarded = get_number(launches, "guarded"),
        .library = get_number(launches, "library"),
        .partial = get_number(launches, "partial"),
        .sites = get_number(record, "sites"),
        .unproved_sites = get_number(record, "unproved_sites"),
        .registers = get_number(record, "registers"),
        .checked_registers = get_number(record, "checked_registers"),
        .warps_per_sm = get_number(record, "warps_per_sm"),
        .checked_warps_per_sm = get_number(record, "checked_warps_per_sm"),
    };
    k.reasons = get_texts(r, record, "reasons", &k.reason_count);
    /* Each run counts as a process, so that their launches add up. */
    ledger_add(r->ledger, &(event){EVENT_KERNEL, {.process = r->total->summaries}, .kernel = k}, 0);
}

static void read_settings(reader *r, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        framework_setting setting = {get_text(r, item, "name"), get_text(r, item, "value")};
        ledger_add(r->ledger, &(event){EVENT_SETTING, .setting = setting}, 0);
    }
}

static const char *common_text(const reader *r, const char *so_far, const char *next)
{
    bool is_same = so_far && next ? text_is(so_far, next) : so_far == next;
    return is_same || !r->total->summaries ? next : "mixed";
}

static void note(const reader *r, const char *what)
{
    ledger_add_note(r->ledger, arena_printf(r->mem, "%s %s", r->name, what));
}

/* A merged log has counted its failures, and holds the notes on them. */
static uint64_t count_failures(const reader *r, const json_t *summary)
{
    uint64_t failed = get_number(summary, "failed_runs");
    bool is_merged = get_number(summary, "runs"), was_killed = get_number(summary, "signal");
    bool lacks_findings = r->errors < get_number(summary, "findings");
    if (lacks_findings)
        note(r, "holds fewer findings than its summary counts");
    if (failed && !is_merged)
        note(r, "is the log of a run that failed");
    return MAX(failed, (uint64_t)(lacks_findings || was_killed));
}

static tool_mask get_tools(reader *r, const json_t *summary)
{
    size_t count;
    const char *const *names = get_texts(r, summary, "tools", &count);
    tool_mask tools = count ? 0 : 1U << TOOL_MEMCHECK;
    for (size_t i = 0; i < count; i++)
        for (tool_id id = 0; id < TOOL_COUNT; id++)
            tools |= text_is(names[i], tool_name(id)) ? 1U << id : 0;
    return tools;
}

static status read_summary(reader *r, const json_t *record, diag *d)
{
    const json_t *launches = json_object_get(record, "launches");
    if (get_number(record, "format") != JSON_FORMAT_VERSION)
        return DIAG(d, ST_UNSUPPORTED, "this warpsan reads only format %d", JSON_FORMAT_VERSION);
    if (json_object_get(record, "accesses"))
        return DIAG(d, ST_UNSUPPORTED, "this is a report of warpsan check, not of a run");
    run_outcome *total = r->total;
    total->scheme = common_text(r, total->scheme, get_text(r, record, "scheme"));
    total->scheme_options =
        common_text(r, total->scheme_options, get_text(r, record, "scheme_options"));
    total->device = common_text(r, total->device, get_text(r, record, "device"));
    total->tools |= get_tools(r, record);
    total->summaries++;
    total->proved += get_number(launches, "proved");
    total->checked += get_number(launches, "checked");
    total->guarded += get_number(launches, "guarded");
    total->library += get_number(launches, "library");
    total->partial += get_number(launches, "partial");
    total->skipped += get_number(launches, "skipped");
    total->processes += get_number(record, "processes");
    total->leaks_were_checked |= json_object_get(record, "leaked") != NULL;
    if (!total->signal && !total->exit_status) {
        total->signal = (int)get_number(record, "signal");
        total->exit_status = (int)get_number(record, "exit_status");
    }
    total->unchecked_processes += get_number(record, "unchecked_processes");
    total->runs += MAX(get_number(record, "runs"), 1);
    total->failed_runs += count_failures(r, record);
    r->errors = 0;
    r->ledger->suppressed += get_number(record, "suppressed");
    read_settings(r, json_object_get(record, "settings"));
    r->has_summary = true;
    return ST_OK;
}

static status read_record(reader *r, const json_t *record, diag *d)
{
    const char *type = get_text(r, record, "type"), *message = get_text(r, record, "message");
    if (!type)
        return DIAG(d, ST_BAD_INPUT, "not a record of warpsan --json: it has no type");
    bool is_note = text_is(type, "note");
    if (text_is(type, "finding") || (is_note && json_object_get(record, "kind")))
        return read_finding(r, record, is_note, d);
    if (text_is(type, "summary"))
        return read_summary(r, record, d);
    if (text_is(type, "kernel"))
        read_kernel(r, record);
    else if (text_is(type, "start"))
        r->unfinished_runs++;
    else if (is_note && message)
        ledger_add_note(r->ledger, message);
    return ST_OK;
}

/* A run that was killed may leave its last line unfinished. */
static status read_line(reader *r, str line, bool is_last, diag *d)
{
    json_error_t error;
    json_t *record = json_loadb(line.at, line.length, 0, &error);
    if (!record && is_last && *line.at == '{' &&
        json_error_code(&error) == json_error_premature_end_of_input) {
        r->has_summary = false;
        return ST_OK;
    }
    if (!record)
        return DIAG(d, ST_BAD_INPUT, "not a line of warpsan --json: %s", error.text);
    status st = read_record(r, record, d);
    json_decref(record);
    return st;
}

static bool is_blank(str line)
{
    while (line.length && strchr(" \t\r", line.at[line.length - 1]))
        line.length--;
    return !line.length;
}

status jsonl_read(const char *name, str text, ledger *l, run_outcome *total, diag *d)
{
    reader r = {l->names.mem, l, total, escape_controls(l->names.mem, name)};
    for (size_t number = 1, start = 0; start < text.length; number++) {
        const char *end = memchr(text.at + start, '\n', text.length - start);
        str line = {text.at + start, (end ? (size_t)(end - text.at) : text.length) - start};
        start += line.length + 1;
        diag why;
        status st = is_blank(line) ? ST_OK : read_line(&r, line, !end, &why);
        if (st != ST_OK)
            return DIAG(d, st, "%s:%zu: %s", name, number, escape_controls(r.mem, why.message));
    }
    uint64_t unfinished = MAX(r.unfinished_runs, (uint64_t)!r.has_summary);
    if (unfinished)
        note(&r, "has no summary: that run did not finish, and its launches are not counted");
    total->runs += unfinished;
    total->failed_runs += unfinished;
    total->device = total->device ? total->device : "unknown";
    return ST_OK;
}
