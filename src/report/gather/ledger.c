/* Merges events: findings by site, notes by text, and kernels by name. */
#include "report/gather/ledger.h"

#include "report/diagnose/demangle.h"

#include <inttypes.h>

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void key_frames(strbuf *key, frames stack)
{
    for (const frame *f = stack.at; f && f < stack.at + stack.count; f++)
        strbuf_printf(key, "|%s:%" PRIu64, or_empty(f->file ? f->file : f->module),
                      f->file ? f->line : f->offset);
}

/* An argument is one way to reach an object, whichever allocator each launch's came from. */
static object_kind key_kind(const finding_object *object)
{
    return object->argument && object->kind <= OBJECT_MAPPED ? OBJECT_DEVICE : object->kind;
}

static void key_place(strbuf *key, access_kind access, const char *symbol, frames source,
                      uint32_t site)
{
    strbuf_printf(key, " %d %s %u", access, or_empty(symbol), source.count ? 0 : site);
    key_frames(key, source);
}

/* The two places are in order of their text, since either may be the first to be reached. */
static void key_pair(strbuf *key, const finding *f, const char *symbol)
{
    const other_place *other = &f->other;
    strbuf one = {0}, two = {0};
    key_place(&one, f->access, symbol, f->source, f->site);
    key_place(&two, other->access, other->kernel ? other->kernel : symbol, other->source,
              other->site);
    bool is_ordered = strcmp(one.at, two.at) <= 0;
    strbuf_printf(key, "%d %s %s%s%s", f->kind, or_empty(f->space), or_empty(f->object.name),
                  is_ordered ? one.at : two.at, is_ordered ? two.at : one.at);
    strbuf_free(&one);
    strbuf_free(&two);
}

/* A site is a line, not an instruction: an unrolled loop has one fault, not four. Two accesses on
 * one line differ in their direction or in the way that they reached their object. A kernel that
 * comes as machine code, such as a framework's, serves many lines, and the fault is the line's. */
static void key_finding(strbuf *key, const finding *f, const char *symbol, const char *call)
{
    if (f->other.is_known) {
        key_pair(key, f, symbol);
        return;
    }
    strbuf_printf(key, "%d %d %d %s %s %s %u %d %u %s", f->kind, f->doubtful, f->access,
                  or_empty(f->space), or_empty(symbol), or_empty(call), f->error.code,
                  key_kind(&f->object), f->object.argument, or_empty(f->object.name));
    if (f->kind == KIND_LEAK || f->is_inferred)
        key_frames(key, f->object.allocated);
    if (f->source.count) {
        key_frames(key, f->source);
    } else if (f->kernel && !f->is_inferred && !f->instruction) {
        strbuf_printf(key, "|%u", f->site);
    } else {
        strbuf_printf(key, "|+%u", f->instruction);
        key_frames(key, f->host);
    }
}

static ledger_entry *find_entry(const ledger *l, const strbuf *key)
{
    return strmap_get(&l->entry_by_key, (str){key->at, key->length});
}

static void file_entry(ledger *l, const strbuf *key, ledger_entry *entry)
{
    arena *mem = l->names.mem;
    strmap_put(mem, &l->entry_by_key, str_of(arena_strndup(mem, key->at, key->length)), entry);
}

static ledger_entry *add_entry(ledger *l, const strbuf *key, ledger_entry fresh)
{
    ledger_entry *entry = arena_copy(l->names.mem, &fresh, sizeof fresh);
    file_entry(l, key, entry);
    if (entry->is_suppressed)
        l->suppressed++;
    else
        VEC_PUSH(l->names.mem, l->entries, entry);
    if (!entry->is_suppressed && !entry->note && !entry->diagnosis.finding.doubtful)
        entry->error_number = ++l->errors;
    l->races += entry->error_number && entry->diagnosis.finding.kind == KIND_DATA_RACE;
    return entry;
}

void rank_set_add(arena *mem, rank_set *set, uint32_t rank)
{
    size_t place = set->count;
    while (place && set->at[place - 1] > rank)
        place--;
    if (place && set->at[place - 1] == rank)
        return;
    VEC_PUSH(mem, *set, rank);
    memmove(set->at + place + 1, set->at + place, (set->count - 1 - place) * sizeof rank);
    set->at[place] = rank;
}

