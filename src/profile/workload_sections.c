/* The sections that any run has: allocations, their sizes, their course, and the schemes' costs. */
#include "profile/section.h"
#include "report/diagnose/diagnosis.h"

enum { INTERVALS = 8 };

typedef struct {
    const char *title, *sizes_title, *course_title, *note;
} level_words;

static const level_words words[LEVEL_COUNT] = {
    {"Allocations", "Allocation sizes", "Allocations over time"},
    {"Pool blocks", "Pool block sizes", "Pool blocks over time",
     "The program's own pools cut these from the allocations above."},
};

static void add_totals(section *s, const workload *w)
{
    HEADER(s, "", "count", "bytes");
    for (int kind = 0; kind < KIND_SLOTS; kind++)
        if (w->kinds[kind].count && w->kinds[kind].count < w->total.count)
            ROW(s, object_kind_name(kind), count_cell(s, w->kinds[kind].count),
                bytes_cell(s, w->kinds[kind].bytes));
    ROW(s, "in all", count_cell(s, w->total.count), bytes_cell(s, w->total.bytes));
    ROW(s, "most at once", count_cell(s, w->peak.count), bytes_cell(s, w->peak.bytes));
}

static void add_sizes(section *s, const workload *w)
{
    s->note = arena_printf(s->mem, "The smallest is %s, the median %s and the largest %s.",
                           bytes_cell(s, w->smallest_bytes), bytes_cell(s, w->median_bytes),
                           bytes_cell(s, w->largest_bytes));
    chart *c = section_add_chart(s, (chart){CHART_BARS, "Count, by size up to", UNIT_COUNT});
    HEADER(s, "up to", "count", "share", "bytes", "share");
    for (int i = 0; i < SIZE_CLASSES; i++) {
        tally t = w->classes[i];
        if (!t.count)
            continue;
        const char *limit = bytes_cell(s, UINT64_C(1) << i);
        ROW(s, limit, count_cell(s, t.count), share_cell(s, t.count, w->total.count),
            bytes_cell(s, t.bytes), share_cell(s, t.bytes, w->total.bytes));
        VEC_PUSH(s->mem, c->series[0].points, (point){0, (double)t.count, limit});
    }
}

static void add_course_charts(section *s, const workload *w, double seconds)
{
    chart *bytes = section_add_chart(
        s, (chart){CHART_STEPS, "Footprint", UNIT_BYTES, UNIT_SECONDS, "time", seconds});
    chart *count = section_add_chart(
        s, (chart){CHART_STEPS, "Live count", UNIT_COUNT, UNIT_SECONDS, "time", seconds});
    VEC_EACH (m, w->moments) {
        VEC_PUSH(s->mem, bytes->series[0].points, (point){m->seconds, (double)m->live.bytes});
        VEC_PUSH(s->mem, count->series[0].points, (point){m->seconds, (double)m->live.count});
    }
}

static void add_course(section *s, const workload *w, double seconds)
{
    HEADER(s, "until", "most live", "largest footprint");
    const moment *next = w->moments.at, *end = next + w->moments.count;
    tally live = {0};
    for (int i = 1; i <= INTERVALS; i++) {
        tally most = live;
        for (; next < end && (i == INTERVALS || next->seconds <= seconds * i / INTERVALS); next++) {
            live = next->live;
            most = (tally){MAX(most.count, live.count), MAX(most.bytes, live.bytes)};
        }
        ROW(s, format_value(s->mem, UNIT_SECONDS, seconds * i / INTERVALS),
            count_cell(s, most.count), bytes_cell(s, most.bytes));
    }
    add_course_charts(s, w, seconds);
}

static void add_costs(section *s, const workload *w)
{
    chart *c = section_add_chart(s, (chart){CHART_BARS, "Added to the peak", UNIT_PERCENT});
    HEADER(s, "scheme", "added", "of the peak");
    VEC_EACH (cost, w->costs) {
        const char *name = *cost->options
                               ? arena_printf(s->mem, "%s, %s", cost->scheme, cost->options)
                               : cost->scheme;
        ROW(s, name, bytes_cell(s, cost->added_bytes),
            share_cell(s, cost->added_bytes, w->peak.bytes));
        VEC_PUSH(s->mem, c->series[0].points,
                 (point){0, percent(cost->added_bytes, w->peak.bytes), name});
    }
}

void add_workload_sections(arena *mem, const profile *p, section_list *out)
{
    if (!p->levels[LEVEL_ALLOCATIONS].total.count) {
        section_add(mem, out, words[LEVEL_ALLOCATIONS].title,
                    "The program allocated nothing through CUDA.");
        return;
    }
    for (int level = 0; level < LEVEL_COUNT; level++) {
        const workload *w = &p->levels[level];
        if (!w->total.count)
            continue;
        add_totals(section_add(mem, out, words[level].title, words[level].note), w);
        add_sizes(section_add(mem, out, words[level].sizes_title, NULL), w);
        add_course(section_add(mem, out, words[level].course_title, NULL), w, p->seconds);
    }
    add_costs(section_add(mem, out, "Memory that each scheme would add",
                          "Padding, red zones, shadow and records for each allocation, by the "
                          "scheme's formulas. Fixed costs and rounding to pages are left out."),
              &p->levels[LEVEL_ALLOCATIONS]);
}
