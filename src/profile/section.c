/* Builds sections, and puts numbers into words. */
#include "profile/section.h"

#include <math.h>

/* ---- Numbers ---- */

static const char *format_count(arena *mem, double count)
{
    const char *digits = arena_printf(mem, "%.0f", count);
    size_t length = strlen(digits);
    char *grouped = arena_alloc(mem, 2 * length), *at = grouped;
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return grouped;
}

static const char *format_bytes(arena *mem, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t step = 0;
    while (bytes >= 1024 && step + 1 < COUNT_OF(units)) {
        bytes /= 1024;
        step++;
    }
    return arena_printf(mem, "%.*f %s", bytes != floor(bytes), bytes, units[step]);
}

/* What is neither none nor all never looks so. */
static const char *format_percent(arena *mem, double value)
{
    if (value > 0 && value < 0.05)
        return "<0.1%";
    if (value >= 99.95 && value < 100)
        return ">99.9%";
    return arena_printf(mem, "%.1f%%", value);
}

const char *format_value(arena *mem, unit u, double value)
{
    switch (u) {
    case UNIT_BYTES:
        return format_bytes(mem, value);
    case UNIT_PERCENT:
        return format_percent(mem, value);
    case UNIT_SECONDS:
        if (value > 0 && value < 0.9995)
            return arena_printf(mem, "%.3g ms", value * 1e3);
        return arena_printf(mem, value < 100 ? "%.3g s" : "%.0f s", value);
    default:
        return format_count(mem, value);
    }
}

const char *count_cell(const section *s, uint64_t count)
{
    return format_count(s->mem, (double)count);
}

const char *bytes_cell(const section *s, uint64_t bytes)
{
    return format_bytes(s->mem, (double)bytes);
}

const char *share_cell(const section *s, uint64_t part, uint64_t whole)
{
    return whole ? format_percent(s->mem, percent(part, whole)) : "-";
}

/* ---- Sections ---- */

section *section_add(arena *mem, section_list *list, const char *title, const char *note)
{
    VEC_PUSH(mem, *list, arena_copy(mem, &(section){mem, title, note}, sizeof(section)));
    return VEC_LAST(*list);
}

void section_add_row(section *s, const char *const *cells)
{
    row r = {0};
    for (; *cells; cells++)
        VEC_PUSH(s->mem, r.cells, *cells);
    VEC_PUSH(s->mem, s->rows, r);
}

chart *section_add_chart(section *s, chart model)
{
    VEC_PUSH(s->mem, s->charts, arena_copy(s->mem, &model, sizeof model));
    return VEC_LAST(s->charts);
}

section_list profile_sections(arena *mem, const profile *p)
{
    section_list sections = {0};
    if (p->lost_records)
        section_add(mem, &sections, "Incomplete",
                    arena_printf(mem,
                                 "%s records could not be written to the temporary folder, so the "
                                 "figures are not to be trusted.",
                                 format_count(mem, (double)p->lost_records)));
    add_workload_sections(mem, p, &sections);
    add_trace_sections(mem, p, &sections);
    return sections;
}