static bool is_at_users_device_line(const diagnosis *d)
{
    const finding *f = &d->finding;
    return f->kernel && f->source.count && d->user_frame == f->source.at && !f->is_inferred &&
           f->kind != KIND_LEAK && !f->other.is_known && !d->witness;
}

/* What is left of a site without its kernel, its callers and its object. */
static void key_line(strbuf *key, const diagnosis *d, bool is_suppressed)
{
    const finding *f = &d->finding;
    strbuf_printf(key, "line %d %d %d %d %s", is_suppressed, f->kind, f->doubtful, f->access,
                  or_empty(f->space));
    key_frames(key, (frames){f->source.at, 1});
}

static bool is_reached_alike(const diagnosis *a, const diagnosis *b)
{
    strbuf one = {0}, two = {0};
    key_place(&one, ACCESS_NONE, a->symbol, a->finding.source, 0);
    key_place(&two, ACCESS_NONE, b->symbol, b->finding.source, 0);
    bool is_alike = text_is(one.at, two.at);
    strbuf_free(&one);
    strbuf_free(&two);
    return is_alike;
}

/* One line is one error, in whatever kernel, template instance or caller. Only in the first of
 * those do its accesses differ by their objects, since elsewhere the same access has other
 * arguments. */
static ledger_entry *add_site(ledger *l, const strbuf *key, ledger_entry fresh)
{
    if (!is_at_users_device_line(&fresh.diagnosis))
        return add_entry(l, key, fresh);
    strbuf line = {0};
    key_line(&line, &fresh.diagnosis, fresh.is_suppressed);
    ledger_entry *entry = find_entry(l, &line);
    if (!entry) {
        entry = add_entry(l, key, fresh);
        file_entry(l, &line, entry);
    } else if (is_reached_alike(&entry->diagnosis, &fresh.diagnosis)) {
        entry = add_entry(l, key, fresh);
    } else {
        entry->diagnosis.is_shared = true;
    }
    strbuf_free(&line);
    return entry;
}

/* A new entry counts nothing yet. */
static ledger_entry *entry_for_site(ledger *l, diagnosis d, event_origin origin, uint64_t now_ms)
{
    bool is_suppressed = suppressions_match(&l->rules, &d);
    d.finding.count = d.leaked_bytes = 0;
    strbuf key = {0};
    strbuf_puts(&key, is_suppressed ? "suppressed " : "site ");
    key_finding(&key, &d.finding, d.symbol, d.call);
    ledger_entry *entry = find_entry(l, &key);
    if (!entry)
        entry = add_site(l, &key,
                         (ledger_entry){.diagnosis = d,
                                        .origin = origin,
                                        .is_suppressed = is_suppressed,
                                        .first_ms = now_ms});
    strbuf_free(&key);
    return entry;
}

static void count_in(ledger *l, ledger_entry *entry, event_origin origin, uint64_t count,
                     uint64_t leaked_bytes)
{
    diagnosis *d = &entry->diagnosis;
    d->finding.count += count;
    if (origin.has_rank)
        rank_set_add(l->names.mem, &entry->ranks, origin.rank);
    if (d->finding.kind == KIND_LEAK && !entry->is_suppressed) {
        d->leaked_bytes += leaked_bytes;
        l->leaked_bytes += leaked_bytes;
        l->leaked_blocks += count;
    }
}

/* Entries are also filed under each finding as it was sent, so a repeat costs no diagnosis. */
static ledger_entry *add_finding(ledger *l, const event *e, uint64_t now_ms)
{
    const finding *f = &e->finding;
    strbuf key = {0};
    strbuf_puts(&key, "sent ");
    key_finding(&key, f, f->kernel, f->api);
    /* Rules may ask more of a finding than its site: XML its size, and any the launch's line. */
    if (l->rules.xml_rules.count)
        strbuf_printf(&key, " %" PRIu64, f->size_bytes);
    if (l->rules.xml_rules.count || (l->rules.rules.count && !f->source.count))
        key_frames(&key, f->host);
    ledger_entry *entry = find_entry(l, &key);
    if (!entry) {
        event kept = event_copy(l->names.mem, e);
        entry = entry_for_site(l, diagnose(&l->names, &kept.finding), e->origin, now_ms);
        file_entry(l, &key, entry);
    }
    strbuf_free(&key);
    uint64_t count = MAX(f->count, 1);
    count_in(l, entry, e->origin, count, count * f->object.size_bytes);
    entry->last_ms = now_ms;
    return entry;
}

