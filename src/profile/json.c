/* The profile as one JSON object, on one line. It holds counts, and leaves shares to its reader. */
#include "profile/profile.h"
#include "report/diagnose/demangle.h"
#include "report/diagnose/diagnosis.h"
#include "report/diagnose/escape.h"

#include <jansson.h>

enum { FORMAT_VERSION = 1, REAL_DIGITS = 10 };

static json_int_t number(uint64_t n)
{
    return (json_int_t)MIN(n, (uint64_t)INT64_MAX);
}

static void put_count(json_t *object, const char *key, uint64_t n)
{
    json_object_set_new(object, key, json_integer(number(n)));
}

/* ---- Allocations ---- */

static json_t *tally_of(tally t)
{
    return json_pack("{sIsI}", "count", number(t.count), "bytes", number(t.bytes));
}

static json_t *classes_of(const workload *w)
{
    json_t *list = json_array();
    for (int i = 0; i < SIZE_CLASSES; i++) {
        if (!w->classes[i].count)
            continue;
        json_t *item = tally_of(w->classes[i]);
        put_count(item, "up_to_bytes", UINT64_C(1) << i);
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *kinds_of(const workload *w)
{
    json_t *kinds = json_object();
    for (int kind = 0; kind < KIND_SLOTS; kind++)
        if (w->kinds[kind].count)
            json_object_set_new(kinds, object_kind_name(kind), tally_of(w->kinds[kind]));
    return kinds;
}

static json_t *timeline_of(const workload *w)
{
    json_t *list = json_array();
    VEC_EACH (m, w->moments) {
        json_t *item = tally_of(m->live);
        json_object_set_new(item, "seconds", json_real(m->seconds));
        json_array_append_new(list, item);
    }
    return list;
}

static json_t *workload_of(const workload *w)
{
    json_t *sizes = json_pack("{sIsIsIso}", "smallest", number(w->smallest_bytes), "median",
                              number(w->median_bytes), "largest", number(w->largest_bytes),
                              "classes", classes_of(w));
    return json_pack("{sososososo}", "total", tally_of(w->total), "peak", tally_of(w->peak),
                     "kinds", kinds_of(w), "sizes", sizes, "timeline", timeline_of(w));
}

static json_t *costs_of(const workload *w)
{
    json_t *list = json_array();
    VEC_EACH (c, w->costs)
        json_array_append_new(list, json_pack("{sssssI}", "scheme", c->scheme, "options",
                                              c->options, "added_bytes", number(c->added_bytes)));
    return list;
}

/* ---- The trace ---- */

static json_t *accesses_of(const trace_counts *t)
{
    json_t *spaces = json_object();
    for (int space = 0; space < TRACE_SPACE_COUNT; space++) {
        const access_counts *a = &t->spaces[space];
        json_object_set_new(spaces, trace_space_names[space],
                            json_pack("{sIsIsIsI}", "reads", number(a->reads), "writes",
                                      number(a->writes), "atomics", number(a->atomics), "bytes",
                                      number(a->bytes)));
    }
    return spaces;
}

static json_t *buffer_of(const miss_counts *by_entries, int entries)
{
    json_t *loads = json_object();
    for (int i = 0; i < TRACE_STRUCTURE_COUNT; i++)
        put_count(loads, trace_structure_names[i], by_entries[entries].loads[i]);
    return json_pack("{sisIso}", "entries", entries, "hits",
                     number(by_entries[0].misses - by_entries[entries].misses), "loads", loads);
}

static json_t *lookaside_of(const trace_counts *t)
{
    json_t *modes = json_object();
    for (int mode = 0; mode < TRACE_MODE_COUNT; mode++) {
        json_t *buffers = json_array();
        for (int entries = 0; entries <= TRACE_MAX_ENTRIES; entries++)
            json_array_append_new(buffers, buffer_of(t->lookaside[mode], entries));
        json_object_set_new(modes, trace_mode_names[mode],
                            json_pack("{sIso}", "lookups", number(t->lookaside[mode][0].misses),
                                      "buffers", buffers));
    }
    return modes;
}

static json_t *counts_of(json_t *object, const trace_counts *t)
{
    json_t *roots = json_object();
    for (int i = 0; i < TRACE_ROOT_COUNT; i++)
        put_count(roots, trace_root_names[i], t->roots[i]);
    put_count(object, "launches", t->launches);
    put_count(object, "instructions", t->instructions);
    put_count(object, "hinted_instructions", t->hinted_instructions);
    put_count(object, "live_allocations", t->live);
    put_count(object, "touched_allocations", t->touched);
    put_count(object, "working_set", t->working_set);
    json_object_set_new(object, "accesses", accesses_of(t));
    json_object_set_new(object, "roots", roots);
    json_object_set_new(object, "lookaside", lookaside_of(t));
    return object;
}

static json_t *trace_of(const profile *p)
{
    arena *mem = arena_create();
    json_t *trace = counts_of(json_object(), &p->total), *kernels = json_array();
    VEC_EACH (k, p->kernels) {
        json_t *names = json_pack("{soso}", "kernel", escape_json(demangle(mem, k->name)), "symbol",
                                  escape_json(k->name));
        json_array_append_new(kernels, counts_of(names, &k->counts));
    }
    json_object_set_new(trace, "kernels", kernels);
    arena_destroy(mem);
    return trace;
}

void profile_write_json(const profile *p, strbuf *out)
{
    json_t *command = json_pack("[o]", escape_json(p->program));
    const workload *allocations = &p->levels[LEVEL_ALLOCATIONS];
    json_t *record =
        json_pack("{sssisosssfsIsoso}", "type", "profile", "format", FORMAT_VERSION, "command",
                  command, "device", p->is_on_cpu ? "cpu" : "gpu", "seconds", p->seconds,
                  "lost_records", number(p->lost_records), "allocations", workload_of(allocations),
                  "schemes", costs_of(allocations));
    if (p->levels[LEVEL_POOL_BLOCKS].total.count)
        json_object_set_new(record, "pool_blocks", workload_of(&p->levels[LEVEL_POOL_BLOCKS]));
    if (p->is_traced)
        json_object_set_new(record, "trace", trace_of(p));
    char *text = json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(REAL_DIGITS));
    strbuf_printf(out, "%s\n", text);
    free(text);
    json_decref(record);
}
