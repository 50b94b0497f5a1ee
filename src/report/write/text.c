/* Reports as text.
 *
 * CTest counts as a defect each line in which "== " comes before a capital and a small letter. So
 * only an error's headline starts that way. */
#include "report/write/text.h"

#include "report/diagnose/demangle.h"
#include "report/diagnose/escape.h"
#include "report/diagnose/excerpt.h"
#include "report/write/wording.h"

#include <ctype.h>
#include <inttypes.h>

/* Indents, in columns after the prefix. */
enum { HEAD = 1, BODY = 5, CALLER = 9 };
enum { DEFAULT_HOST_CALLERS = 4, UNDECIDED_LINES_SHOWN = 10 };

typedef struct {
    strbuf *out;
    const text_style *style;
    arena *mem;
} page;

static const char *prefix_of(const page *p)
{
    return p->style->prefix ? p->style->prefix : "=========";
}

/* Widens the gap in a quoted `i == Last`. */
static void put_inert(strbuf *out, const char *text)
{
    for (const char *gap; (gap = strstr(text, "== ")); text = gap) {
        gap += strlen("== ");
        strbuf_add(out, (str){text, gap - text});
        if (isupper((unsigned char)gap[0]) && islower((unsigned char)gap[1]))
            strbuf_puts(out, " ");
    }
    strbuf_puts(out, text);
}

__attribute__((format(printf, 3, 4))) static void line(page *p, int indent, const char *format, ...)
{
    strbuf text = {0};
    STRBUF_FORMAT(&text, format);
    strbuf_printf(p->out, "%s%*s", prefix_of(p), indent, "");
    put_inert(p->out, escape_controls(p->mem, text.at));
    strbuf_puts(p->out, "\n");
    strbuf_free(&text);
}

static void blank_line(page *p)
{
    strbuf_printf(p->out, "%s\n", prefix_of(p));
}

static void print_sentences(page *p, sentences all)
{
    VEC_EACH (sentence, all)
        line(p, BODY, "%s", *sentence);
}

static const char *name_of(const page *p, const char *symbol)
{
    if (p->style->names == NAMES_MANGLED)
        return symbol;
    return (p->style->names == NAMES_SIMPLE ? demangle_qualified : demangle_briefly)(p->mem,
                                                                                     symbol);
}

static void quote(page *p, const frame *f)
{
    excerpt source = excerpt_read(p->mem, f, 0);
    if (source.lines.count)
        line(p, BODY, "%5u | %s", f->line, *source.lines.at);
}

static bool shows(const page *p, stack_style side)
{
    return p->style->stacks == STACKS_BOTH || p->style->stacks == side;
}

static void print_callers(page *p, frames stack, stack_style side)
{
    uint64_t limit = side == STACKS_HOST ? p->style->host_callers : p->style->device_callers;
    if (!limit)
        limit = side == STACKS_HOST ? DEFAULT_HOST_CALLERS : UINT64_MAX;
    for (size_t i = 1; shows(p, side) && i < stack.count && i <= limit; i++)
        line(p, CALLER, "called from %s", word_frame(p->mem, &stack.at[i], "at"));
}

/* Quotes the line if it is the one to blame. */
static void print_stack(page *p, const diagnosis *d, const char *verb, frames stack)
{
    if (!stack.count || (!shows(p, STACKS_HOST) && stack.at != d->user_frame))
        return;
    line(p, BODY, "%s %s %s", verb, stack.at->function || !stack.at->file ? "in" : "at",
         word_frame(p->mem, stack.at, "at"));
    if (stack.at == d->user_frame)
        quote(p, stack.at);
    print_callers(p, stack, STACKS_HOST);
}

static void print_device_site(page *p, const diagnosis *d)
{
    frames source = d->finding.source;
    const char *name = name_of(p, d->function_symbol ? d->function_symbol : d->symbol);
    name = word_instruction(p->mem, name, &d->finding);
    if (source.count) {
        line(p, BODY, "at %s in %s:%u", name, source.at->file, source.at->line);
        quote(p, source.at);
    } else {
        line(p, BODY, "at %s", name);
    }
    print_callers(p, source, STACKS_DEVICE);
    if (d->function_symbol)
        line(p, CALLER, "in kernel %s", name_of(p, d->symbol));
}

