/* A report as one HTML page, with the source lines. It has no script and loads nothing. */
#include "report/diagnose/demangle.h"
#include "report/diagnose/escape.h"
#include "report/diagnose/excerpt.h"
#include "report/write/formats.h"
#include "report/write/wording.h"

#include <inttypes.h>

enum { SITE_MARGIN_LINES = 4, EVENT_MARGIN_LINES = 1 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--page:#fff;--ink:#1f2328;--dim:#59636e;--rule:#d1d9e0;"
    "--code:#f6f8fa;--bad:#b3261e;--good:#1a7f37;--mark:#ffe3e0;--soft:#fff3c4;--link:#0b5cad}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#0f1318;--ink:#e6edf3;--dim:#9da7b1;--rule:#"
    "39424d;"
    "--code:#181e26;--bad:#ff8c82;--good:#56d364;--mark:#54211f;--soft:#3d3512;--link:#79b8ff}}\n"
    "body{margin:0 auto;max-width:64rem;padding:1.5rem;background:var(--page);color:var(--ink);"
    "font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}\n"
    "h1{margin:0;font-size:1.6rem}h2{margin:2rem 0 .5rem;font-size:1.15rem}"
    "h3{margin:0;font-size:1.05rem}p,ul{margin:.4rem 0}a{color:var(--link)}\n"
    ".bad{color:var(--bad)}.good{color:var(--good)}.dim{color:var(--dim)}\n"
    "code,pre{font:13px/1.5 ui-monospace,monospace}\n"
    "pre{margin:.4rem 0;padding:.4rem "
    "0;background:var(--code);border-radius:6px;overflow-x:auto;tab-size:4}\n"
    "pre span,pre "
    "mark{display:block;box-sizing:border-box;width:max-content;min-width:100%;padding-right:1em}\n"
    "pre [data-line]::before{content:attr(data-line);display:inline-block;width:6ch;"
    "margin-right:2ch;text-align:right;color:var(--dim)}\n"
    "mark{color:inherit;background:var(--mark)}details mark{background:var(--soft)}\n"
    "section{margin:1rem 0;padding:1rem;border:1px solid var(--rule);border-radius:8px}\n"
    "section:target{border-color:var(--link)}summary{cursor:pointer}li{white-space:pre-line}\n"
    "table{width:100%;border-collapse:collapse}\n"
    "th,td{padding:.3rem .8rem .3rem 0;border-bottom:1px solid "
    "var(--rule);text-align:left;vertical-align:baseline}\n"
    "th,.whole{white-space:nowrap}.wide{overflow-x:auto}td{min-width:2ch}\n"
    "</style>\n";

typedef struct {
    FILE *out;
    arena *mem;
} page;

/* Each "$" in the markup takes one string, which is escaped. Nothing else reaches the page. */
static void put(page *p, const char *markup, ...)
{
    va_list args;
    va_start(args, markup);
    for (const char *c = markup; *c; c++) {
        if (*c == '$')
            fputs(escape_markup(p->mem, va_arg(args, const char *)), p->out);
        else
            fputc(*c, p->out);
    }
    va_end(args);
}

static const char *digits(page *p, uint64_t n)
{
    return arena_printf(p->mem, "%" PRIu64, n);
}

static void put_list(page *p, const char *item_markup, sentences all)
{
    VEC_EACH (sentence, all)
        put(p, item_markup, *sentence);
}

static void put_excerpt(page *p, frame f, unsigned margin)
{
    excerpt source = excerpt_read(p->mem, &f, margin);
    if (!source.lines.count)
        return;
    put(p, "<pre>");
    for (size_t i = 0; i < source.lines.count; i++) {
        uint64_t line = source.first_line + i;
        put(p, line == f.line ? "<mark data-line=$>$</mark>" : "<span data-line=$>$</span>",
            digits(p, line), source.lines.at[i]);
    }
    put(p, "</pre>\n");
}

static void put_callers(page *p, frames stack)
{
    for (size_t i = 1; i < stack.count; i++)
        put(p, "<p class=dim>called from <code>$</code></p>\n",
            word_frame(p->mem, &stack.at[i], "at"));
}

static void put_event(page *p, const diagnosis *d, const char *verb, frames stack)
{
    if (!stack.count)
        return;
    put(p, d->user_frame && stack.at == d->user_frame ? "<details open>" : "<details>");
    put(p, "<summary>$ in <code>$</code></summary>\n", verb, word_frame(p->mem, stack.at, "at"));
    put_excerpt(p, *stack.at, EVENT_MARGIN_LINES);
    put_callers(p, stack);
    put(p, "</details>\n");
}

static void put_site(page *p, const diagnosis *d)
{
    const finding *f = &d->finding;
    frames stack = f->kernel ? f->source : f->kind == KIND_LEAK ? f->object.allocated : f->host;
    frame site = stack.count ? *stack.at : (frame){0};
    if (f->kernel)
        site.function = word_instruction(
            p->mem, demangle_briefly(p->mem, f->function ? f->function : f->kernel), f);
    if (stack.count || f->kernel)
        put(p, "<p>at <code>$</code></p>\n",
            stack.count ? word_frame(p->mem, &site, "in") : site.function);
    put_excerpt(p, site, SITE_MARGIN_LINES);
    put_callers(p, stack);
    if (f->kernel && f->function)
        put(p, "<p class=dim>in kernel <code>$</code></p>\n", demangle_briefly(p->mem, f->kernel));
}

static void put_other_place(page *p, const finding *f)
{
    put(p, "<p>$</p>\n", word_other_line(p->mem, f));
    if (f->other.source.count)
        put_excerpt(p, *f->other.source.at, SITE_MARGIN_LINES);
    put_callers(p, f->other.source);
    if (f->other.host.count)
        put(p, "<p class=dim>launched in <code>$</code></p>\n",
            word_frame(p->mem, f->other.host.at, "at"));
}

static void put_finding(page *p, const ledger_entry *entry, size_t number)
{
    const diagnosis *d = &entry->diagnosis;
    const finding *f = &d->finding;
    put(p, "<section id=f$>\n<h3 class=$>$. $</h3>\n", digits(p, number),
        f->doubtful ? "dim" : "bad", digits(p, number), word_headline(p->mem, d));
    put_site(p, d);
    put(p, "<ul>");
    put_list(p, "<li>$</li>", word_facts(p->mem, entry));
    put(p, "</ul>\n");
    if (f->other.is_known)
        put_other_place(p, f);
    if (f->kind != KIND_LEAK)
        put_event(p, d, "allocated", f->object.allocated);
    put_event(p, d, "freed", f->object.freed);
    if (f->kernel)
        put_event(p, d, "launched", f->host);
    put_list(p, "<p class=dim>$</p>\n", word_hints(p->mem, d));
    put(p,
        "<details><summary class=dim>suppression</summary><code>$</code></details>\n</section>\n",
        suppression_for(p->mem, d));
}

static void put_index_row(page *p, const ledger_entry *entry, size_t number)
{
    const diagnosis *d = &entry->diagnosis;
    const finding *f = &d->finding;
    const frame *at = d->user_frame;
    const char *code = f->kernel ? demangle_qualified(p->mem, d->symbol) : d->call;
    put(p,
        "<tr><td class=whole>$<td class=whole><a "
        "href=#f$>$$</a><td><code>$</code><td><code>$</code><td class=whole>$\n",
        digits(p, number), digits(p, number), f->doubtful ? "possibly " : "",
        finding_kind_name(f->kind),
        at && at->file ? arena_printf(p->mem, "%s:%u", basename(at->file), at->line) : "",
        code ? code : "", digits(p, f->count));
}

static void each_finding(page *p, const ledger *l,
                         void (*visit)(page *, const ledger_entry *, size_t))
{
    size_t number = 0;
    VEC_EACH (entry, l->entries)
        if (!(*entry)->note)
            visit(p, *entry, ++number);
}

static void put_findings(page *p, const ledger *l)
{
    put(p, "<h2>Findings</h2>\n<div class=wide><table>\n<tr><th>#<th>Kind<th>Line<th>Kernel or "
           "call<th>Times\n");
    each_finding(p, l, put_index_row);
    put(p, "</table></div>\n");
    each_finding(p, l, put_finding);
}

static void put_notes(page *p, const ledger *l)
{
    put(p, "<h2>Notes</h2>\n<ul>\n");
    VEC_EACH (entry, l->entries) {
        if (!(*entry)->note)
            continue;
        char *rest = arena_printf(p->mem, "%s", (*entry)->note);
        put(p, "<li>");
        while (rest)
            put(p, "$\n", strsep(&rest, "\n"));
    }
    put(p, "</ul>\n");
}

static void put_kernels(page *p, const ledger *l)
{
    put(p, "<h2>Kernels</h2>\n<div "
           "class=wide><table>\n<tr><th>Kernel<th>Proved<th>Checked<th>Guarded<th>Library\n");
    VEC_EACH (kernel, l->kernels) {
        const kernel_report *total = &(*kernel)->total;
        put(p, "<tr><td><code>$</code>", demangle_briefly(p->mem, total->kernel));
        for (size_t i = 0; i < total->reason_count; i++)
            put(p, "<div class=dim>$</div>", total->reasons[i]);
        put(p, "<td class=whole>$<td class=whole>$<td class=whole>$<td class=whole>$\n",
            digits(p, total->proved), digits(p, total->checked), digits(p, total->guarded),
            digits(p, total->library));
    }
    put(p, "</table></div>\n");
}

static void put_summary(page *p, const ledger *l, const run_outcome *outcome)
{
    const char *verdict = word_count(p->mem, l->errors, "error");
    if (!l->errors && !outcome->processes)
        verdict = "nothing was checked";
    else if (!l->errors && outcome->failed_runs)
        verdict = "the check is incomplete";
    bool is_clean = !l->errors && outcome->processes && !outcome->failed_runs;
    put(p, "<title>warpsan: $</title>\n<h1>warpsan: <span class=$>$</span></h1>\n", verdict,
        is_clean ? "good" : "bad", verdict);
    if (outcome->program)
        put(p, "<p><code>$</code></p>\n", outcome->program);
    put(p, "<p>Launches: $",
        word_routes(p->mem, outcome->proved, outcome->checked, outcome->guarded, outcome->library));
    put_list(p, "; $", word_gaps(p->mem, outcome));
    put(p, ".</p>\n");
    if (l->suppressed)
        put(p, "<p>Suppressed: $.</p>\n", word_count(p->mem, l->suppressed, "finding"));
    VEC_EACH (setting, l->settings)
        put(p, "<p>Set for frameworks: <code>$=$</code></p>\n", setting->name, setting->value);
    put(p,
        "<p class=dim>Device: $ &middot; scheme: $ &middot; processes: $ &middot; $: $ &middot; "
        "warpsan $</p>\n",
        outcome->device, outcome->scheme ? outcome->scheme : "default",
        digits(p, outcome->processes), outcome->signal ? "signal" : "exit status",
        digits(p, outcome->signal ? outcome->signal : outcome->exit_status), WARPSAN_VERSION);
}

void html_write(FILE *out, const ledger *l, const run_outcome *outcome)
{
    page p = {out, arena_create()};
    size_t notes = 0;
    VEC_EACH (entry, l->entries)
        notes += (*entry)->note != NULL;
    fputs(head, out);
    put_summary(&p, l, outcome);
    if (notes)
        put_notes(&p, l);
    if (notes < l->entries.count)
        put_findings(&p, l);
    if (l->kernels.count)
        put_kernels(&p, l);
    fputs("</html>\n", out);
    arena_destroy(p.mem);
}
