/* Draws bars, lines and steps. */
#include "profile/section.h"

#include "report/diagnose/escape.h"

#include <math.h>

enum { WIDTH = 500, LETTER_WIDTH = 8, MARGIN = 6 };
enum { BAR_PITCH = 22, BAR_HEIGHT = 15, BAR_VALUE_WIDTH = 100 };
enum { PLOT_TOP = 22, PLOT_HEIGHT = 170, PLOT_BOTTOM = 42, PLOT_RIGHT = 28, LEGEND_PITCH = 70 };
enum { MOST_TICKS = 5 };

typedef struct {
    unit unit;
    double step, end;
} axis;

typedef struct {
    arena *mem;
    strbuf *out;
    axis x, y;
    double left;
} plot;

static void open_svg(const plot *p, const chart *c, size_t height)
{
    strbuf_printf(p->out, "<svg viewBox=\"0 0 %d %zu\" role=\"img\" aria-label=\"%s\">\n", WIDTH,
                  height, escape_markup(p->mem, c->title));
}

static void draw_text(const plot *p, double x, double y, const char *anchor, const char *text)
{
    strbuf_printf(p->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n", x, y,
                  anchor, escape_markup(p->mem, text));
}

static double highest(const chart *c)
{
    double most = 0;
    for (int i = 0; i < MAX_SERIES; i++)
        VEC_EACH (p, c->series[i].points)
            most = MAX(most, p->y);
    return most;
}

/* ---- Bars ---- */

static void draw_bars(arena *mem, const chart *c, strbuf *out)
{
    const plot p = {mem, out};
    const series *bars = &c->series[0];
    size_t letters = 0;
    VEC_EACH (bar, bars->points)
        letters = MAX(letters, strlen(bar->label));
    double left = (double)letters * LETTER_WIDTH + MARGIN, most = highest(c), y = 0;
    open_svg(&p, c, bars->points.count * BAR_PITCH);
    VEC_EACH (bar, bars->points) {
        double length = bar->y > 0 ? MAX((WIDTH - left - BAR_VALUE_WIDTH) * bar->y / most, 1) : 0;
        draw_text(&p, left - MARGIN, y + BAR_HEIGHT - 3, "end", bar->label);
        strbuf_printf(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\"/>\n", left, y,
                      length, BAR_HEIGHT);
        draw_text(&p, left + length + MARGIN, y + BAR_HEIGHT - 3, "start",
                  format_value(mem, c->y_unit, bar->y));
        y += BAR_PITCH;
    }
}

/* ---- Axes ---- */

/* Bytes and entries go in powers of two, and the rest in ones, twos and fives. */
static axis axis_up_to(unit u, double most, bool is_binary)
{
    double least_step = MAX(most / MOST_TICKS, u == UNIT_SECONDS ? 1e-6 : 1);
    double decade = pow(10, floor(log10(least_step))), ratio = least_step / decade;
    double step = decade * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    step = is_binary ? exp2(ceil(log2(least_step))) : step;
    return (axis){u, step, step * MAX(ceil(most / step), 1)};
}

static int tick_count(axis a)
{
    return (int)floor(a.end / a.step + 1e-9) + 1;
}

static const char *tick_label(const plot *p, axis a, int tick)
{
    return a.unit == UNIT_PERCENT ? arena_printf(p->mem, "%.0f%%", tick * a.step)
                                  : format_value(p->mem, a.unit, tick * a.step);
}

static double x_of(const plot *p, double x)
{
    return p->left + (WIDTH - p->left - PLOT_RIGHT) * x / p->x.end;
}

static double y_of(const plot *p, double y)
{
    return PLOT_TOP + PLOT_HEIGHT * (1 - y / p->y.end);
}

static void draw_axes(const plot *p, const char *x_name)
{
    for (int i = 0; i < tick_count(p->y); i++) {
        double y = y_of(p, i * p->y.step);
        strbuf_printf(p->out, "<path class=\"grid\" d=\"M%.1f %.1fH%d\"/>\n", p->left, y,
                      WIDTH - PLOT_RIGHT);
        draw_text(p, p->left - MARGIN, y + 4, "end", tick_label(p, p->y, i));
    }
    for (int i = 0; i < tick_count(p->x); i++)
        draw_text(p, x_of(p, i * p->x.step), y_of(p, 0) + 17, "middle", tick_label(p, p->x, i));
    draw_text(p, x_of(p, p->x.end / 2), y_of(p, 0) + 35, "middle", x_name);
}

/* ---- Lines ---- */

static void draw_steps(const plot *p, const series *s)
{
    strbuf_printf(p->out, "<path class=\"line0 area\" d=\"M%.1f %.1f", p->left, y_of(p, 0));
    VEC_EACH (at, s->points)
        strbuf_printf(p->out, "H%.1fV%.1f", x_of(p, at->x), y_of(p, at->y));
    strbuf_printf(p->out, "H%.1f\"/>\n", x_of(p, p->x.end));
}

/* Each point shows its figures under the pointer. */
static void draw_line(const plot *p, const series *s, int index)
{
    strbuf_printf(p->out, "<path class=\"line%d\" d=\"", index);
    VEC_EACH (at, s->points)
        strbuf_printf(p->out, "%c%.1f %.1f", at == s->points.at ? 'M' : 'L', x_of(p, at->x),
                      y_of(p, at->y));
    strbuf_puts(p->out, "\"/>\n");
    VEC_EACH (at, s->points) {
        const char *value = escape_markup(p->mem, format_value(p->mem, p->y.unit, at->y));
        strbuf_printf(
            p->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"5\"><title>%s: %s</title></circle>\n",
            x_of(p, at->x), y_of(p, at->y), format_value(p->mem, p->x.unit, at->x), value);
    }
    if (s->name) {
        double x = p->left + index * LEGEND_PITCH;
        strbuf_printf(p->out, "<path class=\"line%d\" d=\"M%.1f 7h20\"/>\n", index, x);
        draw_text(p, x + 24, 11, "start", s->name);
    }
}

static void draw_plot(arena *mem, const chart *c, strbuf *out)
{
    plot p = {mem, out, axis_up_to(c->x_unit, c->x_end, c->x_unit == UNIT_COUNT),
              axis_up_to(c->y_unit, highest(c), c->y_unit == UNIT_BYTES)};
    p.x.end = MAX(c->x_end, p.x.step);
    for (int i = 0; i < tick_count(p.y); i++)
        p.left = MAX(p.left, (double)strlen(tick_label(&p, p.y, i)) * LETTER_WIDTH + 2 * MARGIN);
    open_svg(&p, c, PLOT_TOP + PLOT_HEIGHT + PLOT_BOTTOM);
    draw_axes(&p, c->x_name);
    for (int i = 0; i < MAX_SERIES && c->series[i].points.count; i++) {
        if (c->kind == CHART_STEPS)
            draw_steps(&p, &c->series[i]);
        else
            draw_line(&p, &c->series[i], i);
    }
}

void svg_draw(arena *mem, const chart *c, strbuf *out)
{
    if (c->kind == CHART_BARS)
        draw_bars(mem, c, out);
    else
        draw_plot(mem, c, out);
    strbuf_puts(out, "</svg>");
}
