/* The profile as one page that needs no other file, runs no script and fetches nothing. */
#include "profile/section.h"
#include "report/diagnose/escape.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\""
    " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n";

static const char style[] =
    ":root { color-scheme: light dark; --ink: #1c2128; --faint: #59636e; --rule: #d8dee4;\n"
    "  --paper: #fff; --first: #1769aa; --second: #c25e00; --third: #2a7d46 }\n"
    "@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --faint: #9aa4af;\n"
    "  --rule: #363d45; --paper: #14181d; --first: #5aa9ee; --second: #f0a050;\n"
    "  --third: #62c184 } }\n"
    "body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);\n"
    "  max-width: 1080px; margin: 2em auto; padding: 0 16px }\n"
    "h1 { font-size: 1.5em; margin: 0; overflow-wrap: anywhere }\n"
    "code { display: block; margin: .4em 0; font-size: .85em; overflow-wrap: anywhere }\n"
    "h2 { font-size: 1.15em; margin: 0 0 .3em }\n"
    "p { color: var(--faint); margin: .2em 0 .8em; max-width: 50em }\n"
    "section { border-top: 1px solid var(--rule); padding: 1.1em 0 }\n"
    ".parts { display: flex; flex-wrap: wrap; gap: 1em 3em; align-items: flex-start }\n"
    "figure { margin: 0; flex: 0 1 500px }\n"
    "figcaption { font-size: .9em; font-weight: 600; margin-bottom: .4em }\n"
    ".table { overflow-x: auto; max-width: 100% }\n"
    "table { border-collapse: collapse; font-size: .9em; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .2em 0 .2em 1.4em; text-align: right; white-space: nowrap;\n"
    "  border-bottom: 1px solid var(--rule) }\n"
    "tr > :first-child { padding-left: 0; text-align: left; white-space: normal;\n"
    "  overflow-wrap: anywhere; min-width: 7em }\n"
    "svg { display: block; width: 100% }\n"
    "text { font-size: 12px; fill: var(--ink) }\n"
    "rect { fill: var(--first) }\n"
    "path { fill: none; stroke-width: 2; stroke-linejoin: round }\n"
    "circle { fill: transparent } circle:hover { fill: var(--faint) }\n"
    ".grid { stroke: var(--rule); stroke-width: 1 }\n"
    ".line0 { stroke: var(--first) }\n"
    ".line1 { stroke: var(--second); stroke-dasharray: 7 3 }\n"
    ".line2 { stroke: var(--third); stroke-dasharray: 2 3 }\n"
    ".area { fill: var(--first); fill-opacity: .15; stroke-width: 1.2 }\n";

static void add_element(arena *mem, strbuf *out, const char *tag, const char *text)
{
    strbuf_printf(out, "<%s>%s</%s>", tag, escape_markup(mem, text), tag);
}

static void add_table(strbuf *out, const section *s)
{
    strbuf_puts(out, "<div class=\"table\"><table>\n");
    VEC_EACH (r, s->rows) {
        strbuf_puts(out, "<tr>");
        VEC_EACH (cell, r->cells)
            add_element(s->mem, out, s->has_header && r == s->rows.at ? "th" : "td", *cell);
        strbuf_puts(out, "</tr>\n");
    }
    strbuf_puts(out, "</table></div>\n");
}

static void add_section(strbuf *out, const section *s)
{
    strbuf_puts(out, "<section>");
    add_element(s->mem, out, "h2", s->title);
    if (s->note)
        add_element(s->mem, out, "p", s->note);
    strbuf_puts(out, "\n<div class=\"parts\">\n");
    VEC_EACH (c, s->charts) {
        strbuf_puts(out, "<figure>");
        add_element(s->mem, out, "figcaption", (*c)->title);
        svg_draw(s->mem, *c, out);
        strbuf_puts(out, "</figure>\n");
    }
    if (s->rows.count)
        add_table(out, s);
    strbuf_puts(out, "</div></section>\n");
}

void profile_write_html(const profile *p, strbuf *out)
{
    arena *mem = arena_create();
    const char *title = arena_printf(mem, "Profile of %s", basename(p->program));
    strbuf_puts(out, head);
    add_element(mem, out, "title", title);
    strbuf_printf(out, "\n<style>\n%s</style>\n", style);
    add_element(mem, out, "h1", title);
    add_element(mem, out, "code", p->program);
    strbuf_printf(out, "\n<p>%s on the %s, by warpsan " WARPSAN_VERSION "</p>\n",
                  format_value(mem, UNIT_SECONDS, p->seconds), p->is_on_cpu ? "CPU device" : "GPU");
    section_list sections = profile_sections(mem, p);
    VEC_EACH (s, sections)
        add_section(out, *s);
    strbuf_puts(out, "</html>\n");
    arena_destroy(mem);
}