ledger_entry *ledger_merge(ledger *l, const diagnosis *d, event_origin origin)
{
    ledger_entry *entry = entry_for_site(l, *d, origin, 0);
    count_in(l, entry, origin, MAX(d->finding.count, 1), d->leaked_bytes);
    return entry;
}

void ledger_add_note(ledger *l, const char *note)
{
    strbuf key = {0};
    strbuf_printf(&key, "note %s", note);
    if (!find_entry(l, &key))
        add_entry(l, &key, (ledger_entry){arena_printf(l->names.mem, "%s", note)});
    strbuf_free(&key);
}

/* A process's report replaces its earlier one. */
static void total_kernel(ledger_kernel *k, const event *now, kernel_report before)
{
    kernel_report sums = k->total;
    if (!k->least_proved || now->kernel.unproved_sites > k->least_proved->kernel.unproved_sites)
        k->least_proved = now;
    k->total = k->least_proved->kernel;
    k->total.proved = sums.proved + now->kernel.proved - before.proved;
    k->total.checked = sums.checked + now->kernel.checked - before.checked;
    k->total.guarded = sums.guarded + now->kernel.guarded - before.guarded;
    k->total.library = sums.library + now->kernel.library - before.library;
    k->total.partial = sums.partial + now->kernel.partial - before.partial;
}

static void add_kernel(ledger *l, event e)
{
    arena *mem = l->names.mem;
    str symbol = str_of(e.kernel.kernel);
    ledger_kernel *k = strmap_get(&l->kernel_by_symbol, symbol);
    if (!k) {
        k = ARENA_NEW(mem, ledger_kernel);
        k->name = demangle(mem, symbol.at);
        strmap_put(mem, &l->kernel_by_symbol, symbol, k);
        VEC_PUSH(mem, l->kernels, k);
    }
    size_t key_bytes = sizeof e.origin.process;
    event *kept = strmap_get(&k->by_process, (str){(const char *)&e.origin.process, key_bytes});
    kernel_report before = kept ? kept->kernel : (kernel_report){0};
    kept = kept ? kept : ARENA_NEW(mem, event);
    *kept = e;
    strmap_put(mem, &k->by_process, (str){(const char *)&kept->origin.process, key_bytes}, kept);
    total_kernel(k, kept, before);
}

static void add_setting(ledger *l, framework_setting setting)
{
    arena *mem = l->names.mem;
    VEC_EACH (known, l->settings)
        if (text_is(known->name, setting.name) && text_is(known->value, setting.value))
            return;
    VEC_PUSH(mem, l->settings,
             (framework_setting){arena_printf(mem, "%s", setting.name),
                                 arena_printf(mem, "%s", setting.value)});
}

static void add_rank(ledger *l, const event *e)
{
    rank_set_add(l->names.mem, &l->ranks, e->origin.rank);
    l->rank_count = MAX(l->rank_count, e->rank_count);
}

ledger_entry *ledger_add(ledger *l, const event *e, uint64_t now_ms)
{
    if (e->type == EVENT_FINDING)
        return add_finding(l, e, now_ms);
    if (e->type == EVENT_NOTE && e->note)
        ledger_add_note(l, e->note);
    else if (e->type == EVENT_SETTING && e->setting.name && e->setting.value)
        add_setting(l, e->setting);
    else if (e->type == EVENT_KERNEL && e->kernel.kernel)
        add_kernel(l, event_copy(l->names.mem, e));
    else if (e->type == EVENT_RANK)
        add_rank(l, e);
    return NULL;
}

report_verdict ledger_verdict(const ledger *l, run_outcome outcome)
{
    report_verdict verdict = {.errors = l->errors, .outcome = outcome};
    VEC_EACH (entry, l->entries)
        verdict.doubts += (*entry)->diagnosis.finding.doubtful;
    return verdict;
}

void ledger_close(ledger *l)
{
    symbols_close(&l->names);
    arena_destroy(l->names.mem);
}
