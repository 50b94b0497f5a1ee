/* The sections that need the CPU device's trace: accesses, roots, and the models of hardware. */
#include "profile/section.h"
#include "report/diagnose/demangle.h"

#define MODEL_NOTE "These are counts from a model, not cycle times. "

enum { PROPOSED_ENTRIES = 8 }; /* GPUArmor's own choice */

static void add_bar(section *s, chart *c, const char *label, double value)
{
    VEC_PUSH(s->mem, c->series[0].points, (point){0, value, label});
}

static uint64_t all_accesses(const trace_counts *t)
{
    uint64_t all = 0;
    for (int space = 0; space < TRACE_SPACE_COUNT; space++)
        all += access_total(&t->spaces[space]);
    return all;
}

static void add_accesses(section *s, const trace_counts *t)
{
    chart *c = section_add_chart(s, (chart){CHART_BARS, "Share of accesses", UNIT_PERCENT});
    HEADER(s, "space", "reads", "writes", "atomics", "bytes", "of accesses", "of instructions");
    for (int space = 0; space < TRACE_SPACE_COUNT; space++) {
        const access_counts *a = &t->spaces[space];
        ROW(s, trace_space_names[space], count_cell(s, a->reads), count_cell(s, a->writes),
            count_cell(s, a->atomics), bytes_cell(s, a->bytes),
            share_cell(s, access_total(a), all_accesses(t)),
            share_cell(s, access_total(a), t->instructions));
        add_bar(s, c, trace_space_names[space], percent(access_total(a), all_accesses(t)));
    }
}

static const char *working_set_cell(const section *s, const trace_counts *t)
{
    return arena_printf(s->mem, "%s%s", count_cell(s, t->working_set),
                        t->working_set < TRACE_MAX_WORKING_SET ? "" : "+");
}

static void add_working_set(section *s, const trace_counts *t)
{
    ROW(s, "live", count_cell(s, t->live));
    ROW(s, "accessed", count_cell(s, t->touched));
    ROW(s, "working set", working_set_cell(s, t));
    chart *c = section_add_chart(s, (chart){CHART_BARS, "Allocations", UNIT_COUNT});
    add_bar(s, c, "live", (double)t->live);
    add_bar(s, c, "accessed", (double)t->touched);
    add_bar(s, c, "working set", (double)t->working_set);
}

static void add_roots(section *s, const trace_counts *t)
{
    uint64_t all = access_total(&t->spaces[TRACE_SPACE_GLOBAL]);
    chart *c = section_add_chart(s, (chart){CHART_BARS, "Share of global accesses", UNIT_PERCENT});
    HEADER(s, "root", "accesses", "share");
    for (int i = 0; i < TRACE_ROOT_COUNT; i++) {
        ROW(s, trace_root_phrases[i], count_cell(s, t->roots[i]), share_cell(s, t->roots[i], all));
        add_bar(s, c, trace_root_phrases[i], percent(t->roots[i], all));
    }
}

static uint64_t hits(const miss_counts *by_entries, int entries)
{
    return by_entries[0].misses - by_entries[entries].misses;
}

static void add_lookaside_charts(section *s, const miss_counts *by_entries)
{
    chart model = {CHART_LINES, "Hit rate", UNIT_PERCENT, UNIT_COUNT, "entries", TRACE_MAX_ENTRIES};
    chart *rate = section_add_chart(s, model);
    model.title = "Metadata loads";
    model.y_unit = UNIT_COUNT;
    chart *loads = section_add_chart(s, model);
    for (int entries = 1; entries <= TRACE_MAX_ENTRIES; entries++) {
        VEC_PUSH(s->mem, rate->series[0].points,
                 (point){entries, percent(hits(by_entries, entries), by_entries[0].misses)});
        for (int i = 0; i < TRACE_STRUCTURE_COUNT; i++) {
            loads->series[i].name = trace_structure_names[i];
            VEC_PUSH(s->mem, loads->series[i].points,
                     (point){entries, (double)by_entries[entries].loads[i]});
        }
    }
}

static void add_lookaside(section *s, const miss_counts *by_entries)
{
    HEADER(s, "entries", "hit rate", "misses", "loads: list", "loads: tree", "loads: table");
    for (int entries = 0; entries <= TRACE_MAX_ENTRIES; entries = MAX(2 * entries, 1)) {
        const miss_counts *m = &by_entries[entries];
        ROW(s, entries ? count_cell(s, entries) : "none",
            share_cell(s, hits(by_entries, entries), by_entries[0].misses),
            count_cell(s, m->misses), count_cell(s, m->loads[TRACE_STRUCTURE_LIST]),
            count_cell(s, m->loads[TRACE_STRUCTURE_TREE]),
            count_cell(s, m->loads[TRACE_STRUCTURE_TABLE]));
    }
    add_lookaside_charts(s, by_entries);
}