static void print_named_site(page *p, frames stack)
{
    if (!stack.count)
        return;
    line(p, BODY, "at %s", word_frame(p->mem, stack.at, "in"));
    quote(p, stack.at);
    print_callers(p, stack, STACKS_HOST);
}

static void print_other_place(page *p, const diagnosis *d)
{
    const other_place *other = &d->finding.other;
    line(p, BODY, "%s", word_other_line(p->mem, &d->finding));
    if (other->source.count)
        quote(p, other->source.at);
    print_callers(p, other->source, STACKS_DEVICE);
    if (other->host.count && shows(p, STACKS_HOST))
        line(p, CALLER, "launched in %s", word_frame(p->mem, other->host.at, "at"));
}

static void print_finding(page *p, const ledger_entry *entry)
{
    const diagnosis *d = &entry->diagnosis;
    const finding *f = &d->finding;
    line(p, HEAD, "%s", word_headline(p->mem, d));
    if (f->kernel && d->witness)
        print_named_site(p, f->source);
    else if (f->kernel)
        print_device_site(p, d);
    else
        print_named_site(p, f->kind == KIND_LEAK ? f->object.allocated : f->host);
    print_sentences(p, word_facts(p->mem, entry));
    if (f->other.is_known)
        print_other_place(p, d);
    if (f->kind != KIND_LEAK)
        print_stack(p, d, "allocated", f->object.allocated);
    if (f->kind != KIND_USE_AFTER_SCOPE)
        print_stack(p, d, "freed", f->object.freed);
    if (f->kernel)
        print_stack(p, d, "launched", f->host);
    print_sentences(p, word_hints(p->mem, d));
    blank_line(p);
}

static void print_note(page *p, const char *note)
{
    for (int indent = HEAD; *note; indent = BODY) {
        size_t length = strcspn(note, "\n");
        line(p, indent, "%s%.*s", indent == HEAD ? "note: " : "", (int)length, note);
        note += length + (note[length] == '\n');
    }
}

static bool is_shown(const text_style *style, const ledger_entry *entry)
{
    if (!entry->error_number)
        return !style->hides_notes && !style->is_quiet;
    return !style->print_limit || entry->error_number <= style->print_limit;
}

void text_banner(strbuf *out, const text_style *style)
{
    page p = {out, style, arena_create()};
    if (style->banner && !style->is_quiet)
        line(&p, HEAD, "%s", style->banner);
    arena_destroy(p.mem);
}

void text_entry(strbuf *out, const text_style *style, const ledger_entry *entry)
{
    if (!is_shown(style, entry))
        return;
    page p = {out, style, arena_create()};
    if (entry->note)
        print_note(&p, entry->note);
    else
        print_finding(&p, entry);
    arena_destroy(p.mem);
}

static void print_final_count(page *p, const ledger_entry *entry)
{
    const diagnosis *d = &entry->diagnosis;
    const finding *f = &d->finding;
    const char *what = finding_kind_name(f->kind);
    if (f->access != ACCESS_NONE)
        what = arena_printf(p->mem, "%s %s", what, access_kind_name(f->access));
    if (f->kernel)
        what = arena_printf(p->mem, "%s in %s", what, name_of(p, d->symbol));
    if (d->user_frame)
        what = arena_printf(p->mem, "%s at %s", what, word_frame(p->mem, d->user_frame, "in"));
    line(p, HEAD, "note: %s in all: %s", word_count(p->mem, f->count, "time"), what);
    if (entry->ranks.count > 1)
        line(p, BODY, "%s", word_ranks(p->mem, entry));
}

static void print_kernel(page *p, const ledger_kernel *k, const run_outcome *outcome)
{
    const kernel_report *total = &k->total;
    const char *sites = "";
    if (total->sites && outcome->scheme) /* the papers' schemes prove nothing at a launch */
        sites = arena_printf(p->mem, "; sites: %u of %u have a check in place",
                             total->unproved_sites, total->sites);
    else if (total->sites)
        sites = arena_printf(p->mem, "; sites: %u of %u proved",
                             total->sites - total->unproved_sites, total->sites);
    line(p, HEAD, "KERNEL %s", k->name);
    line(p, BODY, "launches: %s%s",
         word_routes(p->mem, total->proved, total->checked, total->guarded, total->library), sites);
    for (size_t i = 0; i < total->reason_count; i++)
        line(p, BODY, "%s", total->reasons[i]);
}

