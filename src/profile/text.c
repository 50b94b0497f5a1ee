/* The profile as tables for a terminal. */
#include "profile/section.h"
#include "report/diagnose/escape.h"

enum { LINE_COLUMNS = 100, MAX_CELL_COLUMNS = 32, MAX_CELLS = 10, MAX_ROWS = 41 };

/* Names are the user's, and must not steer the terminal. */
static const char *shorten(arena *mem, const char *name, size_t most)
{
    const char *text = escape_controls(mem, name);
    if (strlen(text) <= most)
        return text;
    size_t kept = most - strlen("...");
    while (!utf8_length(text + kept))
        kept--;
    return arena_printf(mem, "%.*s...", (int)kept, text);
}

static void add_paragraph(strbuf *out, const char *text)
{
    while (*text) {
        size_t length = strnlen(text, LINE_COLUMNS - 2);
        const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
        length = space ? (size_t)(space - text) : length;
        strbuf_printf(out, "  %.*s\n", (int)length, text);
        text += length + (space != NULL);
    }
}

static const char *cell_text(const section *s, const row *r, size_t column)
{
    const char *text = r->cells.at[column];
    bool takes_brief = !column && r->brief && strlen(text) > MAX_CELL_COLUMNS;
    return shorten(s->mem, takes_brief ? r->brief : text, MAX_CELL_COLUMNS);
}

/* The first column is set to the left, and the figures to the right. */
static void add_row(strbuf *out, const section *s, const row *r, const int *widths)
{
    for (size_t i = 0; i < MIN(r->cells.count, MAX_CELLS); i++)
        strbuf_printf(out, "  %*s", i ? widths[i] : -widths[i], cell_text(s, r, i));
    strbuf_puts(out, "\n");
}

static void add_table(strbuf *out, const section *s)
{
    size_t shown = MIN(s->rows.count, MAX_ROWS);
    int widths[MAX_CELLS] = {0};
    for (const row *r = s->rows.at; r < s->rows.at + shown; r++)
        for (size_t i = 0; i < MIN(r->cells.count, MAX_CELLS); i++)
            widths[i] = MAX(widths[i], (int)strlen(cell_text(s, r, i)));
    for (size_t i = 0; i < shown; i++)
        add_row(out, s, &s->rows.at[i], widths);
    if (shown < s->rows.count)
        strbuf_printf(out, "  and %zu more, which --html and --json list\n", s->rows.count - shown);
}

void profile_write_text(const profile *p, strbuf *out)
{
    arena *mem = arena_create();
    strbuf_printf(out, "========= PROFILE of %s: %s on the %s\n",
                  shorten(mem, p->program, LINE_COLUMNS),
                  format_value(mem, UNIT_SECONDS, p->seconds), p->is_on_cpu ? "CPU device" : "GPU");
    section_list sections = profile_sections(mem, p);
    VEC_EACH (s, sections) {
        strbuf_printf(out, "\n%s\n", (*s)->title);
        if ((*s)->note)
            add_paragraph(out, (*s)->note);
        if ((*s)->rows.count)
            add_table(out, *s);
    }
    arena_destroy(mem);
}
