/* A profile as people read it: sections that each have a table and some charts. The text and the
 * page show the same sections. */
#ifndef WARPSAN_PROFILE_SECTION_H
#define WARPSAN_PROFILE_SECTION_H

#include "profile/profile.h"

typedef enum { UNIT_COUNT, UNIT_BYTES, UNIT_PERCENT, UNIT_SECONDS } unit;

typedef struct {
    double x, y;
    const char *label; /* of a bar, which has no x */
} point;

typedef struct {
    const char *name;
    VEC(point) points;
} series;

typedef enum { CHART_BARS, CHART_LINES, CHART_STEPS } chart_kind;
enum { MAX_SERIES = 3 };

typedef struct {
    chart_kind kind;
    const char *title;
    unit y_unit, x_unit;
    const char *x_name;
    double x_end;
    series series[MAX_SERIES]; /* bars have one; those not in use are empty */
} chart;

typedef struct {
    VEC(const char *) cells;
    const char *brief; /* for the first cell, where that does not fit; or NULL */
} row;

typedef struct {
    arena *mem;
    const char *title, *note;
    bool has_header; /* in its first row */
    VEC(row) rows;
    VEC(chart *) charts;
} section;

typedef VEC(section *) section_list;

section_list profile_sections(arena *mem, const profile *p);

/* ---- For those who build sections ---- */

void add_workload_sections(arena *mem, const profile *p, section_list *out);
void add_trace_sections(arena *mem, const profile *p, section_list *out);

section *section_add(arena *mem, section_list *list, const char *title, const char *note);

/* The cells end with NULL. */
void section_add_row(section *s, const char *const *cells);
#define ROW(s, ...) section_add_row(s, (const char *const[]){__VA_ARGS__, NULL})
#define HEADER(s, ...) ((s)->has_header = true, ROW(s, __VA_ARGS__))

chart *section_add_chart(section *s, chart model);

/* Such as "1,024", "1.5 MiB", "12.5%" and "30 ms". */
const char *format_value(arena *mem, unit u, double value);

static inline double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

const char *count_cell(const section *s, uint64_t count);
const char *bytes_cell(const section *s, uint64_t bytes);
const char *share_cell(const section *s, uint64_t part, uint64_t whole);

/* As SVG, to stand inside a page whose style sheet colours it. */
void svg_draw(arena *mem, const chart *c, strbuf *out);

#endif