static void add_hints(section *s, const trace_counts *t)
{
    uint64_t checked = all_accesses(t) - access_total(&t->spaces[TRACE_SPACE_CONSTANT]);
    const struct {
        const char *name;
        uint64_t count;
    } parts[] = {{"all instructions", t->instructions},
                 {"hinted arithmetic", t->hinted_instructions},
                 {"extent checks", checked}};
    chart *c = section_add_chart(s, (chart){CHART_BARS, "Executed", UNIT_COUNT});
    HEADER(s, "", "executed", "share");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        ROW(s, parts[i].name, count_cell(s, parts[i].count),
            share_cell(s, parts[i].count, t->instructions));
        add_bar(s, c, parts[i].name, (double)parts[i].count);
    }
}

static void add_kernels(section *s, const kernel_traces *kernels)
{
    HEADER(s, "kernel", "launches", "instructions", "global", "shared", "working set", "bases",
           "hit rate", "hinted");
    VEC_EACH (k, *kernels) {
        const trace_counts *t = &k->counts;
        const miss_counts *buffer = t->lookaside[TRACE_MODE_ROOTS];
        uint64_t global = access_total(&t->spaces[TRACE_SPACE_GLOBAL]);
        ROW(s, demangle_briefly(s->mem, k->name), count_cell(s, t->launches),
            count_cell(s, t->instructions), share_cell(s, global, t->instructions),
            share_cell(s, access_total(&t->spaces[TRACE_SPACE_SHARED]), t->instructions),
            working_set_cell(s, t), share_cell(s, t->roots[TRACE_ROOT_BASE], global),
            share_cell(s, hits(buffer, PROPOSED_ENTRIES), buffer[0].misses),
            share_cell(s, t->hinted_instructions, t->instructions));
        VEC_LAST(s->rows).brief = demangle_bare(s->mem, k->name);
    }
}

static const char *why_no_trace(const profile *p)
{
    if (p->is_traced)
        return "No kernel ran.";
    return p->is_on_cpu ? "Kernels were not traced, because of --no-trace."
                        : "Accesses, roots and the models of hardware need a trace of the kernels: "
                          "run with --device cpu.";
}

static void add_models(arena *mem, const trace_counts *t, section_list *out)
{
    add_lookaside(section_add(mem, out, "GPUArmor's lookaside buffer",
                              MODEL_NOTE "A warp looks an allocation up when it gets a root "
                                         "(LOADMETA) and at each access (MEMCHECK). Only the "
                                         "first searches the structure when it misses."),
                  t->lookaside[TRACE_MODE_ROOTS]);
    add_lookaside(section_add(mem, out, "GPUArmor's lookaside buffer, hardware only",
                              MODEL_NOTE "A warp looks up the address of each access, and every "
                                         "miss searches the structure."),
                  t->lookaside[TRACE_MODE_ADDRESSES]);
    add_hints(section_add(mem, out, "LMI's hinted instructions",
                          MODEL_NOTE "Pointer arithmetic carries a hint for the overflow-checking "
                                     "unit, and each access passes the extent checker."),
              t);
}

void add_trace_sections(arena *mem, const profile *p, section_list *out)
{
    if (!p->kernels.count) {
        section_add(mem, out, "Kernels", why_no_trace(p));
        return;
    }
    add_accesses(section_add(mem, out, "Accesses by space",
                             "Counted for each thread. Instructions are those of the PTX, which "
                             "has no register spills."),
                 &p->total);
    add_working_set(section_add(mem, out, "Allocation working set",
                                "The most in any one launch. The working set is the number of "
                                "entries with which no multiprocessor misses an allocation twice."),
                    &p->total);
    add_roots(section_add(mem, out, "Roots of global accesses",
                          "What the pointer was that each access was computed from, as far as its "
                          "own function shows."),
              &p->total);
    add_models(mem, &p->total, out);
    const char *note = arena_printf(mem,
                                    "Global, shared and hinted are shares of the instructions. "
                                    "Bases are the global accesses whose root is a true base. The "
                                    "hit rate is GPUArmor's, with %d entries.",
                                    PROPOSED_ENTRIES);
    add_kernels(section_add(mem, out, "Kernels", note), &p->kernels);
}
