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
static void key_finding(strbuf *key, const diagnosis *d)
{
    const finding *f = &d->finding;
    strbuf_printf(key, "%d %d %d %s %s %s %d %u %s", f->kind, f->doubtful, f->access,
                  or_empty(f->space), or_empty(d->symbol), or_empty(d->call), f->object.kind,
                  f->object.argument, or_empty(f->object.name));
    if (f->kind == KIND_LEAK)
        key_frames(key, f->object.allocated);
    if (f->source.count)
        key_frames(key, f->source);
    else if (f->kernel)
        strbuf_printf(key, "|%s %u", or_empty(f->function), f->site);
    else
        key_frames(key, f->host);
}

/* Returns the earlier entry with this key, if there is one. */
static ledger_entry *enter(ledger *l, strbuf *key, ledger_entry fresh)
{
    arena *mem = l->names.mem;
    ledger_entry *earlier = strmap_get(&l->entry_by_key, (str){key->at, key->length});
    if (!earlier) {
        ledger_entry *entry = arena_copy(mem, &fresh, sizeof fresh);
        strmap_put(mem, &l->entry_by_key, str_of(arena_strndup(mem, key->at, key->length)), entry);
        VEC_PUSH(mem, l->entries, entry);
    }
    strbuf_free(key);
    return earlier;
}

static void add_finding(ledger *l, const event *e, uint64_t now_ms)
{
    diagnosis d = diagnose(&l->names, &e->finding, e->process);
    strbuf key = {0};
    key_finding(&key, &d);
    ledger_entry *earlier = enter(l, &key, (ledger_entry){NULL, d, now_ms, now_ms});
    if (earlier) {
        earlier->diagnosis.finding.count += d.finding.count;
        earlier->diagnosis.leaked_bytes += d.leaked_bytes;
        earlier->last_ms = now_ms;
    }
    l->errors += !earlier && !d.finding.doubtful;
    l->leaked_bytes += d.leaked_bytes;
    l->leaked_blocks += d.finding.kind == KIND_LEAK ? d.finding.count : 0;
}

static void add_note(ledger *l, const char *note)
{
    strbuf key = {0};
    strbuf_printf(&key, "note %s", note);
    enter(l, &key, (ledger_entry){note});
}

static void total_kernel(ledger_kernel *k)
{
    kernel_report sum = {0};
    VEC_EACH (e, k->by_process) {
        if (!sum.kernel || e->kernel.unproved_sites > sum.unproved_sites) {
            kernel_report before = sum;
            sum = e->kernel;
            sum.proved = before.proved, sum.checked = before.checked, sum.guarded = before.guarded;
        }
        sum.proved += e->kernel.proved;
        sum.checked += e->kernel.checked;
        sum.guarded += e->kernel.guarded;
    }
    k->total = sum;
}

static void add_kernel(ledger *l, const event *e)
{
    arena *mem = l->names.mem;
    str symbol = str_of(e->kernel.kernel);
    ledger_kernel *k = strmap_get(&l->kernel_by_symbol, symbol);
    if (!k) {
        k = ARENA_NEW(mem, ledger_kernel);
        k->name = demangle(mem, symbol.at);
        strmap_put(mem, &l->kernel_by_symbol, symbol, k);
        VEC_PUSH(mem, l->kernels, k);
    }
    size_t i = 0;
    while (i < k->by_process.count && k->by_process.at[i].process != e->process)
        i++;
    if (i < k->by_process.count)
        k->by_process.at[i] = *e;
    else
        VEC_PUSH(mem, k->by_process, *e);
    total_kernel(k);
}

void ledger_add(ledger *l, const event *e, uint64_t now_ms)
{
    if (e->type == EVENT_FINDING)
        add_finding(l, e, now_ms);
    else if (e->type == EVENT_NOTE && e->note)
        add_note(l, e->note);
    else if (e->type == EVENT_KERNEL && e->kernel.kernel)
        add_kernel(l, e);
}