static void print_totals(page *p, const ledger *l, const run_outcome *outcome)
{
    VEC_EACH (kernel, l->kernels)
        print_kernel(p, *kernel, outcome);
    if (l->kernels.count)
        blank_line(p);
    if (l->settings.count)
        line(p, HEAD, "SETTINGS made for frameworks (--frameworks off makes none):");
    VEC_EACH (setting, l->settings)
        line(p, BODY, "%s=%s", setting->name, setting->value);
    if (has_added_tool(outcome->tools))
        line(p, HEAD, "TOOLS: %s", word_tools(p->mem, outcome->tools));
    if (outcome->scheme && outcome->scheme_options)
        line(p, HEAD, "SCHEME: %s, with %s", outcome->scheme, outcome->scheme_options);
    else if (outcome->scheme)
        line(p, HEAD, "SCHEME: %s", outcome->scheme);
    line(
        p, HEAD, "LAUNCHES: %s",
        word_routes(p->mem, outcome->proved, outcome->checked, outcome->guarded, outcome->library));
    print_sentences(p, word_gaps(p->mem, outcome));
    if (l->suppressed)
        line(p, HEAD, "SUPPRESSED: %s", word_count(p->mem, l->suppressed, "finding"));
    if (outcome->leaks_were_checked)
        line(p, HEAD, "LEAK SUMMARY: %" PRIu64 " bytes leaked in %" PRIu64 " allocations",
             l->leaked_bytes, l->leaked_blocks);
    const char *plural = l->races == 1 ? "" : "s";
    if (tool_mask_has(outcome->tools, TOOL_RACECHECK))
        line(p, HEAD,
             "RACECHECK SUMMARY: %" PRIu64 " hazard%s displayed (%" PRIu64 " error%s, 0 warnings)",
             l->races, plural, l->races, plural);
}

static void print_accesses(page *p, const ledger *l, const access_tally *a)
{
    size_t count = a->undecided.count;
    size_t shown = p->style->lists_undecided ? count : MIN(count, UNDECIDED_LINES_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const undecided_line *u = &a->undecided.at[i];
        line(p, HEAD, "note: unknown: %zu access%s at %s:%u, because of %s", u->count,
             u->count == 1 ? "" : "es", u->place.file, u->place.line, u->reason);
    }
    if (shown < count)
        line(p, HEAD, "note: --list-unknown shows %zu more", count - shown);
    if (!a->safe && !a->faulty && !a->unknown && !a->lacking_check)
        line(p, HEAD, "note: no kernel launch or CUDA copy was reached, so nothing was checked");
    line(p, HEAD, "ACCESSES: %zu safe, %zu faulty, %zu unknown%s", a->safe, a->faulty, a->unknown,
         a->lacking_check ? arena_printf(p->mem, ", %zu lacking a check", a->lacking_check) : "");
    if (a->safe_unless_overflow)
        line(p, BODY,
             "%zu of the safe only while inputs with no tested limit are not negative and "
             "overflow nothing",
             a->safe_unless_overflow);
    if (l->suppressed)
        line(p, BODY, "%s silenced by a comment", word_count(p->mem, l->suppressed, "finding"));
}

void text_summary(strbuf *out, const text_style *style, const ledger *l, const run_outcome *outcome)
{
    page p = {out, style, arena_create()};
    VEC_EACH (entry, l->entries)
        if ((*entry)->diagnosis.finding.count > (*entry)->shown_count && is_shown(style, *entry))
            print_final_count(&p, *entry);
    if (style->print_limit && l->errors > style->print_limit)
        line(&p, HEAD, "note: %s not printed; --print-limit 0 prints all",
             word_count(p.mem, l->errors - style->print_limit, "more error"));
    if (!style->is_quiet) {
        if (outcome->accesses)
            print_accesses(&p, l, outcome->accesses);
        else
            print_totals(&p, l, outcome);
        line(&p, HEAD, "ERROR SUMMARY: %" PRIu64 " error%s", l->errors, l->errors == 1 ? "" : "s");
    }
    arena_destroy(p.mem);
}
