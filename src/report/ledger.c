/* Merges events: findings by site, notes by text, and kernels by name. */
#include "report/ledger.h"

#include "report/demangle.h"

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

/* A site is a line, not an instruction: an unrolled loop has one fault, not four. Two accesses on
 * one line differ in their direction or in the way that they reached their object. */
static void key_finding(strbuf *key, const finding *f, const char *symbol)
{
    strbuf_printf(key, "%d %d %d %s %s %s %d %u %s", f->kind, f->doubtful, f->access,
                  or_empty(f->space), or_empty(symbol), or_empty(f->api), f->object.kind,
                  f->object.argument, or_empty(f->object.name));
    if (f->kind == KIND_LEAK)
        key_frames(key, f->object.allocated);
    if (f->source.count)
        key_frames(key, f->source);
    else if (f->kernel)
        strbuf_printf(key, "|%u", f->site);
    else
        key_frames(key, f->host);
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
    VEC_PUSH(l->names.mem, l->entries, entry);
    return entry;
}

/* A new entry counts nothing yet. */
static ledger_entry *entry_for_site(ledger *l, const event *e, uint64_t now_ms)
{
    event kept = event_copy(l->names.mem, e);
    diagnosis d = diagnose(&l->names, &kept.finding, e->process);
    d.finding.count = 0;
    strbuf key = {0};
    key_finding(&key, &d.finding, d.symbol);
    ledger_entry *entry = find_entry(l, &key);
    if (!entry) {
        entry = add_entry(l, &key, (ledger_entry){.diagnosis = d, .first_ms = now_ms});
        l->errors += !d.finding.doubtful;
    }
    strbuf_free(&key);
    return entry;
}

/* Entries are also filed under each finding as it was sent, so a repeat costs no diagnosis. */
static void add_finding(ledger *l, const event *e, uint64_t now_ms)
{
    const finding *f = &e->finding;
    strbuf key = {0};
    strbuf_puts(&key, "sent ");
    key_finding(&key, f, f->kernel);
    ledger_entry *entry = find_entry(l, &key);
    if (!entry) {
        entry = entry_for_site(l, e, now_ms);
        file_entry(l, &key, entry);
    }
    strbuf_free(&key);
    uint64_t count = MAX(f->count, 1);
    entry->last_ms = now_ms;
    entry->diagnosis.finding.count += count;
    if (f->kind == KIND_LEAK) {
        entry->diagnosis.leaked_bytes += count * f->object.size_bytes;
        l->leaked_bytes += count * f->object.size_bytes;
        l->leaked_blocks += count;
    }
}

static void add_note(ledger *l, const char *note)
{
    strbuf key = {0};
    strbuf_printf(&key, "note %s", note);
    if (!find_entry(l, &key))
        add_entry(l, &key, (ledger_entry){arena_printf(l->names.mem, "%s", note)});
    strbuf_free(&key);
}

static void total_kernel(ledger_kernel *k)
{
    const kernel_report *least_proved = &k->by_process.at->kernel;
    uint64_t proved = 0, checked = 0, guarded = 0;
    VEC_EACH (e, k->by_process) {
        if (e->kernel.unproved_sites > least_proved->unproved_sites)
            least_proved = &e->kernel;
        proved += e->kernel.proved;
        checked += e->kernel.checked;
        guarded += e->kernel.guarded;
    }
    k->total = *least_proved;
    k->total.proved = proved;
    k->total.checked = checked;
    k->total.guarded = guarded;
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
    size_t i = 0;
    while (i < k->by_process.count && k->by_process.at[i].process != e.process)
        i++;
    if (i < k->by_process.count)
        k->by_process.at[i] = e;
    else
        VEC_PUSH(mem, k->by_process, e);
    total_kernel(k);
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

void ledger_add(ledger *l, const event *e, uint64_t now_ms)
{
    if (e->type == EVENT_FINDING)
        add_finding(l, e, now_ms);
    else if (e->type == EVENT_NOTE && e->note)
        add_note(l, e->note);
    else if (e->type == EVENT_SETTING && e->setting.name && e->setting.value)
        add_setting(l, e->setting);
    else if (e->type == EVENT_KERNEL && e->kernel.kernel)
        add_kernel(l, event_copy(l->names.mem, e));
}
